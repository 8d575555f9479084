/* The means and the centred products of one group's columns, with twice a double's precision. They
 * are also what a group keeps for `update` and `merge`. Nothing here is collective. */
#ifndef SF_LINEAR_GROUPED_MOMENTS_H
#define SF_LINEAR_GROUPED_MOMENTS_H

#include "kernels/generic/double_double.h"
#include "linear/grouped/reasons.h"

/* Zeros stand for no rows. Its `order` columns are known to the caller. */
typedef struct {
    int64_t used, dropped;  /* rows */
    int64_t may_be_rounded; /* some column was stored as 64-bit integers */
    double noise;           /* the products' error, relative to the lengths of their columns */
    sf_double_double weight;
    sf_double_double log_weights; /* Σ log w, where the stage sets it */
    sf_double_double entries[];   /* the means, and then the lower triangle of products by rows */
} sf_comoments;

static inline size_t sf_triangle(size_t rows)
{
    return rows * (rows + 1) / 2;
}

static inline size_t sf_comoments_words(size_t order)
{
    return (sizeof(sf_comoments) + (order + sf_triangle(order)) * sizeof(sf_double_double)) / 8;
}

/* The place among the entries of the product of two columns. */
static inline size_t sf_product_place(size_t order, size_t a, size_t b)
{
    return order + (a > b ? sf_triangle(a) + b : sf_triangle(b) + a);
}

static inline double sf_group_mean(const sf_comoments *moments, size_t column)
{
    return moments->entries[column].high;
}

static inline double sf_group_square(const sf_comoments *moments, size_t order, size_t column)
{
    return moments->entries[sf_product_place(order, column, column)].high;
}

/* Adds the rows of `part`. Column c is origins[c] there, or SF_NOT_FOUND if it is 0 in all those
 * rows; null if they are the same. */
void sf_comoments_add(sf_comoments *moments, size_t order, const sf_comoments *part,
                      size_t part_order, const size_t *origins);

/* Why nothing can be computed from them, if so. `*culprit` is then set where a column is at fault.
 * Negative weights may leave a negative square in all but the first `definite` columns. */
sf_reason sf_comoments_fault(const sf_comoments *moments, size_t order, size_t definite,
                             size_t *culprit);

#endif
