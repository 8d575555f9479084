/* A small figure for each column: a histogram, a range, or the most frequent levels. */
#include "report/plots.h"

#include <stdlib.h>

#include "core/memory.h"
#include "rows/levels.h"

enum { MOST_NUMERIC = 48, MOST_CATEGORICAL = 24, MOST_LEVELS = 6, TOP = 4, BOTTOM = 92 };

/* What /stats says of a column. */
enum { MEAN, STD, MIN, MAX, FIGURES };

typedef struct {
    const double *edges;
    const int64_t *counts;
    size_t bins; /* the first and the last reach to infinity */
} histogram;

static double sum_of(const histogram *own, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < sf_min(end, own->bins); i++) sum += (double)own->counts[i];
    return sum;
}

/* Joins bins by powers of two, as their widths are, so that whole numbers do not beat against the
 * edges. There are about as many bars as Rice's rule gives. */
static size_t bins_per_bar(size_t bins, double rows)
{
    size_t joined = 1;
    while ((double)bins / (double)joined > fmin(fmax(3 * cbrt(rows), 12), 64)) joined *= 2;
    return joined;
}

/* Returns the share of the values that lie beyond the bars, or NaN if there is no value. */
static double draw_histogram(FILE *page, const histogram *own)
{
    size_t first = 1, end = own->bins - 1;
    while (first < end && own->counts[first] <= 0) first++;
    while (first < end && own->counts[end - 1] <= 0) end--;
    const double within = sum_of(own, first, end);
    const size_t joined = bins_per_bar(end - first, within);
    sf_axis x = sf_axis_between(12, SF_NARROW - 12), y = sf_axis_between(BOTTOM, TOP);
    sf_axis_include(&y, 0);
    for (size_t i = first; i < end; i += joined) {
        sf_axis_include(&x, own->edges[i]);
        if (end - first > 1) sf_axis_include(&x, own->edges[sf_min(i + joined, end)]);
        sf_axis_include(&y, sum_of(own, i, sf_min(i + joined, end)));
    }
    sf_chart_x_ticks(page, &x, TOP, BOTTOM);
    for (size_t i = first; i < end; i += joined) {
        const size_t next = sf_min(i + joined, end);
        const double rows = sum_of(own, i, next), left = sf_axis_place(&x, own->edges[i]),
                     right = sf_axis_place(&x, own->edges[next]);
        if (rows > 0)
            sf_chart_box(page, "bar c0", left, BOTTOM, fmax(right - 0.5, left + 2.5),
                         fmin(sf_axis_place(&y, rows), BOTTOM - 0.6));
    }
    return 1 - within / sum_of(own, 0, own->bins);
}

static void draw_range(FILE *page, const double figures[FIGURES])
{
    const double middle = (TOP + BOTTOM) / 2.0, spread = isnan(figures[STD]) ? 0 : figures[STD];
    sf_axis x = sf_axis_between(12, SF_NARROW - 12);
    sf_axis_include(&x, figures[MIN]);
    sf_axis_include(&x, figures[MAX]);
    sf_chart_x_ticks(page, &x, TOP, BOTTOM);
    if (!isfinite(figures[MEAN])) return;
    sf_chart_rule(page, "line c0", sf_axis_place(&x, figures[MIN]), middle,
                  sf_axis_place(&x, figures[MAX]), middle);
    sf_chart_box(page, "bar c0", sf_axis_place(&x, figures[MEAN] - spread), middle - 12,
                 sf_axis_place(&x, figures[MEAN] + spread), middle + 12);
    sf_chart_dot(page, "c1", sf_axis_place(&x, figures[MEAN]), middle);
}

static void begin_card(FILE *page, const char *name)
{
    fputs("<figure><h3 title=\"", page);
    sf_page_text(page, "%s", name);
    fputs("\">", page);
    sf_page_label(page, name, 56);
    fputs("</h3>\n", page);
}

static void plot_column(FILE *page, const char *name, const histogram *own,
                        const double figures[FIGURES], double missing)
{
    begin_card(page, name);
    sf_chart_begin(page, SF_NARROW, BOTTOM + 20, own ? "Histogram" : "Range, mean and deviation");
    const double beyond = own ? draw_histogram(page, own) : isnan(figures[MIN]) ? NAN : 0;
    if (!own) draw_range(page, figures);
    sf_chart_end(page);

    sf_strings notes = {0};
    if (isnan(beyond)) sf_strings_add(&notes, "no values");
    if (!isnan(figures[MEAN])) sf_strings_take(&notes, sf_format("mean %.5g", figures[MEAN]));
    if (!isnan(figures[STD])) sf_strings_take(&notes, sf_format("std %.5g", figures[STD]));
    if (missing > 0) sf_strings_take(&notes, sf_format("%.3g%% missing", 100 * missing));
    if (beyond > 0 && beyond < 0.001) sf_strings_add(&notes, "under 0.1% off the axis");
    if (beyond >= 0.001) sf_strings_take(&notes, sf_format("%.3g%% off the axis", 100 * beyond));
    char *listed = sf_strings_join(&notes, SIZE_MAX);
    sf_page_figure_end(page, "%s", listed);
    free(listed);
    sf_strings_clear(&notes);
}

/* The targets, and then the columns in their order; where not all fit, by the trees' gain. */
static size_t *order_columns(const sf_record *results, const sf_strings *columns, sf_error *error)
{
    double *weights = sf_numbers_by_name(columns, sf_view_of(results, "trees", error), "features",
                                         "importance/gain");
    sf_strings targets = sf_strings_split(sf_results_setting(results, "input.target"));
    for (size_t c = 0; c < columns->count; c++) {
        if (columns->count <= MOST_NUMERIC) weights[c] = 0;
        if (sf_strings_find(&targets, columns->items[c]) != SF_NOT_FOUND) weights[c] = INFINITY;
    }
    size_t *order = sf_order_by_magnitude(weights, columns->count);
    sf_strings_clear(&targets);
    free(weights);
    return order;
}

/* /stats and /quantiles have the same columns. Returns how many. */
static size_t plot_numeric(FILE *page, const sf_record *results, sf_error *error)
{
    static const char *const names[FIGURES] = {"mean", "std", "min", "max"};
    const sf_view stats = sf_view_of(results, "stats", error),
                  quantiles = sf_view_of(results, "quantiles", error);
    if (!stats.group && !quantiles.group) return 0;
    const sf_strings columns =
        sf_record_texts(stats.group ? stats.group : quantiles.group, "columns", error);
    if (columns.count == 0) return 0;
    const double *figures[FIGURES];
    for (size_t f = 0; f < FIGURES; f++)
        figures[f] = sf_view_optional(stats, names[f], columns.count);
    const int64_t *counts = stats.group ? sf_view_integers(stats, "count", columns.count) : NULL,
                  *missing = stats.group ? sf_view_integers(stats, "missing", columns.count) : NULL;
    size_t edges;
    sf_view_series(quantiles, "histogram/edges", &edges);
    edges /= columns.count;

    size_t *order = order_columns(results, &columns, error);
    for (const size_t *c = order; c < order + sf_min(columns.count, MOST_NUMERIC); c++) {
        const sf_view part = {quantiles.group, *c, columns.count, error};
        histogram own = {0};
        if (edges > 3)
            own = (histogram){sf_view_doubles(part, "histogram/edges", edges),
                              sf_view_integers(part, "histogram/counts", edges - 1), edges - 1};
        if (error->status) break;
        double values[FIGURES];
        for (size_t f = 0; f < FIGURES; f++) values[f] = figures[f] ? figures[f][*c] : NAN;
        plot_column(page, columns.items[*c], own.edges && own.counts ? &own : NULL, values,
                    counts && missing
                        ? (double)missing[*c] / ((double)missing[*c] + (double)counts[*c])
                        : 0);
    }
    free(order);
    return columns.count;
}

static void plot_levels(FILE *page, const sf_levels *levels, size_t column)
{
    const sf_strings names = {levels->names.items + levels->starts[column],
                              sf_levels_count(levels, column)};
    const int64_t *counts = levels->counts + levels->starts[column];
    double *shares = sf_alloc(names.count, sizeof *shares), total = 0;
    for (size_t i = 0; i < names.count; i++) total += (double)counts[i];
    for (size_t i = 0; i < names.count; i++) shares[i] = 100 * (double)counts[i] / total;
    begin_card(page, levels->columns.items[column]);
    sf_plot_greatest(page, SF_NARROW, &names, shares, MOST_LEVELS, "%", "Most frequent levels");
    if (names.count > MOST_LEVELS)
        sf_page_figure_end(page, "the %d most frequent of %zu levels", MOST_LEVELS, names.count);
    else
        sf_page_figure_end(page, "%zu level%s", names.count, names.count == 1 ? "" : "s");
    free(shares);
}

/* Returns how many columns have levels. */
static size_t plot_categorical(FILE *page, const sf_record *group, sf_error *error)
{
    sf_levels levels = {0};
    size_t count = 0;
    if (group && sf_levels_load(group, &levels, error) == SF_OK)
        for (size_t c = 0; c < levels.columns.count; c++)
            if (sf_levels_apply_to(&levels, c) && count++ < MOST_CATEGORICAL)
                plot_levels(page, &levels, c);
    sf_levels_clear(&levels);
    return count;
}

void sf_plot_distributions(FILE *page, const sf_record *results, sf_error *error)
{
    fputs("<div class=\"plots small\">\n", page);
    const size_t numeric = plot_numeric(page, results, error),
                 categorical =
                     plot_categorical(page, sf_record_find(results, "level_counts"), error);
    fputs("</div>\n", page);
    if (numeric > MOST_NUMERIC)
        fprintf(page, "<p>These are %d of %zu numeric columns: %s.</p>\n", MOST_NUMERIC, numeric,
                sf_record_find(results, "trees") ? "those that the trees gain most from"
                                                 : "any target, and the first of the others");
    if (categorical > MOST_CATEGORICAL)
        fprintf(page, "<p>These are the first %d of %zu columns with levels.</p>\n",
                MOST_CATEGORICAL, categorical);
    if (numeric > 0 && !sf_record_find(results, "quantiles"))
        fputs("<p>A line spans the values, and a box one deviation about their mean. The stage "
              "<code>quantiles</code> adds histograms.</p>\n",
              page);
    else if (numeric > 0 && *sf_results_setting(results, "input.weight"))
        fputs("<p>Histograms and levels count rows, not their weights.</p>\n", page);
}
