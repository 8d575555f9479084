/* Weighted sums of products of columns, over all rows on all ranks.
 *
 * Up to SF_ORDER_FREE_COLUMNS model columns they do not depend on the layout: see exact.h.
 * Wider, they are plain doubles in a block-cyclic matrix: see wide.h. The keyed blocks of a design
 * do not count towards that, and do not depend on the layout either: see keyed/keyed.h. Functions
 * are collective unless they say otherwise. */
#ifndef SF_LINEAR_GRAM_GRAM_H
#define SF_LINEAR_GRAM_GRAM_H

#include "core/memory.h"
#include "linear/gram/plan.h"

enum { SF_ORDER_FREE_COLUMNS = 1024 };

/* Up to `create`, these are not collective. `columns` counts no target. */
static inline bool sf_gram_is_wide(size_t columns)
{
    return columns > SF_ORDER_FREE_COLUMNS;
}

/* The default grid: one rank until the matrix is wide, and then growing with it. */
void sf_gram_grid_shape(size_t columns, size_t ranks, size_t *grid_rows, size_t *grid_columns);

/* A rank's bytes for a Gram matrix, and for `copies` more matrices on its default grid. */
double sf_gram_bytes(const sf_context *context, size_t columns, size_t ranks, double copies);

/* The `columns` of a design, for the functions above. */
static inline size_t sf_gram_dense_count(const sf_design *design)
{
    return design->keyed_count ? sf_min(design->count - design->keyed_count, SF_ORDER_FREE_COLUMNS)
                               : design->count;
}

/* Likewise for a design's matrix, with the list of its products if it has keyed blocks. */
double sf_design_gram_bytes(const sf_context *context, const sf_design *design, size_t ranks);

/* For the design's columns, and then the targets less the offset. */
sf_gram_plan sf_terms_gram_plan(const sf_linear_terms *terms, sf_grid *grid, bool centred);

const sf_context *sf_gram_context(const sf_gram *gram);
const sf_gram_plan *sf_gram_plan_of(const sf_gram *gram);

sf_gram *sf_gram_create(const sf_context *context, sf_gram_plan plan);
void sf_gram_destroy(sf_gram *gram); /* accepts null */

/* Not collective; threads may call it at once. `roots` is [padded]: the square roots of the
 * weights. Where one is 0 the values may be anything. A wide matrix keeps a copy of the tile until
 * the flush. */
void sf_gram_fold(sf_gram *gram, const sf_rows *rows, const double *roots);

void sf_gram_flush(sf_gram *gram);
void sf_gram_merge(sf_gram *gram);

/* The rest concerns what has been merged. */

void sf_gram_save(const sf_gram *gram, sf_record *state);

/* Adds a saved matrix of `count` columns. Column c here is origins[c] there, or SF_NOT_FOUND if it
 * is 0 in all those rows; null if they are the same. */
sf_status sf_gram_absorb(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                         sf_error *error);

/* Unless weights are signed, no square or variance is negative. */
sf_gram_moments sf_gram_moments_of(const sf_gram *gram);

/* A new matrix with the products in its upper triangle, and zeros below. */
sf_matrix *sf_gram_products(const sf_gram *gram);

/* The same as a list, which keeps keyed blocks sparse. */
sf_products sf_gram_list(const sf_gram *gram);

#endif
