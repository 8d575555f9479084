/* A generalised linear model for each group: what a group does after each pass, and its results. */
#include "linear/grouped/glm_state.h"
#include "model/linear/likelihood.h"

/* A group between two passes. Arrays are those of sf_glm_array. */
typedef struct {
    const sf_regression *self;
    sf_keyed_group group;
    sf_state_head *head;
    sf_group_glm *glm;
    sf_group_solver *solver;
    size_t columns;
    double *centres, *deviations, *penalties, *base, *step;
} fitting;

static sf_regression_needs needs(const sf_frame *frame)
{
    const size_t arrays = SF_GLM_ARRAYS * (frame->terms.design.count + 1);
    return (sf_regression_needs){.frame_words = sizeof(sf_group_glm) / sizeof(double) + arrays,
                                 .sum_count = frame->context->has_validation ? 2 * SF_TRAINING_SUMS
                                                                             : SF_TRAINING_SUMS,
                                 .is_iterated = true};
}

static fitting fitting_of(const sf_regression *self, sf_keyed_group group)
{
    return (fitting){self,
                     group,
                     group.state,
                     sf_group_glm_of(self, group.state),
                     &self->threads[group.thread].solver,
                     self->frame.terms.design.count,
                     sf_group_glm_array(self, group.state, SF_CENTRES),
                     sf_group_glm_array(self, group.state, SF_DEVIATIONS),
                     sf_group_glm_array(self, group.state, SF_PENALTIES),
                     sf_group_glm_array(self, group.state, SF_BASE),
                     sf_group_glm_array(self, group.state, SF_STEP)};
}

static double ridge_of(const fitting *fit)
{
    return *fit->self->settings->ridges.items;
}

static double sum_of(const fitting *fit, size_t index)
{
    return sf_own_sum(fit->self, fit->group.state, index).high;
}

/* Each function that moves a group on returns whether it needs another pass. */

static bool enter(const fitting *fit, sf_group_phase phase)
{
    fit->head->phase = (uint16_t)phase;
    if (phase == SF_GROUP_FITS_CONSTANT)
        sf_own_sums_clear(fit->self, fit->group.state);
    else if (phase != SF_GROUP_SATURATES)
        sf_group_products_reopen(fit->self->products, fit->group.state);
    return true;
}

/* Its validation rows are still to be counted. */
static bool fail(const fitting *fit, sf_reason reason, size_t culprit)
{
    fit->glm->reason = reason;
    fit->glm->culprit = (int64_t)culprit;
    fit->head->phase = SF_GROUP_ASSESSES;
    return fit->self->context->has_validation;
}

/* The null model's intercept; or near it, if there is an offset. */
static double guess_constant(const fitting *fit)
{
    const sf_link link = fit->self->distribution.link;
    const double margin = sf_link_margin(link, fit->glm->mean);
    if (fit->self->offset == SF_NOT_FOUND) return margin;
    const double exposure = sum_of(fit, SF_EXPOSURE_SUM) / fit->solver->moments->weight.high;
    return margin - (link == SF_LINK_LOG ? log(exposure) : exposure);
}

static void start_newton(const fitting *fit)
{
    const sf_link link = fit->self->distribution.link;
    fit->glm->newton = sf_newton_start(link, sf_link_margin(link, fit->glm->mean));
    fit->glm->has_base = false;
}

static bool end_survey(const fitting *fit)
{
    const sf_regression *self = fit->self;
    if (sf_regression_settle(self, fit->group)) return true;
    sf_group_solver *solver = fit->solver;
    const sf_comoments *moments = solver->moments;
    sf_group_glm *glm = fit->glm;
    glm->used = moments->used;
    glm->dropped = moments->dropped;
    glm->mean = sf_group_mean(moments, fit->columns);
    const sf_reason reason = sf_group_solve(
        solver,
        sf_group_penalties(solver, ridge_of(fit), self->settings->standardize, fit->penalties),
        NULL);
    if (reason) return fail(fit, reason, solver->culprit);
    if (sf_target_mean_check(self->distribution, "", glm->mean, &(sf_error){0}))
        return fail(fit, SF_DEGENERATE_TARGET, SF_NOT_FOUND);

    for (size_t c = 0; c < fit->columns; c++) {
        const bool is_centred = solver->intercept && !sf_packing_is_level(&self->layout.packing, c);
        fit->centres[c] = is_centred ? sf_group_mean(moments, c) : 0;
        fit->deviations[c] = sqrt(sf_group_total_square(solver, c, true) / moments->weight.high);
        fit->base[c] = fit->step[c] = solver->terms.roles[c] == SF_UNSEEN ? NAN : 0;
    }
    glm->constant = guess_constant(fit);
    fit->base[fit->columns] = solver->intercept ? glm->constant : 0;
    fit->head->shifts[fit->columns] = 0; /* a working response takes the target's place */
    start_newton(fit);
    return enter(fit, SF_GROUP_ITERATES);
}

/* From the working rows of the last pass. The solver holds the step, unless it gives a reason. */
static sf_reason solve(const fitting *fit)
{
    return sf_group_solve(fit->solver, ridge_of(fit) > 0 ? fit->penalties : NULL, fit->base);
}

static void take_step(const fitting *fit)
{
    const sf_group_solver *solver = fit->solver;
    double intercept = sf_group_mean(solver->moments, fit->columns);
    for (size_t c = 0; c < fit->columns; c++) {
        if (isnan(fit->base[c])) continue;
        const sf_double_double gap =
            dd_minus(solver->moments->entries[c], dd_of(fit->centres[c], 0));
        fit->step[c] = isnan(solver->coefficients[c]) ? 0 : solver->coefficients[c];
        intercept -= fit->step[c] * gap.high;
    }
    fit->step[fit->columns] = solver->intercept ? intercept : 0;
}

static void move_base(const fitting *fit)
{
    for (size_t c = 0; c <= fit->columns; c++)
        fit->base[c] += fit->glm->newton.share * fit->step[c];
}

/* At the point that was tried. */
static double objective_of(const fitting *fit)
{
    double sum = sum_of(fit, SF_MODEL_SUMS);
    for (size_t c = 0; ridge_of(fit) > 0 && c < fit->columns; c++) {
        const double coefficient = fit->base[c] + fit->glm->newton.share * fit->step[c];
        if (!isnan(coefficient)) sum += fit->penalties[c] * coefficient * coefficient;
    }
    return sum / 2;
}

static sf_moves moves_of(const fitting *fit)
{
    const uint64_t *maxima = sf_own_sums_of(fit->self, fit->group.state)->maxima;
    return (sf_moves){sf_double_of(maxima[0]), sf_double_of(maxima[1])};
}

/* The column whose coefficient the last step moved most, for its spread. */
static size_t fastest_column(const fitting *fit)
{
    size_t fastest = SF_NOT_FOUND;
    double most = 0;
    for (size_t c = 0; c < fit->columns; c++) {
        if (!(fabs(fit->step[c]) * fit->deviations[c] > most)) continue;
        most = fabs(fit->step[c]) * fit->deviations[c];
        fastest = c;
    }
    return fastest;
}

static bool reject_trial(const fitting *fit)
{
    sf_group_glm *glm = fit->glm;
    if (glm->has_base && sf_newton_shorten(&glm->newton, moves_of(fit)) == SF_NEWTON_GOES_ON)
        return enter(fit, SF_GROUP_ITERATES);
    if (glm->has_base || glm->has_seeded) return fail(fit, SF_NOT_CONVERGED, SF_NOT_FOUND);
    glm->has_seeded = true;
    return enter(fit, SF_GROUP_SEEDS);
}

static double next_alpha(const fitting *fit)
{
    if (fit->self->distribution.family != SF_NEGATIVE_BINOMIAL) return 0;
    const sf_dispersion_sums sums = {sum_of(fit, SF_SCORE_SUM), sum_of(fit, SF_CURVATURE_SUM)};
    return sf_newton_next_alpha(fit->glm->alpha, sums, fit->glm->mean, SF_NEWTON_TOLERANCE);
}

static bool converge(const fitting *fit)
{
    move_base(fit);
    fit->glm->scale = 1;
    if (fit->self->offset == SF_NOT_FOUND) return enter(fit, SF_GROUP_ASSESSES);
    start_newton(fit);
    return enter(fit, SF_GROUP_FITS_CONSTANT);
}

static bool iterate(const fitting *fit)
{
    sf_group_glm *glm = fit->glm;
    const double objective = objective_of(fit), alpha = next_alpha(fit);
    glm->iterations++;
    if (!sf_newton_accepts(&glm->newton, objective)) return reject_trial(fit);
    move_base(fit);
    glm->has_base = true;

    const bool has_lost_rank = solve(fit) != SF_NO_REASON;
    const sf_newton_point point = {.objective = objective,
                                   .information = fit->solver->moments->weight.high,
                                   .decrement = has_lost_rank ? NAN : *fit->solver->explained,
                                   .moves = moves_of(fit),
                                   .has_lost_rank = has_lost_rank,
                                   .is_penalised = ridge_of(fit) > 0,
                                   .is_provisional = alpha != glm->alpha};
    const sf_newton_verdict verdict = sf_newton_judge(&glm->newton, point, SF_NEWTON_TOLERANCE);
    if (verdict == SF_NEWTON_SEPARATED) return fail(fit, SF_SEPARATED, fastest_column(fit));
    if (verdict == SF_NEWTON_FAILED || has_lost_rank)
        return fail(fit, SF_NOT_CONVERGED, SF_NOT_FOUND);
    take_step(fit);
    if (verdict == SF_NEWTON_CONVERGED) return converge(fit);
    sf_newton_adopt_alpha(&glm->newton, &glm->alpha, alpha);
    return enter(fit, SF_GROUP_ITERATES);
}

static bool seed(const fitting *fit)
{
    if (solve(fit)) return fail(fit, SF_NOT_CONVERGED, SF_NOT_FOUND);
    take_step(fit);
    return enter(fit, SF_GROUP_ITERATES);
}

/* A null model that fails leaves only its own figures NaN. */
static bool fit_constant(const fitting *fit)
{
    sf_group_glm *glm = fit->glm;
    const double objective = sum_of(fit, SF_MODEL_SUMS) / 2;
    sf_newton_verdict verdict = SF_NEWTON_FAILED;
    if (sf_newton_accepts(&glm->newton, objective)) {
        const double score = sum_of(fit, SF_SCORE_SUM), information = sum_of(fit, SF_CURVATURE_SUM);
        glm->constant += glm->newton.share * glm->constant_step;
        glm->constant_step = score / information;
        glm->has_base = true;
        const sf_newton_point point = {.objective = objective,
                                       .information = information,
                                       .decrement = score * glm->constant_step};
        verdict = sf_newton_judge(&glm->newton, point, SF_NEWTON_TOLERANCE);
    } else if (glm->has_base) {
        verdict = sf_newton_shorten(&glm->newton, (sf_moves){0});
    }
    if (verdict == SF_NEWTON_GOES_ON) return enter(fit, SF_GROUP_FITS_CONSTANT);
    glm->constant = verdict == SF_NEWTON_CONVERGED ? glm->constant + glm->constant_step : NAN;
    return enter(fit, SF_GROUP_ASSESSES);
}

static double parameters_of(const fitting *fit)
{
    return (double)(fit->solver->rank + fit->solver->intercept);
}

static bool assess(const fitting *fit)
{
    sf_group_glm *glm = fit->glm;
    const sf_family family = fit->self->distribution.family;
    if (solve(fit) || !isfinite(sum_of(fit, SF_MODEL_SUMS))) {
        fail(fit, SF_NOT_CONVERGED, SF_NOT_FOUND);
        return false;
    }
    const double freedom = (double)glm->used - parameters_of(fit);
    if (sf_family_has_scale(family))
        glm->scale = freedom > 0 ? sum_of(fit, SF_PEARSON_SUM) / freedom : NAN;
    return sf_likelihood_needs_scale(family) && glm->scale > 0 && enter(fit, SF_GROUP_SATURATES);
}

static bool advance(const sf_regression *self, sf_keyed_group group)
{
    const fitting fit = fitting_of(self, group);
    if (fit.glm->reason) return false;
    if (fit.head->phase == SF_GROUP_SURVEYS) return end_survey(&fit);
    if (fit.head->phase == SF_GROUP_FITS_CONSTANT) return fit_constant(&fit);
    if (fit.head->is_idle) return false;
    sf_group_solver_take(fit.solver, sf_group_products_settle(self->products, group));
    switch (fit.head->phase) {
    case SF_GROUP_ITERATES: return iterate(&fit);
    case SF_GROUP_SEEDS: return seed(&fit);
    default: return assess(&fit);
    }
}

/* A Gaussian's saturated sum was taken at the scale 1. */
static double likelihood_of(const fitting *fit, double deviance)
{
    const double rows = (double)fit->glm->used;
    const double scale = fit->glm->scale;
    double saturated = sum_of(fit, SF_SATURATED_SUM);
    if (fit->self->distribution.family == SF_GAUSSIAN) saturated -= rows * log(scale) / 2;
    const double value = saturated - deviance / (2 * scale);
    return isfinite(value) ? value : NAN;
}

static void write_fit(const fitting *fit, sf_output_rows out)
{
    const sf_group_glm *glm = fit->glm;
    const bool has_alpha = fit->self->distribution.family == SF_NEGATIVE_BINOMIAL;
    const double deviance = fmax(sum_of(fit, SF_MODEL_SUMS), 0), null = sum_of(fit, SF_NULL_SUMS);
    const double likelihood = likelihood_of(fit, deviance);
    sf_output_put(out, SF_OUT_DEVIANCE, 0, deviance);
    sf_output_put(out, SF_OUT_NULL_DEVIANCE, 0, null < 0 ? 0 : null);
    sf_output_put(out, SF_OUT_DISPERSION, 0, has_alpha ? glm->alpha : glm->scale);
    sf_output_put(out, SF_OUT_RMSE, 0,
                  sqrt(sum_of(fit, SF_MODEL_SUMS + 1) / sum_of(fit, SF_WEIGHT_SUM)));
    sf_output_put(out, SF_OUT_LIKELIHOOD, 0, likelihood);
    sf_output_put(out, SF_OUT_AIC, 0, sf_aic(likelihood, parameters_of(fit) + has_alpha));
}

static void write_scores(const fitting *fit, sf_output_rows out)
{
    double means[SF_TRAINING_SUMS];
    for (size_t i = 0; i < SF_TRAINING_SUMS; i++)
        means[i] =
            sum_of(fit, SF_TRAINING_SUMS + i) / sum_of(fit, SF_TRAINING_SUMS + SF_WEIGHT_SUM);
    sf_output_put(out, SF_OUT_VALIDATION_DEVIANCE, 0, means[SF_MODEL_SUMS]);
    sf_output_put(out, SF_OUT_CONSTANT_DEVIANCE, 0, means[SF_NULL_SUMS]);
    sf_output_put(out, SF_OUT_VALIDATION_RMSE, 0, sqrt(means[SF_MODEL_SUMS + 1]));
    sf_output_put(out, SF_OUT_CONSTANT_RMSE, 0, sqrt(means[SF_NULL_SUMS + 1]));
    sf_output_put(out, SF_OUT_LOG_LOSS, 0, means[SF_MODEL_SUMS] / 2 + means[SF_ENTROPY_SUM]);
    sf_output_put(out, SF_OUT_CONSTANT_LOG_LOSS, 0,
                  means[SF_NULL_SUMS] / 2 + means[SF_ENTROPY_SUM]);
    sf_output_put(out, SF_OUT_ERROR_RATE, 0, means[SF_MISTAKE_SUM]);
}

/* Gives the solver the solution in the place of a step. */
static void recall_solution(const fitting *fit)
{
    sf_double_double intercept = {fit->base[fit->columns], 0};
    for (size_t c = 0; c < fit->columns; c++) {
        fit->solver->coefficients[c] = fit->base[c] + 0.0;
        if (!isnan(fit->base[c]))
            intercept = dd_minus(intercept, two_product(fit->base[c], fit->centres[c]));
    }
    *fit->solver->intercepts = intercept.high;
}

static sf_reason finish(const sf_regression *self, sf_keyed_group group, sf_output_rows out)
{
    const fitting fit = fitting_of(self, group);
    const sf_group_glm *glm = fit.glm;
    sf_output_count(out, SF_OUT_ROWS_USED, 0, glm->used);
    sf_output_count(out, SF_OUT_ROWS_DROPPED, 0, glm->dropped);
    sf_output_count(out, SF_OUT_ITERATIONS, 0, glm->iterations);
    if (glm->reason) {
        fit.solver->culprit = (size_t)glm->culprit;
        return (uint64_t)glm->reason < SF_REASON_COUNT ? (sf_reason)glm->reason : SF_NOT_CONVERGED;
    }
    if (solve(&fit)) return SF_NOT_CONVERGED;
    recall_solution(&fit);
    sf_output_model(out, 0, fit.solver, ridge_of(&fit));
    write_fit(&fit, out);
    if (self->context->has_validation && sf_own_sums_of(self, group.state)->scored > 0)
        write_scores(&fit, out);
    if (ridge_of(&fit) > 0 || isnan(glm->scale)) return SF_NO_REASON;
    const double freedom = sf_family_has_scale(self->distribution.family)
                               ? (double)glm->used - parameters_of(&fit)
                               : INFINITY;
    sf_output_tests(out, 0, fit.solver, fit.solver->inverse, glm->scale,
                    sf_regression_student(&self->threads[group.thread], freedom));
    return SF_NO_REASON;
}

const sf_regression_kind sf_grouped_glm = {needs, sf_group_glm_fold, advance, finish};
