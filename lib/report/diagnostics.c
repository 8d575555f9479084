/* How a model's predictions compare with the targets, in the sample that the results sum up. */
#include "report/plots.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "model/explain/diagnostics.h"
#include "report/sample.h"

/* The classes that have curves. */
typedef struct {
    size_t count;
    const char *names[SF_MOST_POINT_OUTPUTS];
    const sf_record *rocs[SF_MOST_POINT_OUTPUTS], *bins[SF_MOST_POINT_OUTPUTS];
    double areas[SF_MOST_POINT_OUTPUTS];
} class_curves;

static const double *row_of(const sf_record *matrix, size_t row)
{
    return matrix->doubles + row * matrix->shape[1];
}

static void begin_chart(FILE *page, const sf_axis *x, const sf_axis *y, const char *description)
{
    sf_chart_begin(page, SF_WIDE, 256, description);
    sf_chart_y_ticks(page, y, x);
    sf_chart_x_ticks(page, x, y->start, y->start);
}

static void draw_outcomes(FILE *page, size_t series, const sf_axis *x, const sf_axis *y,
                          const sf_record *bins)
{
    const double *xs = row_of(bins, SF_BIN_PREDICTION), *ys = row_of(bins, SF_BIN_OUTCOME);
    sf_chart_line(page, series, x, y, xs, ys, bins->shape[1]);
    for (size_t i = 0; i < bins->shape[1]; i++)
        sf_chart_dot(page, sf_chart_colour(series), sf_axis_place(x, xs[i]),
                     sf_axis_place(y, ys[i]));
}

/* `sample` is such as "300 validation rows". */
static void plot_roc(FILE *page, const class_curves *curves, const char *sample)
{
    sf_strings labels = {0};
    for (size_t k = 0; k < curves->count; k++)
        sf_strings_take(&labels, isfinite(curves->areas[k])
                                     ? sf_format("%s: AUC %.3f", curves->names[k], curves->areas[k])
                                     : sf_format("%s: no curve", curves->names[k]));
    const sf_axis x = {62, SF_WIDE - 14, 0, 1, false}, y = {235, 10, 0, 1, false};
    sf_page_figure(page, "ROC curve");
    sf_chart_key(page, (const char *const *)labels.items, labels.count);
    begin_chart(page, &x, &y, "ROC curve");
    sf_chart_rule(page, "guide", x.start, y.start, x.end, y.end);
    for (size_t k = 0; k < curves->count; k++) {
        const sf_record *roc = curves->rocs[k];
        if (isfinite(curves->areas[k]))
            sf_chart_line(page, k, &x, &y, row_of(roc, 0), row_of(roc, 1), roc->shape[1]);
    }
    sf_chart_end(page);
    sf_page_figure_end(page,
                       "The share of a class's rows that a threshold finds, by the share of the "
                       "other rows that it takes for them. From a sample of %s.",
                       sample);
    sf_strings_clear(&labels);
}

static void plot_calibration(FILE *page, const class_curves *curves, const char *sample)
{
    sf_axis x = {62, SF_WIDE - 14, 0, 0, false};
    for (const sf_record *const *bins = curves->bins; bins < curves->bins + curves->count; bins++)
        for (size_t i = 0; i < (*bins)->shape[1]; i++)
            sf_axis_include(
                &x, fmax(row_of(*bins, SF_BIN_PREDICTION)[i], row_of(*bins, SF_BIN_OUTCOME)[i]));
    const sf_axis y = {235, 10, 0, x.high, false};
    sf_page_figure(page, "Calibration");
    sf_chart_key(page, curves->names, curves->count);
    begin_chart(page, &x, &y, "Calibration");
    sf_chart_rule(page, "guide", x.start, y.start, x.end, y.end);
    for (size_t k = 0; k < curves->count; k++) draw_outcomes(page, k, &x, &y, curves->bins[k]);
    sf_chart_end(page);
    sf_page_figure_end(page,
                       "How often a class occurs, by its predicted probability, for each tenth of "
                       "a sample of %s. The dashed line is perfect.",
                       sample);
}

/* A model of two classes has one output, which is for the second. */
static void plot_classes(FILE *page, const sf_record *group, sf_strings classes, const char *sample,
                         sf_error *error)
{
    class_curves curves = {0};
    for (size_t k = 0; k < SF_MOST_POINT_OUTPUTS; k++, curves.count++) {
        const sf_record *own = sf_record_find(group, (char[]){(char)('0' + k), 0});
        if (!own) break;
        const size_t class = group->count == 1 ? 1 : k;
        curves.names[k] = class < classes.count ? classes.items[class] : "1";
        curves.rocs[k] = sf_sample_matrix(own, "roc", 2, error);
        curves.bins[k] = sf_sample_matrix(own, "bins", SF_BIN_FIELDS, error);
        curves.areas[k] = sf_record_double(own, "auc", error);
    }
    if (error->status || curves.count == 0) return;
    plot_roc(page, &curves, sample);
    plot_calibration(page, &curves, sample);
}

static void plot_residuals(FILE *page, const sf_record *bins, const char *sample)
{
    const size_t count = bins->shape[1];
    const double *xs = row_of(bins, SF_BIN_PREDICTION);
    double *lows = sf_alloc(2 * count, sizeof *lows), *highs = lows + count;
    sf_axis x = sf_axis_between(62, SF_WIDE - 24), y = {235, 10, 0, 0, false};
    for (size_t i = 0; i < count; i++) {
        lows[i] = row_of(bins, SF_BIN_OUTCOME)[i] - row_of(bins, SF_BIN_DEVIATION)[i];
        highs[i] = row_of(bins, SF_BIN_OUTCOME)[i] + row_of(bins, SF_BIN_DEVIATION)[i];
        sf_axis_include(&x, xs[i]);
        sf_axis_include(&y, lows[i]);
        sf_axis_include(&y, highs[i]);
    }
    sf_page_figure(page, "Residuals by prediction");
    begin_chart(page, &x, &y, "Residuals by prediction");
    sf_chart_band(page, 0, &x, &y, xs, lows, highs, count);
    sf_chart_rule(page, "guide", x.start, sf_axis_place(&y, 0), x.end, sf_axis_place(&y, 0));
    draw_outcomes(page, 0, &x, &y, bins);
    sf_chart_end(page);
    sf_page_figure_end(page,
                       "The target less the prediction, for a sample of %s. Each dot is the mean "
                       "of rows with like predictions, and the band is their standard deviation.",
                       sample);
    free(lows);
}

static void plot_spread(FILE *page, const double *range, const sf_record *shares)
{
    sf_axis x = sf_axis_between(62, SF_WIDE - 24), y = {235, 10, 0, 0, false};
    sf_axis_include(&x, range[0]);
    sf_axis_include(&x, range[1]);
    for (size_t bin = 0; bin < shares->count; bin++)
        sf_axis_include(&y, 100 * shares->doubles[bin]);
    const double width = (x.end - x.start) / (double)shares->count;
    sf_page_figure(page, "Distribution of the residuals");
    begin_chart(page, &x, &y, "Distribution of the residuals");
    for (size_t bin = 0; bin < shares->count; bin++)
        sf_chart_box(page, "bar c0", x.start + (double)bin * width + 0.5, y.start,
                     x.start + (double)(bin + 1) * width - 0.5,
                     sf_axis_place(&y, 100 * shares->doubles[bin]));
    sf_chart_end(page);
    sf_page_figure_end(page, "The percentage of the same rows, by their residual. The first and "
                             "the last bar also hold those that lie further out.");
}

static void plot_numbers(FILE *page, const sf_record *group, const char *sample, sf_error *error)
{
    const sf_record *bins = sf_sample_matrix(group, "bins", SF_BIN_FIELDS, error),
                    *range = sf_record_get(group, "range", SF_DOUBLES, 2, error),
                    *shares = sf_record_get(group, "shares", SF_DOUBLES, SF_ANY_COUNT, error);
    if (error->status) return;
    plot_residuals(page, bins, sample);
    plot_spread(page, range->doubles, shares);
}

void sf_plot_diagnostics(FILE *page, const sf_record *results, const char *name, sf_error *error)
{
    const sf_record *classes = sf_sample_find(results, name, "classes"),
                    *residuals = sf_sample_find(results, name, "residuals");
    if (!classes && !residuals) return;
    const sf_record *kept = sf_record_find(sf_record_find(results, SF_SAMPLE_PATH), name);
    const int64_t count = sf_record_integer(kept, "count", error);
    const char *rows = sf_record_text(kept, "rows", error);
    if (error->status) return;
    char *sample = sf_format("%" PRId64 " %s rows", count, rows);
    if (classes)
        plot_classes(page, classes,
                     sf_record_texts(sf_record_find(results, name), "classes", error), sample,
                     error);
    else
        plot_numbers(page, residuals, sample, error);
    free(sample);
}
