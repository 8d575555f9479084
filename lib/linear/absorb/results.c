#include "linear/absorb/results.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/curves.h"
#include "linear/errors/sandwich.h"
#include "linear/goodness.h"
#include "model/linear/effects.h"
#include "model/linear/likelihood.h"

static size_t free_columns(const sf_effect_fit *fit)
{
    size_t count = 0;
    for (size_t c = 0; c < fit->rows->column_count; c++) count += fit->variances[c] > 0;
    return count;
}

/* The free columns, the constant, and all but one level of each set that counts. */
static double count_parameters(const sf_effect_fit *fit, bool with_nested)
{
    int64_t count = (int64_t)free_columns(fit) + 1;
    for (size_t s = 0; s < fit->rows->sets.count; s++)
        if (with_nested || !sf_set_is_nested(fit->rows, s)) count += fit->pruning.levels[s] - 1;
    return (double)count;
}

/* Writes the levels that have rows, with their effects less the mean of those over the rows, and
 * returns that mean. */
static double write_set(const sf_effect_fit *fit, size_t set, sf_record *results)
{
    const sf_effect_rows *rows = fit->rows;
    const sf_key_set *keys = &rows->keys[set];
    const int64_t *counts = fit->pruning.rows + rows->sets.starts[set];
    const double *effects = fit->parameters + rows->sets.starts[set];
    const size_t levels = (size_t)fit->pruning.levels[set];
    sf_groups used = {0, 1, keys->groups->keys, sf_alloc(levels, sizeof(uint32_t)),
                      sf_alloc(levels, sizeof(int64_t))};
    double mean = 0;
    for (size_t level = 0; level < keys->groups->count; level++) {
        if (counts[level] == 0) continue;
        used.codes[used.count] = keys->groups->codes[level];
        used.rows[used.count++] = counts[level];
        mean += effects[level] * ((double)counts[level] / (double)fit->pruning.used);
    }
    sf_record *group = sf_record_group(sf_record_group(results, SF_EFFECTS_GROUP),
                                       rows->frame->settings->absorb.items[set]);
    sf_groups_save(&used, rows->context->table->schema.columns + keys->first, group);
    double *values = sf_record_doubles(group, "values", levels);
    for (size_t level = 0; level < keys->groups->count; level++)
        if (counts[level] > 0) *values++ = effects[level] - mean;
    free(used.codes);
    free(used.rows);
    return mean;
}

static void name_undetermined(const sf_effect_fit *fit, const sf_linear_datasets *out)
{
    const sf_effect_rows *rows = fit->rows;
    bool *dependent = sf_alloc(out->terms->design.count, sizeof *dependent);
    sf_strings explained = {0};
    for (size_t c = 0; c < rows->column_count; c++) {
        dependent[rows->columns[c]] = fit->findings[c] == SF_COLUMN_IS_DEPENDENT;
        if (fit->findings[c] == SF_COLUMN_IS_EXPLAINED)
            sf_strings_take(&explained, sf_design_name(&out->terms->design, rows->columns[c]));
    }
    sf_linear_name_dependent(out, dependent);
    if (explained.count) {
        char *listed = sf_strings_join(&explained, 12);
        sf_log("warning: the fixed effects explain these columns entirely, so they get the "
               "coefficient 0 and no standard error: %s",
               listed);
        sf_record_put_texts(out->results, "explained", &explained);
        free(listed);
    }
    sf_strings_clear(&explained);
    free(dependent);
}

static void write_model(const sf_effect_fit *fit, sf_record *results)
{
    const sf_effect_rows *rows = fit->rows;
    sf_linear_datasets out = sf_linear_datasets_create(&rows->frame->terms, 1, results);
    sf_linear_list_columns(&out, false, "features");
    sf_linear_write_terms(&out, false);
    double *coefficients = sf_linear_add_vectors(&out, "coefficients"), intercept = 0;
    for (size_t c = 0; c < rows->column_count; c++) {
        coefficients[c] = fit->parameters[rows->sets.total + c];
        intercept -= coefficients[c] * fit->moments.centres[c];
    }
    for (size_t s = 0; s < rows->sets.count; s++) intercept += write_set(fit, s, results);
    sf_record_put_double(results, "intercept", intercept);
    sf_record_put_texts(results, SF_ABSORBED_PATH, &rows->frame->settings->absorb);
    sf_record_put_integers(results, "absorbed_levels", fit->pruning.levels, rows->sets.count);
    sf_linear_write_curves(&out, coefficients);
    sf_linear_write_family(fit->margins.distribution, results);
    sf_record_put_double(results, "ridge", 0);
    sf_record_put_integer(results, "rank", (int64_t)free_columns(fit));
    sf_record_put_integer(results, "iterations", (int64_t)fit->progress->steps);
    name_undetermined(fit, &out);
    sf_linear_datasets_free(&out);
}

static void write_rows(const sf_effect_fit *fit, sf_record *results)
{
    const sf_pruning *pruning = &fit->pruning;
    sf_frame_write(fit->rows->frame, results);
    sf_record_put_integer(results, "rows_used", pruning->used);
    sf_record_put_integer(results, "singletons", pruning->singletons);
    if (fit->margins.distribution.family == SF_POISSON)
        sf_record_put_integer(results, "rows_of_zero_levels", pruning->zeros);
    if (pruning->singletons)
        sf_log("linear: dropped %" PRId64 " singletons, which are rows that are alone in a level "
               "of a fixed effect",
               pruning->singletons);
    if (pruning->zeros)
        sf_log("linear: dropped %" PRId64 " rows of levels whose targets are all 0",
               pruning->zeros);
}

/* From the products of the swept columns to a matrix for the sandwich. */
static double *spread_over_design(const sf_effect_rows *rows, const double *products)
{
    const size_t order = rows->frame->terms.design.count + 1;
    double *matrix = sf_alloc(order * order, sizeof *matrix);
    for (size_t i = 0; i < rows->column_count; i++)
        for (size_t j = 0; j < rows->column_count; j++)
            matrix[rows->columns[i] * order + rows->columns[j]] = products[i * rows->width + j];
    return matrix;
}

typedef struct {
    const sf_within *within;
    const sf_cluster_sums *sums;
} clustering;

/* An sf_span_visit. */
static void add_span(void *context, const sf_span *span)
{
    const clustering *self = context;
    const sf_effect_rows *rows = self->within->rows;
    const size_t width = rows->width;
    sf_group groups[SF_SPAN_ROWS];
    double scores[SF_SPAN_ROWS], products[SF_SPAN_ROWS];
    for (size_t i = 0, r = span->first; i < span->count; i++, r++) {
        groups[i] = rows->weights[r] != 0 ? rows->clusters[r] : SF_NO_GROUP;
        scores[i] = self->within->weights[r] * rows->values[(r + 1) * width - 1];
    }
    sf_cluster_targets targets;
    sf_cluster_sums_aim(self->sums, span->thread, groups, span->count, &targets);
    for (size_t c = 0; targets.count > 0 && c < rows->column_count; c++) {
        for (size_t i = 0; i < span->count; i++)
            products[i] = scores[i] * span->values[i * width + c];
        sf_cluster_sums_add(self->sums, &targets, rows->columns[c], NULL, products);
    }
}

static sf_cluster_sums *sum_clusters(const sf_effect_fit *fit, const double *robust)
{
    const sf_effect_rows *rows = fit->rows;
    sf_cluster_sums *sums =
        sf_cluster_sums_create(rows->context, rows->cluster_keys->groups,
                               rows->frame->terms.design.count + 1, robust, fit->pruning.used);
    while (!sf_cluster_sums_are_done(sums)) {
        sf_within_visit(&fit->sweep.within, add_span, &(clustering){&fit->sweep.within, sums});
        sf_cluster_sums_merge(sums);
        sf_cluster_sums_advance(sums);
    }
    return sums;
}

static sf_status write_tests(const sf_effect_fit *fit, double dispersion, sf_record *results,
                             sf_error *error)
{
    const sf_effect_rows *rows = fit->rows;
    const sf_frame *frame = rows->frame;
    bool *is_determined = sf_alloc(frame->terms.design.count + 1, sizeof *is_determined);
    for (size_t c = 0; c < rows->column_count; c++)
        is_determined[rows->columns[c]] = fit->variances[c] > 0;
    double *hessian = spread_over_design(rows, fit->sweep.products), *robust = NULL;
    if (sf_linear_has_sandwich(frame->settings)) {
        double *products = sf_within_products(&fit->sweep.within, true);
        robust = spread_over_design(rows, products);
        free(products);
    }
    sf_cluster_sums *clusters = rows->cluster_keys ? sum_clusters(fit, robust) : NULL;
    const sf_sandwich sandwich = {.context = rows->context,
                                  .settings = frame->settings,
                                  .terms = &frame->terms,
                                  .distribution = fit->margins.distribution,
                                  .outputs = 1,
                                  .is_determined = is_determined,
                                  .hessian = hessian,
                                  .robust = robust,
                                  .clusters = clusters,
                                  .dispersion = dispersion,
                                  .rows = (double)fit->pruning.used,
                                  .parameters = count_parameters(fit, false)};
    sf_sandwich_write(&sandwich, results, error);
    sf_cluster_sums_destroy(clusters);
    free(robust);
    free(hessian);
    free(is_determined);
    return sf_team_agree(rows->context->team, error);
}

sf_status sf_effect_fit_write(const sf_effect_fit *fit, sf_record *results, sf_error *error)
{
    const bool is_least_squares = sf_is_least_squares(fit->margins.distribution);
    const double rows = (double)fit->pruning.used, parameters = count_parameters(fit, true);
    const double deviance = fit->measures.deviance;
    sf_fit_sums sums = {rows, fit->moments.weight, fit->measures.squares, NAN, parameters, true};
    const double dispersion = is_least_squares ? sf_goodness_of(sums).variance : 1;
    write_model(fit, results);
    write_rows(fit, results);
    if (write_tests(fit, dispersion, results, error)) return error->status;

    /* Only now, as it changes the working weights. */
    sums.total =
        sf_margins_move(&fit->margins, (sf_effect_point){.constant = fit->moments.constant})
            .deviance;
    const sf_goodness goodness = sf_goodness_of(sums);
    const double likelihood =
        is_least_squares ? sf_least_squares_likelihood(deviance, rows, fit->moments.log_weights)
                         : fit->moments.saturated - deviance / 2;
    sf_record_put_double(results, "deviance", deviance);
    sf_record_put_double(results, "null_deviance", sums.total);
    sf_record_put_double(results, "dispersion", dispersion);
    sf_record_put_double(results, "rmse", goodness.rmse);
    sf_record_put_double(results, "log_likelihood", likelihood);
    sf_record_put_double(results, "aic", sf_aic(likelihood, parameters));
    if (!is_least_squares) return SF_OK;
    sf_record_put_double(results, "r2", goodness.r2);
    sf_record_put_double(results, "adjusted_r2", goodness.adjusted_r2);
    sums.total = fit->progress->within_total;
    sf_record_put_double(results, "within_r2", sf_goodness_of(sums).r2);
    return SF_OK;
}
