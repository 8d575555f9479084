/* A tile as the stages see it: its place in the pass, and the part that each row plays in a model.
 */
#ifndef SF_ROWS_VIEW_H
#define SF_ROWS_VIEW_H

#include "rows/holdout.h"
#include "rows/reader.h"

/* Models square their inputs and add them up; within these limits nothing overflows. */
#define SF_LARGEST_VALUE 1e100
#define SF_LARGEST_WEIGHT 1e30

typedef struct {
    const sf_tile *tile;
    size_t thread;
    sf_section section;
    bool opens_block, closes_block; /* one thread sees a block's tiles, in order */

    /* [columns] In a pass that learns levels: this thread's numbers for them, until the pass ends.
     */
    sf_dictionary *learned;

    /* [padded] A row's weight if it is for training, or for validation, and else 0. A row that
     * lacks a target is for neither. Set only in a pass that has a holdout. Weights may be negative
     * under [input] signed_weights. */
    const double *training, *validation;
    const sf_holdout *holdout;
} sf_rows;

int64_t sf_count_nonzero(const double *weights, size_t count);

/* The tile's own weights, for a stage that is no model; null if one is refused. */
const double *sf_rows_weights(const sf_table *table, const sf_tile *tile, sf_error *error);

/* The same for one that takes negative weights. */
const double *sf_rows_signed_weights(const sf_table *table, const sf_tile *tile, sf_error *error);

/* Computes the two arrays of sf_rows, and refuses weights, targets and offsets that no model can
 * take. Not collective. */
sf_status sf_rows_weigh(const sf_table *table, const sf_holdout *holdout, const sf_tile *tile,
                        double *training, double *validation, sf_error *error);

/* Records that a model cannot take the value in row `r` of the tile: an infinite or a huge one. */
sf_status sf_rows_refuse_size(const sf_table *table, const sf_tile *tile, size_t column, size_t r,
                              sf_error *error);

#endif
