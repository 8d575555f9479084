/* The statistics of the columns that are is_sparse, from a tile's entries alone.
 *
 * A tile sums the powers of each column's entries about 0, where the zeros add nothing, and those
 * are counted once, when the lanes are merged. Not collective. */
#ifndef SF_STATS_SPARSE_H
#define SF_STATS_SPARSE_H

#include "rows/tile.h"
#include "stage/summary.h"

/* One thread's work. */
typedef struct sf_sparse_stats sf_sparse_stats;

/* Folds a dense column of the tile into the lane, for what sums about 0 cannot serve. */
typedef struct {
    void (*fold)(const void *context, size_t index, const double *values);
    const void *context;
} sf_dense_folder;

/* Column i of the lane is the schema's columns[i]. All three must outlive the result. */
sf_sparse_stats *sf_sparse_stats_create(const sf_schema *schema, const size_t *columns,
                                        size_t count, sf_tally *lane);

/* Accepts null. */
void sf_sparse_stats_destroy(sf_sparse_stats *stats);

/* Folds the rows whose `weights`, which may be null, are above 0, with that sign. */
void sf_sparse_stats_fold(sf_sparse_stats *stats, const sf_tile *tile, const double *weights,
                          double sign, sf_dense_folder dense);

/* Adds the zeros to the lane, which is whole only then. Accepts null. */
void sf_sparse_stats_settle(sf_sparse_stats *stats);

/* An estimate of its memory. */
double sf_sparse_stats_bytes(const sf_schema *schema);

#endif
