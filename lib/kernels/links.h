/* The links and variances of generalised linear models, for one row. Only the probit calls the C
 * library, so loops over the others vectorise. */
#ifndef SF_KERNELS_LINKS_H
#define SF_KERNELS_LINKS_H

#include "kernels/family_types.h"
#include "kernels/losses.h"

/* The mean μ at a margin η, and its derivatives. */
typedef struct {
    double mean, complement; /* the second is 1 − μ, without cancellation */
    double slope;            /* dμ/dη */
    double bend;             /* d²μ/dη² over the slope */
} sf_linked;

/* Margins are clamped so that no probability and no slope is 0. */

static inline sf_linked sf_logit_inverse(double margin)
{
    const double tail = sf_logistic_tail(sf_clamp(margin, -600, 600));
    const double larger = 1 / (1 + tail), smaller = tail * larger;
    const double mean = margin < 0 ? smaller : larger, complement = margin < 0 ? larger : smaller;
    return (sf_linked){mean, complement, larger * smaller, complement - mean};
}

static inline sf_linked sf_probit_inverse(double margin)
{
    const double z = sf_clamp(margin, -34, 34), tail = erfc(fabs(z) * M_SQRT1_2) / 2;
    const double density = sf_exp(-z * z / 2) * (M_2_SQRTPI * M_SQRT1_2 / 2);
    return (sf_linked){z < 0 ? tail : 1 - tail, z < 0 ? 1 - tail : tail, density, -z};
}

static inline sf_linked sf_cloglog_inverse(double margin)
{
    const double hazard = sf_exp(sf_clamp(margin, -600, 6.3)), survival = sf_exp(-hazard);
    const double small = hazard - sf_exp_tail(-hazard);
    return (sf_linked){hazard < M_LN2 / 2 ? small : 1 - survival, survival, hazard * survival,
                       1 - hazard};
}

static inline sf_linked sf_link_inverse(sf_link link, double margin)
{
    switch (link) {
    case SF_LINK_LOGIT: return sf_logit_inverse(margin);
    case SF_LINK_PROBIT: return sf_probit_inverse(margin);
    case SF_LINK_CLOGLOG: return sf_cloglog_inverse(margin);
    case SF_LINK_LOG: {
        const double mean = sf_exp(sf_log_mean(margin));
        return (sf_linked){mean, 1 - mean, mean, 1};
    }
    case SF_LINK_INVERSE: {
        const double mean = 1 / margin;
        return (sf_linked){mean, 1 - mean, -mean * mean, -2 * mean};
    }
    default: return (sf_linked){margin, 1 - margin, 1, 0};
    }
}

/* A target y beside its mean. */
typedef struct {
    double deviance; /* infinite where the family has no such mean */
    double residual; /* y − μ */
    double variance; /* V(μ) */
    double growth;   /* dV/dμ */
} sf_varied;

/* y·log(y / μ), which is 0 for y = 0. */
static inline double sf_relative_entropy(double target, double mean)
{
    return target * sf_log_target(target / mean);
}

/* The logarithm of a ratio that is also known as 1 + excess. Near 1 that has the more digits. */
static inline double sf_log_ratio(double ratio, double excess)
{
    return sf_log_target(ratio) + (ratio > 0.5 ? (excess - (ratio - 1)) / ratio : 0);
}

static inline sf_varied sf_binomial_variation(double target, double mean, double complement)
{
    const double deviance =
        2 * (sf_relative_entropy(target, mean) + sf_relative_entropy(1 - target, complement));
    return (sf_varied){complement > 0 ? deviance : INFINITY,
                       target * complement - (1 - target) * mean, mean * complement,
                       complement - mean};
}

static inline sf_varied sf_negative_binomial_variation(double target, double mean, double alpha)
{
    const double residual = target - mean, excess = 1 + alpha * mean;
    const double spread = (target + 1 / alpha) *
                          sf_log_ratio((1 + alpha * target) / excess, alpha * residual / excess);
    return (sf_varied){2 * (sf_relative_entropy(target, mean) - spread), residual, mean * excess,
                       2 * excess - 1};
}

static inline sf_varied sf_power_variation(double target, double mean, double power)
{
    const double below = power - 1, above = 2 - power;
    const double ratio = sf_exp(below * sf_log_target(mean)); /* V / μ */
    const double own = target > 0 ? sf_exp(above * sf_log_target(target)) : 0;
    return (sf_varied){2 * ((target / below + mean / above) / ratio - own / (below * above)),
                       target - mean, mean * ratio, power * ratio};
}

static inline sf_varied sf_variation(sf_variance variance, double parameter, double target,
                                     double mean, double complement)
{
    const double residual = target - mean;
    sf_varied row;
    switch (variance) {
    case SF_VARIANCE_BINOMIAL: row = sf_binomial_variation(target, mean, complement); break;
    case SF_VARIANCE_POISSON:
        row = (sf_varied){2 * (sf_relative_entropy(target, mean) - residual), residual, mean, 1};
        break;
    case SF_VARIANCE_NEGATIVE_BINOMIAL:
        row = sf_negative_binomial_variation(target, mean, parameter);
        break;
    case SF_VARIANCE_GAMMA:
        row = (sf_varied){2 * (residual / mean - sf_log_target(target / mean)), residual,
                          mean * mean, 2 * mean};
        break;
    case SF_VARIANCE_POWER: row = sf_power_variation(target, mean, parameter); break;
    default: return (sf_varied){residual * residual, residual, 1, 0};
    }
    row.deviance = mean > 0 ? row.deviance : INFINITY;
    return row;
}

#endif
