#include "model/conformal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/losses.h"

static const char *const kind_names[SF_UNIT_KINDS] = {"power", "deviation", "quantiles"};

/* Quantiles can coincide, and a unit of 0 would make a score infinite. So the unit on one side is
 * at least such a part of the quantiles' whole range, and of that of the constant model. Results
 * depend on these. */
enum { OWN_RANGE_PARTS = 16, CONSTANT_RANGE_PARTS = 1024 };

/* Of a linear Tweedie model. */
enum { MOST_POWER = 10 };

sf_interval_form sf_interval_form_of(sf_response response, const double *base_margins)
{
    const size_t outputs = response.outputs;
    if (response.alphas) {
        const double least = (base_margins[outputs - 1] - *base_margins) / CONSTANT_RANGE_PARTS;
        return (sf_interval_form){SF_UNIT_QUANTILES, outputs, least > 0 ? least : 1};
    }
    switch (response.objective->loss) {
    case SF_LOSS_GAUSSIAN: return (sf_interval_form){SF_UNIT_DEVIATION, outputs, 0};
    case SF_LOSS_POISSON: return (sf_interval_form){SF_UNIT_POWER, 1, 1};
    case SF_LOSS_GAMMA: return (sf_interval_form){SF_UNIT_POWER, 1, 2};
    case SF_LOSS_TWEEDIE: return (sf_interval_form){SF_UNIT_POWER, 1, response.parameter};
    default: return (sf_interval_form){SF_UNIT_POWER, 1, 0};
    }
}

typedef struct {
    double centre, below, above;
} units;

static units units_of(sf_interval_form form, const double *predictions)
{
    if (form.kind == SF_UNIT_DEVIATION)
        return (units){predictions[0], predictions[1], predictions[1]};
    if (form.kind == SF_UNIT_POWER) {
        const double unit =
            form.parameter > 0 ? sf_exp(form.parameter / 2 * sf_log_target(*predictions)) : 1;
        return (units){*predictions, unit, unit};
    }
    const size_t last = form.outputs - 1;
    const double centre = predictions[last / 2] / 2 + predictions[(last + 1) / 2] / 2;
    const double least = fmax((predictions[last] - *predictions) / OWN_RANGE_PARTS, form.parameter);
    return (units){centre, fmax(centre - *predictions, least),
                   fmax(predictions[last] - centre, least)};
}

double sf_conformal_score(sf_interval_form form, const double *predictions, double target)
{
    const units own = units_of(form, predictions);
    return fabs(target - own.centre) / (target < own.centre ? own.below : own.above);
}

sf_score_sketch *sf_conformal_begin(const sf_objective *objective, const sf_team *team)
{
    return sf_objective_has_classes(objective) ? NULL : sf_score_sketch_create(1, team->threads);
}

void sf_conformal_observe(sf_score_sketch *sketch, sf_interval_form form,
                          const sf_metric_input *rows)
{
    if (!sketch) return;
    const sf_observations *observations = rows->observations;
#pragma omp parallel for num_threads(observations->team->threads)
    for (size_t b = 0; b < observations->block_count; b++) {
        const sf_observation_block *block = &observations->blocks[b];
        const size_t thread = (size_t)omp_get_thread_num();
        double responses[SF_MAX_CLASSES] = {0};
        for (size_t r = 0; r < block->count; r++) {
            sf_response_apply(rows->response, block->margins + r, block->stride, 1, responses);
            sf_score_sketch_add(sketch, thread, 0,
                                sf_conformal_score(form, responses, block->targets[r]));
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

void sf_conformal_finish(sf_score_sketch *sketch, sf_interval_form form, const sf_team *team,
                         sf_record *results)
{
    if (!sketch) return;
    sf_score_sketch_merge(sketch, team);
    sf_conformal_save(sketch, form, results);
    sf_score_sketch_destroy(sketch);
}

static sf_status refuse_uncalibrated(const sf_record *results, sf_error *error)
{
    sf_error absent = {0};
    const char *family =
        sf_record_find(results, "family") ? sf_record_text(results, "family", &absent) : "";
    if (strcmp(family, "binomial") == 0 || sf_record_texts(results, "classes", &absent).count > 0)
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
                           ? form->parameter <= MOST_POWER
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
static double widened(double distance, double centre)
{
    return distance + 4 * DBL_EPSILON * (distance + fabs(centre));
}

void sf_intervals_apply(const sf_intervals *intervals, const double *predictions, size_t rows,
                        double *lower, double *upper)
{
    const sf_interval_form form = intervals->form;
    const size_t targets = sf_interval_targets(form);
    const double least = form.kind == SF_UNIT_POWER && form.parameter > 0 ? 0 : -INFINITY;
    for (size_t r = 0; r < rows; r++)
        for (size_t t = 0; t < targets; t++, lower++, upper++) {
            const units own = units_of(form, predictions + r * form.outputs + t);
            const double low = own.centre - widened(intervals->reaches[t] * own.below, own.centre),
                         high = own.centre + widened(intervals->reaches[t] * own.above, own.centre);
            *lower = isnan(low) ? NAN : fmax(low, least);
            *upper = isnan(high) ? NAN : fmax(high, least);
        }
}
