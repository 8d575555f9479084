/* How a model's predictions compare with the targets, on the sample that the results keep. */
#include "report/plots.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/explain/sampled.h"

enum { CALIBRATION_BINS = 10, RESIDUAL_BINS = 40, MOST_DOTS = 700 };

typedef struct {
    double prediction, outcome, weight;
} point;

typedef struct {
    const sf_record *array; /* of points */
    size_t count, outputs;
    const char *rows; /* such as "validation" */
} sample;

static int compare_predictions(const void *a, const void *b)
{
    const double x = ((const point *)a)->prediction, y = ((const point *)b)->prediction;
    return (x > y) - (x < y);
}

/* One output's, by rising prediction, for the caller to free. The outcome is the target, or if it
 * is `of_class`, whether the target is that output's class. */
static point *points_of(const sample *from, size_t output, bool of_class)
{
    point *points = sf_alloc(from->count, sizeof *points);
    for (size_t i = 0; i < from->count; i++) {
        const double *row = from->array->doubles + i * from->array->shape[1];
        const point own = {row[SF_POINT_PREDICTIONS + output],
                           of_class ? row[SF_POINT_TARGET] == (double)output : row[SF_POINT_TARGET],
                           row[SF_POINT_WEIGHT]};
        if (isfinite(own.prediction + own.outcome + own.weight)) points[i] = own;
    }
    qsort(points, from->count, sizeof *points, compare_predictions);
    return points;
}

static double total_weight(const point *points, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++) total += points[i].weight;
    return total;
}

/* The means of bins of about equal weight, of which equal predictions share one. Returns how many
 * there are. */
static size_t bin_means(const point *points, size_t count, double *predictions, double *outcomes)
{
    const double total = total_weight(points, count);
    size_t bins = 0;
    double passed = 0;
    point sums = {0};
    for (const point *own = points; own < points + count && bins < CALIBRATION_BINS; own++) {
        sums.prediction += own->weight * own->prediction;
        sums.outcome += own->weight * own->outcome;
        sums.weight += own->weight;
        passed += own->weight;
        const bool ends = own + 1 == points + count ||
                          (own[1].prediction != own->prediction && bins + 1 < CALIBRATION_BINS &&
                           passed * CALIBRATION_BINS >= total * (double)(bins + 1));
        if (!ends || !(sums.weight > 0)) continue;
        predictions[bins] = sums.prediction / sums.weight;
        outcomes[bins++] = sums.outcome / sums.weight;
        sums = (point){0};
    }
    return bins;
}

static void begin_chart(FILE *page, const sf_axis *x, const sf_axis *y, const char *description)
{
    sf_chart_begin(page, SF_WIDE, 256, description);
    sf_chart_y_ticks(page, y, x);
    sf_chart_x_ticks(page, x, y->start, y->start);
}

typedef struct {
    size_t count;
    double *false_rates, *true_rates, area; /* the area is NaN if a side has no rows */
} roc_curve;

static roc_curve roc_of(const point *points, size_t count)
{
    roc_curve curve = {1, sf_alloc(count + 1, sizeof(double)), sf_alloc(count + 1, sizeof(double)),
                       0};
    double *xs = curve.false_rates, *ys = curve.true_rates, positive = 0, negative = 0;
    for (size_t i = count; i-- > 0;) {
        positive += points[i].weight * points[i].outcome;
        negative += points[i].weight * (1 - points[i].outcome);
        if (i > 0 && points[i - 1].prediction == points[i].prediction) continue;
        curve.area += (negative - xs[curve.count - 1]) * (positive + ys[curve.count - 1]) / 2;
        xs[curve.count] = negative;
        ys[curve.count++] = positive;
    }
    for (size_t i = 0; i < curve.count; i++) {
        xs[i] /= negative;
        ys[i] /= positive;
    }
    curve.area /= positive * negative;
    return curve;
}

static void plot_roc(FILE *page, const sample *from, point *const *points, char *const *names)
{
    roc_curve curves[SF_MOST_POINT_OUTPUTS] = {{0}};
    sf_strings labels = {0};
    for (size_t k = 0; k < from->outputs; k++) {
        curves[k] = roc_of(points[k], from->count);
        sf_strings_take(&labels, isfinite(curves[k].area)
                                     ? sf_format("%s: AUC %.3f", names[k], curves[k].area)
                                     : sf_format("%s: no curve", names[k]));
    }
    const sf_axis x = {62, SF_WIDE - 14, 0, 1, false}, y = {235, 10, 0, 1, false};
    sf_page_figure(page, "ROC curve");
    sf_chart_key(page, (const char *const *)labels.items, labels.count);
    begin_chart(page, &x, &y, "ROC curve");
    sf_chart_rule(page, "guide", x.start, y.start, x.end, y.end);
    for (size_t k = 0; k < from->outputs; k++) {
        if (isfinite(curves[k].area))
            sf_chart_line(page, k, &x, &y, curves[k].false_rates, curves[k].true_rates,
                          curves[k].count);
        free(curves[k].false_rates);
        free(curves[k].true_rates);
    }
    sf_chart_end(page);
    sf_page_figure_end(page,
                       "The share of a class's rows that a threshold finds, by the share of the "
                       "other rows that it takes for them. From a sample of %zu %s rows.",
                       from->count, from->rows);
    sf_strings_clear(&labels);
}

static void plot_calibration(FILE *page, const sample *from, point *const *points,
                             char *const *names)
{
    double xs[SF_MOST_POINT_OUTPUTS][CALIBRATION_BINS], ys[SF_MOST_POINT_OUTPUTS][CALIBRATION_BINS];
    size_t counts[SF_MOST_POINT_OUTPUTS] = {0};
    sf_axis x = {62, SF_WIDE - 14, 0, 0, false};
    for (size_t k = 0; k < from->outputs; k++) {
        counts[k] = bin_means(points[k], from->count, xs[k], ys[k]);
        for (size_t i = 0; i < counts[k]; i++) sf_axis_include(&x, fmax(xs[k][i], ys[k][i]));
    }
    const sf_axis y = {235, 10, 0, x.high, false};
    sf_page_figure(page, "Calibration");
    sf_chart_key(page, (const char *const *)names, from->outputs);
    begin_chart(page, &x, &y, "Calibration");
    sf_chart_rule(page, "guide", x.start, y.start, x.end, y.end);
    for (size_t k = 0; k < from->outputs; k++) {
        sf_chart_line(page, k, &x, &y, xs[k], ys[k], counts[k]);
        for (size_t i = 0; i < counts[k]; i++)
            sf_chart_dot(page, sf_chart_colour(k), sf_axis_place(&x, xs[k][i]),
                         sf_axis_place(&y, ys[k][i]));
    }
    sf_chart_end(page);
    sf_page_figure_end(page,
                       "How often a class occurs, by its predicted probability, for each tenth of "
                       "a sample of %zu %s rows. The dashed line is perfect.",
                       from->count, from->rows);
}

static void plot_classes(FILE *page, const sample *from, const sf_strings *classes)
{
    char unnamed[] = "1", *names[SF_MOST_POINT_OUTPUTS] = {0};
    point *points[SF_MOST_POINT_OUTPUTS] = {0};
    for (size_t k = 0; k < from->outputs; k++) {
        const size_t class = from->outputs == 1 ? 1 : k;
        names[k] = class < classes->count ? classes->items[class] : unnamed;
        points[k] = points_of(from, k, from->outputs > 1);
    }
    plot_roc(page, from, points, names);
    plot_calibration(page, from, points, names);
    for (size_t k = 0; k < from->outputs; k++) free(points[k]);
}

/* A dot is drawn with a chance that follows its weight, so that the cloud has the rows' shape. */
static void plot_residuals(FILE *page, const sample *from, const point *points)
{
    sf_axis x = sf_axis_between(62, SF_WIDE - 24), y = {235, 10, 0, 0, false};
    for (const point *own = points; own < points + from->count; own++) {
        sf_axis_include(&x, own->prediction);
        sf_axis_include(&y, own->outcome);
    }
    sf_page_figure(page, "Residuals by prediction");
    begin_chart(page, &x, &y, "Residuals by prediction");
    const double step = total_weight(points, from->count) / MOST_DOTS;
    double due = step / 2;
    for (const point *own = points; own < points + from->count; own++) {
        due += own->weight;
        if (!(due >= step)) continue;
        due = fmod(due, step);
        sf_chart_speck(page, "c0", sf_axis_place(&x, own->prediction),
                       sf_axis_place(&y, own->outcome));
    }
    sf_chart_rule(page, "guide", x.start, sf_axis_place(&y, 0), x.end, sf_axis_place(&y, 0));
    double xs[CALIBRATION_BINS], ys[CALIBRATION_BINS];
    sf_chart_line(page, 1, &x, &y, xs, ys, bin_means(points, from->count, xs, ys));
    sf_chart_end(page);
    sf_page_figure_end(page,
                       "The target less the prediction, for a sample of %zu %s rows. The line is "
                       "the mean in each tenth of them.",
                       from->count, from->rows);
}

static void plot_spread(FILE *page, const sample *from, const point *points)
{
    sf_axis x = sf_axis_between(62, SF_WIDE - 24), y = {235, 10, 0, 0, false};
    for (size_t i = 0; i < from->count; i++) sf_axis_include(&x, points[i].outcome);
    const double total = total_weight(points, from->count),
                 width = (x.end - x.start) / RESIDUAL_BINS;
    double shares[RESIDUAL_BINS] = {0};
    for (const point *own = points; own < points + from->count; own++) {
        const size_t bin = (size_t)((sf_axis_place(&x, own->outcome) - x.start) / width);
        shares[sf_min(bin, RESIDUAL_BINS - 1)] += 100 * own->weight / total;
    }
    for (size_t bin = 0; bin < RESIDUAL_BINS; bin++) sf_axis_include(&y, shares[bin]);
    sf_page_figure(page, "Distribution of the residuals");
    begin_chart(page, &x, &y, "Distribution of the residuals");
    for (size_t bin = 0; bin < RESIDUAL_BINS; bin++)
        sf_chart_box(page, "bar c0", x.start + (double)bin * width + 0.5, y.start,
                     x.start + (double)(bin + 1) * width - 0.5, sf_axis_place(&y, shares[bin]));
    sf_chart_end(page);
    sf_page_figure_end(page, "The percentage of the same rows, by their residual.");
}

static bool says(const sf_record *model, const char *path, const char *text)
{
    const sf_record *found = sf_record_find(model, path);
    return found && found->kind == SF_TEXTS && found->count == 1 && !strcmp(*found->texts, text);
}

size_t sf_central_output(const sf_record *model, size_t outputs)
{
    return says(model, "objective", "quantile") ? (outputs - 1) / 2 : 0;
}

void sf_plot_diagnostics(FILE *page, const sf_record *results, const char *name, sf_error *error)
{
    const sf_record *model = sf_record_find(results, name),
                    *kept = sf_record_find(sf_record_find(results, SF_SAMPLE_PATH), name),
                    *array = sf_record_find(kept, "points");
    if (!array || sf_record_find(results, "unfinished")) return;
    const sample from = {array, array->shape[0], array->shape[1] - SF_POINT_PREDICTIONS,
                         sf_record_text(kept, "rows", error)};
    if (array->kind != SF_DOUBLES || array->rank != 2 || from.outputs - 1 >= SF_MOST_POINT_OUTPUTS)
        sf_record_reject(SF_SAMPLE_PATH, error);
    const sf_strings classes = sf_record_texts(model, "classes", error);
    if (error->status) return;
    if (classes.count || says(model, "family", "binomial")) {
        plot_classes(page, &from, &classes);
        return;
    }
    point *points = points_of(&from, sf_central_output(model, from.outputs), false);
    for (size_t i = 0; i < from.count; i++) points[i].outcome -= points[i].prediction;
    plot_residuals(page, &from, points);
    plot_spread(page, &from, points);
    free(points);
}
