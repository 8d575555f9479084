#include "linear/absorb/fit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/accuracy.h"
#include "linear/glm/steps/descent.h"
#include "linear/glm/steps/newton.h"

/* A step is small if it gains this share of the deviance, or hardly moves the margins at all. It is
 * the last if it also moves no margin by more than `last_move`; the error that it leaves is about
 * the square of that. Rows whose target is 0 do not count there, since the effects can send their
 * means towards 0 for ever, and the coefficients converge all the same. */
static const double small_gain = 1e-12, rounded_margin = 1e-12, last_move = 1e-5;

/* After a step that gains more than this, a rough sweep will do for the next. */
static const double large_gain = 1e-8;

/* The means that vanish fall by a factor of e at each step, and make each sweep slower until they
 * are too small to matter. So a step that moves little else is taken many times over, though the
 * deviance may rise a little. The later steps undo what that adds to the other margins. */
static const double vanishing_move = 0.5, leap_move = 0.3, leap_zero_move = 300, leap_rise = 0.01;
enum { SHORTEST_LEAP = 24, LONGEST_LEAP = 64, MOST_LEAPS = 4 };

/* A coefficient that runs off to infinity has its variance multiplied by e at each step. */
static const double runaway_growth = 1.5;

enum { MOST_STEPS = 200, MOST_SMALL_STEPS = 20, MOST_HALVINGS = 40 };

static size_t parameter_count(const sf_effect_rows *rows)
{
    return rows->sets.total + rows->column_count;
}

static bool is_least_squares(const sf_effect_fit *fit)
{
    return sf_is_least_squares(fit->margins.distribution);
}

/* After the working weights have changed. */
static void take_weights(sf_effect_fit *fit)
{
    const sf_effect_rows *rows = fit->rows;
    const sf_column *columns = rows->context->table->schema.columns;
    for (size_t c = 0; c < rows->column_count; c++) {
        const size_t feature = rows->frame->terms.design.features[rows->columns[c]];
        const double square = fit->moments.squares[c] * fit->measures.information;
        const double noise = sf_stored_noise(sf_column_epsilon(&columns[feature]), square);
        fit->floors[c] = fmax(noise * noise, SF_SOLVER_NOISE * SF_SOLVER_NOISE * square);
    }
    sf_sweep_weigh(&fit->sweep, fit->pruning.rows);
}

static sf_status check_rows(const sf_effect_fit *fit, sf_error *error)
{
    if (fit->pruning.used > 0) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[linear] absorb leaves no row to fit: %" PRId64 " are alone in one of their "
                   "levels, and %" PRId64 " have a level whose targets are all 0; absorb columns "
                   "with fewer levels",
                   fit->pruning.singletons, fit->pruning.zeros);
}

static sf_status check_sizes(const sf_effect_fit *fit, sf_error *error)
{
    const sf_effect_rows *rows = fit->rows;
    for (size_t c = 0; !error->status && c < rows->column_count; c++) {
        char *name = sf_design_name(&rows->frame->terms.design, rows->columns[c]);
        sf_check_not_tiny(name, fit->moments.centres[c], fit->moments.squares[c], error);
        free(name);
    }
    return error->status;
}

sf_status sf_effect_fit_start(sf_effect_fit *fit, const sf_effect_rows *rows,
                              const sf_record *saved, sf_error *error)
{
    const sf_distribution distribution =
        sf_linear_distribution(rows->frame->settings, rows->context);
    const bool is_poisson = distribution.family == SF_POISSON;
    *fit = (sf_effect_fit){.rows = rows, .pruning = sf_prune_levels(rows, is_poisson)};
    if (check_rows(fit, error)) return error->status;
    fit->moments = sf_centre_columns(rows, distribution);
    if (check_sizes(fit, error)) return error->status;
    fit->margins = sf_margins_create(rows, distribution);
    fit->floors = sf_alloc(rows->width, sizeof *fit->floors);
    fit->sweep = sf_sweep_create(rows, fit->margins.weights, fit->floors);
    fit->data = sf_record_create();
    fit->parameters = sf_record_doubles(fit->data, "parameters", parameter_count(rows));
    fit->findings = sf_record_doubles(fit->data, "findings", rows->column_count);
    fit->variances = sf_record_doubles(fit->data, "variances", rows->column_count);
    fit->progress = (struct sf_effect_progress *)sf_record_doubles(
        fit->data, "progress", sizeof *fit->progress / sizeof(double));
    sf_sweep_begin(&fit->sweep, false);
    if (saved) {
        sf_record_read_members(saved, fit->data, error);
        sf_record_read_members(sf_record_find(saved, "sweep"), fit->sweep.data, error);
        if (!(fit->progress->steps >= 0 && fit->progress->steps < MOST_STEPS))
            sf_record_reject("progress", error);
        if (error->status) return error->status;
    }

    const sf_effect_point point = fit->progress->steps > 0
                                      ? (sf_effect_point){.parameters = fit->parameters}
                                      : (sf_effect_point){.is_seed = is_poisson};
    fit->measures = sf_margins_move(&fit->margins, point);
    if (!isfinite(fit->measures.deviance)) return sf_refuse_divergence(distribution, false, error);
    take_weights(fit);
    return SF_OK;
}

void sf_effect_fit_free(sf_effect_fit *fit)
{
    sf_record_destroy(fit->data);
    sf_sweep_free(&fit->sweep);
    sf_margins_free(&fit->margins);
    free(fit->floors);
    free(fit->moments.centres);
    free(fit->moments.squares);
    free(fit->pruning.rows);
}

/* Sets `changes` and `variances`, both [width], from the swept columns. A column that is not free
 * gets zeros. */
static void solve(const sf_effect_fit *fit, double *changes, double *variances)
{
    const sf_context *context = fit->rows->context;
    const size_t columns = fit->rows->column_count, width = columns + 1;
    const double *products = fit->sweep.products;
    double *l1 = sf_alloc(2 * width, sizeof *l1);
    for (size_t c = 0; c < width; c++) {
        const bool is_free = c < columns && fit->findings[c] == SF_COLUMN_IS_FREE &&
                             products[c * width + c] > fit->floors[c];
        l1[c] = is_free ? 0 : INFINITY;
        changes[c] = products[columns * width + c];
    }
    const sf_quadratic quadratic = {
        width, products, l1, l1 + width, context->kernels, context->team->threads, NULL};
    sf_quadratic_invert(&quadratic, variances, changes, 1);
    free(l1);
}

/* After the first sweep. */
static void judge_columns(const sf_effect_fit *fit, const double *variances)
{
    const size_t width = fit->rows->width;
    const double *products = fit->sweep.products;
    for (size_t c = 0; c < fit->rows->column_count; c++)
        fit->findings[c] = variances[c] > 0                           ? SF_COLUMN_IS_FREE
                           : products[c * width + c] > fit->floors[c] ? SF_COLUMN_IS_DEPENDENT
                                                                      : SF_COLUMN_IS_EXPLAINED;
    fit->progress->within_total = products[width * width - 1];
}

static sf_status check_separation(const sf_effect_fit *fit, const double *variances,
                                  sf_error *error)
{
    const sf_effect_rows *rows = fit->rows;
    sf_strings names = {0};
    for (size_t c = 0; c < rows->column_count; c++) {
        const bool runs_away =
            fit->progress->has_settled != 0 && variances[c] > runaway_growth * fit->variances[c];
        if (fit->findings[c] == SF_COLUMN_IS_FREE && (variances[c] == 0 || runs_away))
            sf_strings_take(&names, sf_design_name(&rows->frame->terms.design, rows->columns[c]));
    }
    char *listed = sf_strings_join(&names, 12);
    if (names.count)
        sf_fail(
            error, SF_INVALID,
            "the data are separated: with the fixed effects, %s can fit some rows whose target "
            "is 0 exactly, so no coefficient is best; leave out such a column or those rows, or "
            "use a penalty in place of [linear] absorb",
            listed);
    free(listed);
    sf_strings_clear(&names);
    return error->status;
}

/* What the effects of the working target have beyond those of the columns times `changes`. */
static double effect_change(const double *effects, const double *changes, size_t columns)
{
    double change = effects[columns];
    for (size_t c = 0; c < columns; c++) change -= changes[c] * effects[c];
    return change;
}

/* The step of all parameters, for the caller to free. */
static double *complete_step(const sf_effect_fit *fit, const double *changes)
{
    const sf_effect_rows *rows = fit->rows;
    const size_t columns = rows->column_count, shared = rows->sets.shared;
    double *step = sf_alloc(parameter_count(rows), sizeof *step);
    for (size_t level = 0; level < shared; level++)
        step[level] = effect_change(fit->sweep.effects + level * rows->width, changes, columns);
    for (size_t run = 0; run < rows->run_count; run++)
        step[rows->first_level + run] =
            effect_change(fit->sweep.within.means + run * rows->width, changes, columns) + 0.0;
    /* Only one rank has each, so the sum is exact. */
    sf_team_sum_doubles(rows->context->team, step + shared, rows->sets.total - shared);
    memcpy(step + rows->sets.total, changes, columns * sizeof *step);
    return step;
}

/* Moves to base + share·step. Returns whether the deviance there is at most `most`. */
static bool try_point(sf_effect_fit *fit, const double *base, const double *step, double share,
                      double most)
{
    for (size_t i = 0; i < parameter_count(fit->rows); i++)
        fit->parameters[i] = base[i] + share * step[i];
    fit->measures =
        sf_margins_move(&fit->margins, (sf_effect_point){.parameters = fit->parameters});
    return fit->measures.deviance <= most;
}

/* After the whole step has been taken. Returns the share of it that is taken in the end. */
static double leap(sf_effect_fit *fit, const double *base, const double *step)
{
    const sf_effect_measures whole = fit->measures;
    const double share =
        fmin(LONGEST_LEAP, fmin(leap_move / whole.move, leap_zero_move / whole.zero_move));
    if (whole.zero_move < vanishing_move || share < SHORTEST_LEAP ||
        !(fit->progress->leaps < MOST_LEAPS))
        return 1;
    fit->progress->leaps++;
    if (try_point(fit, base, step, share,
                  (1 + leap_rise) * whole.deviance + leap_rise * whole.information))
        return share;
    try_point(fit, base, step, 1, DBL_MAX);
    fit->measures = whole;
    return 1;
}

/* Moves along `step` as far as the deviance does not rise. Returns the share of it that it took, or
 * 0 if none will do. */
static double search_line(sf_effect_fit *fit, const double *step)
{
    const sf_effect_measures before = fit->measures;
    const bool may_rise = fit->progress->steps == 0 || is_least_squares(fit);
    const double most =
        may_rise ? DBL_MAX : before.deviance + small_gain * (before.deviance + before.information);
    double *base = sf_copy(fit->parameters, parameter_count(fit->rows), sizeof *base), share = 0;
    for (int halvings = 0; share == 0 && halvings < MOST_HALVINGS; halvings++)
        if (try_point(fit, base, step, ldexp(1, -halvings), most)) share = ldexp(1, -halvings);
    if (share == 1 && !may_rise) share = leap(fit, base, step);
    free(base);
    return share;
}

static bool is_rough(const sf_effect_fit *fit)
{
    const size_t width = fit->rows->width;
    const double *products = fit->sweep.products;
    double growth = 1;
    for (size_t c = 0; c + 1 < width; c++)
        growth = fmax(growth, fit->variances[c] * products[c * width + c]);
    return sf_is_rough(growth, products[width * width - 1] / fit->measures.deviance);
}

static void judge_step(const sf_effect_fit *fit)
{
    const sf_effect_measures *at = &fit->measures;
    struct sf_effect_progress *progress = fit->progress;
    const double small =
        small_gain * at->deviance + rounded_margin * rounded_margin * at->information;
    if (!(at->decrement <= small)) return;
    progress->small_steps++;
    progress->has_settled = at->move <= last_move || progress->small_steps >= MOST_SMALL_STEPS;
}

static sf_status take_step(sf_effect_fit *fit, const double *changes, sf_error *error)
{
    double *step = complete_step(fit, changes);
    const double share = search_line(fit, step);
    free(step);
    if (share == 0 || ++fit->progress->steps >= MOST_STEPS)
        return sf_refuse_divergence(fit->margins.distribution, true, error);
    if (is_least_squares(fit)) {
        fit->is_done = fit->progress->steps > 1 || !is_rough(fit);
    } else {
        if (share == 1 && fit->progress->steps > 1 && fit->sweep.counters->is_rough == 0)
            judge_step(fit);
        take_weights(fit);
    }
    const bool is_far =
        !is_least_squares(fit) && fit->progress->has_settled == 0 &&
        fit->measures.decrement > large_gain * (fit->measures.deviance + fit->measures.information);
    if (!fit->is_done) sf_sweep_begin(&fit->sweep, is_far);
    return SF_OK;
}

sf_status sf_effect_fit_advance(sf_effect_fit *fit, sf_error *error)
{
    if (sf_sweep_advance(&fit->sweep, error) || !fit->sweep.products) return error->status;
    const size_t width = fit->rows->width;
    double *changes = sf_alloc(2 * width, sizeof *changes), *variances = changes + width;
    solve(fit, changes, variances);
    if (fit->progress->steps == 0) judge_columns(fit, variances);
    if (!is_least_squares(fit)) check_separation(fit, variances, error);
    for (size_t c = 0; c + 1 < width; c++) fit->variances[c] = variances[c];
    fit->is_done = fit->progress->has_settled != 0;
    if (!error->status && !fit->is_done) take_step(fit, changes, error);
    free(changes);
    return error->status;
}

void sf_effect_fit_save(const sf_effect_fit *fit, sf_record *state)
{
    sf_record_put_members(state, fit->data);
    sf_record_put_members(sf_record_group(state, "sweep"), fit->sweep.data);
}
