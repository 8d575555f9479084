#include "linear/fit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/wide.h"
#include "linear/blas.h"
#include "linear/solve.h"

/* A stored value may be off by a few units in its last place, and the solve adds noise of its own.
 */
static const double stored_ulps = 4, solver_noise = 1e-13;

/* By default a rank joins the grid for each square of this side. */
enum { COLUMNS_PER_PROCESS = 512 };

sf_fit sf_fit_create(const sf_context *context, const sf_linear_settings *settings,
                     sf_linear_model *model)
{
    const size_t most = model->design.count + 1;
    return (sf_fit){.context = context,
                    .settings = settings,
                    .model = model,
                    .columns = sf_alloc(most, sizeof(int64_t)),
                    .centres = sf_alloc(most, sizeof(double)),
                    .scales = sf_alloc(most, sizeof(double)),
                    .penalties = sf_alloc(most, sizeof(double)),
                    .tolerances = sf_alloc(most, sizeof(double)),
                    .report = sf_record_create()};
}

void sf_fit_free(sf_fit *fit)
{
    free(fit->columns);
    free(fit->centres);
    free(fit->scales);
    free(fit->penalties);
    free(fit->tolerances);
    free(fit->preconditioner);
    sf_record_destroy(fit->report);
}

/* Describes a design column in the next free place. Returns false if it is constant within the
 * precision of its stored type. */
static bool scale_column(sf_fit *fit, const sf_gram *gram, size_t column, sf_error *error)
{
    const sf_design *design = &fit->model->design;
    const sf_column *source = &fit->context->table->schema.columns[design->features[column]];
    const bool is_target = column == design->count;
    const double weight = sf_gram_weight(gram), mean = sf_gram_mean(gram, column);
    const double centre = fit->settings->intercept ? mean : 0;
    const double square = fmax(sf_gram_product(gram, column, column), 0);
    const double size = sqrt(square + weight * centre * centre);
    if ((size > 0 || mean != 0) && size < sqrt(weight) / SF_LARGEST_VALUE)
        sf_fail(error, SF_INVALID,
                "the values of '%s' are below the %g that a model takes; rescale the column",
                source->name, 1 / SF_LARGEST_VALUE);

    const double variance = fmax(square / weight - (mean - centre) * (mean - centre), 0);
    const double ridge =
        is_target ? 0 : fit->settings->ridge * (fit->settings->standardize ? variance : 1);
    const double noise =
        is_target ? 0 : stored_ulps * (source->has_levels ? DBL_EPSILON : source->epsilon) * size;
    const size_t place = fit->count;
    fit->columns[place] = (int64_t)column;
    fit->centres[place] = centre;
    fit->scales[place] = sqrt(square + ridge);
    if (sqrt(square) <= noise) return false;
    fit->penalties[place] = ridge / (square + ridge);
    fit->tolerances[place] = noise / fit->scales[place] + solver_noise;
    return true;
}

/* Any scale suits a constant target, whose centred values are all 0. */
static double divisor(const sf_fit *fit, size_t place)
{
    return fit->scales[place] > 0 ? fit->scales[place] : 1;
}

typedef struct {
    const sf_fit *fit;
    const sf_gram *gram;
} gram_view;

static double scaled_entry(const void *context, size_t row, size_t column)
{
    const sf_fit *fit = ((const gram_view *)context)->fit;
    return sf_gram_product(((const gram_view *)context)->gram, (size_t)fit->columns[row],
                           (size_t)fit->columns[column]) /
           divisor(fit, row) / divisor(fit, column);
}

static double preconditioned_entry(const void *context, size_t row, size_t column)
{
    return sf_gram_product(context, row, column);
}

/* Also sets BLAS's threads: one, wherever the results promise the same bits. */
static sf_grid open_grid(const sf_fit *fit)
{
    const sf_team *team = fit->context->team;
    const bool wide = fit->model->design.count + 1 > SF_ORDER_FREE_COLUMNS;
    sf_blas_use_threads(wide && !team->oversubscribed ? team->threads : 1);
    const sf_grid_shape chosen = fit->settings->grid;
    if (chosen.rows) return sf_grid_create(team, (size_t)chosen.rows, (size_t)chosen.columns);
    const size_t side = wide ? fit->count / COLUMNS_PER_PROCESS + 1 : 1;
    const size_t processes = sf_min(team->size, side * side),
                 rows = (size_t)sqrt((double)processes);
    return sf_grid_create(team, rows, processes / rows);
}

static void close_grid(sf_grid *grid)
{
    sf_grid_destroy(grid);
    sf_blas_use_threads(1);
}

static sf_solution create_solution(size_t count)
{
    return (sf_solution){sf_alloc(count, sizeof(double)), sf_alloc(count, sizeof(bool)), 1, 1, 0};
}

static void free_solution(sf_solution *solution)
{
    free(solution->coefficients);
    free(solution->dependent);
}

/* Constant columns count as dependent: on the intercept, or on nothing. */
static void name_dependent(const sf_fit *fit, const sf_solution *solution)
{
    const sf_linear_model *model = fit->model;
    sf_strings names = {0};
    for (size_t column = 0, place = 0; column < model->design.count; column++) {
        const bool solved = (size_t)fit->columns[place] == column;
        if (solved ? solution->dependent[place] : model->roles[column] == SF_FITTED)
            sf_strings_take(&names, sf_design_name(&model->design, column));
        place += solved;
    }
    if (names.count) sf_record_put_texts(fit->report, "dependent", &names);
    sf_strings_clear(&names);
}

static void complete_model(sf_fit *fit, const sf_solution *solution, double weight)
{
    const double target_scale = fit->scales[fit->count];
    sf_wide intercept = sf_wide_of(fit->centres[fit->count]);
    for (size_t place = 0; place < fit->count; place++) {
        const double coefficient =
            solution->coefficients[place] * target_scale / fit->scales[place];
        fit->model->coefficients[fit->columns[place]] = coefficient;
        intercept = sf_wide_subtract(
            intercept, sf_wide_multiply(sf_wide_of(coefficient), sf_wide_of(fit->centres[place])));
    }
    fit->model->intercept = sf_wide_value(intercept);

    sf_record_put_double(fit->report, "r2", target_scale > 0 ? 1 - solution->residual : NAN);
    sf_record_put_double(fit->report, "rmse", target_scale * sqrt(solution->residual / weight));
    sf_record_put_integer(fit->report, "rank", (int64_t)solution->rank);
    sf_record_put_double(fit->report, "condition", solution->condition);
    sf_record_put_double(fit->report, "ridge", fit->settings->ridge);
    name_dependent(fit, solution);
}

sf_status sf_fit_first(sf_fit *fit, const sf_gram *gram, sf_error *error)
{
    const sf_linear_model *model = fit->model;
    for (size_t column = 0; column < model->design.count; column++)
        if (model->roles[column] == SF_FITTED) fit->count += scale_column(fit, gram, column, error);
    scale_column(fit, gram, model->design.count, error);
    if (error->status) return error->status;

    const gram_view view = {fit, gram};
    sf_problem problem = {fit->count, fit->penalties, fit->tolerances, scaled_entry, &view, 1};
    for (size_t place = 0; place <= fit->count; place++)
        problem.rounding =
            fmax(problem.rounding, sf_gram_rounded_square(gram, (size_t)fit->columns[place]) /
                                       divisor(fit, place) / divisor(fit, place));
    sf_solution solution = create_solution(fit->count);
    if (fit->count > 0) {
        sf_grid grid = open_grid(fit);
        if (!sf_solve_directly(&grid, &problem, &solution))
            fit->preconditioner = sf_solve_preconditioner(&grid, &problem);
        close_grid(&grid);
    }
    if (!fit->preconditioner) complete_model(fit, &solution, sf_gram_weight(gram));
    free_solution(&solution);
    return SF_OK;
}

void sf_fit_precondition(const sf_fit *fit, const sf_tile *tile, const double *used, double *panel)
{
    const sf_linear_model *model = fit->model;
    for (size_t place = 0; place <= fit->count; place++) {
        const size_t column = (size_t)fit->columns[place];
        double *out = panel + place * tile->stride;
        const double fill = place < fit->count ? model->fills[column] : NAN;
        const double *values = sf_design_column(&model->design, tile, column, fill, out);
        fit->context->kernels->centre(values, used, tile->padded, fit->centres[place], out);
        const double factor = 1 / divisor(fit, place);
        for (size_t r = 0; r < tile->padded; r++) out[r] *= factor;
    }
    sf_blas_divide_right(tile->padded, fit->count + 1, fit->preconditioner, panel, tile->stride);
}

void sf_fit_second(sf_fit *fit, const sf_gram *gram)
{
    const sf_problem problem = {fit->count,           fit->penalties, fit->tolerances,
                                preconditioned_entry, gram,           1};
    sf_solution solution = create_solution(fit->count);
    sf_grid grid = open_grid(fit);
    sf_solve_carefully(&grid, &problem, fit->preconditioner, &solution);
    close_grid(&grid);
    free(fit->preconditioner);
    fit->preconditioner = NULL;
    complete_model(fit, &solution, sf_gram_weight(gram));
    free_solution(&solution);
}

void sf_fit_save(const sf_fit *fit, sf_record *state)
{
    sf_record_put_copy(state, "report", fit->report);
    if (!fit->preconditioner) return;
    const size_t order = fit->count + 1;
    sf_record_put_integers(state, "columns", fit->columns, order);
    sf_record_put_doubles(state, "centres", fit->centres, order);
    sf_record_put_doubles(state, "scales", fit->scales, order);
    sf_record_put_doubles(state, "penalties", fit->penalties, order);
    sf_record_put_doubles(state, "tolerances", fit->tolerances, order);
    sf_record_put_doubles(state, "preconditioner", fit->preconditioner, order * order);
}

sf_status sf_fit_restore(sf_fit *fit, const sf_record *state, sf_error *error)
{
    const sf_record *report = sf_record_get(state, "report", SF_GROUP, SF_ANY_COUNT, error);
    if (report) sf_record_put_members(fit->report, report);
    const sf_record *columns = sf_record_find(state, "columns");
    if (!columns) return error->status;
    const size_t order = columns->count;
    if (order < 2 || order > fit->model->design.count + 1)
        return sf_record_reject("columns", error);
    fit->count = order - 1;
    fit->preconditioner = sf_alloc_aligned(order * order, sizeof(double));
    sf_record_read(state, "columns", SF_INTEGERS, fit->columns, order, error);
    sf_record_read(state, "centres", SF_DOUBLES, fit->centres, order, error);
    sf_record_read(state, "scales", SF_DOUBLES, fit->scales, order, error);
    sf_record_read(state, "penalties", SF_DOUBLES, fit->penalties, order, error);
    sf_record_read(state, "tolerances", SF_DOUBLES, fit->tolerances, order, error);
    return sf_record_read(state, "preconditioner", SF_DOUBLES, fit->preconditioner, order * order,
                          error);
}
