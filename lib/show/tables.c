#include "show/show.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/grid.h"
#include "core/memory.h"

enum { MOST_NAMES = 12, MOST_IMPORTANCES = 20 };

static void add_number(sf_text_grid *grid, double value)
{
    if (isnan(value))
        sf_text_grid_add(grid, "-");
    else
        sf_text_grid_add(grid, "%.6g", value);
}

static void show_stats(const sf_record *group, sf_error *error)
{
    static const char *const counts[] = {"count", "missing"};
    static const char *const figures[] = {"mean", "std", "min", "max", "skewness", "kurtosis"};
    const sf_strings columns = sf_record_texts(group, "columns", error);
    sf_text_grid grid = sf_text_grid_create(1 + SF_COUNT(counts) + SF_COUNT(figures), 1);
    sf_text_grid_add(&grid, "column");
    for (size_t i = 0; i < SF_COUNT(counts); i++) sf_text_grid_add(&grid, "%s", counts[i]);
    for (size_t i = 0; i < SF_COUNT(figures); i++) sf_text_grid_add(&grid, "%s", figures[i]);
    for (size_t c = 0; c < columns.count; c++) {
        sf_text_grid_add(&grid, "%s", columns.items[c]);
        for (size_t i = 0; i < SF_COUNT(counts); i++) {
            const sf_record *array =
                sf_record_get(group, counts[i], SF_INTEGERS, columns.count, error);
            sf_text_grid_add(&grid, "%" PRId64, array ? array->integers[c] : 0);
        }
        for (size_t i = 0; i < SF_COUNT(figures); i++) {
            const sf_record *array =
                sf_record_get(group, figures[i], SF_DOUBLES, columns.count, error);
            add_number(&grid, array ? array->doubles[c] : NAN);
        }
    }
    sf_text_grid_print(&grid);
}

static void show_quantiles(const sf_record *group, sf_error *error)
{
    const sf_strings columns = sf_record_texts(group, "columns", error);
    const sf_record *probabilities =
        sf_record_get(group, "probabilities", SF_DOUBLES, SF_ANY_COUNT, error);
    const size_t count = probabilities ? probabilities->count : 0;
    const sf_record *values =
        sf_record_get(group, "values", SF_DOUBLES, columns.count * count, error);
    if (!values) return;
    sf_text_grid grid = sf_text_grid_create(1 + count, 1);
    sf_text_grid_add(&grid, "column");
    for (size_t i = 0; i < count; i++)
        sf_text_grid_add(&grid, "%.10g%%", 100 * probabilities->doubles[i]);
    for (size_t c = 0; c < columns.count; c++) {
        sf_text_grid_add(&grid, "%s", columns.items[c]);
        for (size_t i = 0; i < count; i++) add_number(&grid, values->doubles[c * count + i]);
    }
    sf_text_grid_print(&grid);
}

static void warn_of_names(const sf_record *group, const char *path, const char *what,
                          sf_error *error)
{
    if (!sf_record_find(group, path)) return;
    const sf_strings names = sf_record_texts(group, path, error);
    char *listed = sf_strings_join(&names, MOST_NAMES);
    sf_print_line("Warning: %s: %s", what, listed);
    free(listed);
}

static void show_rows(const sf_record *group, sf_error *error)
{
    printf("%" PRId64 " for training, %" PRId64 " for validation, %" PRId64
           " without a target, %" PRId64 " of weight 0\n",
           sf_record_integer(group, "training", error),
           sf_record_integer(group, "validation", error),
           sf_record_integer(group, "without_target", error),
           sf_record_integer(group, "zero_weight", error));
    warn_of_names(group, "identifier_like", "these features look like row identifiers", error);
}

static void show_validation(const sf_record *group, const char *metric, sf_error *error)
{
    const sf_record *scores = sf_record_find(group, "validation");
    if (!scores) return;
    char *constant = sf_format("constant_%s", metric);
    sf_print_line("Validation %s %.6g; a constant has %.6g", metric,
                  sf_record_double(scores, metric, error),
                  sf_record_double(scores, constant, error));
    free(constant);
}

static void show_linear(const sf_record *group, sf_error *error)
{
    const sf_strings features = sf_record_texts(group, "features", error);
    const sf_record *coefficients =
        sf_record_get(group, "coefficients", SF_DOUBLES, features.count, error);
    if (!coefficients) return;
    sf_text_grid grid = sf_text_grid_create(2, 1);
    sf_text_grid_add_all(&grid, "feature, coefficient, (intercept)");
    add_number(&grid, sf_record_double(group, "intercept", error));
    for (size_t f = 0; f < features.count; f++) {
        sf_text_grid_add(&grid, "%s", features.items[f]);
        add_number(&grid, coefficients->doubles[f]);
    }
    sf_text_grid_print(&grid);

    const int64_t used = sf_record_integer(group, "rows_used", error),
                  dropped = sf_record_integer(group, "rows_dropped", error);
    printf("Training rmse %.6g and R² %.6g on %" PRId64 " rows; rank %" PRId64
           " of %zu, condition %.3g, ridge %g\n",
           sf_record_double(group, "rmse", error), sf_record_double(group, "r2", error), used,
           sf_record_integer(group, "rank", error), features.count,
           sf_record_double(group, "condition", error), sf_record_double(group, "ridge", error));
    show_validation(group, "rmse", error);
    const double share = (double)dropped / ((double)used + (double)dropped);
    if (share > 0.01)
        printf("Warning: %" PRId64
               " rows (%.1f%%) lack a feature and were dropped; such rows are predicted as NaN\n",
               dropped, 100 * share);
    warn_of_names(group, "dependent", "these columns are constant or depend on each other", error);
}

typedef struct {
    double gain;
    const char *name;
} importance;

static int compare_importance(const void *a, const void *b)
{
    const importance *x = a, *y = b;
    return x->gain != y->gain ? (x->gain > y->gain ? -1 : 1) : strcmp(x->name, y->name);
}

static void show_importance(const sf_strings *features, const double *gains)
{
    importance *ranking = sf_alloc(features->count, sizeof *ranking);
    double total = 0;
    for (size_t f = 0; f < features->count; f++) {
        ranking[f] = (importance){gains[f], features->items[f]};
        total += gains[f];
    }
    qsort(ranking, features->count, sizeof *ranking, compare_importance);
    sf_text_grid grid = sf_text_grid_create(2, 1);
    sf_text_grid_add_all(&grid, "feature, share of gain");
    for (size_t f = 0; f < sf_min(features->count, MOST_IMPORTANCES); f++) {
        sf_text_grid_add(&grid, "%s", ranking[f].name);
        sf_text_grid_add(&grid, "%.1f%%", total > 0 ? 100 * ranking[f].gain / total : 0);
    }
    sf_text_grid_print(&grid);
    if (features->count > MOST_IMPORTANCES)
        printf("and %zu more\n", features->count - MOST_IMPORTANCES);
    free(ranking);
}

static void show_trees(const sf_record *group, sf_error *error)
{
    const sf_strings features = sf_record_texts(group, "features", error);
    const sf_record *gains =
        sf_record_get(group, "importance/gain", SF_DOUBLES, features.count, error);
    const sf_record *history =
        sf_record_get(group, "history/train", SF_DOUBLES, SF_ANY_COUNT, error);
    if (!gains || !history || history->count == 0) return;
    show_importance(&features, gains->doubles);
    const char *metric = sf_record_text(group, "metric", error);
    sf_print_line("Training %s %.6g after %zu rounds of the objective %s", metric,
                  history->doubles[history->count - 1], history->count,
                  sf_record_text(group, "objective", error));
    show_validation(group, metric, error);
    const uint64_t best = (uint64_t)sf_record_integer(group, "best_round", error) + 1;
    if (best < history->count) printf("Validation was best after %" PRIu64 " rounds\n", best);
    const sf_record *classes = sf_record_find(group, "classes");
    if (classes && sf_record_get(group, "classes", SF_TEXTS, 2, error))
        sf_print_line("Predictions are the probability of %s, against %s", classes->texts[1],
                      classes->texts[0]);
}

sf_status sf_show_tables(const sf_record *results, sf_error *error)
{
    static const struct {
        const char *group, *title;
        void (*show)(const sf_record *group, sf_error *error);
    } sections[] = {
        {"stats", "Statistics", show_stats},
        {"quantiles", "Quantiles", show_quantiles},
        {"rows", "Rows", show_rows},
        {"linear", "Linear model", show_linear},
        {"trees", "Boosted trees", show_trees},
    };
    const char *gap = "";
    for (size_t i = 0; !error->status && i < SF_COUNT(sections); i++) {
        const sf_record *group = sf_record_find(results, sections[i].group);
        if (!group) continue;
        printf("%s== %s ==\n", gap, sections[i].title);
        sections[i].show(group, error);
        gap = "\n";
    }
    return error->status;
}

/* The last number at a path, or NaN. */
static double last_number(const sf_record *results, const char *path)
{
    const sf_record *array = sf_record_find(results, path);
    return array && array->kind == SF_DOUBLES && array->count ? array->doubles[array->count - 1]
                                                              : NAN;
}

void sf_show_scoreboard(sf_record *const *results, char *const *paths, size_t count)
{
    static const char *const scores[] = {"linear/rmse", "linear/validation/rmse",
                                         "trees/history/train", "trees/history/validation"};
    sf_text_grid grid = sf_text_grid_create(2 + SF_COUNT(scores), 1);
    sf_text_grid_add_all(&grid, "file, linear rmse, validation, trees, validation, metric");
    for (size_t i = 0; i < count; i++) {
        sf_text_grid_add(&grid, "%s", paths[i]);
        for (size_t s = 0; s < SF_COUNT(scores); s++)
            add_number(&grid, last_number(results[i], scores[s]));
        const char *metric = sf_record_text(results[i], "trees/metric", &(sf_error){0});
        sf_text_grid_add(&grid, "%s", *metric ? metric : "-");
    }
    sf_text_grid_print(&grid);
}
