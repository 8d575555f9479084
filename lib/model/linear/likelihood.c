#include "model/linear/likelihood.h"

#include "kernels/losses.h"

static const double log_two_pi = 1.8378770664093453;

/* From here on, the asymptotic series are right to the last digit. */
static const double series_start = 20;

double sf_log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* log Γ(x) less (x − ½)·log x − x + ½·log 2π. */
static double stirling_rest(double x)
{
    if (x < series_start) return sf_log_gamma(x) - (x - 0.5) * log(x) + x - log_two_pi / 2;
    const double z = 1 / (x * x);
    return (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260 - z * (1.0 / 1680 - z / 1188)))) / x;
}

/* Each of these is Stirling's formula, in which the large terms have cancelled. */

static double saturated_poisson(double target)
{
    return target > 0 ? -(log_two_pi + log(target)) / 2 - stirling_rest(target) : 0;
}

static double saturated_negative_binomial(double target, double alpha)
{
    if (target == 0 || alpha == 0) return saturated_poisson(target);
    return saturated_poisson(target) - log1p(alpha * target) / 2 +
           stirling_rest(target + 1 / alpha) - stirling_rest(1 / alpha);
}

static double saturated_gamma(double target, double shape)
{
    return (log(shape) - log_two_pi) / 2 - stirling_rest(shape) - log(target);
}

/* The share of one trial, whatever the weight. */
static double saturated_binomial(double target)
{
    if (target == 0 || target == 1) return 0;
    return saturated_poisson(target) + saturated_poisson(1 - target) + 1;
}

/* The logarithm of the chance of `events` where `rate` are expected, times the density at their
 * mean of a gamma variable with the shape of so many. Both are relative to the target. */
static double tweedie_term(double events, double rate, double shape)
{
    const double ratio = log(events / rate), excess = events - rate;
    return -(1 + shape) * (events * ratio - excess) + log(shape) / 2 - log_two_pi -
           stirling_rest(events) - stirling_rest(events * shape);
}

/* A Poisson number of gamma variables, summed outwards from the greatest term (Dunn and Smyth,
 * 2005). Where the terms form a wide bell, some of them give the sum as well as all do. */
static double saturated_tweedie(double target, double power, double scale)
{
    if (target == 0) return 0;
    const double rate = pow(target, 2 - power) / (scale * (2 - power));
    if (!(rate < 1e15)) return -(log_two_pi + log(scale) + power * log(target)) / 2;
    const double shape = (2 - power) / (power - 1), below = fmax(floor(rate), 1);
    const double stride = fmax(floor(sqrt(rate / (1 + shape)) / 2), 1);
    const double greatest =
        fmax(tweedie_term(below, rate, shape), tweedie_term(below + 1, rate, shape));
    double sum = 0;
    for (int direction = -1; direction <= 1; direction += 2) {
        double events = direction < 0 ? below : below + stride, term = 1;
        while (events >= 1 && term > 1e-17) {
            sum += term = exp(tweedie_term(events, rate, shape) - greatest);
            events += direction * stride;
        }
    }
    return greatest + log(sum * stride) - log(target);
}

static double saturated_row(sf_distribution distribution, double scale, double target,
                            double weight)
{
    const double parameter = distribution.parameter;
    switch (distribution.family) {
    case SF_GAUSSIAN: return sf_saturated_gaussian(scale, 1, log(weight));
    case SF_BINOMIAL: return weight * saturated_binomial(target);
    case SF_POISSON: return weight * saturated_poisson(target);
    case SF_NEGATIVE_BINOMIAL: return weight * saturated_negative_binomial(target, parameter);
    case SF_GAMMA: return saturated_gamma(target, weight / scale);
    case SF_TWEEDIE:
        return parameter == 1   ? weight / scale * saturated_poisson(target)
               : parameter < 2  ? saturated_tweedie(target, parameter, scale / weight)
               : parameter == 2 ? saturated_gamma(target, weight / scale)
                                : NAN;
    default: return 0;
    }
}

double sf_saturated_likelihood(sf_distribution distribution, double scale, const double *targets,
                               const double *weights, size_t count)
{
    double sum = 0;
    for (size_t r = 0; r < count; r++)
        if (weights[r] > 0) sum += saturated_row(distribution, scale, targets[r], weights[r]);
    return sum;
}

double sf_saturated_gaussian(double scale, double rows, double log_weights)
{
    return (log_weights - rows * (log_two_pi + log(scale))) / 2;
}

double sf_least_squares_likelihood(double deviance, double rows, double log_weights)
{
    if (!(deviance > 0) || isnan(log_weights)) return NAN;
    return (log_weights - rows * (log_two_pi + 1 + sf_log_target(deviance / rows))) / 2;
}

/* ψ(x + step) − ψ(x), and ψ′(x) − ψ′(x + step). */
typedef struct {
    double digamma, trigamma;
} differences;

/* log x − ψ(x) − 1/(2x), and ψ′(x) − 1/x − 1/(2x²). */
static differences series_rests(double x)
{
    const double z = 1 / (x * x);
    return (differences){
        z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * (1.0 / 240 - z / 132)))),
        z / x * (1.0 / 6 - z * (1.0 / 30 - z * (1.0 / 42 - z / 30)))};
}

static differences gamma_differences(double x, double step)
{
    differences sums = {0, 0};
    if (step <= series_start && step == floor(step)) {
        for (int k = 0; k < (int)step; k++) {
            const double inverse = 1 / (x + k);
            sums.digamma += inverse;
            sums.trigamma += inverse * inverse;
        }
        return sums;
    }
    for (;; x++) {
        const double gap = step / (x * (x + step)), both = 1 / x + 1 / (x + step);
        if (x >= series_start) {
            const differences near = series_rests(x), far = series_rests(x + step);
            sums.digamma += log1p(step / x) + gap / 2 + (near.digamma - far.digamma);
            sums.trigamma += gap + gap * both / 2 + (near.trigamma - far.trigamma);
            return sums;
        }
        sums.digamma += gap;
        sums.trigamma += gap * both;
    }
}

static sf_dispersion_sums dispersion_row(double alpha, double target, double mean)
{
    const double residual = target - mean;
    if (alpha == 0)
        return (sf_dispersion_sums){(residual * residual - target) / 2, mean * mean / 2};
    /* By θ = 1 / α. */
    const double theta = 1 / alpha, total = theta + mean;
    const differences of = gamma_differences(theta, target);
    const double first = of.digamma - log1p(alpha * mean) - residual / total;
    const double second = (alpha * mean + residual / total) / total - of.trigamma;
    return (sf_dispersion_sums){-theta * first, -theta * (first + theta * second)};
}

sf_dispersion_sums sf_dispersion_sums_of(double alpha, const sf_family_rows *rows)
{
    sf_dispersion_sums sums = {0, 0};
    for (size_t r = 0; r < rows->padded; r++) {
        if (rows->weights[r] == 0) continue;
        const sf_dispersion_sums row = dispersion_row(alpha, rows->targets[r], rows->means[r]);
        sums.score += rows->weights[r] * row.score;
        sums.curvature += rows->weights[r] * row.curvature;
    }
    return sums;
}

double sf_dispersion_step(double alpha, sf_dispersion_sums sums, double mean)
{
    /* Below this the variance is Poisson's to six digits, and the score is lost in rounding. */
    const double least = 1e-6 / fmax(mean, 1), longest = 1.5;
    const double step =
        sums.curvature > 0 ? sums.score / sums.curvature : copysign(longest, sums.score);
    const double next = alpha == 0 ? step : alpha * exp(sf_clamp(step, -longest, longest));
    return next >= least ? next : 0;
}
