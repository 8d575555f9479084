#include "linear/glm/steps/measurement.h"

#include "core/memory.h"

enum { DEVIANCE, INFORMATION, ALPHA_SCORE, ALPHA_CURVATURE, GRADIENT };
enum { TOWARDS, AWAY, MAXIMA };

sf_measurement sf_measurement_create(const sf_glm *glm, size_t fit)
{
    return (sf_measurement){.glm = glm,
                            .fit = fit,
                            .sums = sf_block_sums_create(GRADIENT + glm->parameters, MAXIMA,
                                                         glm->context->team->threads)};
}

void sf_measurement_free(sf_measurement *measurement)
{
    sf_block_sums_free(&measurement->sums);
}

static const double *weights_of(const sf_measurement *self, const sf_glm_batch *batch,
                                double *space)
{
    if (self->fit == SF_WHOLE_FIT) return batch->weights;
    const sf_folds folds = *self->glm->folds;
    for (size_t r = 0, count = batch->tile.padded, fold = self->fit - 1; r < count; r++)
        space[r] = batch->weights[r] * sf_fold_is_fitted_to(&folds, fold, batch->parts[r]);
    return space;
}

static double information_of(const sf_glm *glm, const sf_family_rows *rows)
{
    if (glm->outputs == 1) return sf_padded_sum(rows->curvatures, rows->padded);
    double sum = 0;
    for (size_t k = 0; k < glm->outputs; k++) {
        const double *means = rows->means + k * rows->padded;
        for (size_t r = 0; r < rows->padded; r++)
            sum += rows->weights[r] * means[r] * (1 - means[r]);
    }
    return sum;
}

/* Moves are not negative, so their bits order them. */
static void widen_moves(const sf_measurement *self, const sf_glm_batch *batch,
                        const sf_family_rows *rows, sf_workspace *space)
{
    const sf_glm *glm = self->glm;
    uint64_t *maxima = self->sums.summary.lanes[space->thread].maxima;
    sf_moves moves = {sf_double_of(maxima[TOWARDS]), sf_double_of(maxima[AWAY])};
    sf_batch_multiply(glm, batch, self->plan.step, space, space->changes);
    if (glm->outputs > 1)
        sf_moves_widen_classes(&moves, glm->outputs, rows, space->changes);
    else
        sf_moves_widen(&moves, glm->distribution.link, rows, space->changes);
    maxima[TOWARDS] = sf_bits_of(fabs(moves.towards));
    maxima[AWAY] = sf_bits_of(fabs(moves.away));
}

/* Beyond this, products with the squares of columns could overflow. */
static const double most_information = 1e100;

void sf_measurement_fold(sf_measurement *self, const sf_glm_batch *batch, sf_workspace *space)
{
    const sf_glm *glm = self->glm;
    const sf_measurement_plan *plan = &self->plan;
    double *sums = self->sums.open[space->thread];
    sf_family_rows rows;
    sums[DEVIANCE] += sf_batch_weigh(glm, batch, plan->point,
                                     weights_of(self, batch, space->weights), space, &rows);
    if (!isnan(plan->seed_mean))
        sf_newton_seed(plan->point.distribution, plan->seed_mean, glm->context->kernels, &rows);
    const double information = information_of(glm, &rows);
    sums[INFORMATION] += information <= most_information ? information : INFINITY;
    if (!(information <= most_information))
        memset(rows.curvatures, 0, rows.padded * sizeof(double));

    if (plan->is_constant)
        sums[GRADIENT + glm->columns] += sf_padded_sum(rows.scores, rows.padded);
    else
        sf_batch_add_products(glm, batch, rows.scores, space, sums + GRADIENT);
    if (plan->step) widen_moves(self, batch, &rows, space);
    if (plan->sums_alpha) {
        const sf_dispersion_sums alpha =
            sf_dispersion_sums_of(plan->point.distribution.parameter, &rows);
        sums[ALPHA_SCORE] += alpha.score;
        sums[ALPHA_CURVATURE] += alpha.curvature;
    }
    if (plan->stepper) plan->stepper->kind->fold(plan->stepper, batch, &rows, space);
    if (batch->closes_block) sf_block_sums_close(&self->sums, space->thread);
}

bool sf_measurement_is_finite(const sf_measurement *self)
{
    return isfinite(sf_block_sum(&self->sums, DEVIANCE) + sf_block_sum(&self->sums, INFORMATION));
}

sf_measured sf_measurement_take(sf_measurement *self)
{
    const sf_block_sums *sums = &self->sums;
    const uint64_t *maxima = sums->summary.total.maxima;
    sf_measured found = {sf_block_sum(sums, DEVIANCE),
                         sf_block_sum(sums, INFORMATION),
                         sf_alloc(self->glm->parameters, sizeof(double)),
                         {self->plan.share * sf_double_of(maxima[TOWARDS]),
                          self->plan.share * sf_double_of(maxima[AWAY])},
                         {sf_block_sum(sums, ALPHA_SCORE), sf_block_sum(sums, ALPHA_CURVATURE)}};
    bool is_finite = isfinite(found.information);
    for (size_t i = 0; i < self->glm->parameters; i++) {
        found.gradient[i] = sf_block_sum(sums, GRADIENT + i);
        is_finite = is_finite && isfinite(found.gradient[i]);
    }
    if (!is_finite) found.deviance = INFINITY;
    sf_summary_reset(&self->sums.summary);
    return found;
}
