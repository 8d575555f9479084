/* What the kernels of generalised linear models take. */
#ifndef SF_KERNELS_FAMILY_TYPES_H
#define SF_KERNELS_FAMILY_TYPES_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SF_LINK_IDENTITY,
    SF_LINK_LOGIT,
    SF_LINK_LOG,
    SF_LINK_PROBIT,
    SF_LINK_CLOGLOG,
    SF_LINK_INVERSE,
    SF_LINK_COUNT
} sf_link;

/* How a target's variance follows its mean μ. */
typedef enum {
    SF_VARIANCE_CONSTANT,
    SF_VARIANCE_BINOMIAL,          /* μ·(1 − μ) */
    SF_VARIANCE_POISSON,           /* μ */
    SF_VARIANCE_NEGATIVE_BINOMIAL, /* μ + parameter·μ² */
    SF_VARIANCE_GAMMA,             /* μ² */
    SF_VARIANCE_POWER              /* μ^parameter */
} sf_variance;

/* Arrays are [padded]. A row of weight 0 may hold anything, and gets a score and a curvature of 0.
 */
typedef struct {
    size_t padded;
    const double *margins, *targets, *weights;

    /* Results: μ; the weighted log-likelihood's derivative by the margin, at a dispersion of 1; and
     * the negative of its second derivative, which is the working weight. */
    double *means, *scores, *curvatures;
} sf_family_rows;

typedef struct {
    sf_link link;
    sf_variance variance;
    double parameter;
    bool is_observed;   /* the curvature is the row's own, and not its expectation */
    double least_share; /* of the expected curvature, below which that does not fall */
} sf_family_form;

/* Columns of a tile, each less its shift. Arrays are [count]. */
typedef struct {
    const double *const *values;
    const double *shifts;
    size_t count, padded;
} sf_shifted_columns;

#endif
