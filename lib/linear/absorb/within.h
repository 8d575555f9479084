/* Passes over the rows' columns, less given effects of the shared levels, and then less their
 * weighted mean in each run. That takes out the lead's effects exactly. Functions are collective
 * unless they say otherwise. */
#ifndef SF_LINEAR_ABSORB_WITHIN_H
#define SF_LINEAR_ABSORB_WITHIN_H

#include "linear/absorb/rows.h"

typedef struct {
    const sf_effect_rows *rows;
    const double *weights; /* [count] */
    const double *effects; /* [shared][width] */
    const double *values;  /* [count][width]; null stands for zeros */
    double *means;         /* [run_count][width] gets those that are taken out; or null */
} sf_within;

enum { SF_SPAN_ROWS = 256 };

/* Some consecutive rows. The last of a chunk's spans is empty. */
typedef struct {
    size_t thread, first, count;
    const double *values; /* [count][width] */
} sf_span;

/* Not collective. Threads call `visit` at once. A run without weight is left out. */
typedef void sf_span_visit(void *context, const sf_span *span);
void sf_within_visit(const sf_within *within, sf_span_visit *visit, void *context);

/* [width][width] The columns' weighted products, for the caller to free. With `of_scores`, a row's
 * weight is the square of its score, which is its weight times its last value as it is stored. */
double *sf_within_products(const sf_within *within, bool of_scores);

#endif
