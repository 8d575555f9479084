#ifndef SF_KERNELS_GENERIC_FAMILIES_H
#define SF_KERNELS_GENERIC_FAMILIES_H

#include "kernels/generic/moments.h"
#include "kernels/links.h"

/* Links and variances take turns on runs of rows, so that no loop is compiled for each pair. */
enum { LINKED_RUN = 256 };

typedef struct {
    double mean[LINKED_RUN], complement[LINKED_RUN], slope[LINKED_RUN], bend[LINKED_RUN];
    double deviance[LINKED_RUN];
} linked_run;

SF_SPECIALISED __attribute__((flatten)) void link_run(sf_link link, const sf_family_rows *rows,
                                                      linked_run *restrict run)
{
    const double *margins = rows->margins;
    const size_t count = rows->padded;
#pragma omp simd
    for (size_t r = 0; r < count; r++) {
        const double margin = margins[r];
        run->mean[r] = sf_link_inverse(link, margin).mean;
        run->complement[r] = sf_link_inverse(link, margin).complement;
        run->slope[r] = sf_link_inverse(link, margin).slope;
        run->bend[r] = sf_link_inverse(link, margin).bend;
    }
}

SF_SPECIALISED __attribute__((flatten)) void vary_run(sf_variance variance, sf_family_form form,
                                                      const sf_family_rows *rows,
                                                      linked_run *restrict run)
{
    const double *restrict targets = rows->targets, *restrict weights = rows->weights;
    double *restrict scores = rows->scores, *restrict curvatures = rows->curvatures;
    const uint64_t observed = mask_of(form.is_observed);
    const size_t count = rows->padded;
#pragma GCC ivdep
    for (size_t r = 0; r < count; r++) {
        const sf_varied row =
            sf_variation(variance, form.parameter, targets[r], run->mean[r], run->complement[r]);
        const uint64_t counts = mask_of(weights[r] > 0);
        const double ratio = run->slope[r] / row.variance, score = ratio * row.residual;
        const double correction = masked(score * (run->bend[r] - ratio * row.growth), observed);
        scores[r] = masked(weights[r] * score, counts);
        const double expected = ratio * run->slope[r];
        curvatures[r] = masked(
            weights[r] * sf_at_least(expected - correction, form.least_share * expected), counts);
        run->deviance[r] = masked(weights[r] * row.deviance, counts);
    }
}

static inline void link_rows(sf_link link, const sf_family_rows *rows, linked_run *run)
{
    switch (link) {
    case SF_LINK_LOGIT: link_run(SF_LINK_LOGIT, rows, run); break;
    case SF_LINK_LOG: link_run(SF_LINK_LOG, rows, run); break;
    case SF_LINK_PROBIT: link_run(SF_LINK_PROBIT, rows, run); break;
    case SF_LINK_CLOGLOG: link_run(SF_LINK_CLOGLOG, rows, run); break;
    case SF_LINK_INVERSE: link_run(SF_LINK_INVERSE, rows, run); break;
    default: link_run(SF_LINK_IDENTITY, rows, run);
    }
}

static inline void vary_rows(sf_family_form form, const sf_family_rows *rows, linked_run *run)
{
    switch (form.variance) {
    case SF_VARIANCE_BINOMIAL: vary_run(SF_VARIANCE_BINOMIAL, form, rows, run); break;
    case SF_VARIANCE_POISSON: vary_run(SF_VARIANCE_POISSON, form, rows, run); break;
    case SF_VARIANCE_NEGATIVE_BINOMIAL:
        vary_run(SF_VARIANCE_NEGATIVE_BINOMIAL, form, rows, run);
        break;
    case SF_VARIANCE_GAMMA: vary_run(SF_VARIANCE_GAMMA, form, rows, run); break;
    case SF_VARIANCE_POWER: vary_run(SF_VARIANCE_POWER, form, rows, run); break;
    default: vary_run(SF_VARIANCE_CONSTANT, form, rows, run);
    }
}

static inline double generic_weigh_margins(sf_family_form form, const sf_family_rows *rows)
{
    double deviance[SF_LANES] = {0};
    linked_run run;
    for (size_t first = 0; first < rows->padded; first += LINKED_RUN) {
        const size_t left = rows->padded - first;
        const sf_family_rows part = {.padded = left < LINKED_RUN ? left : LINKED_RUN,
                                     .margins = rows->margins + first,
                                     .targets = rows->targets + first,
                                     .weights = rows->weights + first,
                                     .scores = rows->scores + first,
                                     .curvatures = rows->curvatures + first};
        link_rows(form.link, &part, &run);
        vary_rows(form, &part, &run);
        memcpy(rows->means + first, run.mean, part.padded * sizeof(double));
        for (size_t r = 0; r < part.padded; r += SF_LANES)
#pragma omp simd
            for (size_t lane = 0; lane < SF_LANES; lane++) deviance[lane] += run.deviance[r + lane];
    }
    return sum_lanes(deviance);
}

#endif
