#ifndef SF_KERNELS_GENERIC_GRADIENTS_H
#define SF_KERNELS_GENERIC_GRADIENTS_H

#include "core/elementary.h"
#include "kernels/generic/lanes.h"

/* One row's loss and its first two derivatives by the margin. */
typedef struct {
    double loss, g, h;
} row_loss;

/* The loss is the squared error; the derivatives are of half that, as in XGBoost. */
SF_SPECIALISED row_loss squared_loss(double margin, double target)
{
    const double residual = margin - target;
    return (row_loss){residual * residual, residual, 1};
}

SF_SPECIALISED row_loss logistic_loss(double margin, double target)
{
    /* Everything comes from the smaller of the two probabilities, so nothing cancels. */
    const double tail = sf_exp(-fabs(margin)), larger = 1 / (1 + tail), smaller = tail * larger;
    const double sign = 1 - 2 * target, against = sign * margin;
    const double miss = against > 0 ? larger : smaller;
    const double curvature = larger * smaller, least = 1e-16; /* XGBoost's floor */
    return (row_loss){sf_log1p_unit(tail) + (against > 0 ? against : 0), sign * miss,
                      curvature > least ? curvature : least};
}

SF_SPECIALISED sf_loss_sums gradients_of(row_loss (*loss_of)(double, double), const double *margins,
                                         const double *targets, const double *weights, size_t count,
                                         sf_scale scale, sf_gradient *restrict gradients)
{
    enum { RUN = 256 };
    double ones[RUN], loss[RUN], g[RUN], h[RUN];
    double loss_sum[SF_LANES] = {0}, g_sum[SF_LANES] = {0}, h_sum[SF_LANES] = {0};
    for (size_t r = 0; r < RUN; r++) ones[r] = 1;

    for (size_t first = 0; first < count; first += RUN) {
        const size_t run = count - first < RUN ? count - first : RUN;
        const double *weight = weights ? weights + first : ones;
        for (size_t r = 0; r < run; r++) {
            const row_loss row = loss_of(margins[first + r], targets[first + r]);
            loss[r] = row.loss * weight[r];
            g[r] = row.g * weight[r] * scale.g;
            h[r] = row.h * weight[r] * scale.h;
        }
        for (size_t r = 0; r < run; r++)
            gradients[first + r] = (sf_gradient){(float)g[r], (float)h[r]};
        for (size_t r = run; r % SF_LANES; r++) loss[r] = g[r] = h[r] = 0;
        for (size_t r = 0; r < run; r += SF_LANES) {
#pragma omp simd
            for (size_t lane = 0; lane < SF_LANES; lane++) {
                loss_sum[lane] += loss[r + lane];
                g_sum[lane] += fabs(g[r + lane]);
                h_sum[lane] += h[r + lane];
            }
        }
    }
    return (sf_loss_sums){sum_lanes(loss_sum), sum_lanes(g_sum), sum_lanes(h_sum)};
}

static inline sf_loss_sums generic_squared_gradients(const double *margins, const double *targets,
                                                     const double *weights, size_t count,
                                                     sf_scale scale, sf_gradient *gradients)
{
    return gradients_of(squared_loss, margins, targets, weights, count, scale, gradients);
}

static inline sf_loss_sums generic_logistic_gradients(const double *margins, const double *targets,
                                                      const double *weights, size_t count,
                                                      sf_scale scale, sf_gradient *gradients)
{
    return gradients_of(logistic_loss, margins, targets, weights, count, scale, gradients);
}

#endif
