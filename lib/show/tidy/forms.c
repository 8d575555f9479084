#include "show/tidy/forms.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "rows/levels.h"

static sf_status build_levels(sf_tidy *table, const sf_record *group, sf_error *error)
{
    sf_levels levels;
    if (sf_levels_load(group, &levels, error) == SF_OK) {
        const size_t axis = sf_tidy_add_axis(table, levels.names.count);
        sf_record *owners = sf_tidy_scratch(table, SF_INTEGERS, levels.names.count);
        for (size_t c = 0; c < levels.columns.count; c++)
            for (int64_t i = levels.starts[c]; i < levels.starts[c + 1]; i++)
                owners->integers[i] = (int64_t)c;
        sf_tidy_add_labels(table, "column", axis, owners, 0)->words = levels.columns;
        sf_tidy_add_labels(table, "level", axis, sf_record_find(group, "names"), 0);
        sf_tidy_add(table, "count",
                    sf_strided_along(sf_record_find(group, "counts"), 1U << axis, &table->extents));
    }
    sf_levels_clear(&levels);
    return error->status;
}

/* The histograms that `quantiles` makes, in which every column has edges of its own. */
static sf_status build_distributions(sf_tidy *table, const sf_record *group, sf_error *error)
{
    const sf_record *columns = sf_record_get(group, "columns", SF_TEXTS, SF_ANY_COUNT, error);
    const sf_record *counts =
        sf_record_get(group, "histogram/counts", SF_INTEGERS, SF_ANY_COUNT, error);
    if (error->status) return error->status;
    const size_t bins = counts->count / sf_max(columns->count, 1);
    const sf_record *edges =
        sf_record_get(group, "histogram/edges", SF_DOUBLES, columns->count * (bins + 1), error);
    if (!edges || table->axis_count) return sf_record_reject("histogram", error);

    sf_tidy_add_labels(table, "column", sf_tidy_add_axis(table, columns->count), columns, 0);
    sf_tidy_add_axis(table, bins);
    sf_tidy_add(table, "low", (sf_strided){edges, 0, .strides = {{bins + 1, 1}}});
    sf_tidy_add(table, "high", (sf_strided){edges, 1, .strides = {{bins + 1, 1}}});
    sf_tidy_add(table, "count", (sf_strided){counts, 0, .strides = {{bins, 1}}});
    return SF_OK;
}

/* Enough to give the width of each bin to three digits. */
static int digits_of_edges(const sf_record *edges)
{
    double most = 0;
    for (const double *edge = edges->doubles; edge + 1 < edges->doubles + edges->count; edge++)
        most = fmax(most, fmax(fabs(edge[0]), fabs(edge[1])) / (edge[1] - edge[0]));
    return (int)fmin(fmax(ceil(log10(most)) + 3, 6), 17);
}

/* n + 1 edges bound n + 2 cells. */
static void add_edges(sf_tidy *table, const char *name, const sf_record *edges)
{
    sf_record *bounds = sf_tidy_scratch(table, SF_DOUBLES, edges->count + 2);
    bounds->doubles[0] = -INFINITY;
    memcpy(bounds->doubles + 1, edges->doubles, edges->count * sizeof(double));
    bounds->doubles[edges->count + 1] = INFINITY;
    const size_t axis = sf_tidy_add_axis(table, edges->count + 1);
    for (size_t side = 0; side < 2; side++) {
        char *label = sf_format("%s_%s", name, side ? "high" : "low");
        sf_tidy_add_labels(table, label, axis, bounds, side)->label_digits = digits_of_edges(edges);
        free(label);
    }
}

static sf_status add_histogram_axis(sf_tidy *table, const sf_record *group, const char *name,
                                    sf_error *error)
{
    char *edges_path = sf_format("edges_%zu", table->axis_count),
         *levels_path = sf_format("levels_%zu", table->axis_count);
    const sf_record *edges = sf_record_find(group, edges_path),
                    *levels = sf_record_find(group, levels_path);
    if (edges && edges->kind == SF_DOUBLES && edges->count >= 2)
        add_edges(table, name, edges);
    else if (edges || (levels && (levels->kind == SF_GROUP || levels->kind == SF_BULK)))
        sf_record_reject(edges ? edges_path : levels_path, error);
    else
        sf_tidy_add_labels(table, name, sf_tidy_add_axis(table, levels ? levels->count : 0), levels,
                           0);
    free(levels_path);
    free(edges_path);
    return error->status;
}

sf_status sf_tidy_histogram(sf_tidy *table, const sf_record *group, sf_error *error)
{
    static const char *const sums[][2] = {{"count", "counts"},
                                          {"sum_weights", "sum_weights"},
                                          {"sum_squared_weights", "sum_squared_weights"}};
    const sf_strings columns = sf_record_texts(group, "columns", error);
    if (columns.count == 0 || columns.count > SF_MAX_TIDY_AXES)
        return sf_record_reject("columns", error);
    for (size_t axis = 0; axis < columns.count; axis++)
        if (add_histogram_axis(table, group, columns.items[axis], error)) return error->status;
    for (size_t i = 0; i < SF_COUNT(sums); i++) {
        const sf_record *array = sf_record_find(group, sums[i][1]);
        const sf_strided values =
            sf_strided_along(array, (1U << columns.count) - 1, &table->extents);
        const bool is_due = array || (i == 0 && sf_tidy_rows(table) > 0);
        if (is_due && (!values.array || values.array->kind != (i ? SF_DOUBLES : SF_INTEGERS)))
            return sf_record_reject(sums[i][1], error);
        if (array || i == 0) sf_tidy_add(table, sums[i][0], values);
    }
    return SF_OK;
}

const sf_tidy_form sf_tidy_forms[] = {
    {"stats", "stats", .axes = {{"column", "columns"}},
     .sets = {{"count, missing, zeros, weight, sum, mean, variance, std, min, max, skewness, "
               "kurtosis, norm_l1, norm_l2",
               1}}},
    {"level_counts", "level_counts", .build = build_levels},
    {"levels", "levels", .build = build_levels},
    {"quantiles", "quantiles", .axes = {{"column", "columns"}, {"probability", "probabilities"}},
     .sets = {{"quantile=values", 3}}},
    {"quantiles/histogram", "quantiles", "histogram", .build = build_distributions},
    {"covariance", "covariance", .axes = {{"column", "columns"}, {"with", "columns"}},
     .sets = {{"covariance, correlation", 3}, {"rows_used, reason", 0}}},
    {"covariance/pca", "covariance", "pca",
     .axes = {{"component", NULL, "pca/explained_variance"}, {"column", "columns"}},
     .sets = {{"loading=pca/components", 3},
              {"pca/explained_variance, pca/explained_variance_ratio", 1}}},
    {"linear", "linear", .axes = {{"target", "targets"}, {"feature", "features"}},
     .sets = {{"coefficient=coefficients, std_error, t_value, p_value, confidence_low, "
               "confidence_high",
               3},
              {"reason", 0}},
     .intercepts = ""},
    {"linear/fit", "linear", .axes = {{"target", "targets"}},
     .sets = {{"rows_used, rows_dropped", 0},
              {"r2, adjusted_r2, rmse, f_value, f_p_value, deviance, null_deviance, "
               "log_likelihood, aic, dispersion, iterations, ridge, lambda, rank, digits, "
               "validation_rmse=validation/rmse",
               1},
              {"reason", 0}}},
    {"linear/path", "linear", "path/ridge",
     .axes = {{"target", "targets"}, {"ridge", "path/ridge"}, {"feature", "path/features"}},
     .sets = {{"coefficient=path/coefficients", 7}, {"path/rmse, path/score", 3}},
     .intercepts = "path/"},
    {"linear/path", "linear", "path/lambda",
     .axes = {{"target", "targets"}, {"lambda", "path/lambda"}, {"feature", "path/features"}},
     .sets = {{"coefficient=path/coefficients", 7},
              {"path/deviance, path/degrees_of_freedom, path/score, path/score_error", 2}},
     .intercepts = "path/"},
    {"linear/curves", "linear", "curves",
     .axes = {{"target", "targets"}, {"term", "curves/terms"}, {"point", NULL, "curves/x"}},
     .sets = {{"curves/x", 6}, {"curves/effect", 7}}},
    {"trees", "trees", .axes = {{"feature", "features"}},
     .sets = {{"importance/gain, importance/cover, importance/count", 1}}},
    {"trees/history", "trees", "history/train", .axes = {{"round", NULL, "history/train"}},
     .sets = {{"history/train, history/validation", 1}}},
    {"search", "search", .axes = {{"settings", "settings"}},
     .sets = {{"score=scores, rounds, dropped", 1}}},
    {"trees/history/cv", "trees", "history/cv", .axes = {{"round", NULL, "history/cv"}},
     .sets = {{"history/cv", 1}}},
};
const size_t sf_tidy_form_count = SF_COUNT(sf_tidy_forms);
