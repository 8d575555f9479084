#include "model/conformal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/losses.h"
#include "model/explain/sampled.h"
#include "model/linear/family.h"

static const char *const kind_names[SF_UNIT_KINDS] = {"power", "deviation", "quantiles",
                                                      "quantile_tails"};

/* Quantiles can coincide, as on a target that is mostly 0. A miss would then count as very many
 * units, which would blow up the intervals of all other rows. So beyond the quantiles, a row's unit
 * is kept between these multiples of the usual one. Results depend on these. */
static const double least_tail = 0.5, greatest_tail = 1.5;

/* In format 3, a unit is at least such a part of the quantiles' range. */
enum { OWN_RANGE_PARTS = 16 };

/* On one side of the centre. */
typedef struct {
    double first, later;
} unit;

typedef struct {
    double centre;
    unit below, above;
} units;

static unit unit_to_quantile(sf_interval_form form, double distance, double range)
{
    if (form.kind == SF_UNIT_QUANTILE_TAILS)
        return (unit){distance, sf_clamp(distance, least_tail * form.parameter,
                                         greatest_tail * form.parameter)};
    const double size = fmax(distance, fmax(range / OWN_RANGE_PARTS, form.parameter));
    return (unit){size, size};
}

static units units_of(sf_interval_form form, const double *predictions)
{
    if (form.kind == SF_UNIT_DEVIATION || form.kind == SF_UNIT_POWER) {
        const double size = form.kind == SF_UNIT_DEVIATION ? predictions[1]
                            : form.parameter > 0
                                ? sf_exp(form.parameter / 2 * sf_log_target(*predictions))
                                : 1;
        return (units){*predictions, {size, size}, {size, size}};
    }
    const size_t last = form.outputs - 1;
    const double centre = predictions[last / 2] / 2 + predictions[(last + 1) / 2] / 2,
                 range = predictions[last] - *predictions;
    return (units){centre, unit_to_quantile(form, centre - *predictions, range),
                   unit_to_quantile(form, predictions[last] - centre, range)};
}

/* These two are each other's inverses. */
static double units_in(unit own, double distance)
{
    if (own.first != own.later && distance > own.first)
        return 1 + (distance - own.first) / own.later;
    return distance == 0 ? 0 : distance / own.first;
}

static double distance_of(unit own, double count)
{
    return own.first != own.later && count > 1 ? own.first + (count - 1) * own.later
                                               : count * own.first;
}

double sf_conformal_score(sf_interval_form form, const double *predictions, double target)
{
    const units own = units_of(form, predictions);
    return units_in(target < own.centre ? own.below : own.above, fabs(target - own.centre));
}

enum { HALF_RANGES, MISSES, ZEROS, NEGATIVES, QUANTILE_SUMS };

/* An sf_block_measure of a model of quantiles, with its response. */
static void measure_quantiles(const void *context, const sf_observation_block *block, double *sums)
{
    const sf_response *response = context;
    double quantiles[SF_MAX_CLASSES] = {0};
    for (size_t r = 0; r < block->count; r++) {
        sf_response_apply(*response, block->margins + r, block->stride, 1, quantiles);
        sums[HALF_RANGES] += (quantiles[response->outputs - 1] - *quantiles) / 2;
        sums[MISSES] += fabs(block->targets[r] - *quantiles);
        sums[ZEROS] += block->targets[r] == 0;
        sums[NEGATIVES] += block->targets[r] < 0;
    }
}

/* Collective. Notes the signs of the targets, and returns the usual unit. Where all quantiles
 * coincide, any size would give the same intervals but for rounding. */
static double survey_quantiles(sf_calibration *self, const sf_metric_input *rows)
{
    sf_wide sums[QUANTILE_SUMS];
    sf_observations_sum(rows->observations, measure_quantiles, &rows->response, sums,
                        QUANTILE_SUMS);
    self->has_zeros |= sf_wide_value(sums[ZEROS]) > 0;
    self->has_negatives |= sf_wide_value(sums[NEGATIVES]) > 0;
    const sf_wide count = sf_wide_of_integer(sf_observations_rows(rows->observations));
    const double half_range = sf_wide_ratio(sums[HALF_RANGES], count),
                 miss = sf_wide_ratio(sums[MISSES], count);
    return half_range > 0 ? half_range : miss > 0 ? miss : 1;
}

static sf_interval_form form_of_mean(sf_response response)
{
    switch (response.objective->loss) {
    case SF_LOSS_GAUSSIAN: return (sf_interval_form){SF_UNIT_DEVIATION, response.outputs, 0};
    case SF_LOSS_POISSON: return (sf_interval_form){SF_UNIT_POWER, 1, 1};
    case SF_LOSS_GAMMA: return (sf_interval_form){SF_UNIT_POWER, 1, 2};
    case SF_LOSS_TWEEDIE: return (sf_interval_form){SF_UNIT_POWER, 1, response.parameter};
    default: return (sf_interval_form){SF_UNIT_POWER, 1, 0};
    }
}

void sf_calibration_observe(sf_calibration *calibration, const sf_metric_input *rows)
{
    sf_calibration *self = calibration;
    const sf_observations *observations = rows->observations;
    const sf_response response = rows->response;
    if (sf_objective_has_classes(response.objective)) return;
    const sf_interval_form form = response.alphas
                                      ? (sf_interval_form){SF_UNIT_QUANTILE_TAILS, response.outputs,
                                                           survey_quantiles(self, rows)}
                                      : form_of_mean(response);
    if (!self->sketch) {
        self->sketch = sf_score_sketch_create(1, observations->team->threads);
        self->form = form;
    }
#pragma omp parallel for num_threads(observations->team->threads)
    for (size_t b = 0; b < observations->block_count; b++) {
        const sf_observation_block *block = &observations->blocks[b];
        const size_t thread = (size_t)omp_get_thread_num();
        double responses[SF_MAX_CLASSES] = {0};
        for (size_t r = 0; r < block->count; r++) {
            sf_response_apply(response, block->margins + r, block->stride, 1, responses);
            sf_score_sketch_add(self->sketch, thread, 0,
                                sf_conformal_score(self->form, responses, block->targets[r]));
        }
    }
}

void sf_conformal_save(const sf_score_sketch *sketch, sf_interval_form form, sf_record *results)
{
    sf_record *group = sf_record_group(results, SF_CONFORMAL_GROUP);
    sf_record_put_text(group, "unit", kind_names[form.kind]);
    sf_record_put_double(group, "parameter", form.parameter);
    sf_record_put_integer(group, "rows", sf_score_sketch_count(sketch, 0));
    sf_score_sketch_save(sketch, group);
}

void sf_calibration_finish(sf_calibration *calibration, const sf_team *team, sf_record *results)
{
    if (!calibration->sketch) return;
    sf_score_sketch_merge(calibration->sketch, team);
    sf_conformal_save(calibration->sketch, calibration->form, results);
    if (calibration->has_zeros && !calibration->has_negatives)
        sf_record_put_double(results, SF_CONFORMAL_GROUP "/least", 0);
    sf_score_sketch_destroy(calibration->sketch);
    *calibration = (sf_calibration){0};
}

static sf_status refuse_uncalibrated(const sf_record *results, sf_error *error)
{
    if (sf_predicts_classes(results))
        return sf_fail(error, SF_INVALID,
                       "--interval is for a target of numbers, and /%s predicts the probabilities "
                       "of classes; leave it out",
                       results->name);
    if (sf_record_find(results, "validation"))
        return sf_fail(
            error, SF_INVALID,
            "--interval needs the errors on held-out rows, which the version that fitted "
            "/%s did not keep; fit it again with 'shardfit run --fresh'",
            results->name);
    return sf_fail(error, SF_INVALID,
                   "--interval is calibrated on held-out rows, and /%s was fitted without any; set "
                   "[validation] fraction or folds, and fit it again",
                   results->name);
}

static sf_status load_form(const sf_record *group, sf_interval_form *form, sf_error *error)
{
    const char *name = sf_record_text(group, "unit", error);
    form->parameter = sf_record_double(group, "parameter", error);
    while (form->kind < SF_UNIT_KINDS && strcmp(kind_names[form->kind], name) != 0) form->kind++;
    const bool suits = form->kind == SF_UNIT_POWER
                           ? form->parameter <= SF_MOST_TWEEDIE_POWER
                           : form->kind < SF_UNIT_KINDS && form->outputs > 1;
    return suits && form->parameter >= 0 ? error->status
                                         : sf_record_reject(SF_CONFORMAL_GROUP "/unit", error);
}

/* A new row's score is as likely to take any place among those of n held-out rows. So it is at most
 * the k-th of them with the chance k / (n + 1). A level such as 0.9 is not exact in binary. */
static sf_status find_reach(const sf_score_sketch *sketch, size_t target, double level,
                            double *reach, sf_error *error)
{
    const int64_t rows = sf_score_sketch_count(sketch, target);
    const double lowered = level * (1 - 2 * DBL_EPSILON), rank = ceil(lowered * (double)(rows + 1));
    if (rank > (double)rows)
        return sf_fail(
            error, SF_INVALID,
            "--interval %.15g needs at least %.0f held-out rows, and the model had %" PRId64
            "; ask for a lower level, or hold more rows out under [validation]",
            level, ceil(lowered / (1 - lowered)), rows);
    *reach = sf_score_sketch_at(sketch, target, (int64_t)rank);
    return SF_OK;
}

sf_status sf_intervals_load(const sf_record *results, size_t outputs, double level,
                            sf_intervals *intervals, sf_error *error)
{
    const sf_record *group = sf_record_find(results, SF_CONFORMAL_GROUP);
    if (!group) return refuse_uncalibrated(results, error);
    intervals->form.outputs = outputs;
    if (load_form(group, &intervals->form, error)) return error->status;
    const bool is_positive = intervals->form.kind == SF_UNIT_POWER && intervals->form.parameter > 0;
    intervals->least = is_positive ? 0 : -INFINITY;
    if (sf_record_find(group, "least")) intervals->least = sf_record_double(group, "least", error);
    const size_t targets = sf_interval_targets(intervals->form);
    sf_score_sketch *sketch = sf_score_sketch_create(targets, 0);
    intervals->reaches = sf_alloc(targets, sizeof *intervals->reaches);
    sf_score_sketch_restore(sketch, group, error);
    for (size_t t = 0; !error->status && t < targets; t++)
        find_reach(sketch, t, level, &intervals->reaches[t], error);
    sf_score_sketch_destroy(sketch);
    return error->status;
}

/* A target whose score is just the reach must lie inside, however the bound is rounded. */
static double reach_of(unit own, double count, double centre)
{
    const double distance = distance_of(own, count);
    const double slack = own.first != own.later && count >= 1 ? own.later : 0;
    return distance + 4 * DBL_EPSILON * (distance + fabs(centre) + slack);
}

void sf_intervals_apply(const sf_intervals *intervals, const double *predictions, size_t rows,
                        double *lower, double *upper)
{
    const sf_interval_form form = intervals->form;
    const size_t targets = sf_interval_targets(form);
    for (size_t r = 0; r < rows; r++)
        for (size_t t = 0; t < targets; t++, lower++, upper++) {
            const units own = units_of(form, predictions + r * form.outputs + t);
            const double low = own.centre - reach_of(own.below, intervals->reaches[t], own.centre),
                         high = own.centre + reach_of(own.above, intervals->reaches[t], own.centre);
            *lower = isnan(low) ? NAN : fmax(low, intervals->least);
            *upper = isnan(high) ? NAN : fmax(high, intervals->least);
        }
}
