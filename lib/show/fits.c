#include "show/fits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/inference.h"

/* Formats 1 and 2 have least squares alone, and do not say so. */
static const char *text_or(sf_view view, const char *path, const char *otherwise)
{
    return sf_record_find(view.group, path) ? sf_record_text(view.group, path, view.error)
                                            : otherwise;
}

static sf_strings names_of_sets(sf_view whole)
{
    const bool is_multinomial = strcmp(text_or(whole, "family", ""), "multinomial") == 0;
    return sf_record_texts(whole.group, is_multinomial ? "classes" : "targets", whole.error);
}

size_t sf_linear_fit_count(const sf_record *results, sf_error *error)
{
    const size_t count = names_of_sets(sf_view_of(results, "linear", error)).count;
    if (count == 0) sf_record_reject("linear/targets", error);
    return count;
}

sf_linear_fit sf_linear_fit_at(const sf_record *results, size_t index, sf_error *error)
{
    const sf_view whole = sf_view_of(results, "linear", error);
    const sf_strings names = names_of_sets(whole);
    const sf_view own = {whole.group, index, names.count, error};
    sf_linear_fit fit = {.name = names.items[index],
                         .whole = whole,
                         .coefficients = own,
                         .family = text_or(whole, "family", "gaussian"),
                         .link = text_or(whole, "link", "identity"),
                         .has_intercept =
                             strcmp(sf_results_setting(results, "linear.intercept"), "true") == 0 &&
                             !sf_record_find(whole.group, "absorb"),
                         .penalty = sf_record_find(whole.group, "lambda") ? "lambda" : "ridge"};
    fit.target = strcmp(fit.family, "multinomial") == 0 ? whole : own;
    fit.is_least_squares = strcmp(fit.family, "gaussian") == 0 && strcmp(fit.link, "identity") == 0;
    const bool has_errors = sf_record_find(whole.group, "std_error") ||
                            sf_record_find(whole.group, "intercept_std_error");
    fit.is_tested = has_errors && sf_view_number(fit.target, fit.penalty) == 0 &&
                    (!fit.is_least_squares || sf_residual_freedom(&fit) > 0);
    return fit;
}

double sf_residual_freedom(const sf_linear_fit *fit)
{
    const sf_record *levels = sf_record_find(fit->whole.group, "absorbed_levels");
    double constants = fit->has_intercept || levels;
    for (size_t s = 0; levels && levels->kind == SF_INTEGERS && s < levels->count; s++)
        constants += (double)levels->integers[s] - 1;
    return sf_view_number(fit->whole, "rows_used") - sf_view_number(fit->target, "rank") -
           constants;
}

enum { ESTIMATE, STD_ERROR, T_VALUE, P_VALUE, LOW, HIGH, FIGURES };

static sf_coefficient coefficient_of(const char *name, const double figures[FIGURES],
                                     double critical)
{
    const double reach = critical * figures[STD_ERROR];
    return (sf_coefficient){name,
                            figures[ESTIMATE],
                            figures[STD_ERROR],
                            figures[T_VALUE],
                            figures[P_VALUE],
                            isnan(critical) ? figures[LOW] : figures[ESTIMATE] - reach,
                            isnan(critical) ? figures[HIGH] : figures[ESTIMATE] + reach};
}

sf_coefficient *sf_linear_coefficients(const sf_linear_fit *fit, size_t *count)
{
    static const char *const paths[FIGURES][2] = {{"coefficients", "intercept"},
                                                  {"std_error", "intercept_std_error"},
                                                  {"t_value", "intercept_t_value"},
                                                  {"p_value", "intercept_p_value"},
                                                  {"confidence_low", "intercept_confidence_low"},
                                                  {"confidence_high", "intercept_confidence_high"}};
    const sf_view view = fit->coefficients;
    const sf_strings features = sf_record_texts(view.group, "features", view.error);
    const double *arrays[FIGURES] = {sf_view_doubles(view, paths[ESTIMATE][0], features.count)};
    double intercept[FIGURES] = {sf_view_number(view, paths[ESTIMATE][1])};
    for (size_t i = STD_ERROR; i < FIGURES; i++) {
        arrays[i] = fit->is_tested ? sf_view_optional(view, paths[i][0], features.count) : NULL;
        intercept[i] = fit->is_tested ? sf_view_number(view, paths[i][1]) : NAN;
    }
    /* Formats 1 and 2 store no intervals. */
    const bool is_earlier = fit->is_tested && !sf_record_find(view.group, "family");
    const double critical = is_earlier ? sf_student_with(sf_residual_freedom(fit)).critical : NAN;

    sf_coefficient *all = sf_alloc(features.count + 1, sizeof *all);
    *count = 0;
    if (fit->has_intercept) all[(*count)++] = coefficient_of("(intercept)", intercept, critical);
    for (size_t f = 0; f < features.count; f++) {
        double figures[FIGURES];
        for (size_t i = 0; i < FIGURES; i++) figures[i] = arrays[i] ? arrays[i][f] : NAN;
        all[(*count)++] = coefficient_of(features.items[f], figures, critical);
    }
    return all;
}

sf_linear_path sf_linear_path_of(const sf_linear_fit *fit)
{
    sf_view whole = fit->whole, own = fit->target;
    whole.group = own.group = sf_record_find(whole.group, "path");
    sf_linear_path path = {.title = strcmp(fit->penalty, "ridge") == 0 ? "Ridge" : "Elastic net",
                           .training_metric =
                               sf_record_find(own.group, "rmse") ? "rmse" : "deviance",
                           .metric = text_or(whole, "metric", "rmse"),
                           .criterion = text_or(whole, "criterion", ""),
                           .chosen = sf_view_number(fit->target, fit->penalty)};
    path.penalties = sf_view_series(whole, fit->penalty, &path.count);
    path.freedoms = sf_view_optional(whole, "degrees_of_freedom", path.count);
    path.training = sf_view_optional(own, path.training_metric, path.count);
    path.scores = sf_view_optional(own, "score", path.count);
    path.errors = sf_view_optional(own, "score_error", path.count);
    return path;
}

const char *sf_statistic_name(const sf_linear_fit *fit)
{
    const bool is_fixed = strstr(fit->family, "nomial") || strcmp(fit->family, "poisson") == 0;
    return is_fixed ? "z" : "t";
}

bool sf_is_score(const sf_record *member)
{
    return member->kind == SF_DOUBLES && strstr(member->name, "constant_") != member->name;
}

sf_fold_scores sf_fold_scores_of(sf_view cv, const char *metric)
{
    sf_fold_scores found = {0};
    const double *scores = sf_view_series(cv, metric, &found.count);
    const double count = (double)found.count;
    double squares = 0;
    for (size_t k = 0; k < found.count; k++) found.mean += scores[k] / count;
    for (size_t k = 0; k < found.count; k++) squares += pow(scores[k] - found.mean, 2);
    found.error = sqrt(squares / (count - 1) / count);
    return found;
}
