#include "linear/glm/rows/moments.h"

#include <stdlib.h>

#include "core/memory.h"
#include "kernels/losses.h"
#include "linear/glm/rows/products.h"

/* Enough for squares about zero to give a variance. */
enum { SUM_BINS = 7 };

/* A stored value may be off by a few units in its last place. */
static const double stored_ulps = 4;

/* Relative to the square of the mean, for the columns with levels, which are summed about zero. */
static const double level_rounding = 1e-13;

static size_t moment_count(const sf_glm *glm)
{
    return glm->columns + SF_MOMENT_OF_CLASSES + (glm->outputs > 1 ? glm->outputs : 0);
}

/* A part's sums are Σw·x and Σw·x² for each moment, and then Σw. */
static size_t first_sum(const sf_glm *glm, size_t part)
{
    return part * (2 * moment_count(glm) + 1);
}

sf_fit_moments sf_fit_moments_create(const sf_glm *glm)
{
    return (sf_fit_moments){0, sf_alloc(moment_count(glm), sizeof(double)),
                            sf_alloc(moment_count(glm), sizeof(double))};
}

void sf_fit_moments_free(sf_fit_moments *moments)
{
    free(moments->means);
    free(moments->variances);
    *moments = (sf_fit_moments){0};
}

void sf_fit_moments_clean(const sf_glm *glm, sf_fit_moments *moments)
{
    const sf_column *sources = glm->context->table->schema.columns;
    for (size_t c = 0; c < glm->columns; c++) {
        const double ulps =
            stored_ulps * fmax(sources[glm->terms->design.features[c]].epsilon, DBL_EPSILON);
        const double noise = glm->places[c] == SF_NOT_FOUND ? level_rounding : ulps * ulps;
        if (moments->variances[c] <= noise * moments->means[c] * moments->means[c])
            moments->variances[c] = 0;
    }
}

sf_part_moments sf_part_moments_create(const sf_glm *glm)
{
    const size_t threads = glm->context->team->threads, parts = sf_glm_part_count(glm);
    const sf_summary_shape shape = {.sums = first_sum(glm, parts), .sum_bins = SUM_BINS};
    const sf_part_moments moments = {glm, sf_summary_create(shape, threads),
                                     sf_alloc(threads, sizeof(double *))};
    for (size_t thread = 0; thread < threads; thread++)
        moments.open[thread] = sf_alloc(parts * 2 * glm->columns, sizeof(double));
    return moments;
}

void sf_part_moments_free(sf_part_moments *moments)
{
    for (size_t thread = 0; thread < moments->summary.lane_count; thread++)
        free(moments->open[thread]);
    free(moments->open);
    sf_summary_free(&moments->summary);
    *moments = (sf_part_moments){0};
}

/* About the first value, which is moved back to zero without rounding. So a constant column has no
 * variance. Returns the weight. */
static double add_column(const sf_glm *glm, const sf_glm_batch *batch, const double *values,
                         sf_sums *sums, size_t index)
{
    const double shift = *values;
    const sf_moments found =
        glm->context->kernels->weighted_moments(values, batch->weights, batch->tile.padded, shift);
    const double moment = found.weight * shift;
    sf_sums_add(sums, index, found.power[0]);
    sf_sums_add_product(sums, index, found.weight, shift);
    sf_sums_add(sums, index + 1, found.power[1]);
    sf_sums_add_product(sums, index + 1, 2 * shift, found.power[0]);
    sf_sums_add_product(sums, index + 1, shift, moment);
    sf_sums_add_product(sums, index + 1, shift, fma(found.weight, shift, -moment));
    return found.weight;
}

static double extra_value(const sf_glm *glm, const sf_glm_batch *batch, size_t extra, size_t r)
{
    const double target = batch->targets[r], offset = batch->offsets ? batch->offsets[r] : 0;
    switch (extra) {
    case SF_MOMENT_OF_RESPONSE: return target - offset;
    case SF_MOMENT_OF_TARGET: return target;
    case SF_MOMENT_OF_EXPOSURE:
        if (glm->distribution.link != SF_LINK_LOG) return offset;
        return offset == 0 ? 1 : sf_exp(sf_clamp(offset, -200, 200));
    default: return target == (double)(extra - SF_MOMENT_OF_CLASSES);
    }
}

static void add_dense(const sf_glm *glm, const sf_glm_batch *batch, sf_sums *sums, size_t first,
                      double *space)
{
    for (size_t i = 0; i < glm->dense_count; i++)
        add_column(glm, batch, batch->dense[i], sums, first + 2 * glm->dense[i]);
    double weight = 0;
    for (size_t m = glm->columns; m < moment_count(glm); m++) {
        for (size_t r = 0; r < batch->tile.padded; r++)
            space[r] = extra_value(glm, batch, m - glm->columns, r);
        weight = add_column(glm, batch, space, sums, first + 2 * m);
    }
    sf_sums_add(sums, first + 2 * moment_count(glm), weight);
}

void sf_part_moments_fold(sf_part_moments *moments, const sf_glm_batch *batch, sf_workspace *space)
{
    const sf_glm *glm = moments->glm;
    sf_sums *sums = &moments->summary.lanes[space->thread].sums;
    for (size_t part = 0; part < sf_glm_part_count(glm); part++) {
        const sf_glm_batch *own = sf_batch_part(glm, batch, part, space);
        double *open = moments->open[space->thread] + part * 2 * glm->columns;
        if (own->tile.rows > 0) {
            add_dense(glm, own, sums, first_sum(glm, part), space->roots);
            sf_batch_add_level_products(glm, own, own->weights, open, open + glm->columns);
        }
        for (size_t i = 0; batch->closes_block && i < 2 * glm->columns; i++) {
            const size_t index = 2 * (i % glm->columns) + i / glm->columns;
            sf_sums_add(sums, first_sum(glm, part) + index, open[i]);
            open[i] = 0;
        }
    }
}

double sf_part_moments_weight(const sf_part_moments *moments, size_t part)
{
    const size_t last = first_sum(moments->glm, part + 1) - 1;
    return sf_wide_value(sf_sums_get(&moments->summary.total.sums, last));
}

sf_fit_moments sf_part_moments_of_fit(const sf_part_moments *moments, size_t fit)
{
    const sf_glm *glm = moments->glm;
    sf_sums sums = sf_sums_create(first_sum(glm, 1), SUM_BINS);
    for (size_t part = 0; part < sf_glm_part_count(glm); part++)
        for (size_t i = 0; sf_glm_is_fitted_to(glm, fit, part) && i < sums.count; i++)
            sf_sums_merge_one(&sums, i, &moments->summary.total.sums, first_sum(glm, part) + i);

    const sf_wide weight = sf_sums_get(&sums, sums.count - 1);
    sf_fit_moments result = sf_fit_moments_create(glm);
    result.weight = sf_wide_value(weight);
    for (size_t m = 0; m < moment_count(glm); m++) {
        const sf_wide sum = sf_sums_get(&sums, 2 * m), square = sf_sums_get(&sums, 2 * m + 1);
        const sf_wide spread =
            sf_wide_subtract(sf_wide_multiply(weight, square), sf_wide_multiply(sum, sum));
        result.means[m] = sf_wide_ratio(sum, weight);
        result.variances[m] = fmax(sf_wide_ratio(spread, sf_wide_multiply(weight, weight)), 0);
    }
    sf_sums_free(&sums);
    sf_fit_moments_clean(glm, &result);
    return result;
}

sf_status sf_fit_moments_check(const sf_glm *glm, const sf_fit_moments *moments, sf_error *error)
{
    const sf_design *design = &glm->terms->design;
    for (size_t c = 0; !error->status && c <= glm->columns; c++) {
        const double mean = moments->means[c];
        sf_check_not_tiny(design->levels->columns.items[design->features[c]], mean,
                          moments->variances[c] + mean * mean, error);
    }
    const double *extras = moments->means + glm->columns;
    for (size_t k = 0; glm->outputs > 1 && k < glm->outputs; k++)
        if (extras[SF_MOMENT_OF_CLASSES + k] == 0)
            sf_fail(error, SF_INVALID,
                    "no row that the linear model can use has the class '%s' of '%s'; list that "
                    "class under [input] missing",
                    glm->classes.items[k], sf_glm_target_name(glm));
    if (error->status || glm->outputs > 1) return error->status;
    return sf_target_mean_check(glm->distribution, sf_glm_target_name(glm),
                                extras[SF_MOMENT_OF_TARGET], error);
}

void sf_constant_model(const sf_glm *glm, const sf_fit_moments *moments, double *parameters)
{
    const double *extras = moments->means + glm->columns, *shares = extras + SF_MOMENT_OF_CLASSES;
    const sf_link link = glm->distribution.link;
    memset(parameters, 0, glm->parameters * sizeof *parameters);
    for (size_t k = 1; k < glm->outputs; k++)
        parameters[sf_glm_intercept(glm, k)] = log(shares[k] / shares[0]);
    if (glm->outputs > 1) return;
    const double target = extras[SF_MOMENT_OF_TARGET], exposure = extras[SF_MOMENT_OF_EXPOSURE];
    parameters[glm->columns] = link == SF_LINK_IDENTITY ? extras[SF_MOMENT_OF_RESPONSE]
                               : link == SF_LINK_LOG    ? log(target) - log(exposure)
                                                        : sf_link_margin(link, target) - exposure;
}
