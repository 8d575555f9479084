/* How well least squares fit one target, for a whole table and for one group alike. Nothing here is
 * collective. */
#ifndef SF_LINEAR_GOODNESS_H
#define SF_LINEAR_GOODNESS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double rows, weight;
    double residual;   /* Σw·(y − ŷ)² */
    double total;      /* the same of the mean, if the model has a constant, and else of 0 */
    double parameters; /* with the intercept; NaN for a model that has no tests */
    bool has_constant;
} sf_fit_sums;

/* All but the first two are NaN without tests, or without rows to spare. */
typedef struct {
    double r2, rmse;
    double variance, freedom; /* of the noise */
    double adjusted_r2, f_value, model_freedom;
} sf_goodness;

sf_goodness sf_goodness_of(sf_fit_sums sums);

/* Generalised cross-validation, as a root so that it is on the scale of the RMSE. `freedom` is the
 * effective number of parameters. */
double sf_gcv_score(double rmse, double freedom, double rows);

/* The first of the least among `count` scores that lie `stride` apart. Any number is better than a
 * NaN. */
size_t sf_best_score(const double *scores, size_t count, size_t stride);

#endif
