/* What one pass learns of the numeric features of the training rows, to choose their cuts: a sample
 * of bounded size, and a list of each feature's distinct values (see distinct.h). Both are drawn by
 * row number, and neither depends on the order in which rows are seen. Under a filter, the
 * context must know how many rows pass. */
#ifndef SF_TREES_BINS_SKETCH_H
#define SF_TREES_BINS_SKETCH_H

#include "model/trees/binning.h"

typedef struct sf_sketch sf_sketch;

sf_sketch *sf_sketch_create(const sf_context *context);

/* Accepts null. */
void sf_sketch_destroy(sf_sketch *sketch);

double sf_sketch_bytes(const sf_context *context);

/* Threads may call this at once. */
void sf_sketch_fold(sf_sketch *sketch, const sf_rows *rows);

/* These two are collective. The second also gives each crowded feature so many `statistics`. */
void sf_sketch_merge(sf_sketch *sketch);
void sf_sketch_cut(const sf_sketch *sketch, size_t max_bins, size_t statistics,
                   sf_binning *binning);

void sf_sketch_save(const sf_sketch *sketch, sf_record *state);
sf_status sf_sketch_restore(sf_sketch *sketch, const sf_record *state, sf_error *error);

#endif
