/* Weighted sums of products of columns, over all rows on all ranks.
 *
 * Up to SF_ORDER_FREE_COLUMNS model columns they do not depend on the layout: see exact.c.
 * Wider, they are plain doubles in a block-cyclic matrix: see wide.c. Functions are collective
 * unless they say otherwise. */
#ifndef SF_LINEAR_GRAM_GRAM_H
#define SF_LINEAR_GRAM_GRAM_H

#include "linear/algebra/matrix.h"
#include "stage/stage.h"

enum { SF_ORDER_FREE_COLUMNS = 1024 };

/* Gives one column for a tile: the tile's own, or one that it builds in `space`, [padded]. */
typedef const double *sf_gram_column(const void *context, const sf_tile *tile, size_t column,
                                     double *space);

/* Its arrays outlive the matrix. */
typedef struct {
    size_t count;
    bool wide;    /* see sf_gram_is_wide */
    bool centred; /* products are about the columns' means, not about zero */
    sf_grid *grid;
    sf_gram_column *column;
    const void *context;

    /* For a second pass, and else null: a row x counts as ((x − shifts) ∘ factors)·divisor⁻¹. */
    const double *shifts, *factors;
    const sf_matrix *divisor;
} sf_gram_plan;

/* These three are not collective. `columns` counts no target. */
static inline bool sf_gram_is_wide(size_t columns)
{
    return columns > SF_ORDER_FREE_COLUMNS;
}

/* The default grid: one rank until the matrix is wide, and then growing with it. */
void sf_gram_grid_shape(size_t columns, size_t ranks, size_t *grid_rows, size_t *grid_columns);

/* A rank's bytes for a Gram matrix, and for `copies` more matrices on its default grid. */
double sf_gram_bytes(const sf_context *context, size_t columns, size_t ranks, double copies);

typedef struct sf_gram sf_gram;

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

/* Arrays are [count]. */
typedef struct {
    double weight;
    double *means;
    double *variances; /* about the means, even if the products are not */
    double *squares;   /* each column's product with itself */
    /* The same as it was summed, about the shifts. Where it far exceeds the square, the shifts were
     * poor, and that many digits are lost. */
    double *rounded_squares;
} sf_gram_margins;

sf_gram_margins sf_gram_margins_of(const sf_gram *gram);
void sf_gram_margins_free(sf_gram_margins *margins); /* not collective */

/* A new matrix with the products in its upper triangle, and zeros below. */
sf_matrix *sf_gram_products(const sf_gram *gram);

#endif
