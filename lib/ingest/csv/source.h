/* A file or a pipe, as bytes that can be read more than once. */
#ifndef SF_INGEST_CSV_SOURCE_H
#define SF_INGEST_CSV_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "core/error.h"

typedef struct {
    const char *name;     /* the path, or "standard input" */
    const char *encoding; /* iconv's name for it */
    int spool;            /* the open file, if it has no name; or -1 */
    bool is_copy;         /* of what could be read only once */
    bool is_gzip, is_utf8;
    uint64_t bytes;
    struct timespec modified;
} sf_csv_source;

/* "-" is standard input. Keeps both strings. Close the source whatever the outcome. */
sf_status sf_csv_source_open(const char *path, const char *encoding, sf_csv_source *source,
                             sf_error *error);
void sf_csv_source_close(sf_csv_source *source);

/* SF_INVALID if the file has been written to since it was opened. */
sf_status sf_csv_source_check_unchanged(const sf_csv_source *source, sf_error *error);

/* Whether its bytes are the text itself, so that a reading can start anywhere. */
static inline bool sf_csv_source_is_plain(const sf_csv_source *source)
{
    return source->is_utf8 && !source->is_gzip;
}

#endif
