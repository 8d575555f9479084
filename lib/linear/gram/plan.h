/* What a Gram matrix sums, and what it gives of each column. */
#ifndef SF_LINEAR_GRAM_PLAN_H
#define SF_LINEAR_GRAM_PLAN_H

#include "linear/algebra/matrix.h"
#include "linear/gram/products.h"
#include "model/linear/terms.h"
#include "stage/stage.h"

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

    /* Null, or what its first columns are. `column` is never asked for those of keyed blocks. */
    const sf_linear_terms *terms;

    /* Null, or [threads] work space for matrices that have one plan and fold by turns, so that it
     * stays in the cache. They allocate the items, which start as null, and the caller frees them.
     */
    double **panels;

    bool is_signed; /* a negative root stands for a negative weight; not if it is wide */
    bool subtracts; /* every weight counts as its negative; likewise */
} sf_gram_plan;

/* Arrays are [count]. */
typedef struct {
    double weight;
    double *means;
    double *variances; /* about the means, even if the products are not */
    double *squares;   /* each column's product with itself */
    /* The same as it was summed, about the shifts. Where it far exceeds the square, the shifts were
     * poor, and that many digits are lost. */
    double *rounded_squares;
} sf_gram_moments;

/* Of zeros. Not collective. */
sf_gram_moments sf_gram_moments_create(size_t count);
void sf_gram_moments_free(sf_gram_moments *moments);

typedef struct sf_gram sf_gram;

#endif
