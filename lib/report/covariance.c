/* The correlations as a map and as a ranking, and the variance of the principal components. */
#include "report/plots.h"

#include <stdlib.h>

#include "core/memory.h"
#include "show/correlations.h"

enum { MOST_COMPONENTS = 50, MOST_LOADINGS = 12 };

static void draw_square(FILE *page, double x, double y, double size, double value)
{
    if (isnan(value)) return;
    fprintf(page,
            "<rect class=\"bar %s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
            "opacity=\"%.2f\"/>\n",
            value < 0 ? "c1" : "c0", x, y, 0.95 * size, 0.95 * size, fmin(fabs(value), 1));
    if (size >= 29)
        fprintf(page, "<text class=\"middle %s\" x=\"%.1f\" y=\"%.1f\">%.2f</text>\n",
                fabs(value) > 0.7 ? "white" : "name", x + 0.475 * size, y + 0.475 * size + 4,
                value);
}

static void plot_map(FILE *page, const sf_correlations *survey)
{
    const double room = sf_chart_room(&survey->columns, 130), side = (double)survey->side,
                 size = fmin((SF_WIDE - room - 12) / side, survey->side > 4 ? 40 : 60),
                 left = (SF_WIDE + room + 4 - size * side) / 2, bottom = size * side;
    const size_t stride = (size_t)ceil(12.5 / size);
    sf_page_figure(page, "Correlations");
    sf_chart_begin(page, SF_WIDE, bottom + room + 8, "Map of the correlation matrix");
    for (size_t row = 0; row < survey->side; row++) {
        const double offset = (double)row * size, middle = offset + size / 2;
        for (size_t c = 0; c < survey->side; c++)
            draw_square(page, left + (double)c * size, offset, size, survey->squares[row][c]);
        if (row % stride) continue;
        const char *name = survey->columns.items[row * survey->pooled];
        sf_chart_text(page, "name end", left - 5, fmax(middle, 7), room, name);
        sf_chart_upright_text(page, left + middle, bottom + 4, room, name);
    }
    sf_chart_end(page);
    if (survey->pooled > 1)
        sf_page_figure_end(page,
                           "Blue is positive, and orange negative. Of %zu columns, each square has "
                           "the strongest pair among %zu by %zu, starting from the one named.",
                           survey->columns.count, survey->pooled, survey->pooled);
    else
        sf_page_figure_end(page, "Blue is positive, and orange negative.");
}

static void plot_pairs(FILE *page, const sf_correlations *survey)
{
    sf_strings names = {0};
    double values[SF_MOST_PAIRS] = {0};
    for (size_t i = 0; i < survey->pair_count; i++) {
        const sf_correlated_pair pair = survey->pairs[i];
        sf_strings_take(&names, sf_format("%s · %s", survey->columns.items[pair.first],
                                          survey->columns.items[pair.second]));
        values[i] = pair.value;
    }
    sf_page_figure(page, "Strongest pairs");
    sf_chart_bars(page, SF_WIDE, &names, values, "", "The strongest correlations");
    sf_page_figure_end(page, "Pearson's correlation, over the complete rows.");
    sf_strings_clear(&names);
}

static void plot_variance(FILE *page, const double *ratios, size_t count)
{
    const size_t shown = sf_min(count, MOST_COMPONENTS);
    double numbers[MOST_COMPONENTS], sums[MOST_COMPONENTS], sum = 0;
    const sf_axis x = {46, SF_WIDE - 14, 0.5, (double)shown + 0.5, true};
    sf_axis y = sf_axis_between(205, 10);
    for (size_t k = 0; k < count; k++) {
        sum += 100 * ratios[k];
        if (k < shown) numbers[k] = (double)k + 1, sums[k] = sum;
    }
    sf_axis_include(&y, 0);
    sf_axis_include(&y, fmin(100, 1.25 * sums[shown - 1]));
    sf_page_figure(page, "Explained variance");
    sf_chart_key(page, (const char *[]){"each component", "cumulative"}, 2);
    sf_chart_begin(page, SF_WIDE, 226, "Explained variance of the principal components");
    sf_chart_y_ticks(page, &y, &x);
    sf_chart_x_ticks(page, &x, y.start, y.start);
    for (size_t k = 0; k < shown; k++)
        if (isfinite(ratios[k]))
            sf_chart_box(page, "bar c0", sf_axis_place(&x, numbers[k] - 0.4), y.start,
                         sf_axis_place(&x, numbers[k] + 0.4), sf_axis_place(&y, 100 * ratios[k]));
    sf_chart_line(page, 1, &x, &y, numbers, sums, shown);
    sf_chart_end(page);
    if (isnan(sum))
        sf_page_figure_end(page, "The columns have no variance.");
    else
        sf_page_figure_end(page,
                           "Per cent of the variance, by component%s. The %zu kept explain %.1f%%.",
                           shown < count ? ", for the first ones" : "", count, sum);
}

static void plot_components(FILE *page, sf_view view, const sf_strings *columns)
{
    size_t count;
    const double *ratios = sf_view_series(view, "pca/explained_variance_ratio", &count),
                 *components = sf_view_doubles(view, "pca/components", count * columns->count);
    if (view.error->status || count == 0) return;
    plot_variance(page, ratios, count);
    sf_page_figure(page, "The first component");
    sf_plot_greatest(page, SF_WIDE, columns, components, MOST_LOADINGS, "", "Loadings");
    sf_page_figure_end(page, "Its largest loadings.");
}

void sf_plot_covariance(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "covariance", error);
    sf_correlations *survey = sf_correlations_survey(view.group, error);
    if (!error->status) {
        fputs("<div class=\"plots\">\n", page);
        plot_map(page, survey);
        if (survey->pair_count > 0) plot_pairs(page, survey);
        plot_components(page, view, &survey->columns);
        fputs("</div>\n", page);
    }
    free(survey);
}
