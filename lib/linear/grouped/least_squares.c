/* Least squares and ridge regression for each group. A group sums its products, again if they must
 * be refined, and then scores a candidate for each ridge and target on its validation rows. That
 * pass also sums any sandwich. */
#include <string.h>

#include "linear/accuracy.h"
#include "linear/goodness.h"
#include "linear/grouped/sandwich.h"
#include "linear/tails.h"
#include "model/linear/likelihood.h"

static bool is_weighted(const sf_context *context)
{
    return context->table->schema.weight != SF_NOT_FOUND;
}

static bool is_signed(const sf_regression *self)
{
    return self->context->table->selection->signed_weights;
}

/* The one sum is Σ log w. For validation, the frame holds each candidate's coefficients and
 * intercept, and then the targets' means. The sums are then the squared errors of all these, and
 * last the weight. */
static sf_regression_needs scoring_needs(const sf_frame *frame)
{
    if (!frame->context->has_validation)
        return (sf_regression_needs){.sum_count = is_weighted(frame->context)};
    const sf_design *design = &frame->terms.design;
    const size_t candidates = frame->settings->ridges.count * design->target_count;
    return (sf_regression_needs){candidates * (design->count + 1) + design->target_count,
                                 candidates + design->target_count + 1, false};
}

static sf_regression_needs needs(const sf_frame *frame)
{
    const sf_regression_needs scoring = scoring_needs(frame), sandwich = sf_sandwich_needs(frame);
    return (sf_regression_needs){scoring.frame_words + sandwich.frame_words,
                                 scoring.sum_count + sandwich.sum_count, false};
}

static bool has_sandwich(const sf_regression *self)
{
    return sf_sandwich_needs(&self->frame).sum_count > 0;
}

static sf_sandwich_place sandwich_place(const sf_regression *self)
{
    const sf_regression_needs before = scoring_needs(&self->frame);
    return (sf_sandwich_place){before.frame_words, before.sum_count};
}

static size_t candidate_count(const sf_regression *self)
{
    return self->settings->ridges.count * self->frame.terms.design.target_count;
}

static double *candidate_at(const sf_regression *self, void *state, size_t index)
{
    return sf_own_frame_of(self, state) + index * (self->frame.terms.design.count + 1);
}

static void add_error(const sf_regression *self, void *state, size_t index, double weight,
                      double error)
{
    sf_own_sum_add(self, state, index, dd_of(weight * error * error, 0));
}

/* Returns whether any candidate can score the row. One that was not fitted gets the score NaN. */
static bool score_row(const sf_regression *self, const double *row, double weight, void *state)
{
    const sf_design *design = &self->frame.terms.design;
    const size_t candidates = candidate_count(self), count = design->target_count;
    const double *targets = row + self->layout.packing.entries - count;
    const double *fills = sf_state_fills(&self->layout, state);
    const double *means = candidate_at(self, state, candidates);
    if (isnan(*means) || sf_packed_is_left_out(&self->layout.packing, row)) return false;
    for (size_t i = 0; i < candidates; i++) {
        const double *own = candidate_at(self, state, i);
        const double margin = sf_packed_margin(design, row, (sf_packed_model){own, fills, NULL});
        if (i == 0 && isnan(margin)) return false;
        add_error(self, state, i, weight, targets[i % count] - (own[design->count] + margin));
    }
    for (size_t t = 0; t < count; t++)
        add_error(self, state, candidates + t, weight, targets[t] - means[t]);
    sf_own_sum_add(self, state, candidates + count, dd_of(weight, 0));
    return true;
}

static bool is_fitted(const sf_packing *packing, const double *row)
{
    return sf_packed_weight(packing, row) != 0 && !sf_packed_is_left_out(packing, row);
}

static void fold_own_sums(const sf_regression *self, const double *row, sf_keyed_group group)
{
    const sf_packing *packing = &self->layout.packing;
    if (!((const sf_state_head *)group.state)->is_idle) {
        const double weight = sf_packed_weight(packing, row);
        if (weight != 1 && is_fitted(packing, row))
            sf_own_sum_add(self, group.state, 0, dd_of(log(weight), 0));
    } else if (self->validation != SF_NOT_FOUND && row[self->validation] != 0) {
        sf_own_sums *sums = sf_own_sums_of(self, group.state);
        ++*(score_row(self, row, row[self->validation], group.state) ? &sums->scored
                                                                     : &sums->unscored);
    } else if (is_fitted(packing, row) && has_sandwich(self)) {
        sf_sandwich_add(self, sandwich_place(self), row, group);
    }
}

static void fold(const sf_regression *self, const sf_batch *batch, uint64_t *states)
{
    sf_group_products_fold(self->products, batch, states);
    const bool has_own_sums = self->layout.packing.has_weight || has_sandwich(self);
    for (size_t r = 0; has_own_sums && r < batch->count; r++) {
        const sf_routed_row *row = sf_batch_row(batch, r);
        fold_own_sums(self, row->values,
                      (sf_keyed_group){.thread = batch->thread,
                                       .state = sf_state_of_row(&self->layout, states, row)});
    }
}

/* Means that are NaN say that the group has no candidate at all. */
static void enter_candidates(const sf_regression *self, sf_regression_space *space, void *state)
{
    const sf_group_solver *solver = &space->solver;
    bool has_any = false;
    for (size_t ridge = 0; ridge < self->settings->ridges.count; ridge++) {
        has_any |= sf_regression_solve(self, space, ridge) == SF_NO_REASON;
        for (size_t t = 0; t < solver->targets; t++) {
            double *own = candidate_at(self, state, ridge * solver->targets + t);
            memcpy(own, solver->coefficients + t * solver->columns, solver->columns * sizeof *own);
            own[solver->columns] = solver->intercepts[t];
        }
    }
    double *means = candidate_at(self, state, candidate_count(self));
    for (size_t t = 0; t < solver->targets; t++)
        means[t] = has_any ? sf_group_mean(solver->moments, solver->columns + t) : NAN;
}

static bool advance(const sf_regression *self, sf_keyed_group group)
{
    if (((sf_state_head *)group.state)->is_idle) return false;
    if (sf_regression_settle(self, group)) return true;
    if (is_weighted(self->context))
        sf_state_moments(&self->layout, group.state)->log_weights =
            sf_own_sum(self, group.state, 0);
    sf_own_sums_clear(self, group.state);
    if (self->context->has_validation)
        enter_candidates(self, &self->threads[group.thread], group.state);
    const bool is_open = has_sandwich(self) && sf_sandwich_open(self, sandwich_place(self), group);
    return is_open || self->context->has_validation;
}

static double validation_rmse(const sf_regression *self, void *state, size_t index)
{
    const size_t last = candidate_count(self) + self->frame.terms.design.target_count;
    const double weight = sf_own_sum(self, state, last).high;
    const double square = sf_own_sum(self, state, index).high / weight;
    return weight > 0 && square >= 0 ? sqrt(square) : NAN;
}

/* Under signed weights a sum of squares that is not positive measures nothing. */
static double residual_of(const sf_regression *self, const sf_group_solver *solver, size_t t)
{
    return is_signed(self) && solver->residuals[t] == 0 ? NAN : solver->residuals[t];
}

static double total_of(const sf_group_solver *solver, size_t t, bool centred)
{
    const double square = sf_group_total_square(solver, solver->columns + t, centred);
    return square < 0 ? NAN : square;
}

/* Of the ridge that was solved last. A group without scored rows goes by its training rows. */
static void write_candidates(const sf_regression *self, sf_keyed_group group, size_t ridge,
                             sf_output_rows out)
{
    const sf_regression_space *space = &self->threads[group.thread];
    const sf_group_solver *solver = &space->solver;
    const bool is_validated =
        self->context->has_validation && sf_own_sums_of(self, group.state)->scored > 0;
    sf_output_put(out, SF_OUT_PATH_FREEDOM, ridge, solver->freedom);
    for (size_t t = 0; t < solver->targets; t++) {
        const size_t candidate = ridge * solver->targets + t;
        const size_t place = t * self->settings->ridges.count + ridge;
        const double rmse = sqrt(residual_of(self, solver, t) / solver->moments->weight.high);
        space->scores[candidate] = is_validated
                                       ? validation_rmse(self, group.state, candidate)
                                       : sf_gcv_score(rmse, solver->freedom + solver->intercept,
                                                      (double)solver->moments->used);
        sf_output_coefficients(out, SF_OUT_PATH_COEFFICIENTS, place,
                               solver->coefficients + t * solver->columns);
        sf_output_put(out, SF_OUT_PATH_INTERCEPT, place, solver->intercepts[t]);
        sf_output_put(out, SF_OUT_PATH_RMSE, place, rmse);
        sf_output_put(out, SF_OUT_PATH_SCORE, place, space->scores[candidate]);
    }
}

static void write_path(const sf_regression *self, sf_keyed_group group, sf_output_rows out)
{
    sf_regression_space *space = &self->threads[group.thread];
    sf_fill_with_nan(space->scores, candidate_count(self));
    for (size_t ridge = 0; ridge < self->settings->ridges.count; ridge++)
        if (sf_regression_solve(self, space, ridge) == SF_NO_REASON)
            write_candidates(self, group, ridge, out);
}

/* Standard errors of a nearly perfect fit would be made of rounding, which no pass can now mend. A
 * sandwich needs a pass too. */
static bool has_tests(const sf_regression *self, const sf_group_solver *solver, size_t ridge)
{
    return self->settings->ridges.items[ridge] == 0 &&
           (!self->context->rows_are_gone ||
            (!is_signed(self) && sf_digits_of(solver->residual_growth) >= SF_FEWEST_DIGITS));
}

/* A model with a ridge has no AIC. */
static void write_likelihood(const sf_group_solver *solver, size_t t, double ridge, double deviance,
                             sf_output_rows out)
{
    const double rows = (double)solver->moments->used;
    const double parameters = solver->freedom + solver->intercept;
    const double likelihood =
        sf_least_squares_likelihood(deviance, rows, solver->moments->log_weights.high);
    sf_output_put(out, SF_OUT_DEVIANCE, t, deviance);
    sf_output_put(out, SF_OUT_NULL_DEVIANCE, t, total_of(solver, t, true));
    sf_output_put(out, SF_OUT_DISPERSION, t,
                  rows > parameters ? deviance / (rows - parameters) : NAN);
    sf_output_put(out, SF_OUT_LIKELIHOOD, t, likelihood);
    sf_output_put(out, SF_OUT_AIC, t, ridge > 0 ? NAN : sf_aic(likelihood, parameters));
}

static void write_tests(const sf_regression *self, sf_keyed_group group, size_t t,
                        const sf_goodness *fit, sf_output_rows out)
{
    const sf_regression_space *space = &self->threads[group.thread];
    const sf_group_solver *solver = &space->solver;
    const sf_student student = sf_regression_student(space, fit->freedom);
    sf_output_put(out, SF_OUT_ADJUSTED_R2, t, fit->adjusted_r2);
    if (has_sandwich(self)) {
        sf_output_tests(out, t, solver, sf_sandwich_variances(self, sandwich_place(self), t, group),
                        (double)solver->moments->used / fit->freedom, student);
        return;
    }
    sf_output_tests(out, t, solver, solver->inverse, fit->variance, student);
    sf_output_put(out, SF_OUT_F_VALUE, t, fit->f_value);
    sf_output_put(out, SF_OUT_F_P_VALUE, t,
                  sf_f_tail(fit->f_value, fit->model_freedom, fit->freedom));
}

static void write_model(const sf_regression *self, sf_keyed_group group, size_t ridge, size_t t,
                        sf_output_rows out)
{
    const sf_regression_space *space = &self->threads[group.thread];
    const sf_group_solver *solver = &space->solver;
    const sf_goodness fit = sf_goodness_of((sf_fit_sums){
        .rows = (double)solver->moments->used,
        .weight = solver->moments->weight.high,
        .residual = residual_of(self, solver, t),
        .total = total_of(solver, t, solver->has_constant),
        .parameters =
            has_tests(self, solver, ridge) ? (double)(solver->rank + solver->intercept) : NAN,
        .has_constant = solver->has_constant});
    sf_output_model(out, t, solver, self->settings->ridges.items[ridge]);
    write_likelihood(solver, t, self->settings->ridges.items[ridge], residual_of(self, solver, t),
                     out);
    sf_output_put(out, SF_OUT_DIGITS, t, sf_digits_of(solver->growth));
    sf_output_put(out, SF_OUT_R2, t, fit.r2);
    sf_output_put(out, SF_OUT_RMSE, t, fit.rmse);
    if (self->context->has_validation) {
        sf_output_put(out, SF_OUT_VALIDATION_RMSE, t,
                      validation_rmse(self, group.state, ridge * solver->targets + t));
        sf_output_put(out, SF_OUT_CONSTANT_RMSE, t,
                      validation_rmse(self, group.state, candidate_count(self) + t));
    }
    if (!isnan(fit.freedom)) write_tests(self, group, t, &fit, out);
}

static sf_reason finish(const sf_regression *self, sf_keyed_group group, sf_output_rows out)
{
    sf_regression_space *space = &self->threads[group.thread];
    const size_t ridges = self->settings->ridges.count, targets = space->solver.targets;
    if (has_sandwich(self) && sf_sandwich_met_unseen_level(self, group.state)) return SF_INDEFINITE;
    if (ridges > 1) write_path(self, group, out);
    sf_reason reason = SF_NO_REASON;
    for (size_t t = 0, solved = SF_NOT_FOUND; !reason && t < targets; t++) {
        const size_t best = sf_best_score(space->scores + t, ridges, targets);
        if (best != solved) reason = sf_regression_solve(self, space, solved = best);
        if (!reason) write_model(self, group, best, t, out);
    }
    return reason;
}

const sf_regression_kind sf_grouped_least_squares = {needs, fold, advance, finish};
