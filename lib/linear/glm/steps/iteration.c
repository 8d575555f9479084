#include "linear/glm/steps/iteration.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/steps/measurement.h"
#include "linear/glm/steps/normal_steps.h"
#include "linear/glm/steps/precision.h"
#include "linear/glm/steps/separation.h"
#include "linear/glm/steps/working_set.h"

/* For the steps along a path, and for the folds, which are only scored. The last step of each is
 * taken too, which leaves an error far below these. */
static const double path_tolerance = 3e-6, fold_tolerance = 1e-4;

/* A stale Hessian will do while each step is below this share of the one before. */
static const double slowest_rate = 0.15;

/* All are doubles, so that they are saved as an array. */
typedef struct {
    sf_newton newton;
    double position; /* along the path */
    double alpha, estimates_alpha;
    double curvature; /* an sf_curvature */
    double has_base, is_seeding, has_seeded;
    double passes; /* at this position */
} progress;

struct sf_iteration {
    const sf_glm *glm;
    sf_glm_path *path; /* null for the constant model, like the stepper */
    sf_stepper *stepper;
    size_t fit;
    int64_t rows;
    sf_fit_moments moments;
    sf_penalty penalty;
    sf_measurement measurement;

    sf_record *data; /* owns the rest */
    progress *at;
    double *base, *gradient; /* the last point that stood */
    double *step, *trial;
};

static sf_iteration *create(const sf_glm *glm, size_t fit, sf_fit_moments moments)
{
    sf_iteration *self = sf_alloc(1, sizeof *self);
    *self = (sf_iteration){.glm = glm,
                           .fit = fit,
                           .moments = moments,
                           .penalty = sf_penalty_create(glm),
                           .measurement = sf_measurement_create(glm, fit),
                           .data = sf_record_create()};
    self->at =
        (progress *)sf_record_doubles(self->data, "progress", sizeof(progress) / sizeof(double));
    self->base = sf_record_doubles(self->data, "base", glm->parameters);
    self->gradient = sf_record_doubles(self->data, "gradient", glm->parameters);
    self->step = sf_record_doubles(self->data, "step", glm->parameters);
    self->trial = sf_record_doubles(self->data, "trial", glm->parameters);
    return self;
}

sf_iteration *sf_iteration_create(sf_glm_path *path, size_t fit, sf_fit_moments moments,
                                  int64_t rows)
{
    const sf_glm *glm = path->glm;
    sf_iteration *self = create(glm, fit, moments);
    self->path = path;
    self->rows = rows;
    self->stepper = sf_linear_needs_descent(glm->settings, glm->distribution)
                        ? sf_working_set_create(glm)
                        : sf_normal_steps_create(glm);
    return self;
}

sf_iteration *sf_iteration_create_constant(const sf_glm *glm, sf_fit_moments moments)
{
    return create(glm, SF_WHOLE_FIT, moments);
}

void sf_iteration_destroy(sf_iteration *self)
{
    if (!self) return;
    if (self->stepper) self->stepper->kind->destroy(self->stepper);
    sf_measurement_free(&self->measurement);
    sf_penalty_free(&self->penalty);
    sf_fit_moments_free(&self->moments);
    sf_record_destroy(self->data);
    free(self);
}

static size_t penalty_count(const sf_iteration *self)
{
    return self->path ? self->path->count : 1;
}

size_t sf_iteration_position(const sf_iteration *self)
{
    return (size_t)self->at->position;
}

bool sf_iteration_is_done(const sf_iteration *self)
{
    return sf_iteration_position(self) == penalty_count(self);
}

static size_t path_index(const sf_iteration *self)
{
    return self->path->order[sf_min(sf_iteration_position(self), self->path->count - 1)];
}

static double strength_of(const sf_iteration *self)
{
    return self->path ? self->path->strengths[path_index(self)] : 0;
}

static void set_penalty(sf_iteration *self)
{
    if (self->path) sf_penalty_set(&self->penalty, self->glm, &self->moments, strength_of(self));
}

static double target_mean(const sf_iteration *self)
{
    return self->moments.means[self->glm->columns + SF_MOMENT_OF_TARGET];
}

static double tolerance_of(const sf_iteration *self)
{
    if (self->fit != SF_WHOLE_FIT) return fold_tolerance;
    return penalty_count(self) > 1 ? path_tolerance : SF_NEWTON_TOLERANCE;
}

/* Tells the measurement where the next pass is. */
static void aim(sf_iteration *self)
{
    const progress *at = self->at;
    sf_distribution distribution = self->glm->distribution;
    if (distribution.family == SF_NEGATIVE_BINOMIAL) distribution.parameter = at->alpha;
    const bool may_separate =
        at->has_base && self->path && strength_of(self) == 0 && !sf_is_least_squares(distribution);
    self->measurement.plan = (sf_measurement_plan){
        .point = {self->trial, distribution,
                  at->curvature ? SF_EXPECTED_CURVATURE : SF_QUICKEST_CURVATURE},
        .step = may_separate ? self->step : NULL,
        .share = at->newton.share,
        .is_constant = !self->path,
        .sums_alpha = at->estimates_alpha != 0,
        .seed_mean = at->is_seeding ? target_mean(self) : NAN,
        .stepper = self->stepper};
}

static sf_step_origin origin_of(const sf_iteration *self, double information)
{
    return (sf_step_origin){&self->penalty, self->base, self->gradient, information};
}

static sf_status plan_pass(sf_iteration *self, bool wants_hessian, sf_error *error)
{
    for (size_t i = 0; i < self->glm->parameters; i++)
        self->trial[i] = self->base[i] + self->at->newton.share * self->step[i];
    aim(self);
    if (!self->stepper) return SF_OK;
    const sf_step_origin origin = origin_of(self, 0);
    const sf_newton_step step = {.changes = self->step};
    wants_hessian = wants_hessian && !sf_is_least_squares(self->glm->distribution);
    return self->stepper->kind->plan(self->stepper, self->at->has_base ? &origin : NULL, &step,
                                     wants_hessian, error);
}

sf_status sf_iteration_begin(sf_iteration *self, const double *parameters, sf_alpha alpha,
                             sf_error *error)
{
    const sf_link link = self->glm->distribution.link;
    memcpy(self->base, parameters, self->glm->parameters * sizeof *parameters);
    self->at->newton = sf_newton_start(link, sf_link_margin(link, target_mean(self)));
    self->at->alpha = alpha.value;
    self->at->estimates_alpha =
        alpha.is_free && self->glm->distribution.family == SF_NEGATIVE_BINOMIAL;
    return plan_pass(self, true, error);
}

void sf_iteration_fold(sf_iteration *self, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_measurement_fold(&self->measurement, batch, space);
}

void sf_iteration_flush(sf_iteration *self)
{
    if (self->stepper && self->stepper->kind->flush) self->stepper->kind->flush(self->stepper);
}

void sf_iteration_merge(sf_iteration *self)
{
    sf_summary_merge(&self->measurement.sums.summary, self->glm->context->team);
    if (self->stepper) self->stepper->kind->merge(self->stepper);
}

const sf_gram *sf_iteration_first_gram(const sf_iteration *self)
{
    const bool is_first = self->at->passes == 0 && self->at->position == 0;
    if (!is_first || !sf_measurement_is_finite(&self->measurement)) return NULL;
    return self->stepper->kind->first_gram(self->stepper);
}

static sf_status refuse_verdict(const sf_iteration *self, sf_newton_verdict verdict,
                                sf_error *error)
{
    const sf_glm *glm = self->glm;
    const sf_distribution distribution = glm->distribution;
    if (verdict == SF_NEWTON_SEPARATED) {
        sf_substitutions_undo(&glm->substitutions, glm->outputs, self->step);
        sf_refuse_separation(
            (sf_runaway){glm->terms, glm->outputs, self->step, self->moments.variances}, error);
    } else {
        sf_refuse_divergence(distribution, self->at->has_base != 0, error);
        if (strength_of(self) > 0) sf_error_locate(error, "at a penalty of %g", strength_of(self));
    }
    return sf_glm_blame_fold(self->fit, error);
}

static sf_newton_step solve(sf_iteration *self, double information)
{
    const sf_glm *glm = self->glm;
    const sf_step_origin origin = origin_of(self, information);
    sf_newton_step step = {.changes = sf_alloc(glm->parameters, sizeof(double))};
    if (self->stepper) {
        self->stepper->kind->solve(self->stepper, &origin, &step);
    } else {
        step.changes[glm->columns] = self->gradient[glm->columns] / information;
        step.decrement = step.changes[glm->columns] * self->gradient[glm->columns];
    }
    return step;
}

/* Standard errors take the expected curvature, which needs a pass at the solution. */
static bool lacks_information(const sf_iteration *self)
{
    return self->path && self->fit == SF_WHOLE_FIT &&
           !sf_linear_is_penalised(self->glm->settings) && !self->at->curvature &&
           sf_curvatures_differ(self->measurement.plan.point.distribution);
}

static double next_alpha(const sf_iteration *self, const sf_measured *found)
{
    if (!self->at->estimates_alpha) return self->at->alpha;
    return sf_newton_next_alpha(self->at->alpha, found->alpha, target_mean(self),
                                tolerance_of(self));
}

/* Solves for the next step, at the present penalty. */
static sf_newton_verdict judge_base(sf_iteration *self, const sf_measured *found)
{
    const size_t count = self->glm->parameters;
    const sf_newton_step step = solve(self, found->information);
    const sf_newton_point point = {
        .objective = found->deviance / 2 + sf_penalty_value(&self->penalty, self->base, count),
        .information = found->information,
        .decrement = step.decrement,
        .moves = found->moves,
        .has_lost_rank = step.has_lost_rank,
        .is_penalised = strength_of(self) > 0,
        .is_provisional = step.is_provisional || next_alpha(self, found) != self->at->alpha};
    const sf_newton_verdict verdict = sf_newton_judge(&self->at->newton, point, tolerance_of(self));
    if (verdict != SF_NEWTON_SEPARATED) memcpy(self->step, step.changes, count * sizeof(double));
    free(step.changes);
    return verdict;
}

/* Keeps base + step as the solution, and moves on to the next penalty. */
static void keep_solution(sf_iteration *self, double deviance)
{
    progress *at = self->at;
    for (size_t i = 0; i < self->glm->parameters; i++) {
        self->trial[i] = self->base[i] + self->step[i];
        deviance -= 2 * self->gradient[i] * self->step[i];
    }
    if (self->path) {
        const size_t index = path_index(self);
        memcpy(sf_glm_solution(self->path, self->fit, index), self->trial,
               self->glm->parameters * sizeof(double));
        if (self->fit == SF_WHOLE_FIT) {
            self->path->deviances[index] = fmax(deviance, 0);
            self->path->alphas[index] = at->alpha;
            self->path->steps[index] = at->passes;
        }
    }
    at->position++;
    at->passes = at->newton.steps = 0;
    sf_newton_forget(&at->newton);
    set_penalty(self);
}

/* From a new base: through the penalties that it already solves, to a step for the next. */
static sf_status go_on(sf_iteration *self, sf_measured found, sf_error *error)
{
    progress *at = self->at;
    const double last_size = at->newton.share * at->newton.size;
    sf_newton_verdict verdict = judge_base(self, &found);
    const bool is_slow = at->newton.size > slowest_rate * last_size && last_size > 0;
    if (verdict == SF_NEWTON_CONVERGED && lacks_information(self)) {
        at->curvature = SF_EXPECTED_CURVATURE;
        return plan_pass(self, true, error);
    }
    while (verdict == SF_NEWTON_CONVERGED) {
        keep_solution(self, found.deviance);
        if (sf_iteration_is_done(self)) return SF_OK;
        found.moves = (sf_moves){0};
        verdict = judge_base(self, &found);
    }
    if (verdict != SF_NEWTON_GOES_ON) return refuse_verdict(self, verdict, error);

    sf_newton_adopt_alpha(&at->newton, &at->alpha, next_alpha(self, &found));
    return plan_pass(self, is_slow || penalty_count(self) == 1 || strength_of(self) == 0, error);
}

/* Makes the trial the base. */
static void take_trial(sf_iteration *self, const sf_measured *found)
{
    const size_t bytes = self->glm->parameters * sizeof(double);
    const sf_step_origin last = origin_of(self, 0);
    const sf_step_origin origin = {&self->penalty, self->trial, found->gradient, 0};
    const bool is_comparable = isfinite(self->at->newton.objective);
    if (self->stepper)
        self->stepper->kind->take(self->stepper, &origin, is_comparable ? &last : NULL);
    memcpy(self->base, self->trial, bytes);
    memcpy(self->gradient, found->gradient, bytes);
}

/* The first base of the fit to all rows is the constant model, from which a path starts. */
static void start_path(sf_iteration *self, const sf_measured *found)
{
    if (!self->path || self->fit != SF_WHOLE_FIT || !self->glm->settings->lambda.is_automatic)
        return;
    sf_glm_path_spread(self->path, &self->moments, self->gradient, self->rows);
    set_penalty(self);
    if (sf_glm_path_starts_constant(self->path)) keep_solution(self, found->deviance);
}

static sf_status take_seed(sf_iteration *self, const sf_measured *found, sf_error *error)
{
    if (!isfinite(found->information)) return refuse_verdict(self, SF_NEWTON_FAILED, error);
    take_trial(self, found);
    const sf_newton_step step = solve(self, found->information);
    memcpy(self->step, step.changes, self->glm->parameters * sizeof(double));
    free(step.changes);
    self->at->is_seeding = false;
    return plan_pass(self, true, error);
}

static sf_status reject_trial(sf_iteration *self, const sf_measured *found, sf_error *error)
{
    progress *at = self->at;
    if (at->has_base) {
        const sf_newton_verdict verdict = sf_newton_shorten(&at->newton, found->moves);
        if (verdict != SF_NEWTON_GOES_ON) return refuse_verdict(self, verdict, error);
    } else if (at->has_seeded || self->glm->outputs > 1 ||
               (self->path && self->glm->settings->lambda.is_automatic)) {
        return refuse_verdict(self, SF_NEWTON_FAILED, error);
    } else {
        at->is_seeding = at->has_seeded = true;
    }
    return plan_pass(self, true, error);
}

static sf_status judge_trial(sf_iteration *self, const sf_measured *found, sf_error *error)
{
    const double penalty = sf_penalty_value(&self->penalty, self->trial, self->glm->parameters);
    if (self->at->is_seeding) return take_seed(self, found, error);
    if (!sf_newton_accepts(&self->at->newton, found->deviance / 2 + penalty))
        return reject_trial(self, found, error);
    take_trial(self, found);
    if (self->at->curvature == SF_EXPECTED_CURVATURE) {
        /* It has converged, and a step with this curvature might lead away again. */
        memset(self->step, 0, self->glm->parameters * sizeof *self->step);
        keep_solution(self, found->deviance);
        return SF_OK;
    }
    if (!self->at->has_base) start_path(self, found);
    self->at->has_base = true;
    return go_on(self, *found, error);
}

sf_status sf_iteration_advance(sf_iteration *self, sf_error *error)
{
    const sf_measured found = sf_measurement_take(&self->measurement);
    self->at->passes++;
    set_penalty(self);
    judge_trial(self, &found, error);
    free(found.gradient);
    return error->status;
}

const double *sf_iteration_solution(const sf_iteration *self, double *alpha)
{
    *alpha = self->at->alpha;
    return self->trial;
}

void sf_iteration_invert(sf_iteration *self, sf_precision *precision)
{
    set_penalty(self);
    sf_precision_find(self->stepper, &self->penalty, precision);
}

void sf_iteration_save(const sf_iteration *self, sf_record *state)
{
    sf_record_put_members(state, self->data);
    sf_summary_save(&self->measurement.sums.summary, state, "sums");
    if (self->stepper) self->stepper->kind->save(self->stepper, sf_record_group(state, "stepper"));
}

sf_status sf_iteration_restore(sf_iteration *self, const sf_record *state, sf_error *error)
{
    if (sf_record_read_members(state, self->data, error)) return error->status;
    const progress *at = self->at;
    if (!(at->position >= 0 && at->position <= (double)penalty_count(self) && at->alpha >= 0 &&
          at->newton.steps >= 0 && at->newton.share <= 1))
        return sf_record_reject("progress", error);
    aim(self);
    sf_summary_restore(&self->measurement.sums.summary, state, "sums", error);
    if (error->status || !self->stepper) return error->status;
    return self->stepper->kind->restore(self->stepper, sf_record_find(state, "stepper"), error);
}
