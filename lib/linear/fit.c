#include "linear/fit.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/accuracy.h"
#include "linear/algebra/factor.h"
#include "linear/solve/split_factor.h"
#include "linear/usable.h"

/* How much a Gram matrix may magnify rounding for one polish to recover the coefficients, and for
 * standard errors to keep 6 digits. */
static const double polishable_growth = 1e9;

sf_fit sf_fit_create(const sf_context *context, const sf_linear_settings *settings,
                     const sf_linear_terms *terms)
{
    const size_t columns = terms->design.count, targets = terms->design.target_count,
                 ridges = settings->ridges.count;
    sf_fit fit = {.context = context,
                  .settings = settings,
                  .terms = terms,
                  .columns = columns,
                  .targets = targets,
                  .ridges = ridges,
                  .data = sf_record_create()};
    fit.weight = sf_record_doubles(fit.data, "weight", 1);
    fit.rounding = sf_record_doubles(fit.data, "rounding", 1);
    fit.means = sf_record_doubles(fit.data, "means", columns + targets);
    fit.centres = sf_record_doubles(fit.data, "centres", columns + targets);
    fit.lengths = sf_record_doubles(fit.data, "lengths", columns + targets);
    fit.factors = sf_record_doubles(fit.data, "factors", columns + targets);
    fit.variances = sf_record_doubles(fit.data, "variances", columns + targets);
    fit.tolerances = sf_record_doubles(fit.data, "tolerances", columns);
    fit.coefficients = sf_record_doubles(fit.data, "coefficients", ridges * targets * columns);
    fit.intercepts = sf_record_doubles(fit.data, "intercepts", ridges * targets);
    fit.residuals = sf_record_doubles(fit.data, "residuals", ridges * targets);
    fit.conditions = sf_record_doubles(fit.data, "conditions", ridges);
    fit.digits = sf_record_doubles(fit.data, "digits", ridges);
    fit.freedoms = sf_record_doubles(fit.data, "freedoms", ridges);
    fit.ranks = sf_record_integers(fit.data, "ranks", ridges);
    fit.rough = sf_record_integers(fit.data, "rough", ridges);
    fit.dependent = sf_record_integers(fit.data, "dependent", ridges * columns);
    fit.inverse = sf_record_doubles(fit.data, "inverse", columns + 1);
    if (context->table->selection->signed_weights)
        fit.sandwich = sf_record_doubles(fit.data, "sandwich", targets * (columns + 1));
    return fit;
}

typedef struct sf_factored_system {
    size_t ridge;
    sf_system system;
    sf_factor factor;
} factored_system;

/* Accepts null. */
static void destroy_factored(factored_system *self)
{
    if (!self) return;
    sf_factor_free(&self->factor);
    free(self->system.penalties);
    free(self->system.masked);
    free(self);
}

static void drop_kept(sf_fit *fit)
{
    destroy_factored(fit->kept);
    fit->kept = NULL;
}

void sf_fit_free(sf_fit *fit)
{
    drop_kept(fit);
    sf_projection_destroy(fit->projection);
    sf_matrix_release(fit->preconditioner);
    sf_matrix_release(fit->rows);
    sf_record_destroy(fit->data);
}

/* A column is left out if no row has it, or if it is constant within the precision of its type. */
static void measure_column(sf_fit *fit, const sf_gram_moments *moments, size_t c, sf_error *error)
{
    const sf_column *source = &fit->context->table->schema.columns[fit->terms->design.features[c]];
    const double mean = fit->means[c] = moments->means[c], square = moments->squares[c];
    const double centre = fit->centres[c] = fit->settings->intercept ? mean : 0;
    const double mean_square = square / moments->weight + centre * centre;
    sf_check_not_tiny(source->name, mean, mean_square, error);
    fit->lengths[c] = sqrt(square);
    fit->variances[c] = moments->variances[c];

    const double noise =
        c < fit->columns ? sf_stored_noise(sf_column_epsilon(source), mean_square * moments->weight)
                         : 0;
    if (fit->lengths[c] <= noise || (c < fit->columns && fit->terms->roles[c] == SF_UNSEEN)) return;
    fit->factors[c] = 1 / fit->lengths[c];
    if (c < fit->columns) fit->tolerances[c] = noise / fit->lengths[c];
    *fit->rounding = fmax(*fit->rounding, moments->rounded_squares[c] / square);
}

static double scale_entry(const void *context, size_t row, size_t column, double entry)
{
    const sf_fit *fit = context;
    return entry * fit->factors[row] * fit->factors[column];
}

static sf_matrix *scaled_gram(const sf_fit *fit, const sf_gram *gram)
{
    sf_matrix *matrix = sf_gram_products(gram);
    sf_matrix_map(matrix, scale_entry, fit);
    return matrix;
}

/* The penalty on a coefficient in the data's own units. */
static double penalty_of(const sf_fit *fit, size_t ridge, size_t c)
{
    return fit->settings->ridges.items[ridge] *
           (fit->settings->standardize ? fit->variances[c] : 1);
}

static sf_system create_system(const sf_fit *fit, size_t ridge)
{
    const sf_system system = {fit->columns, fit->targets, sf_alloc(fit->columns, sizeof(double)),
                              fit->tolerances, sf_alloc(fit->columns, sizeof(bool))};
    for (size_t c = 0; c < fit->columns; c++) {
        system.penalties[c] = penalty_of(fit, ridge, c) * fit->factors[c] * fit->factors[c];
        system.masked[c] = fit->factors[c] == 0 || (fit->terms->roles[c] == SF_REFERENCE &&
                                                    fit->settings->ridges.items[ridge] == 0);
    }
    return system;
}

static bool is_keyed(const sf_fit *fit)
{
    return fit->terms->design.keyed_count > 0;
}

static bool is_projected(const sf_fit *fit, size_t ridge)
{
    return fit->projection &&
           fit->settings->ridges.items[ridge] <= sf_projection_largest_ridge(fit->projection);
}

static factored_system *factor_ridge(sf_fit *fit, size_t ridge, const sf_gram *gram)
{
    factored_system *self = fit->kept;
    fit->kept = NULL;
    if (self && self->ridge == ridge) return self;
    destroy_factored(self);
    self = sf_alloc(1, sizeof *self);
    self->ridge = ridge;
    self->system = create_system(fit, ridge);
    if (fit->rows)
        self->factor = sf_factor_from_rows(&self->system, fit->rows);
    else if (is_projected(fit, ridge))
        self->factor = sf_projection_factor(fit->projection, &self->system);
    else if (is_keyed(fit))
        self->factor = sf_split_factor_from_gram(&self->system, gram, fit->factors);
    else
        self->factor = sf_factor_from_gram(&self->system, scaled_gram(fit, gram));
    return self;
}

/* `start` − Σ coefficients·centres, without cancellation. */
static double intercept_of(const sf_fit *fit, sf_wide start, const double *coefficients)
{
    for (size_t c = 0; c < fit->columns; c++)
        start = sf_wide_subtract(
            start, sf_wide_multiply(sf_wide_of(coefficients[c]), sf_wide_of(fit->centres[c])));
    return sf_wide_value(start);
}

/* The intercept's entry of the inverse; without one, the entry that it would have. That is infinite
 * where the columns add up to a constant, though they themselves vary. */
static double invert_intercept(const sf_fit *fit, const sf_factor *factor)
{
    double *solved = sf_alloc(fit->columns, sizeof *solved), variance = 1 / *fit->weight;
    double left = 1,
           spread = 0; /* of a column of ones, once it is fitted; of the terms that fit it */
    for (size_t c = 0; c < fit->columns; c++) solved[c] = fit->means[c] * fit->factors[c];
    sf_factor_solve(factor, solved, 1);
    for (size_t c = 0; c < fit->columns; c++) {
        const double share = solved[c] * fit->factors[c] * *fit->weight;
        variance += solved[c] * fit->means[c] * fit->factors[c];
        left -= share * fit->means[c];
        spread += share * share * fit->variances[c];
    }
    free(solved);
    if (fit->settings->intercept) return variance;
    left = fabs(left) + DBL_EPSILON;
    return left <= 1e-10 * fmin(spread, 1) ? INFINITY : 1 / (*fit->weight * left);
}

/* The variance of the intercept, and of the coefficients, for the ridge 0; the freedoms, for a
 * path. */
static void invert(sf_fit *fit, size_t ridge, sf_factor *factor)
{
    const bool plain = fit->settings->ridges.items[ridge] == 0;
    fit->freedoms[ridge] = (double)fit->ranks[ridge];
    if (!plain && fit->ridges == 1) return;
    if (plain) fit->inverse[fit->columns] = invert_intercept(fit, factor);
    double *diagonal = sf_factor_inverse_diagonal(factor);
    for (size_t c = 0; c < fit->columns; c++) {
        if (plain) fit->inverse[c] = diagonal[c] * fit->factors[c] * fit->factors[c];
        fit->freedoms[ridge] -= diagonal[c] * factor->system->penalties[c];
    }
    free(diagonal);
}

/* Brings the factor's solutions to the data's own units. Returns by how much the least accurate of
 * their residuals magnifies the rounding of a Gram matrix. */
static double take_solutions(sf_fit *fit, size_t ridge, const sf_factor *factor)
{
    double growth = 0;
    for (size_t t = 0; t < fit->targets; t++) {
        const size_t candidate = ridge * fit->targets + t;
        const double *solution = factor->solutions + t * fit->columns,
                     length = fit->lengths[fit->columns + t];
        double *coefficients = fit->coefficients + candidate * fit->columns, size = 1;
        for (size_t c = 0; c < fit->columns; c++) {
            coefficients[c] = solution[c] * length * fit->factors[c] + 0.0;
            size = fmax(size, fabs(solution[c]));
        }
        fit->intercepts[candidate] =
            intercept_of(fit, sf_wide_of(fit->centres[fit->columns + t]), coefficients);
        fit->residuals[candidate] = factor->residuals[t] * length * length;
        if (length > 0) growth = fmax(growth, size * size * *fit->rounding / factor->residuals[t]);
    }

    fit->conditions[ridge] = factor->condition;
    fit->ranks[ridge] = (int64_t)factor->rank;
    for (size_t c = 0; c < fit->columns; c++) {
        fit->ranks[ridge] -= factor->system->masked[c];
        const bool constant = fit->factors[c] == 0 && fit->terms->roles[c] != SF_UNSEEN;
        fit->dependent[ridge * fit->columns + c] = factor->dependent[c] || constant;
    }
    return growth;
}

static size_t worst_column(const sf_fit *fit, sf_factor *factor)
{
    size_t worst = factor->rank;
    if (worst == fit->columns || isfinite(factor->condition)) {
        double *diagonal = sf_factor_inverse_diagonal(factor);
        for (size_t c = worst = 0; c < fit->columns; c++)
            if (diagonal[c] >= diagonal[worst]) worst = c;
        free(diagonal);
    }
    return worst;
}

static sf_status refuse_indefinite(const sf_fit *fit, size_t column, sf_error *error)
{
    char *name = sf_design_name(&fit->terms->design, column);
    sf_fail(error, SF_INVALID,
            "with these signed weights the matrix of the linear model is not positive definite, or "
            "barely so, at '%s'; least squares then has no sure minimum. Leave out that column if "
            "others determine it, or use more rows",
            name);
    free(name);
    return error->status;
}

/* Negative weights can outweigh the others. A target may then still be fitted. */
static sf_status check_signed(const sf_fit *fit, sf_gram_moments *moments, sf_error *error)
{
    if (!(moments->weight > 0))
        return sf_fail(error, SF_INVALID,
                       "the signed weights add up to %g, so the matrix of the linear model is not "
                       "positive definite; they must have a positive sum",
                       moments->weight);
    for (size_t c = 0; c < fit->columns + fit->targets; c++) {
        /* A constant has been shifted to 0, unless it is a level that all rows have. */
        const bool is_constant =
            moments->rounded_squares[c] == 0 ||
            (sf_design_is_level(&fit->terms->design, c) && moments->means[c] == 1);
        const bool is_unseen = c < fit->columns && fit->terms->roles[c] == SF_UNSEEN;
        const bool is_weightless =
            sf_design_is_level(&fit->terms->design, c) && !(moments->means[c] > 0);
        if (is_unseen || (!is_weightless && (is_constant || moments->squares[c] > 0))) continue;
        if (c < fit->columns) return refuse_indefinite(fit, c, error);
        moments->squares[c] = moments->rounded_squares[c];
        moments->variances[c] = NAN;
    }
    return SF_OK;
}

static sf_status refuse_digits(const sf_fit *fit, sf_factor *factor, double digits, sf_error *error)
{
    char *name = sf_design_name(&fit->terms->design, worst_column(fit, factor));
    sf_fail(error, SF_INVALID,
            "without a second pass over the old rows only %.0f digits of the linear model could be "
            "trusted, as '%s' "
            "nearly depends on other columns; set a [linear] ridge, or use 'shardfit run' "
            "on all the rows",
            floor(digits), name);
    free(name);
    return error->status;
}

/* For residuals that are lost in rounding. That is harmless beside a target's variance, unless the
 * rounding is that of squares about a distant zero. */
static void check_offsets(const sf_fit *fit, sf_error *error)
{
    for (size_t c = fit->columns; c < fit->columns + fit->targets; c++) {
        const double square = fit->variances[c] * *fit->weight;
        if (square > 0 &&
            sf_digits_of(fit->lengths[c] * fit->lengths[c] / square) < SF_FEWEST_DIGITS)
            sf_fail(error, SF_INVALID,
                    "without a second pass over the old rows too few digits of the linear model's "
                    "error could be trusted, as '%s' lies far from zero; use 'shardfit run' on all "
                    "the rows, best with [linear] intercept = true",
                    fit->terms->design.levels->columns.items[fit->terms->design.features[c]]);
    }
}

/* By how much a ridge's factor magnifies rounding. */
static double growth_of(const sf_fit *fit, size_t ridge, const sf_factor *factor)
{
    if (fit->rows) return factor->condition;
    if (is_projected(fit, ridge))
        return fmax(factor->condition, sf_projection_growth(fit->projection));
    return factor->condition * factor->condition * *fit->rounding;
}

/* Under signed weights a sum of squares that is not positive measures nothing. */
static void keep_residual(sf_fit *fit, size_t candidate, double residual)
{
    fit->residuals[candidate] = residual > 0 ? residual : fit->sandwich ? NAN : 0;
}

static void take_ridge(sf_fit *fit, size_t ridge, sf_factor *factor, sf_error *error)
{
    const bool has_rows = !fit->context->rows_are_gone;
    const double residual_growth = take_solutions(fit, ridge, factor);
    const bool rough = fit->rows ? factor->rank == fit->columns
                                 : is_projected(fit, ridge) ||
                                       sf_is_rough(growth_of(fit, ridge, factor), residual_growth);
    fit->rough[ridge] = rough && has_rows;
    invert(fit, ridge, factor);
    if (fit->sandwich && !has_rows) *fit->inverse = NAN;
    for (size_t t = 0; fit->sandwich && t < fit->targets; t++)
        keep_residual(fit, ridge * fit->targets + t, fit->residuals[ridge * fit->targets + t]);
    if (has_rows || sf_digits_of(residual_growth) >= SF_FEWEST_DIGITS) return;
    /* Standard errors would be made of the rounding of a nearly perfect fit. */
    if (fit->settings->ridges.items[ridge] == 0) *fit->inverse = NAN;
    check_offsets(fit, error);
}

/* Returns false if the Gram matrix will not do. */
static bool solve_ridge(sf_fit *fit, size_t ridge, const sf_gram *gram, sf_error *error)
{
    factored_system *own = factor_ridge(fit, ridge, gram);
    const double growth = growth_of(fit, ridge, &own->factor);
    const bool has_rows = !fit->context->rows_are_gone;
    fit->digits[ridge] = sf_digits_of(growth);
    const bool solved =
        fit->rows || is_projected(fit, ridge) ||
        (has_rows ? growth <= polishable_growth : fit->digits[ridge] >= SF_FEWEST_DIGITS);
    if (solved)
        take_ridge(fit, ridge, &own->factor, error);
    else if (fit->sandwich)
        refuse_indefinite(fit, worst_column(fit, &own->factor), error);
    else if (!has_rows)
        refuse_digits(fit, &own->factor, fit->digits[ridge], error);
    /* Inverting has destroyed any R. */
    if (solved && fit->rough[ridge] && own->factor.methods && !is_projected(fit, ridge))
        fit->kept = own;
    else
        destroy_factored(own);
    return solved;
}

static sf_first_pass first_pass(const sf_fit *fit, const sf_gram *gram)
{
    return (sf_first_pass){gram, fit->centres, fit->factors, fit->tolerances};
}

sf_status sf_fit_first(sf_fit *fit, const sf_gram *gram, sf_error *error)
{
    sf_gram_moments moments = sf_gram_moments_of(gram);
    *fit->weight = moments.weight;
    *fit->rounding = 1;
    if (fit->sandwich) check_signed(fit, &moments, error);
    for (size_t c = 0; c < fit->columns + fit->targets && !error->status; c++)
        measure_column(fit, &moments, c, error);
    sf_gram_moments_free(&moments);

    /* A dense second pass serves every ridge, so one failure settles it. */
    double unsolved = -1;
    for (size_t ridge = 0; ridge < fit->ridges && !error->status; ridge++)
        if ((unsolved < 0 || is_keyed(fit)) && !solve_ridge(fit, ridge, gram, error))
            unsolved = fmax(unsolved, fit->settings->ridges.items[ridge]);
    if (unsolved < 0 || error->status) return error->status;
    drop_kept(fit);
    if (is_keyed(fit)) fit->projection = sf_projection_create(first_pass(fit, gram), unsolved);
    if (!fit->projection) fit->preconditioner = sf_factor_preconditioner(scaled_gram(fit, gram));
    return SF_OK;
}

void sf_fit_second(sf_fit *fit, const sf_gram *second)
{
    assert(fit->preconditioner || fit->projection);
    if (fit->preconditioner)
        fit->rows = sf_factor_rows(sf_gram_products(second), fit->preconditioner);
    fit->preconditioner = NULL;
    for (size_t ridge = 0; ridge < fit->ridges; ridge++)
        if (fit->rows || is_projected(fit, ridge)) solve_ridge(fit, ridge, NULL, &(sf_error){0});
}

size_t sf_fit_rough_count(const sf_fit *fit)
{
    size_t count = 0;
    for (size_t ridge = 0; ridge < fit->ridges; ridge++) count += fit->rough[ridge] != 0;
    return count;
}

/* One step of iterative refinement, for the candidate whose sums start at `first`. */
static void polish_candidate(sf_fit *fit, size_t ridge, size_t target, const sf_factor *factor,
                             const sf_sums *sums, size_t first)
{
    const size_t count = fit->columns, candidate = ridge * fit->targets + target;
    double *coefficients = fit->coefficients + candidate * count;
    double *gradient = sf_alloc(count, sizeof *gradient), *steps = sf_alloc(count, sizeof *steps);
    const sf_wide total = sf_sums_get(sums, first + count);
    for (size_t c = 0; c < count; c++) {
        const sf_wide centred = sf_wide_subtract(
            sf_sums_get(sums, first + c), sf_wide_multiply(sf_wide_of(fit->centres[c]), total));
        gradient[c] = sf_wide_value(
            sf_wide_subtract(centred, sf_wide_multiply(sf_wide_of(penalty_of(fit, ridge, c)),
                                                       sf_wide_of(coefficients[c]))));
        steps[c] = gradient[c] * fit->factors[c];
    }
    sf_factor_solve(factor, steps, 1);

    const double intercept_step =
        fit->settings->intercept ? sf_wide_value(total) / *fit->weight : 0;
    double gain = intercept_step * intercept_step * *fit->weight;
    for (size_t c = 0; c < count; c++) {
        steps[c] *= fit->factors[c];
        gain +=
            steps[c] * (gradient[c] + penalty_of(fit, ridge, c) * (2 * coefficients[c] + steps[c]));
        coefficients[c] += steps[c];
    }
    fit->intercepts[candidate] = intercept_of(
        fit, sf_wide_add(sf_wide_of(fit->intercepts[candidate]), sf_wide_of(intercept_step)),
        steps);
    keep_residual(fit, candidate, sf_wide_value(sf_sums_get(sums, first + count + 1)) - gain);
    free(gradient);
    free(steps);
}

void sf_fit_polish(sf_fit *fit, const sf_gram *gram, const sf_sums *sums)
{
    for (size_t ridge = 0, first = 0; ridge < fit->ridges; ridge++) {
        if (!fit->rough[ridge]) continue;
        factored_system *own = factor_ridge(fit, ridge, gram);
        for (size_t t = 0; t < fit->targets; t++, first += fit->columns + 2)
            polish_candidate(fit, ridge, t, &own->factor, sums, first);
        destroy_factored(own);
        fit->digits[ridge] = fmin(2 * fit->digits[ridge], sf_digits_of(1));
        fit->rough[ridge] = false;
    }
}

void sf_fit_save(const sf_fit *fit, sf_record *state)
{
    sf_record_put_members(state, fit->data);
    if (fit->preconditioner) sf_matrix_save(fit->preconditioner, SF_UPPER, state, "preconditioner");
    if (fit->rows) sf_matrix_save(fit->rows, SF_UPPER, state, "rows");
    if (fit->projection) sf_projection_save(fit->projection, sf_record_group(state, "projection"));
}

static sf_matrix *restore_matrix(const sf_fit *fit, sf_grid *grid, const sf_record *state,
                                 const char *name, sf_error *error)
{
    if (error->status || !sf_record_find(state, name)) return NULL;
    const size_t order = fit->columns + fit->targets;
    sf_matrix *matrix = sf_matrix_create(grid, order, order);
    sf_matrix_add_saved(matrix, state, name, order, NULL, error);
    return matrix;
}

sf_status sf_fit_restore(sf_fit *fit, const sf_gram *gram, const sf_record *state, sf_error *error)
{
    sf_record_read_members(state, fit->data, error);
    sf_grid *grid = sf_gram_plan_of(gram)->grid;
    const sf_record *projection = sf_record_find(state, "projection");
    if (projection && is_keyed(fit) && !error->status)
        fit->projection = sf_projection_restore(first_pass(fit, gram), projection, error);
    fit->preconditioner = restore_matrix(fit, grid, state, "preconditioner", error);
    fit->rows = restore_matrix(fit, grid, state, "rows", error);
    return error->status;
}
