/* /linear against a Householder QR in long double. */
#ifndef SF_TESTS_LEAST_SQUARES_H
#define SF_TESTS_LEAST_SQUARES_H

#include "support/frame.h"
#include "support/program.h"

typedef struct {
    double ridge;
    bool standardize, no_intercept;
} fit_options;

/* Without an intercept, means are 0, and so deviations and r2 are about 0. */
typedef struct {
    const char **names; /* [count], as are the next three */
    double *coefficients, *means, *deviations;
    size_t count;
    double intercept, rmse, r2, target_mean, target_deviation;
    int64_t rows_used;
} exact_fit;

/* Fits the column "y" to all others but "w", which holds the weights if it exists. Rows that have a
 * NaN are left out. */
exact_fit fit_exactly(const frame *design, fit_options options);

/* `tolerance` is in deviations of the target, and for a coefficient per deviation of its column. */
void assert_fit(const sf_record *results, const exact_fit *fit, double tolerance);

/* Normal columns x0, x1… with means of their own, and y, which is linear in them but for noise. */
frame random_regression(size_t rows, size_t features);

double coefficient_of(const sf_record *results, const char *feature);

#endif
