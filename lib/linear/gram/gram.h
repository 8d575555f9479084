/* Weighted sums of products of columns, over all rows on all ranks.
 *
 * Up to SF_ORDER_FREE_COLUMNS model columns they do not depend on the layout: see exact.h.
 * Wider, they are plain doubles in a block-cyclic matrix: see wide.h. Functions are collective
 * unless they say otherwise. */
#ifndef SF_LINEAR_GRAM_GRAM_H
#define SF_LINEAR_GRAM_GRAM_H

#include "linear/gram/plan.h"

enum { SF_ORDER_FREE_COLUMNS = 1024 };

/* These three are not collective. `columns` counts no target. */
static inline bool sf_gram_is_wide(size_t columns)
{
    return columns > SF_ORDER_FREE_COLUMNS;
}

/* The default grid: one rank until the matrix is wide, and then growing with it. */
void sf_gram_grid_shape(size_t columns, size_t ranks, size_t *grid_rows, size_t *grid_columns);

/* A rank's bytes for a Gram matrix, and for `copies` more matrices on its default grid. */
double sf_gram_bytes(const sf_context *context, size_t columns, size_t ranks, double copies);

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

sf_gram_moments sf_gram_moments_of(const sf_gram *gram);
void sf_gram_moments_free(sf_gram_moments *moments); /* not collective */

/* A new matrix with the products in its upper triangle, and zeros below. */
sf_matrix *sf_gram_products(const sf_gram *gram);

#endif
