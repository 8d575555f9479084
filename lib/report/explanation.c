/* What the trees do with each feature, in the sample that the results sum up. */
#include "report/plots.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/explain/shap_summary.h"
#include "report/sample.h"
#include "show/tidy/predictions.h"

enum { SHAP_ROW = 24, KIND_GAP = 6 };

typedef struct {
    sf_strings features;
    const double *sizes;              /* [features] */
    const double *means, *deviations; /* [features][SF_VALUE_KINDS] */
} shap_summary;

/* The kinds of one feature that have rows lie one below the other, around `y`. */
static void draw_kinds(FILE *page, const sf_axis *x, double y, const double *means,
                       const double *deviations)
{
    for (size_t kind = 0; kind < SF_VALUE_KINDS; kind++)
        if (isfinite(means[kind])) y -= KIND_GAP / 2.0;
    for (size_t kind = 0; kind < SF_VALUE_KINDS; kind++) {
        if (!isfinite(means[kind])) continue;
        char style[16];
        snprintf(style, sizeof style, "bar %s", sf_chart_colour(kind));
        const double middle = y + KIND_GAP / 2.0;
        sf_chart_box(page, style, sf_axis_place(x, means[kind] - deviations[kind]), middle - 1,
                     sf_axis_place(x, means[kind] + deviations[kind]), middle + 1);
        sf_chart_dot(page, sf_chart_colour(kind), sf_axis_place(x, means[kind]), middle);
        y += KIND_GAP;
    }
}

static void draw_shap(FILE *page, const shap_summary *shap)
{
    const size_t count = shap->features.count;
    const double room = sf_chart_room(&shap->features, 170), top = 18,
                 height = fmin(fmax(220 / (double)count, SHAP_ROW), 2 * SHAP_ROW),
                 bottom = top + (double)count * height;
    sf_axis x = {room + 16, SF_WIDE - 66, 0, 0, false};
    for (size_t i = 0; i < count * SF_VALUE_KINDS; i++) {
        sf_axis_include(&x, shap->means[i] - shap->deviations[i]);
        sf_axis_include(&x, shap->means[i] + shap->deviations[i]);
    }
    sf_chart_key(page, (const char *[]){"low value", "high value", "level, or missing"},
                 SF_VALUE_KINDS);
    sf_chart_begin(page, SF_WIDE, bottom + 22, "SHAP values");
    sf_chart_x_ticks(page, &x, top, bottom);
    sf_chart_rule(page, "guide", sf_axis_place(&x, 0), top, sf_axis_place(&x, 0), bottom);
    sf_chart_text(page, "end", SF_WIDE - 2, 8, SF_WIDE, "mean size");
    for (size_t i = 0; i < count; i++) {
        const double y = top + ((double)i + 0.5) * height;
        sf_chart_text(page, "name end", room + 2, y, room, shap->features.items[i]);
        sf_chart_number(page, "end", SF_WIDE - 2, y, 3, shap->sizes[i]);
        draw_kinds(page, &x, y, shap->means + i * SF_VALUE_KINDS,
                   shap->deviations + i * SF_VALUE_KINDS);
    }
    sf_chart_end(page);
}

/* Null after a failure. */
static const double *doubles_at(const sf_record *group, const char *path, size_t count,
                                sf_error *error)
{
    return sf_view_doubles((sf_view){group, 0, 1, error}, path, count);
}

void sf_plot_shap(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_record *group = sf_sample_find(results, "trees", "shap");
    if (!group) return;
    shap_summary shap = {.features = sf_record_texts(group, "features", error)};
    const size_t count = shap.features.count;
    const int64_t rows = sf_record_integer(group, "rows", error);
    shap.sizes = doubles_at(group, "sizes", count, error);
    if (sf_record_find(group, "means")) {
        shap.means = doubles_at(group, "means", count * SF_VALUE_KINDS, error);
        shap.deviations = doubles_at(group, "deviations", count * SF_VALUE_KINDS, error);
    }
    const size_t all = sf_record_texts(results, "trees/features", error).count;
    if (error->status || count == 0) return;

    sf_page_figure(page, "SHAP values");
    if (shap.means)
        draw_shap(page, &shap);
    else
        sf_plot_greatest(page, SF_WIDE, &shap.features, shap.sizes, count, "", "SHAP values");
    sf_page_figure_end(page, "%s, in a sample of %" PRId64 " rows.%s",
                       shap.means ? "The mean and the standard deviation of what a feature adds to "
                                    "a row's margin"
                                  : "The mean size of what a feature adds to a class's margin",
                       rows, all > count ? " Only the leading features are shown." : "");
}

/* The dependence on one feature. */
typedef struct {
    size_t count, outputs, shown;
    const double *values, *predictions;
    char **levels;
} curve;

static sf_axis axis_of_predictions(const curve *self, double start, double end)
{
    sf_axis axis = sf_axis_between(start, end);
    for (size_t i = 0; i < self->count * self->outputs; i++)
        if (i % self->outputs < self->shown) sf_axis_include(&axis, self->predictions[i]);
    return axis;
}

static void draw_lines(FILE *page, const curve *self)
{
    sf_axis x = sf_axis_between(52, SF_NARROW - 14), y = axis_of_predictions(self, 140, 10);
    for (size_t i = 0; i < self->count; i++) sf_axis_include(&x, self->values[i]);
    double *ys = sf_alloc(self->count, sizeof *ys);
    sf_chart_begin(page, SF_NARROW, 162, "Partial dependence");
    sf_chart_y_ticks(page, &y, &x);
    sf_chart_x_ticks(page, &x, y.start, y.start);
    for (size_t k = 0; k < self->shown; k++) {
        for (size_t i = 0; i < self->count; i++) ys[i] = self->predictions[i * self->outputs + k];
        sf_chart_line(page, k, &x, &y, self->values, ys, self->count);
    }
    sf_chart_end(page);
    free(ys);
}

static void draw_levels(FILE *page, const curve *self)
{
    const double room = sf_chart_room(&(sf_strings){self->levels, self->count}, 90),
                 bottom = (double)self->count * SF_ROW;
    const sf_axis x = axis_of_predictions(self, room + 12, SF_NARROW - 14);
    sf_chart_begin(page, SF_NARROW, bottom + 22, "Partial dependence");
    sf_chart_x_ticks(page, &x, 0, bottom);
    for (size_t i = 0; i < self->count; i++) {
        const double y = ((double)i + 0.5) * SF_ROW;
        sf_chart_text(page, "name end", room + 2, y, room, self->levels[i]);
        for (size_t k = 0; k < self->shown; k++)
            sf_chart_dot(page, sf_chart_colour(k),
                         sf_axis_place(&x, self->predictions[i * self->outputs + k]), y);
    }
    sf_chart_end(page);
}

static void put_key(FILE *page, const sf_record *trees, const curve *all)
{
    sf_strings names = {0};
    for (size_t k = 0; k < all->shown; k++)
        sf_strings_take(&names, sf_prediction_name(trees, k, all->outputs));
    sf_chart_key(page, (const char *const *)names.items, names.count);
    sf_strings_clear(&names);
}

/* The points of all features, as one curve. */
static curve load_curves(const sf_record *group, const sf_record *trees, sf_error *error)
{
    const sf_strings levels = sf_record_texts(group, "levels", error);
    const sf_record *means = sf_record_get(group, "prediction", SF_DOUBLES, SF_ANY_COUNT, error);
    curve all = {.count = levels.count, .levels = levels.items};
    if (error->status || all.count == 0) return all;
    all.outputs = sf_max(means->count / all.count, 1);
    const bool has_deviation = !strcmp(sf_record_text(trees, "objective", error), "gaussian");
    all.shown = has_deviation ? 1 : sf_min(all.outputs, SF_COLOURS);
    all.values = doubles_at(group, "values", all.count, error);
    all.predictions = doubles_at(group, "prediction", all.count * all.outputs, error);
    return all;
}

static void plot_curve(FILE *page, const char *feature, curve own, size_t first, size_t end)
{
    own.count = end - first;
    own.values += first;
    own.predictions += first * own.outputs;
    own.levels += first;
    sf_page_figure(page, "Dependence on %s", feature);
    (isnan(*own.values) ? draw_levels : draw_lines)(page, &own);
    sf_page_figure_end(page, "%s", isnan(*own.values) ? "The most frequent levels." : "");
}

void sf_plot_dependence(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_record *trees = sf_record_find(results, "trees"),
                    *group = sf_record_find(trees, "dependence");
    if (!group) group = sf_sample_find(results, "trees", "dependence");
    if (!group) return;
    const sf_strings features = sf_record_texts(group, "features", error);
    const curve all = load_curves(group, trees, error);
    const int64_t rows = sf_record_integer(group, "rows", error),
                  *starts = sf_record_starts(group, "starts", features.count, all.count, error);
    if (error->status || !all.values || !all.predictions || !starts) return;

    fprintf(page,
            "<p>Partial dependence: the mean prediction for a sample of %" PRId64 " rows, if one "
            "feature had the same value in all of them. Each plot has its own scale.</p>\n",
            rows);
    if (all.shown > 1) put_key(page, trees, &all);
    fputs("<div class=\"plots small\">\n", page);
    for (size_t i = 0; i < features.count; i++)
        if (starts[i] < starts[i + 1])
            plot_curve(page, features.items[i], all, (size_t)starts[i], (size_t)starts[i + 1]);
    fputs("</div>\n", page);
}
