/* Fills the room that a file has for some bulk arrays. */
#ifndef SF_STORE_BULK_WRITE_H
#define SF_STORE_BULK_WRITE_H

#include "runtime/team.h"
#include "store/record.h"

typedef struct {
    const sf_record *array;
    size_t offset; /* of its room, which reads as zeros; right on rank 0 */
} sf_placed_bulk;

/* Collective, whatever `error` holds; rank 0 writes. Arrays of one length are fetched side by side,
 * a few rows at a time, since one computation may give the same rows of all. They are fetched
 * on the main thread of a parallel region, whose other threads take up any tasks. What has reached
 * the disk leaves the page cache if it `evicts`. */
sf_status sf_bulk_write(const sf_team *team, const char *path, const sf_placed_bulk *arrays,
                        size_t count, bool evicts, sf_error *error);

#endif
