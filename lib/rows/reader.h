/* Reads tiles of a table, computes their derived columns and applies its filter. Each thread has
 * its own reader. Not collective. */
#ifndef SF_ROWS_READER_H
#define SF_ROWS_READER_H

#include "rows/tile.h"

typedef struct {
    const bool *wanted; /* [columns]; the others hold nothing */
    bool takes_entries; /* sparse columns need no dense form; see sf_tile */
    bool is_scattered;  /* one read tells nothing of the next, so nothing is read ahead */

    /* Indexed by column, or null to leave every level unknown. A cell is sought as it is, and then
     * by its key: see level_keys.h. A numeric level's word is its double. */
    sf_dictionary *levels;
    bool learns; /* unknown levels are added, so the dictionaries are this reader's alone */

    /* [partitions], or null. Each gains a hash of the stored cells that are read, before any
     * filter, and of their rows in the partition. Hashes add, so they depend on no order or cut.
     * Readers may share the array. */
    uint64_t *digests;
} sf_read_plan;

typedef struct sf_reader sf_reader;

sf_reader *sf_reader_create(sf_table *table, const sf_kernels *kernels, sf_read_plan plan);

/* An estimate of one reader's memory. */
double sf_reader_bytes(const sf_table *table);

/* Accepts null. */
void sf_reader_destroy(sf_reader *reader);

/* The places in the files from which the last tile was read. */
size_t sf_reader_lanes(const sf_reader *reader);

/* Reads at most tile_rows rows of one section. The tile is valid until the next call. Returns null
 * on failure. */
const sf_tile *sf_reader_read(sf_reader *reader, sf_range rows, sf_error *error);

#endif
