#include "linear/results.h"

#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/tails.h"

typedef struct {
    const sf_fit *fit;
    double rows;
    sf_record *results;
    size_t *chosen;             /* [targets] ridges */
    size_t *shown, shown_count; /* design columns */
} writer;

static double ridge_of(const writer *self, size_t target)
{
    return self->fit->settings->ridges.items[self->chosen[target]];
}

static size_t candidate_of(const writer *self, size_t target)
{
    return self->chosen[target] * self->fit->targets + target;
}

/* Several targets add a first axis to `rank` others. */
static sf_record *add_array(const writer *self, const char *path, sf_record_kind kind, size_t rank,
                            size_t first, size_t second)
{
    const size_t shape[] = {self->fit->targets, first, second}, skipped = self->fit->targets == 1;
    return sf_record_array(self->results, path, kind, rank + 1 - skipped, shape + skipped);
}

static double *add_scalars(const writer *self, const char *path)
{
    return add_array(self, path, SF_DOUBLES, 0, 0, 0)->doubles;
}

static double *add_vectors(const writer *self, const char *path)
{
    return add_array(self, path, SF_DOUBLES, 1, self->shown_count, 0)->doubles;
}

/* As a root, so that it is on the scale of the RMSE. */
static double generalised_cv_score(const writer *self, size_t ridge, size_t target)
{
    const sf_fit *fit = self->fit;
    const double left = 1 - (fit->freedoms[ridge] + fit->settings->intercept) / self->rows;
    return left > 1e-9 ? sqrt(fit->residuals[ridge * fit->targets + target] / *fit->weight) / left
                       : INFINITY;
}

static double score_of(const writer *self, const sf_validation_scores *scores, size_t ridge,
                       size_t target)
{
    return scores ? scores->candidates[ridge * self->fit->targets + target]
                  : generalised_cv_score(self, ridge, target);
}

/* The first with the least score. Any number is better than a NaN. */
static size_t best_ridge(const writer *self, const sf_validation_scores *scores, size_t target)
{
    size_t best = 0;
    for (size_t ridge = 1; ridge < self->fit->ridges; ridge++) {
        const double least = score_of(self, scores, best, target);
        if (isnan(least) || score_of(self, scores, ridge, target) < least) best = ridge;
    }
    return best;
}

static void list_columns(writer *self, bool with_references, const char *path)
{
    const sf_linear_terms *terms = self->fit->terms;
    self->shown_count = 0;
    for (size_t c = 0; c < self->fit->columns; c++)
        if (terms->roles[c] == SF_FITTED || (terms->roles[c] == SF_REFERENCE && with_references))
            self->shown[self->shown_count++] = c;
    char **names = sf_record_array(self->results, path, SF_TEXTS, 1, &self->shown_count)->texts;
    for (size_t i = 0; i < self->shown_count; i++)
        names[i] = sf_design_name(&terms->design, self->shown[i]);
}

static void write_path(writer *self, const sf_validation_scores *scores)
{
    const sf_fit *fit = self->fit;
    list_columns(self, true, "path/features");
    sf_record_put_doubles(self->results, "path/ridge", fit->settings->ridges.items, fit->ridges);
    sf_record_put_doubles(self->results, "path/degrees_of_freedom", fit->freedoms, fit->ridges);
    sf_record_put_text(self->results, "path/criterion", scores ? "validation" : "gcv");
    double *coefficients =
        add_array(self, "path/coefficients", SF_DOUBLES, 2, fit->ridges, self->shown_count)
            ->doubles;
    double *intercepts = add_array(self, "path/intercept", SF_DOUBLES, 1, fit->ridges, 0)->doubles;
    double *errors = add_array(self, "path/rmse", SF_DOUBLES, 1, fit->ridges, 0)->doubles;
    double *criteria = add_array(self, "path/score", SF_DOUBLES, 1, fit->ridges, 0)->doubles;
    for (size_t t = 0; t < fit->targets; t++) {
        for (size_t ridge = 0; ridge < fit->ridges; ridge++) {
            const size_t candidate = ridge * fit->targets + t;
            for (size_t i = 0; i < self->shown_count; i++)
                *coefficients++ = fit->coefficients[candidate * fit->columns + self->shown[i]];
            *intercepts++ = fit->intercepts[candidate];
            *errors++ = sqrt(fit->residuals[candidate] / *fit->weight);
            *criteria++ = score_of(self, scores, ridge, t);
        }
    }
}

/* A wide matrix without an intercept is rounded about zero, so a large mean drowns a variance. */
static double variance_noise(const sf_fit *fit, size_t c)
{
    const bool rounded = sf_gram_is_wide(fit->columns) && !fit->settings->intercept;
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
static double total_square(const sf_fit *fit, size_t target)
{
    const size_t c = fit->columns + target;
    if (!has_constant(fit)) return fit->lengths[c] * fit->lengths[c];
    return fit->variances[c] >= 1e4 * variance_noise(fit, c) ? fit->variances[c] * *fit->weight
                                                             : NAN;
}

static void write_model(const writer *self)
{
    const sf_fit *fit = self->fit;
    double *coefficients = add_vectors(self, "coefficients"),
           *intercepts = add_scalars(self, "intercept");
    double *r2 = add_scalars(self, "r2"), *errors = add_scalars(self, "rmse"),
           *ridges = add_scalars(self, "ridge");
    double *conditions = add_scalars(self, "condition"), *digits = add_scalars(self, "digits");
    int64_t *ranks = add_array(self, "rank", SF_INTEGERS, 0, 0, 0)->integers;
    for (size_t t = 0; t < fit->targets; t++) {
        const size_t candidate = candidate_of(self, t);
        for (size_t i = 0; i < self->shown_count; i++)
            *coefficients++ = fit->coefficients[candidate * fit->columns + self->shown[i]];
        intercepts[t] = fit->intercepts[candidate];
        r2[t] =
            total_square(fit, t) > 0 ? 1 - fit->residuals[candidate] / total_square(fit, t) : NAN;
        errors[t] = sqrt(fit->residuals[candidate] / *fit->weight);
        ridges[t] = ridge_of(self, t);
        conditions[t] = fit->conditions[self->chosen[t]];
        digits[t] = fit->digits[self->chosen[t]];
        ranks[t] = fit->ranks[self->chosen[t]];
    }
}

/* Both are NaN for a target with a ridge, or with no rows to spare. */
typedef struct {
    double variance, freedom;
} noise;

static noise noise_of(const writer *self, size_t target)
{
    const sf_fit *fit = self->fit;
    const double freedom =
        self->rows - (double)fit->ranks[self->chosen[target]] - fit->settings->intercept;
    if (ridge_of(self, target) > 0 || freedom <= 0 || isnan(*fit->inverse))
        return (noise){NAN, NAN};
    return (noise){fit->residuals[candidate_of(self, target)] / freedom, freedom};
}

typedef struct {
    double *errors, *t_values, *p_values;
} test_arrays;

static void add_test(test_arrays *out, double estimate, double inverse, noise of)
{
    const double error = *out->errors++ = inverse > 0 ? sqrt(of.variance) * sqrt(inverse) : NAN;
    const double t = *out->t_values++ = estimate / error;
    *out->p_values++ = sf_f_tail(t * t, 1, of.freedom);
}

/* The data do not determine a dependent column's coefficient, nor perhaps the intercept beside it.
 */
static void write_tests(const writer *self)
{
    const sf_fit *fit = self->fit;
    test_arrays slopes = {add_vectors(self, "std_error"), add_vectors(self, "t_value"),
                          add_vectors(self, "p_value")},
                intercepts = {0};
    if (fit->settings->intercept)
        intercepts = (test_arrays){add_scalars(self, "intercept_std_error"),
                                   add_scalars(self, "intercept_t_value"),
                                   add_scalars(self, "intercept_p_value")};
    double *adjusted = add_scalars(self, "adjusted_r2"), *f_values = add_scalars(self, "f_value"),
           *f_tails = add_scalars(self, "f_p_value");
    for (size_t t = 0; t < fit->targets; t++) {
        const size_t candidate = candidate_of(self, t);
        const int64_t *dependent = fit->dependent + self->chosen[t] * fit->columns;
        const noise of = noise_of(self, t);
        bool determined = true;
        for (size_t i = 0; i < self->shown_count; i++) {
            const size_t c = self->shown[i];
            add_test(&slopes, fit->coefficients[candidate * fit->columns + c],
                     dependent[c] ? 0 : fit->inverse[c], of);
            determined = determined && !(dependent[c] && fit->factors[c] != 0);
        }
        if (intercepts.errors)
            add_test(&intercepts, fit->intercepts[candidate],
                     determined ? fit->inverse[fit->columns] : 0, of);

        const double total = total_square(fit, t), total_freedom = self->rows - has_constant(fit);
        const double model_freedom = total_freedom - of.freedom;
        adjusted[t] = 1 - of.variance / (total / total_freedom);
        f_values[t] = model_freedom > 0 && !isnan(total)
                          ? fmax(total - fit->residuals[candidate], 0) / model_freedom / of.variance
                          : NAN;
        f_tails[t] = sf_f_tail(f_values[t], model_freedom, of.freedom);
    }
}

static void name_dependent(const writer *self)
{
    const sf_fit *fit = self->fit;
    sf_strings names = {0};
    for (size_t i = 0; i < self->shown_count; i++) {
        bool dependent = false;
        for (size_t t = 0; t < fit->targets; t++)
            dependent =
                dependent || fit->dependent[self->chosen[t] * fit->columns + self->shown[i]];
        if (dependent) sf_strings_take(&names, sf_design_name(&fit->terms->design, self->shown[i]));
    }
    if (names.count) {
        char *listed = sf_strings_join(&names, 12);
        sf_log("warning: these columns are constant or depend on each other, so the data do not "
               "determine their coefficients: %s",
               listed);
        sf_record_put_texts(self->results, "dependent", &names);
        free(listed);
    }
    sf_strings_clear(&names);
}

/* With a ridge the reference levels are fitted like any other, and the stored roles say so. */
static void write_terms(const writer *self, bool any_ridge)
{
    sf_linear_terms terms = *self->fit->terms;
    terms.roles = sf_copy(terms.roles, terms.design.count, sizeof *terms.roles);
    for (size_t c = 0; any_ridge && c < terms.design.count; c++)
        if (terms.roles[c] == SF_REFERENCE) terms.roles[c] = SF_FITTED;
    sf_linear_terms_save(&terms, self->results);
    const sf_strings *columns = &terms.design.levels->columns;
    sf_record_put_texts(
        self->results, "targets",
        &(sf_strings){columns->items + terms.design.feature_count, self->fit->targets});
    free(terms.roles);
}

void sf_linear_write_results(const sf_fit *fit, int64_t rows, const sf_validation_scores *scores,
                             sf_record *results)
{
    writer self = {fit,
                   (double)rows,
                   results,
                   sf_alloc(fit->targets, sizeof(size_t)),
                   sf_alloc(fit->columns, sizeof(size_t)),
                   0};
    bool any_ridge = false, any_tests = false;
    for (size_t t = 0; t < fit->targets; t++) {
        self.chosen[t] = best_ridge(&self, scores, t);
        any_ridge = any_ridge || ridge_of(&self, t) > 0;
        any_tests = any_tests || !isnan(noise_of(&self, t).freedom);
    }
    if (fit->ridges > 1) write_path(&self, scores);
    list_columns(&self, any_ridge, "features");
    write_terms(&self, any_ridge);
    write_model(&self);
    if (any_tests) write_tests(&self);
    name_dependent(&self);
    if (scores) {
        double *errors = add_scalars(&self, "validation/rmse"),
               *constants = add_scalars(&self, "validation/constant_rmse");
        for (size_t t = 0; t < fit->targets; t++) {
            errors[t] = scores->candidates[candidate_of(&self, t)];
            constants[t] = scores->constants[t];
        }
    }
    free(self.chosen);
    free(self.shown);
}
