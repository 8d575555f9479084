#include "linear/glm/results.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/curves.h"
#include "linear/goodness.h"
#include "linear/tails.h"
#include "model/fold_models.h"

typedef struct {
    const sf_glm *glm;
    const sf_glm_path *path;
    double *solution; /* that is kept, of the design's own columns */
    sf_linear_datasets out;
} writer;

/* One of the path's, for the caller to free. */
static double *design_solution(const sf_glm_path *path, size_t index)
{
    const sf_glm *glm = path->glm;
    double *solution =
        sf_copy(sf_glm_solution(path, SF_WHOLE_FIT, index), glm->parameters, sizeof *solution);
    sf_substitutions_undo(&glm->substitutions, glm->outputs, solution);
    return solution;
}

/* Sets the shown coefficients, `stride` apart for each output, and the intercepts, likewise. With a
 * penalty a multinomial has no reference class, and its intercepts add up to 0. */
static void put_solution(const writer *self, const double *solution, double *coefficients,
                         double *intercepts, size_t stride)
{
    const sf_glm *glm = self->glm;
    const size_t shown = self->out.shown_count;
    double mean = 0;
    for (size_t k = 0; k < glm->outputs; k++) {
        const double *own = solution + k * (glm->columns + 1);
        for (size_t i = 0; i < shown; i++)
            coefficients[k * stride * shown + i] = own[self->out.shown[i]] + 0.0;
        intercepts[k * stride] = sf_glm_plain_intercept(glm, own);
        mean += intercepts[k * stride] / (double)glm->outputs;
    }
    if (glm->outputs == 1 || !sf_linear_is_penalised(glm->settings)) return;
    for (size_t k = 0; k < glm->outputs; k++) intercepts[k * stride] -= mean;
}

static size_t count_non_zero(const sf_glm *glm, const double *solution)
{
    size_t count = 0;
    for (size_t k = 0; k < glm->outputs; k++)
        for (size_t c = 0; c < glm->columns; c++)
            count += solution[k * (glm->columns + 1) + c] != 0;
    return count;
}

/* Least squares is chosen by its mean squared error, and reported by the root. */
static void write_scores(const writer *self, const sf_choice *choice, sf_record *group)
{
    const bool as_root = sf_is_least_squares(self->glm->distribution);
    sf_record_put_text(group, "criterion", self->glm->folds ? "cv" : "validation");
    sf_record_put_text(group, "metric", as_root ? "rmse" : "deviance");
    double *scores = sf_record_doubles(group, "score", self->path->count);
    double *errors = sf_record_doubles(group, "score_error", self->path->count);
    for (size_t i = 0; i < self->path->count; i++) {
        const sf_path_score score = sf_choice_score(choice, i);
        scores[i] = as_root ? sqrt(score.mean) : score.mean;
        errors[i] = as_root ? sqrt(score.mean + score.error) - scores[i] : score.error;
    }
}

static void write_path(writer *self, const sf_choice *choice, double weight)
{
    const sf_glm *glm = self->glm;
    const sf_glm_path *path = self->path;
    const bool has_lambda = sf_linear_has_lambda(glm->settings);
    sf_record *group = sf_record_group(self->out.results, "path");
    sf_linear_list_columns(&self->out, sf_linear_is_penalised(glm->settings), "path/features");
    const size_t shown = self->out.shown_count;
    double *coefficients =
        sf_linear_add_array(&self->out, "path/coefficients", SF_DOUBLES, 2, path->count, shown)
            ->doubles;
    double *intercepts =
        sf_linear_add_array(&self->out, "path/intercept", SF_DOUBLES, 1, path->count, 0)->doubles;
    double *freedoms =
        has_lambda ? sf_record_doubles(group, "degrees_of_freedom", path->count) : NULL;
    double *errors = sf_is_least_squares(glm->distribution)
                         ? sf_record_doubles(group, "rmse", path->count)
                         : NULL;
    for (size_t i = 0; i < path->count; i++) {
        double *solution = design_solution(path, i);
        put_solution(self, solution, coefficients + i * shown, intercepts + i, path->count);
        if (freedoms) freedoms[i] = (double)count_non_zero(glm, solution);
        if (errors) errors[i] = sqrt(path->deviances[i] / weight);
        free(solution);
    }
    sf_record_put_doubles(group, has_lambda ? "lambda" : "ridge", path->strengths, path->count);
    sf_record_put_doubles(group, "deviance", path->deviances, path->count);
    if (choice) write_scores(self, choice, group);
}

static void write_model(writer *self, size_t index)
{
    const sf_glm *glm = self->glm;
    sf_record *results = self->out.results;
    const bool is_penalised = sf_linear_is_penalised(glm->settings),
               has_lambda = sf_linear_has_lambda(glm->settings);
    sf_linear_list_columns(&self->out, is_penalised, "features");
    sf_linear_write_terms(&self->out, is_penalised);
    double *coefficients = sf_linear_add_vectors(&self->out, "coefficients");
    put_solution(self, self->solution, coefficients, sf_linear_add_scalars(&self->out, "intercept"),
                 1);
    sf_linear_write_curves(&self->out, coefficients);
    sf_linear_write_family(glm->distribution, results);
    if (glm->classes.count) sf_record_put_texts(results, "classes", &glm->classes);
    sf_record_put_double(results, "ridge", has_lambda ? 0 : self->path->strengths[index]);
    sf_record_put_integer(results, "iterations", (int64_t)self->path->steps[index]);
    if (!has_lambda) return;
    sf_record_put_double(results, "lambda", self->path->strengths[index]);
    sf_record_put_double(results, "l1_ratio", glm->settings->l1_ratio);
}

/* After the model, whose columns they have. */
static void write_folds(const writer *self, size_t index)
{
    const sf_folds *folds = self->glm->folds;
    sf_record *results = self->out.results;
    sf_fold_models_note_strata(results, folds);
    for (size_t fold = 0; fold < folds->count; fold++) {
        sf_linear_datasets own = self->out;
        own.results = sf_fold_model_group(results, fold);
        double *coefficients = sf_linear_add_vectors(&own, "coefficients");
        put_solution(self, sf_glm_solution(self->path, 1 + fold, index), coefficients,
                     sf_linear_add_scalars(&own, "intercept"), 1);
    }
}

static void write_tests(const writer *self, const sf_precision *precision, double scale,
                        sf_student student)
{
    const sf_glm *glm = self->glm;
    sf_test_arrays slopes = sf_linear_add_slope_tests(&self->out), intercepts = {0};
    if (glm->settings->intercept) intercepts = sf_linear_add_intercept_tests(&self->out);
    for (size_t k = 0; k < glm->outputs; k++) {
        const double *own = self->solution + k * (glm->columns + 1);
        const double *variances = precision->variances + k * (glm->columns + 1);
        for (size_t i = 0; i < self->out.shown_count; i++) {
            const size_t c = self->out.shown[i];
            sf_test_arrays_add(
                &slopes, sf_test_coefficient(own[c], sf_std_error(scale, variances[c]), student));
        }
        if (!glm->settings->intercept) continue;
        sf_test_arrays_add(&intercepts, sf_test_coefficient(
                                            sf_glm_plain_intercept(glm, own),
                                            sf_std_error(scale, variances[glm->columns]), student));
    }
}

static void write_precision(const writer *self, const sf_precision *precision)
{
    const sf_glm *glm = self->glm;
    sf_record *results = self->out.results;
    const size_t rank = precision->rank / sf_max(glm->outputs - 1, 1);
    sf_record_put_integer(results, "rank", (int64_t)rank - glm->settings->intercept);
    if (precision->condition > 0) sf_record_put_double(results, "condition", precision->condition);
    bool *dependent = sf_alloc(glm->columns, sizeof *dependent);
    const size_t last = (glm->outputs - 1) * (glm->columns + 1);
    for (size_t c = 0; c < glm->columns; c++)
        dependent[c] = precision->variances[last + c] == 0 || glm->substitutions.involved[c] != 0;
    sf_linear_name_dependent(&self->out, dependent);
    free(dependent);
}

/* Like statsmodels, R² and F measure against the mean if the model can make a constant. */
static void write_explained(const writer *self, sf_training_sums sums, double rows,
                            double parameters)
{
    const sf_glm *glm = self->glm;
    sf_record *results = self->out.results;
    bool has_constant = glm->settings->intercept;
    for (size_t c = 0; c < glm->columns; c++)
        has_constant = has_constant || sf_design_is_level(&glm->terms->design, c);
    const sf_goodness goodness = sf_goodness_of(
        (sf_fit_sums){.rows = rows,
                      .weight = sums.weight,
                      .residual = sums.deviance,
                      .total = has_constant ? sums.null_deviance : sums.squares_about_zero,
                      .parameters = sf_linear_is_penalised(glm->settings) ? NAN : parameters,
                      .has_constant = has_constant});
    sf_record_put_double(results, "r2", goodness.r2);
    if (isnan(goodness.freedom)) return;
    sf_record_put_double(results, "adjusted_r2", goodness.adjusted_r2);
    sf_record_put_double(results, "f_value", goodness.f_value);
    sf_record_put_double(results, "f_p_value",
                         sf_f_tail(goodness.f_value, goodness.model_freedom, goodness.freedom));
}

static void log_findings(const writer *self, const sf_glm_outcome *outcome)
{
    const sf_assessment *assessment = outcome->assessment;
    const sf_glm_path *path = self->path;
    if (assessment->distribution.family == SF_NEGATIVE_BINOMIAL &&
        assessment->distribution.parameter == 0)
        sf_log("linear: the counts vary no more than Poisson's, so the dispersion is 0, and the "
               "model is that of the family poisson");
    if (!outcome->choice || !sf_linear_has_lambda(self->glm->settings)) return;
    sf_log("linear: chose lambda = %.4g, at which %zu coefficients are not 0",
           path->strengths[assessment->index], count_non_zero(self->glm, self->solution));
}

sf_likelihood_terms sf_glm_write_results(sf_glm_outcome outcome, sf_record *results)
{
    const sf_assessment *assessment = outcome.assessment;
    const sf_glm *glm = assessment->path->glm;
    const sf_distribution distribution = assessment->distribution;
    const sf_training_sums sums = sf_assessment_training(assessment);
    writer self = {glm, assessment->path, design_solution(assessment->path, assessment->index),
                   sf_linear_datasets_create(glm->terms, glm->outputs, results)};
    if (outcome.choice || sf_linear_has_lambda(glm->settings))
        write_path(&self, outcome.choice, sums.weight);
    write_model(&self, assessment->index);
    if (glm->settings->job.folds > 0) write_folds(&self, assessment->index);

    const size_t parameters = outcome.precision
                                  ? outcome.precision->rank
                                  : count_non_zero(glm, self.solution) + glm->settings->intercept;
    const double rows = (double)outcome.rows, freedom = rows - (double)parameters;
    const bool has_scale = sf_family_has_scale(distribution.family),
               has_alpha = distribution.family == SF_NEGATIVE_BINOMIAL;
    const double scale = !has_scale ? 1 : freedom > 0 ? sums.pearson / freedom : NAN;
    sf_record_put_double(results, "deviance", sums.deviance);
    sf_record_put_double(results, "null_deviance", sums.null_deviance);
    sf_record_put_double(results, "dispersion", has_alpha ? distribution.parameter : scale);
    if (glm->outputs == 1) sf_record_put_double(results, "rmse", sqrt(sums.squares / sums.weight));
    if (sf_is_least_squares(distribution)) write_explained(&self, sums, rows, (double)parameters);
    if (outcome.precision) write_precision(&self, outcome.precision);
    if (outcome.precision && !isnan(scale))
        write_tests(&self, outcome.precision, scale,
                    sf_student_with(has_scale ? freedom : INFINITY));
    log_findings(&self, &outcome);
    sf_linear_datasets_free(&self.out);
    free(self.solution);
    return (sf_likelihood_terms){sf_is_least_squares(distribution) ? sums.deviance / rows : scale,
                                 sums.deviance,
                                 outcome.precision ? (double)(parameters + has_alpha) : NAN};
}

void sf_glm_write_likelihood(sf_likelihood_terms terms, double saturated, sf_record *results)
{
    const double value = saturated - terms.deviance / (2 * terms.scale);
    const double likelihood = isfinite(value) ? value : NAN;
    sf_record_put_double(results, "log_likelihood", likelihood);
    if (!isnan(terms.parameters))
        sf_record_put_double(results, "aic", sf_aic(likelihood, terms.parameters));
}
