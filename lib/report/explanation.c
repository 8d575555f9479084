/* What the trees do with each feature. It is computed here, from the model and the rows that the
 * results keep, so that no job waits for it. */
#include "report/plots.h"

#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "model/explain/dependence.h"
#include "model/trees/predictor.h"
#include "show/tidy/predictions.h"

enum { MOST_FEATURES = 12, MOST_SHAP_ROWS = 512, MOST_DOTS = 250, SWARM_ROW = 21 };

typedef struct {
    const sf_record *results; /* of the trees */
    const sf_boosted_model *model;
    sf_kernels kernels;
    sf_feature_rows rows;
} sampled_trees;

typedef struct {
    size_t features, outputs;
    size_t output;  /* whose values are kept */
    double *values; /* [rows][features] */
    double *sizes;  /* [features] summed over the rows, of that output or for classes of all */
    bool has_classes;
} shap_summary;

/* An sf_row_sink. */
static sf_status take_shap(void *context, sf_range rows, const double *values, sf_error *error)
{
    const shap_summary *self = context;
    for (size_t r = (size_t)rows.begin; r < (size_t)rows.end; r++) {
        for (size_t k = 0; k < self->outputs; k++, values += self->features + 1) {
            if (k == self->output)
                memcpy(self->values + r * self->features, values, self->features * sizeof *values);
            for (size_t f = 0; (self->has_classes || k == self->output) && f < self->features; f++)
                self->sizes[f] += fabs(values[f]);
        }
    }
    return error->status;
}

/* By whether the row's value is above more of the others than it is below. */
static const char *colour_of(const sf_feature_rows *rows, size_t r, size_t f)
{
    const double own = rows->values[r * rows->width + f];
    if (isnan(own) || sf_levels_apply_to(rows->levels, f)) return "c2";
    int balance = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const double other = rows->values[i * rows->width + f];
        balance += (other < own) - (other > own);
    }
    return balance > 0 ? "c1" : "c0";
}

static void draw_swarms(FILE *page, const sf_feature_rows *rows, const shap_summary *shap,
                        size_t count)
{
    size_t *order = sf_order_by_magnitude(shap->sizes, shap->features);
    sf_strings names = {0};
    for (size_t i = 0; i < sf_min(shap->features, MOST_FEATURES); i++)
        sf_strings_add(&names, rows->levels->columns.items[order[i]]);
    const double room = sf_chart_room(&names, 170), top = 18,
                 height = fmin(fmax(220 / (double)names.count, SWARM_ROW), 2 * SWARM_ROW),
                 bottom = top + (double)names.count * height;
    const size_t dots = sf_min(count, MOST_DOTS);
    sf_axis x = {room + 16, SF_WIDE - 66, 0, 0, false};
    for (size_t i = 0; i < names.count * dots; i++)
        sf_axis_include(&x, shap->values[i % dots * shap->features + order[i / dots]]);

    sf_chart_key(page, (const char *[]){"low value", "high value", "level, or missing"}, 3);
    sf_chart_begin(page, SF_WIDE, bottom + 22, "SHAP values");
    sf_chart_x_ticks(page, &x, top, bottom);
    sf_chart_rule(page, "guide", sf_axis_place(&x, 0), top, sf_axis_place(&x, 0), bottom);
    sf_chart_text(page, "end", SF_WIDE - 2, 8, SF_WIDE, "mean size");
    for (size_t i = 0; i < names.count; i++) {
        const double y = top + ((double)i + 0.5) * height;
        sf_chart_text(page, "name end", room + 2, y, room, names.items[i]);
        sf_chart_number(page, "end", SF_WIDE - 2, y, 3, shap->sizes[order[i]]);
        for (size_t r = 0; r < dots; r++)
            sf_chart_speck(page, colour_of(rows, r, order[i]),
                           sf_axis_place(&x, shap->values[r * shap->features + order[i]]),
                           y + 0.6 * height * (sf_random_uniform(i, r) - 0.5));
    }
    sf_chart_end(page);
    sf_strings_clear(&names);
    free(order);
}

static void plot_shap(FILE *page, const sampled_trees *self, sf_error *error)
{
    const sf_levels *levels = self->rows.levels;
    const size_t features = levels->feature_count, outputs = self->model->outputs,
                 count =
                     sf_feature_rows_affordable(&self->rows, MOST_SHAP_ROWS,
                                                sf_trees_model_type.row_steps(self->results, true));
    shap_summary shap = {features,
                         outputs,
                         sf_central_output(self->results, outputs),
                         sf_alloc(count * features, sizeof(double)),
                         sf_alloc(features, sizeof(double)),
                         self->model->objective->target == SF_CLASSES};
    sf_tile tile = sf_feature_rows_tile(&self->rows, 0, count);
    sf_trees_model_type.explain(self->model, &self->kernels, &tile, take_shap, &shap, error);
    sf_tile_free(&tile, 0);
    for (size_t f = 0; f < features; f++)
        shap.sizes[f] /= (double)(shap.has_classes ? count * outputs : count);

    sf_page_figure(page, "SHAP values");
    if (shap.has_classes)
        sf_plot_greatest(page, SF_WIDE, &(sf_strings){levels->columns.items, features}, shap.sizes,
                         MOST_FEATURES, "", "SHAP values");
    else
        draw_swarms(page, &self->rows, &shap, count);
    sf_page_figure_end(page, "%s, in a sample of %zu rows.%s",
                       shap.has_classes ? "The mean size of what a feature adds to a class's margin"
                                        : "Each dot is what a feature adds to one row's margin",
                       count,
                       features > MOST_FEATURES ? " Only the leading features are shown." : "");
    free(shap.sizes);
    free(shap.values);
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

static void put_key(FILE *page, const sampled_trees *self, size_t shown, sf_error *error)
{
    sf_strings names = {0};
    for (size_t k = 0; k < shown && !error->status; k++)
        sf_strings_take(&names, sf_prediction_name(self->results, k, self->model->outputs));
    sf_chart_key(page, (const char *const *)names.items, names.count);
    sf_strings_clear(&names);
}

static void plot_dependence(FILE *page, const sampled_trees *self, sf_error *error)
{
    sf_record *group = sf_record_create();
    sf_dependence_write(self->model, self->results, &self->kernels, &self->rows, group, error);
    const sf_strings features = sf_record_texts(group, "features", error);
    const sf_record *means = sf_record_find(group, "prediction");
    const int64_t *starts = sf_record_find(group, "starts")->integers;
    const size_t outputs = self->model->outputs,
                 shown = self->model->objective->start == SF_START_NORMAL
                             ? 1
                             : sf_min(outputs, SF_COLOURS);
    if (features.count) {
        fprintf(page,
                "<p>Partial dependence: the mean prediction for a sample of %d rows, if one "
                "feature had the same value in all of them. Each plot has its own scale.</p>\n",
                (int)sf_record_integer(group, "rows", error));
        if (shown > 1) put_key(page, self, shown, error);
    }
    fputs("<div class=\"plots small\">\n", page);
    for (size_t i = 0; i < features.count; i++) {
        const size_t first = (size_t)starts[i];
        const curve own = {(size_t)starts[i + 1] - first,
                           outputs,
                           shown,
                           sf_record_find(group, "values")->doubles + first,
                           means->doubles + first * outputs,
                           sf_record_find(group, "levels")->texts + first};
        sf_page_figure(page, "Dependence on %s", features.items[i]);
        (isnan(*own.values) ? draw_levels : draw_lines)(page, &own);
        sf_page_figure_end(page, "%s", isnan(*own.values) ? "The most frequent levels." : "");
    }
    fputs("</div>\n", page);
    sf_record_destroy(group);
}

typedef void sample_plotter(FILE *page, const sampled_trees *self, sf_error *error);

static void plot_with_model(FILE *page, const sf_record *results, sample_plotter *plot,
                            sf_error *error)
{
    const sf_record *array = sf_record_find(results, SF_SAMPLE_PATH "/trees/features");
    if (!array || error->status || sf_record_find(results, "unfinished")) return;
    sampled_trees self = {.results = sf_record_find(results, "trees")};
    sf_levels levels;
    void *model = NULL;
    sf_kernels_select(getenv("SHARDFIT_KERNELS"), &self.kernels, error);
    if (sf_levels_load(sf_record_find(results, SF_LEVELS_GROUP), &levels, error) == SF_OK)
        sf_trees_model_type.load(self.results, &levels, &model, error);
    const size_t columns = levels.feature_count + (sf_record_find(self.results, "offset") != NULL);
    if (array->kind != SF_DOUBLES || array->rank != 2 || array->shape[1] != columns ||
        array->shape[0] > SF_MAX_TILE_ROWS)
        sf_record_reject(SF_SAMPLE_PATH, error);
    if (!error->status && model) {
        self.model = model;
        self.rows = (sf_feature_rows){&levels, array->shape[0], columns, columns, array->doubles};
        plot(page, &self, error);
    }
    if (model) sf_trees_model_type.destroy(model);
    sf_levels_clear(&levels);
}

void sf_plot_shap(FILE *page, const sf_record *results, sf_error *error)
{
    plot_with_model(page, results, plot_shap, error);
}

void sf_plot_dependence(FILE *page, const sf_record *results, sf_error *error)
{
    plot_with_model(page, results, plot_dependence, error);
}
