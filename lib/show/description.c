/* The tables that describe the columns. */
#include "show/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "rows/levels.h"
#include "show/correlations.h"

enum { WIDEST_MATRIX = 10, MOST_COMPONENTS = 20, MOST_LEVELS = 4, MOST_LOADINGS = 3 };

void sf_show_stats(const sf_printer *out, const sf_record *results, sf_error *error)
{
    static const char *const names[] = {"weight", "mean",     "std",     "min",
                                        "max",    "skewness", "kurtosis"};
    const sf_view view = sf_view_of(results, "stats", error);
    const sf_strings columns = sf_record_texts(view.group, "columns", error);
    const int64_t *counts = sf_view_integers(view, "count", columns.count),
                  *missing = sf_view_integers(view, "missing", columns.count);
    const size_t first = sf_record_find(view.group, "weight") ? 0 : 1;
    const double *figures[SF_COUNT(names)];
    for (size_t i = first; i < SF_COUNT(names); i++)
        figures[i] = sf_view_doubles(view, names[i], columns.count);
    if (error->status) return;

    if (first == 0)
        sf_say(out, SF_PROSE, "Weighted by %s", sf_results_setting(results, "input.weight"));
    sf_text_grid grid = sf_text_grid_create(3 + SF_COUNT(names) - first, 1);
    sf_text_grid_add_all(&grid, "column, count, missing");
    for (size_t i = first; i < SF_COUNT(names); i++) sf_text_grid_add(&grid, "%s", names[i]);
    for (size_t c = 0; c < columns.count; c++) {
        sf_text_grid_add(&grid, "%s", columns.items[c]);
        sf_text_grid_add(&grid, "%" PRId64, counts[c]);
        sf_text_grid_add(&grid, "%" PRId64, missing[c]);
        for (size_t i = first; i < SF_COUNT(names); i++) sf_add_figure(&grid, figures[i][c]);
    }
    out->grid(out->context, &grid);
}

static void add_levels(sf_text_grid *grid, const sf_levels *levels, size_t column)
{
    const size_t count = sf_levels_count(levels, column);
    const int64_t *counts = levels->counts + levels->starts[column];
    double total = 0;
    for (size_t i = 0; i < count; i++) total += (double)counts[i];
    size_t order[MOST_LEVELS] = {0};
    const size_t shown = sf_greatest_counts(counts, count, order, MOST_LEVELS);
    sf_strings commonest = {0};
    for (size_t i = 0; i < shown; i++)
        sf_strings_take(&commonest,
                        sf_format("%s (%" PRId64 ")", sf_levels_name(levels, column, order[i]),
                                  counts[order[i]]));
    char *listed = sf_strings_join(&commonest, MOST_LEVELS);
    sf_text_grid_add(grid, "%s", levels->columns.items[column]);
    sf_text_grid_add(grid, "%.0f", total);
    sf_text_grid_add(grid, "%zu", count);
    sf_text_grid_add(grid, "%s", listed);
    free(listed);
    sf_strings_clear(&commonest);
}

void sf_show_level_counts(const sf_printer *out, const sf_record *results, sf_error *error)
{
    sf_levels levels;
    if (sf_levels_load(sf_record_find(results, "level_counts"), &levels, error) == SF_OK) {
        sf_text_grid grid = sf_text_grid_create(4, 1);
        grid.ends_in_text = true;
        sf_text_grid_add_all(&grid, "column, count, levels, most frequent");
        for (size_t c = 0; c < levels.columns.count; c++)
            if (sf_levels_apply_to(&levels, c)) add_levels(&grid, &levels, c);
        out->grid(out->context, &grid);
    }
    sf_levels_clear(&levels);
}

void sf_show_quantiles(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "quantiles", error);
    const sf_strings columns = sf_record_texts(view.group, "columns", error);
    size_t count;
    const double *probabilities = sf_view_series(view, "probabilities", &count),
                 *values = sf_view_doubles(view, "values", columns.count * count);
    if (error->status) return;

    if (strcmp(sf_results_setting(results, "quantiles.weighted"), "true") == 0)
        sf_say(out, SF_PROSE, "Weighted by %s", sf_results_setting(results, "input.weight"));
    sf_text_grid grid = sf_text_grid_create(1 + count, 1);
    sf_text_grid_add(&grid, "column");
    for (size_t i = 0; i < count; i++) sf_text_grid_add(&grid, "%.10g%%", 100 * probabilities[i]);
    for (size_t c = 0; c < columns.count; c++) {
        sf_text_grid_add(&grid, "%s", columns.items[c]);
        for (size_t i = 0; i < count; i++) sf_add_figure(&grid, values[c * count + i]);
    }
    out->grid(out->context, &grid);
}

static void show_matrix(const sf_printer *out, const sf_correlations *survey)
{
    const sf_strings *columns = &survey->columns;
    sf_text_grid grid = sf_text_grid_create(1 + columns->count, 1);
    sf_text_grid_add(&grid, "column");
    for (size_t c = 0; c < columns->count; c++) sf_text_grid_add(&grid, "%s", columns->items[c]);
    for (size_t row = 0; row < columns->count; row++) {
        sf_text_grid_add(&grid, "%s", columns->items[row]);
        for (size_t c = 0; c < columns->count; c++) {
            if (isnan(survey->squares[row][c]))
                sf_text_grid_add(&grid, "-");
            else
                sf_text_grid_add(&grid, "%.3f", survey->squares[row][c]);
        }
    }
    sf_say(out, SF_CAPTION, "Correlations");
    out->grid(out->context, &grid);
}

static void show_pairs(const sf_printer *out, const sf_correlations *survey)
{
    sf_text_grid grid = sf_text_grid_create(3, 2);
    sf_text_grid_add_all(&grid, "column, with, correlation");
    for (const sf_correlated_pair *pair = survey->pairs; pair < survey->pairs + survey->pair_count;
         pair++) {
        sf_text_grid_add(&grid, "%s", survey->columns.items[pair->first]);
        sf_text_grid_add(&grid, "%s", survey->columns.items[pair->second]);
        sf_text_grid_add(&grid, "%.4f", pair->value);
    }
    sf_say(out, SF_CAPTION, "The strongest correlations");
    out->grid(out->context, &grid);
}

static void add_loadings(sf_text_grid *grid, const sf_strings *columns, const double *component)
{
    size_t *order = sf_order_by_magnitude(component, columns->count);
    sf_strings largest = {0};
    for (size_t i = 0; i < sf_min(columns->count, MOST_LOADINGS); i++)
        sf_strings_take(&largest,
                        sf_format("%s (%+.2f)", columns->items[order[i]], component[order[i]]));
    char *listed = sf_strings_join(&largest, MOST_LOADINGS);
    sf_text_grid_add(grid, "%s", listed);
    free(listed);
    sf_strings_clear(&largest);
    free(order);
}

static void show_components(const sf_printer *out, sf_view view, const sf_strings *columns,
                            bool standardized)
{
    size_t count;
    const double *variances = sf_view_series(view, "pca/explained_variance", &count),
                 *ratios = sf_view_doubles(view, "pca/explained_variance_ratio", count),
                 *components = sf_view_doubles(view, "pca/components", count * columns->count);
    if (view.error->status || count == 0) return;

    sf_text_grid grid = sf_text_grid_create(5, 1);
    grid.ends_in_text = true;
    sf_text_grid_add_all(&grid, "component, std, share of variance, cumulative, largest loadings");
    double cumulative = 0;
    for (size_t k = 0; k < count; k++) {
        cumulative += ratios[k];
        if (k >= MOST_COMPONENTS) continue;
        sf_text_grid_add(&grid, "PC%zu", k + 1);
        sf_add_figure(&grid, sqrt(variances[k]));
        sf_text_grid_add(&grid, "%.2f%%", 100 * ratios[k]);
        sf_text_grid_add(&grid, "%.2f%%", 100 * cumulative);
        add_loadings(&grid, columns, components + k * columns->count);
    }
    sf_say(out, SF_CAPTION, "Principal components of the %s matrix",
           standardized ? "correlation" : "covariance");
    out->grid(out->context, &grid);
    if (count > MOST_COMPONENTS)
        sf_say(out, SF_PROSE, "All %zu explain %.2f%%", count, 100 * cumulative);
}

void sf_show_covariance(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "covariance", error);
    sf_correlations *survey = sf_correlations_survey(view.group, error);
    if (!error->status) {
        sf_say(out, SF_PROSE, "%zu columns, on %.0f complete rows", survey->columns.count,
               sf_view_number(view, "rows_used"));
        sf_warn_of_dropped(out, view, " from the covariance");
        (survey->columns.count <= WIDEST_MATRIX ? show_matrix : show_pairs)(out, survey);
        show_components(out, view, &survey->columns,
                        strcmp(sf_results_setting(results, "covariance.standardize"), "true") == 0);
    }
    free(survey);
}

void sf_show_rows(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "rows", error);
    const double filtered = sf_view_number(view, "filtered");
    if (!isnan(filtered))
        sf_say(out, SF_PROSE, "%.0f rows were left out by [input] where = %s", filtered,
               sf_results_setting(results, "input.where"));
    if (!sf_record_find(view.group, "training")) return;
    sf_say(out, SF_PROSE,
           "%.0f rows for training, %.0f for validation, %.0f without a target, %.0f of weight 0",
           sf_view_number(view, "training"), sf_view_number(view, "validation"),
           sf_view_number(view, "without_target"), sf_view_number(view, "zero_weight"));
    sf_warn_of_names(out, view, "identifier_like", "these features look like row identifiers");
}
