/* The parts of a family's log-likelihood that the coefficients do not change. Weights divide a
 * row's variance, as statsmodels' var_weights do. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_LIKELIHOOD_H
#define SF_MODEL_LINEAR_LIKELIHOOD_H

#include "model/linear/family.h"

/* As lgamma, which writes to a global, so that threads must not call it. */
double sf_log_gamma(double x);

/* The log-likelihood of `count` rows whose means are their targets. That of a model is this less
 * deviance / (2·scale). NaN for a Tweedie power above 2, which has no series. */
double sf_saturated_likelihood(sf_distribution distribution, double scale, const double *targets,
                               const double *weights, size_t count);

/* Whether that must wait for the scale, and so takes a pass of its own. */
static inline bool sf_likelihood_needs_scale(sf_family family)
{
    return sf_family_has_scale(family) && family != SF_GAUSSIAN;
}

/* Of a binomial target: what its log loss has beside half its deviance, and how much of it is
 * mistaken where the likelier class is predicted. */
static inline double sf_share_entropy(double share)
{
    return share > 0 && share < 1 ? -(share * log(share) + (1 - share) * log1p(-share)) : 0;
}

static inline double sf_share_mistake(double share, double mean)
{
    return mean > 0.5 ? 1 - share : share;
}

/* The saturated log-likelihood of Gaussian rows, from the sum of the logarithms of their weights.
 */
double sf_saturated_gaussian(double scale, double rows, double log_weights);

/* The whole log-likelihood of least squares, at the scale that makes it greatest. NaN for a perfect
 * fit, and if `log_weights` is. */
double sf_least_squares_likelihood(double deviance, double rows, double log_weights);

/* The derivatives of the negative binomial's log-likelihood by log α: the first, and the negative
 * of the second. At α = 0 they are by α itself, and the second is its expectation. They add. */
typedef struct {
    double score, curvature;
} sf_dispersion_sums;

/* Of rows that were weighed. */
sf_dispersion_sums sf_dispersion_sums_of(double alpha, const sf_family_rows *rows);

/* Newton's next α, within a factor of this one. `mean` is the target's. It is 0 if the counts vary
 * no more than Poisson's. */
double sf_dispersion_step(double alpha, sf_dispersion_sums sums, double mean);

#endif
