/* A Gram matrix that does not depend on the layout. Each block sums the products of its shifted
 * columns, and adds them, without rounding, to order-free sums about the origin. */
#ifndef SF_LINEAR_GRAM_EXACT_H
#define SF_LINEAR_GRAM_EXACT_H

#include <math.h>

#include "core/memory.h"
#include "core/sums.h"
#include "linear/gram/plan.h"

/* The sums are the lower triangle by rows, with the ones last, and then the rounded squares. */
static inline size_t sf_triangle(size_t rows)
{
    return rows * (rows + 1) / 2;
}

static inline size_t sf_triangle_index(size_t i, size_t j)
{
    return sf_triangle(sf_max(i, j)) + sf_min(i, j);
}

/* The larger of those two, for an index below 2⁴⁸. */
static inline size_t sf_triangle_row(size_t index)
{
    return (size_t)((sqrt(8 * (double)index + 1) - 1) / 2);
}

/* Optional. What sums more of each panel, [count + 1][stride], and so about the same shifts. */
typedef struct {
    void (*fold)(void *context, const sf_rows *rows, const double *panel, size_t stride);
    void (*deposit)(void *context, size_t thread, const double *shifts);
    void *context;
} sf_gram_follower;

/* Collective. */
sf_gram *sf_gram_exact_create(const sf_context *context, sf_gram_plan plan,
                              sf_gram_follower follower);

/* Not collective. Apart from the block-cyclic matrices. */
double sf_gram_exact_bytes(const sf_context *context, size_t count);

/* The part of that which matrices share if their plan has panels. */
double sf_gram_panel_bytes(const sf_context *context, size_t count);

/* Not collective. What has been merged; and a view of a saved matrix, without words if it is
 * unsound. */
sf_sums *sf_gram_exact_total(sf_gram *gram);
sf_sums sf_gram_exact_saved(const sf_record *state, size_t order, sf_error *error);

/* Not collective. Rewrites a saved exact matrix in the form in which a wide one is saved. */
sf_status sf_gram_exact_round(const sf_gram *gram, const sf_record *state, size_t count,
                              sf_record *rounded, sf_error *error);

#endif
