/* Each objective's loss for one row, and the gradient and hessian that trees are fitted to. The
 * loss is the objective's metric; the gradient is that of the loss, or of half a squared error or
 * deviance. No function has a branch, so loops over them vectorise. Also compiled as OpenCL C. */
#ifndef SF_KERNELS_LOSSES_H
#define SF_KERNELS_LOSSES_H

#include <stdbool.h>

#include "core/elementary.h"

typedef struct {
    double loss, g, h;
} sf_row_loss;

/* XGBoost's floor. */
#define SF_LEAST_HESSIAN 1e-16

/* How far the logarithm of a deviation may stray from that of the constant model. */
#define SF_DEVIATION_RANGE 16.0

static inline double sf_at_least(double value, double lowest)
{
    return value > lowest ? value : lowest;
}

static inline double sf_clamp(double value, double lowest, double highest)
{
    return sf_at_least(value < highest ? value : highest, lowest);
}

/* Keeps every ratio of a target to a mean, and its weighted sum, finite. */
static inline double sf_log_mean(double margin)
{
    return sf_clamp(margin, -300, 300);
}

static inline double sf_log_target(double target)
{
    return sf_logarithm(sf_at_least(target, 1e-300));
}

static inline sf_row_loss sf_squared_loss(double margin, double target, double unused)
{
    (void)unused;
    const double residual = margin - target;
    return (sf_row_loss){residual * residual, residual, 1};
}

static inline sf_row_loss sf_absolute_loss(double margin, double target, double unused)
{
    (void)unused;
    const double residual = margin - target;
    return (sf_row_loss){fabs(residual), (residual > 0 ? 1.0 : 0.0) - (residual < 0 ? 1.0 : 0.0),
                         1};
}

static inline sf_row_loss sf_huber_loss(double margin, double target, double delta)
{
    const double residual = margin - target, pull = sf_clamp(residual, -delta, delta);
    return (sf_row_loss){pull * (residual - pull / 2), pull, 1};
}

/* A row that is met exactly pulls neither way. If it pulled like those on one side, a start at the
 * greatest or least target would give all rows one gradient, and no split would ever gain. */
static inline sf_row_loss sf_quantile_loss(double margin, double target, double alpha)
{
    const double residual = margin - target;
    const double slope = (residual > 0 ? 1 - alpha : 0) - (residual < 0 ? alpha : 0);
    return (sf_row_loss){slope * residual, slope, 1};
}

/* Whether the margin of output `other` comes before that of `output` when a row's are sorted. */
static inline bool sf_quantile_precedes(double other_margin, size_t other, double margin,
                                        size_t output)
{
    return (other_margin < margin) | ((other_margin == margin) & (other < output));
}

/* The part of one of `count` quantiles. A tree is fitted to its own `alpha`. But predictions are
 * sorted, so the loss is that of the alpha whose place the margin then takes. */
static inline sf_row_loss sf_sorted_quantile_loss(double margin, double target, double alpha,
                                                  double sorted_alpha, double count)
{
    return (sf_row_loss){sf_quantile_loss(margin, target, sorted_alpha).loss / count,
                         sf_quantile_loss(margin, target, alpha).g, 1};
}

/* Everything comes from the odds of the less likely class, so nothing cancels. */
static inline double sf_logistic_tail(double margin)
{
    return sf_exp(-fabs(margin));
}

/* From the tail and its sf_log1p_unit. */
static inline sf_row_loss sf_logistic_loss_from(double margin, double target, double tail,
                                                double log_total)
{
    const double larger = 1 / (1 + tail), smaller = tail * larger;
    const double sign = 1 - 2 * target, against = sign * margin;
    return (sf_row_loss){log_total + sf_at_least(against, 0),
                         sign * (against > 0 ? larger : smaller),
                         sf_at_least(larger * smaller, SF_LEAST_HESSIAN)};
}

static inline sf_row_loss sf_logistic_loss(double margin, double target, double unused)
{
    (void)unused;
    const double tail = sf_logistic_tail(margin);
    return sf_logistic_loss_from(margin, target, tail, sf_log1p_unit(tail));
}

/* One class's part. `excess` is its margin less the row's highest, `odds` the exponential of that,
 * and `total` the sum of all odds. The hessian is doubled, as in XGBoost, since all classes move at
 * once. */
static inline sf_row_loss sf_softmax_loss(double excess, double odds, double total,
                                          double log_total, bool is_target)
{
    const double probability = odds / total;
    return (sf_row_loss){is_target ? log_total - excess : 0, probability - (is_target ? 1 : 0),
                         sf_at_least(2 * probability * (1 - probability), SF_LEAST_HESSIAN)};
}

/* Like XGBoost, it takes the hessian at the end of the longest step, 0.7. */
static inline sf_row_loss sf_poisson_loss(double margin, double target, double unused)
{
    (void)unused;
    const double log_mean = sf_log_mean(margin), mean = sf_exp(log_mean);
    return (sf_row_loss){2 * (target * (sf_log_target(target) - log_mean) - target + mean),
                         mean - target, mean * 2.0137527074704766};
}

/* The hessian is halfway to its expectation. Its own vanishes far above the target, where
 * min_child_weight would then forbid the split that is most needed. */
static inline sf_row_loss sf_gamma_loss(double margin, double target, double unused)
{
    (void)unused;
    const double log_mean = sf_log_mean(margin), ratio = target * sf_exp(-log_mean);
    return (sf_row_loss){2 * (ratio - 1 - (sf_log_target(target) - log_mean)), 1 - ratio,
                         (1 + ratio) / 2};
}

static inline sf_row_loss sf_tweedie_loss(double margin, double target, double power)
{
    const double log_mean = sf_log_mean(margin), below = power - 1, above = 2 - power;
    const double pull = target * sf_exp(-below * log_mean), push = sf_exp(above * log_mean);
    const double own = target > 0 ? sf_exp(above * sf_log_target(target)) : 0;
    return (sf_row_loss){2 * (pull / below + push / above - own / (below * above)), push - pull,
                         below * pull + above * push};
}

/* `reference` is the logarithm of the constant model's deviation. */
static inline double sf_log_deviation(double margin, double reference)
{
    return sf_clamp(margin, reference - SF_DEVIATION_RANGE, reference + SF_DEVIATION_RANGE);
}

/* The part of a normal's mean. It is in units of the constant model's variance, so that l2 and
 * min_child_weight mean what they do for `squared`. */
static inline sf_row_loss sf_gaussian_mean_loss(double mean, double log_deviation, double target,
                                                double reference)
{
    const double precision = sf_exp(2 * (reference - sf_log_deviation(log_deviation, reference)));
    return (sf_row_loss){0, (mean - target) * precision, precision};
}

/* The part of its deviation, with the whole loss and the expected hessian. */
static inline sf_row_loss sf_gaussian_deviation_loss(double mean, double log_deviation,
                                                     double target, double reference)
{
    const double kept = sf_log_deviation(log_deviation, reference),
                 half_log_two_pi = 0.9189385332046728;
    const double z = sf_clamp((mean - target) * sf_exp(-kept), -1e120, 1e120);
    return (sf_row_loss){kept + z * z / 2 + half_log_two_pi, 1 - z * z, 2};
}

#endif
