#ifndef SF_KERNELS_GENERIC_TREES_GRADIENTS_H
#define SF_KERNELS_GENERIC_TREES_GRADIENTS_H

#include "kernels/generic/lanes.h"
#include "kernels/losses.h"

enum { LOSS_RUN = 256 };

/* The exponentials of so many classes are kept from their sum to their use. */
enum { KEPT_CLASSES = 32 };

/* Some rows, and their losses for one output. */
typedef struct {
    size_t first, count;
    const double *margins, *targets, *weights;
    double loss[LOSS_RUN], g[LOSS_RUN], h[LOSS_RUN];
    double highest[LOSS_RUN], total[LOSS_RUN], log_total[LOSS_RUN]; /* for classes */
    double odds[KEPT_CLASSES + 1][LOSS_RUN];
} loss_run;

SF_SPECIALISED void note_loss(loss_run *run, size_t r, sf_row_loss row)
{
    run->loss[r] = row.loss * run->weights[r];
    run->g[r] = row.g * run->weights[r];
    run->h[r] = row.h * run->weights[r];
}

SF_SPECIALISED void single_losses(sf_row_loss (*loss_of)(double, double, double), double parameter,
                                  loss_run *run)
{
#pragma omp simd
    for (size_t r = 0; r < run->count; r++)
        note_loss(run, r, loss_of(run->margins[r], run->targets[r], parameter));
}

SF_SPECIALISED void gaussian_losses(sf_row_loss (*loss_of)(double, double, double, double),
                                    const sf_scored_rows *rows, loss_run *run)
{
    const double *log_deviations = run->margins + rows->stride, reference = rows->parameter;
#pragma omp simd
    for (size_t r = 0; r < run->count; r++)
        note_loss(run, r, loss_of(run->margins[r], log_deviations[r], run->targets[r], reference));
}

static inline void quantiles_losses(const sf_scored_rows *rows, size_t output, loss_run *run)
{
    const double *margins = run->margins + output * rows->stride, alpha = rows->alphas[output];
    size_t places[LOSS_RUN] = {0};
    for (size_t k = 0; k < rows->outputs; k++)
        for (size_t r = 0; r < run->count; r++)
            places[r] +=
                sf_quantile_precedes(run->margins[k * rows->stride + r], k, margins[r], output);
#pragma omp simd
    for (size_t r = 0; r < run->count; r++)
        note_loss(run, r,
                  sf_sorted_quantile_loss(margins[r], run->targets[r], alpha,
                                          rows->alphas[places[r]], (double)rows->outputs));
}

/* In three loops, since the CPU cannot overlap the rows of one whose chain is so long. */
static inline void logistic_losses(loss_run *restrict run)
{
    for (size_t r = 0; r < run->count; r++) run->total[r] = sf_logistic_tail(run->margins[r]);
    for (size_t r = 0; r < run->count; r++) run->log_total[r] = sf_log1p_unit(run->total[r]);
#pragma omp simd
    for (size_t r = 0; r < run->count; r++)
        note_loss(run, r,
                  sf_logistic_loss_from(run->margins[r], run->targets[r], run->total[r],
                                        run->log_total[r]));
}

static inline void exponentiate(const loss_run *run, const double *margins, double *restrict odds)
{
    for (size_t r = 0; r < run->count; r++) odds[r] = sf_exp(margins[r] - run->highest[r]);
}

static inline void prepare_softmax(const sf_scored_rows *rows, loss_run *run)
{
    for (size_t r = 0; r < run->count; r++) run->highest[r] = -INFINITY, run->total[r] = 0;
    for (size_t k = 0; k < rows->outputs; k++) {
        const double *restrict margins = run->margins + k * rows->stride;
        for (size_t r = 0; r < run->count; r++)
            run->highest[r] = sf_at_least(margins[r], run->highest[r]);
    }
    for (size_t k = 0; k < rows->outputs; k++) {
        double *odds = run->odds[k < KEPT_CLASSES ? k : KEPT_CLASSES];
        exponentiate(run, run->margins + k * rows->stride, odds);
        for (size_t r = 0; r < run->count; r++) run->total[r] += odds[r];
    }
    for (size_t r = 0; r < run->count; r++) run->log_total[r] = sf_logarithm(run->total[r]);
}

static inline void softmax_losses(const sf_scored_rows *rows, size_t output, loss_run *run)
{
    if (output == 0) prepare_softmax(rows, run);
    const double *margins = run->margins + output * rows->stride, class = (double)output;
    double *odds = run->odds[output < KEPT_CLASSES ? output : KEPT_CLASSES];
    if (output >= KEPT_CLASSES) exponentiate(run, margins, odds);
#pragma omp simd
    for (size_t r = 0; r < run->count; r++)
        note_loss(run, r,
                  sf_softmax_loss(margins[r] - run->highest[r], odds[r], run->total[r],
                                  run->log_total[r], run->targets[r] == class));
}

static inline void run_losses(const sf_scored_rows *rows, size_t output, loss_run *run)
{
    const double parameter = rows->parameter;
    switch (rows->loss) {
    case SF_LOSS_SQUARED: single_losses(sf_squared_loss, parameter, run); break;
    case SF_LOSS_ABSOLUTE: single_losses(sf_absolute_loss, parameter, run); break;
    case SF_LOSS_HUBER: single_losses(sf_huber_loss, parameter, run); break;
    case SF_LOSS_QUANTILE:
        if (rows->alphas)
            quantiles_losses(rows, output, run);
        else
            single_losses(sf_quantile_loss, parameter, run);
        break;
    case SF_LOSS_LOGISTIC: logistic_losses(run); break;
    case SF_LOSS_POISSON: single_losses(sf_poisson_loss, parameter, run); break;
    case SF_LOSS_GAMMA: single_losses(sf_gamma_loss, parameter, run); break;
    case SF_LOSS_TWEEDIE: single_losses(sf_tweedie_loss, parameter, run); break;
    case SF_LOSS_SOFTMAX: softmax_losses(rows, output, run); break;
    default:
        if (output == 0)
            gaussian_losses(sf_gaussian_mean_loss, rows, run);
        else
            gaussian_losses(sf_gaussian_deviation_loss, rows, run);
    }
    for (size_t r = run->count; r % SF_LANES; r++) run->loss[r] = run->g[r] = run->h[r] = 0;
}

static inline double sum_run(const double *values, size_t count)
{
    double sums[SF_LANES] = {0};
    for (size_t r = 0; r < count; r += SF_LANES)
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) sums[lane] += values[r + lane];
    return sum_lanes(sums);
}

static inline void measure_run(const double *values, size_t count, double *mass, double *largest)
{
    double sums[SF_LANES] = {0}, highest[SF_LANES] = {0};
    for (size_t r = 0; r < count; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            sums[lane] += fabs(values[r + lane]);
            highest[lane] = sf_at_least(fabs(values[r + lane]), highest[lane]);
        }
    }
    *mass += sum_lanes(sums);
    for (size_t lane = 0; lane < SF_LANES; lane++) *largest = sf_at_least(highest[lane], *largest);
}

static inline void keep_run(const loss_run *run, sf_scale scale, sf_gradient *restrict gradients,
                            sf_gradient_sizes *sizes)
{
    for (size_t r = 0; r < run->count; r++)
        gradients[r] = (sf_gradient){(float)(run->g[r] * scale.g), (float)(run->h[r] * scale.h)};
    measure_run(run->g, run->count, &sizes->mass.g, &sizes->largest.g);
    measure_run(run->h, run->count, &sizes->mass.h, &sizes->largest.h);
}

static inline double generic_evaluate(const sf_scored_rows *rows, const sf_scale *scales,
                                      sf_gradient *gradients, sf_gradient_sizes *sizes)
{
    double ones[LOSS_RUN], loss = 0;
    for (size_t r = 0; r < LOSS_RUN; r++) ones[r] = 1;
    for (size_t k = 0; gradients && k < rows->outputs; k++) sizes[k] = (sf_gradient_sizes){0};

    loss_run run;
    for (run.first = 0; run.first < rows->count; run.first += LOSS_RUN) {
        run.count = rows->count - run.first < LOSS_RUN ? rows->count - run.first : LOSS_RUN;
        run.margins = rows->margins + run.first;
        run.targets = rows->targets + run.first;
        run.weights = rows->weights ? rows->weights + run.first : ones;
        for (size_t k = 0; k < rows->outputs; k++) {
            run_losses(rows, k, &run);
            loss += sum_run(run.loss, run.count);
            if (gradients)
                keep_run(&run, scales[k], gradients + k * rows->stride + run.first, &sizes[k]);
        }
    }
    return loss;
}

#endif
