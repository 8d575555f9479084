#include "linear/results.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/curves.h"
#include "linear/goodness.h"
#include "linear/tails.h"
#include "model/linear/likelihood.h"

typedef struct {
    const sf_fit *fit;
    double rows, log_weights;
    sf_linear_datasets out;
    size_t *chosen; /* [targets] ridges */
} writer;

static double ridge_of(const writer *self, size_t target)
{
    return self->fit->settings->ridges.items[self->chosen[target]];
}

static size_t candidate_of(const writer *self, size_t target)
{
    return self->chosen[target] * self->fit->targets + target;
}

static double *add_scalars(const writer *self, const char *path)
{
    return sf_linear_add_scalars(&self->out, path);
}

static double rmse_of(const sf_fit *fit, size_t candidate)
{
    return sqrt(fit->residuals[candidate] / *fit->weight);
}

static double score_of(const writer *self, const sf_validation_scores *scores, size_t ridge,
                       size_t target)
{
    const sf_fit *fit = self->fit;
    const size_t candidate = ridge * fit->targets + target;
    if (scores) return scores->candidates[candidate];
    return sf_gcv_score(rmse_of(fit, candidate), fit->freedoms[ridge] + fit->settings->intercept,
                        self->rows);
}

static size_t best_ridge(const writer *self, const sf_validation_scores *scores, size_t target)
{
    double own[SF_MAX_NUMBERS] = {0};
    for (size_t ridge = 0; ridge < self->fit->ridges; ridge++)
        own[ridge] = score_of(self, scores, ridge, target);
    return sf_best_score(own, self->fit->ridges, 1);
}

static void write_path(writer *self, const sf_validation_scores *scores)
{
    const sf_fit *fit = self->fit;
    sf_linear_list_columns(&self->out, true, "path/features");
    sf_record_put_doubles(self->out.results, "path/ridge", fit->settings->ridges.items,
                          fit->ridges);
    sf_record_put_doubles(self->out.results, "path/degrees_of_freedom", fit->freedoms, fit->ridges);
    sf_record_put_text(self->out.results, "path/criterion", scores ? "validation" : "gcv");
    double *coefficients = sf_linear_add_array(&self->out, "path/coefficients", SF_DOUBLES, 2,
                                               fit->ridges, self->out.shown_count)
                               ->doubles;
    double *intercepts =
        sf_linear_add_array(&self->out, "path/intercept", SF_DOUBLES, 1, fit->ridges, 0)->doubles;
    double *errors =
        sf_linear_add_array(&self->out, "path/rmse", SF_DOUBLES, 1, fit->ridges, 0)->doubles;
    double *criteria =
        sf_linear_add_array(&self->out, "path/score", SF_DOUBLES, 1, fit->ridges, 0)->doubles;
    for (size_t t = 0; t < fit->targets; t++) {
        for (size_t ridge = 0; ridge < fit->ridges; ridge++) {
            const size_t candidate = ridge * fit->targets + t;
            for (size_t i = 0; i < self->out.shown_count; i++)
                *coefficients++ = fit->coefficients[candidate * fit->columns + self->out.shown[i]];
            *intercepts++ = fit->intercepts[candidate];
            *errors++ = rmse_of(fit, candidate);
            *criteria++ = score_of(self, scores, ridge, t);
        }
    }
}

/* A wide matrix without an intercept is rounded about zero, so a large mean drowns a variance. */
static double variance_noise(const sf_fit *fit, size_t c)
{
    const bool rounded =
        sf_gram_is_wide(sf_gram_dense_count(&fit->terms->design)) && !fit->settings->intercept;
    return rounded ? 1e-14 * fit->means[c] * fit->means[c] : 0;
}

/* Without an intercept, a constant column, all the levels of one, or columns that add up to 1 still
 * make a constant. Like statsmodels, R² and F then measure against the mean. */
static bool has_constant(const sf_fit *fit)
{
    for (size_t c = 0; c < fit->columns; c++) {
        const bool constant = fit->means[c] != 0 && fit->variances[c] <= variance_noise(fit, c);
        if (constant || sf_design_is_level(&fit->terms->design, c)) return true;
    }
    return fit->settings->intercept || isinf(fit->inverse[fit->columns]);
}

/* NaN if too few of its digits are right. */
static double centred_square(const sf_fit *fit, size_t target)
{
    const size_t c = fit->columns + target;
    return fit->variances[c] >= 1e4 * variance_noise(fit, c) ? fit->variances[c] * *fit->weight
                                                             : NAN;
}

static double parameters_of(const writer *self, size_t target)
{
    return self->fit->freedoms[self->chosen[target]] + self->fit->settings->intercept;
}

static sf_goodness goodness_of(const writer *self, size_t target)
{
    const sf_fit *fit = self->fit;
    const double length = fit->lengths[fit->columns + target];
    const bool has_tests = ridge_of(self, target) == 0 && !isnan(*fit->inverse);
    return sf_goodness_of(
        (sf_fit_sums){.rows = self->rows,
                      .weight = *fit->weight,
                      .residual = fit->residuals[candidate_of(self, target)],
                      .total = has_constant(fit) ? centred_square(fit, target) : length * length,
                      .parameters = has_tests ? parameters_of(self, target) : NAN,
                      .has_constant = has_constant(fit)});
}

static void write_model(const writer *self)
{
    const sf_fit *fit = self->fit;
    double *coefficients = sf_linear_add_vectors(&self->out, "coefficients"),
           *intercepts = add_scalars(self, "intercept");
    double *r2 = add_scalars(self, "r2"), *errors = add_scalars(self, "rmse"),
           *ridges = add_scalars(self, "ridge");
    double *conditions = add_scalars(self, "condition"), *digits = add_scalars(self, "digits");
    int64_t *ranks = sf_linear_add_array(&self->out, "rank", SF_INTEGERS, 0, 0, 0)->integers;
    for (size_t t = 0; t < fit->targets; t++) {
        const size_t candidate = candidate_of(self, t);
        for (size_t i = 0; i < self->out.shown_count; i++)
            *coefficients++ = fit->coefficients[candidate * fit->columns + self->out.shown[i]];
        intercepts[t] = fit->intercepts[candidate];
        r2[t] = goodness_of(self, t).r2;
        errors[t] = rmse_of(fit, candidate);
        ridges[t] = ridge_of(self, t);
        conditions[t] = fit->conditions[self->chosen[t]];
        digits[t] = fit->digits[self->chosen[t]];
        ranks[t] = fit->ranks[self->chosen[t]];
    }
}

/* Of a design column, or past those of the intercept. */
static double error_of(const writer *self, size_t target, size_t column, sf_goodness goodness)
{
    const sf_fit *fit = self->fit;
    if (!fit->sandwich) return sf_std_error(goodness.variance, fit->inverse[column]);
    return fit->sandwich[target * (fit->columns + 1) + column] *
           sqrt(self->rows / goodness.freedom);
}

/* Adds a target's tests. The data do not determine a dependent column's coefficient, nor perhaps
 * the intercept beside it. */
static void add_tests(const writer *self, size_t target, sf_test_arrays *slopes,
                      sf_test_arrays *intercepts)
{
    const sf_fit *fit = self->fit;
    const size_t candidate = candidate_of(self, target);
    const int64_t *dependent = fit->dependent + self->chosen[target] * fit->columns;
    const sf_goodness goodness = goodness_of(self, target);
    const sf_student student = sf_student_with(goodness.freedom);
    bool determined = true;
    for (size_t i = 0; i < self->out.shown_count; i++) {
        const size_t c = self->out.shown[i];
        const double error = dependent[c] ? NAN : error_of(self, target, c, goodness);
        sf_test_arrays_add(
            slopes,
            sf_test_coefficient(fit->coefficients[candidate * fit->columns + c], error, student));
        determined = determined && !(dependent[c] && fit->factors[c] != 0);
    }
    if (!fit->settings->intercept) return;
    const double error = determined ? error_of(self, target, fit->columns, goodness) : NAN;
    sf_test_arrays_add(intercepts, sf_test_coefficient(fit->intercepts[candidate], error, student));
}

static void write_tests(const writer *self)
{
    sf_test_arrays slopes = sf_linear_add_slope_tests(&self->out), intercepts = {0};
    if (self->fit->settings->intercept) intercepts = sf_linear_add_intercept_tests(&self->out);
    double *adjusted = add_scalars(self, "adjusted_r2"), *f_values = add_scalars(self, "f_value"),
           *f_tails = add_scalars(self, "f_p_value");
    for (size_t t = 0; t < self->fit->targets; t++) {
        const sf_goodness goodness = goodness_of(self, t);
        add_tests(self, t, &slopes, &intercepts);
        adjusted[t] = goodness.adjusted_r2;
        f_values[t] = self->fit->sandwich ? NAN : goodness.f_value;
        f_tails[t] = sf_f_tail(f_values[t], goodness.model_freedom, goodness.freedom);
    }
}

/* What every family has. A model with a ridge has no AIC. */
static void write_likelihood(const writer *self, bool any_plain)
{
    const sf_fit *fit = self->fit;
    sf_linear_write_family((sf_distribution){SF_GAUSSIAN, SF_LINK_IDENTITY, 0}, self->out.results);
    sf_record_put_integer(self->out.results, "iterations", 1);
    double *deviances = add_scalars(self, "deviance"), *nulls = add_scalars(self, "null_deviance");
    double *dispersions = add_scalars(self, "dispersion");
    double *likelihoods = add_scalars(self, "log_likelihood");
    double *criteria = any_plain ? add_scalars(self, "aic") : NULL;
    for (size_t t = 0; t < fit->targets; t++) {
        const double parameters = parameters_of(self, t);
        deviances[t] = fit->residuals[candidate_of(self, t)];
        nulls[t] = centred_square(fit, t);
        dispersions[t] = self->rows > parameters ? deviances[t] / (self->rows - parameters) : NAN;
        likelihoods[t] = sf_least_squares_likelihood(deviances[t], self->rows, self->log_weights);
        if (criteria)
            criteria[t] = ridge_of(self, t) > 0 ? NAN : sf_aic(likelihoods[t], parameters);
    }
}

static void name_dependent(const writer *self)
{
    const sf_fit *fit = self->fit;
    bool *dependent = sf_alloc(fit->columns, sizeof *dependent);
    for (size_t t = 0; t < fit->targets; t++)
        for (size_t c = 0; c < fit->columns; c++)
            dependent[c] = dependent[c] || fit->dependent[self->chosen[t] * fit->columns + c];
    sf_linear_name_dependent(&self->out, dependent);
    free(dependent);
}

static void write_scores(const writer *self, const sf_validation_scores *scores)
{
    double *errors = add_scalars(self, "validation/rmse"),
           *constants = add_scalars(self, "validation/constant_rmse");
    for (size_t t = 0; t < self->fit->targets; t++) {
        errors[t] = scores->candidates[candidate_of(self, t)];
        constants[t] = scores->constants[t];
    }
}

void sf_linear_write_results(const sf_fit *fit, const sf_frame *frame,
                             const sf_validation_scores *scores, sf_record *results)
{
    writer self = {fit, (double)sf_frame_rows(frame).used, sf_frame_log_weights(frame),
                   sf_linear_datasets_create(fit->terms, fit->targets, results),
                   sf_alloc(fit->targets, sizeof(size_t))};
    bool any_ridge = false, any_plain = false, any_tests = false;
    for (size_t t = 0; t < fit->targets; t++) {
        self.chosen[t] = best_ridge(&self, scores, t);
        *(ridge_of(&self, t) > 0 ? &any_ridge : &any_plain) = true;
        any_tests = any_tests || !isnan(goodness_of(&self, t).freedom);
    }
    if (fit->ridges > 1) write_path(&self, scores);
    sf_linear_list_columns(&self.out, any_ridge, "features");
    sf_linear_write_terms(&self.out, any_ridge);
    write_model(&self);
    sf_linear_write_curves(&self.out, sf_record_find(results, "coefficients")->doubles);
    write_likelihood(&self, any_plain);
    if (any_tests) write_tests(&self);
    name_dependent(&self);
    if (scores) write_scores(&self, scores);
    free(self.chosen);
    sf_linear_datasets_free(&self.out);
}
