/* A file without a name, for what does not fit in memory. It vanishes with the process, however
 * that ends. Nothing here is collective. */
#ifndef SF_STORE_DISK_SCRATCH_H
#define SF_STORE_DISK_SCRATCH_H

#include "core/error.h"

typedef struct sf_scratch sf_scratch;

/* `*scratch` is null after a failure. */
sf_status sf_scratch_open(const char *folder, sf_scratch **scratch, sf_error *error);

/* Accepts null. */
void sf_scratch_close(sf_scratch *scratch);

/* Fails at once if the disk is known to lack the room for so many more bytes. */
sf_status sf_scratch_check_room(const sf_scratch *scratch, size_t bytes, sf_error *error);

/* For a file whose places the caller chooses. Threads may write different bytes at once. */
sf_status sf_scratch_write(const sf_scratch *scratch, size_t offset, const void *data, size_t bytes,
                           sf_error *error);

/* Sets `*offset` to where the bytes begin, which is after those that were appended before. */
sf_status sf_scratch_append(sf_scratch *scratch, const void *data, size_t bytes, size_t *offset,
                            sf_error *error);
sf_status sf_scratch_read(const sf_scratch *scratch, size_t offset, void *data, size_t bytes,
                          sf_error *error);

#endif
