/* Each histogram as bars with their errors along each axis, and as a heat map of its first two. */
#include "report/plots.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "report/heat_map.h"
#include "show/tidy/forms.h"

enum { MOST_HISTOGRAMS = 24, MOST_BARS = 150, MOST_LEVELS = 30, LEFT = 62, BOTTOM = 225 };

/* Rows or their weight, and the variance of that. */
typedef struct {
    double sum, variance;
} content;

/* An axis, with the sums over all the others. */
typedef struct {
    const char *name;
    const sf_tidy_column *labels;
    const double *bounds; /* [count + 1], or null for levels */
    bool is_log;
    size_t count, first, end; /* the cells from `first` up to `end` have finite bounds */
    content *cells;
} projection;

typedef struct {
    const char *name, *unit;
    const sf_tidy *table;
    const sf_tidy_column *sums, *variances;
    projection axes[SF_MAX_TIDY_AXES];
    double *plane; /* [axis 0][axis 1] */
} histogram;

static projection axis_of(const sf_tidy *table, size_t axis, const char *name, const char *kind)
{
    projection self = {name, sf_tidy_labels_of(table, axis), .is_log = strcmp(kind, "log") == 0,
                       .count = table->extents.at[axis], .end = table->extents.at[axis]};
    self.cells = sf_alloc(self.count, sizeof *self.cells);
    const sf_record *labels = self.labels->values.array;
    if (labels->count == self.count) return self;
    self.bounds = labels->doubles;
    while (self.first < self.end && !isfinite(self.bounds[self.first])) self.first++;
    while (self.first < self.end && !isfinite(self.bounds[self.end])) self.end--;
    return self;
}

static void project(histogram *self)
{
    const sf_tidy *table = self->table;
    const size_t cells = sf_tidy_rows(table);
    if (table->axis_count > 1)
        self->plane = sf_alloc(self->axes[0].count * self->axes[1].count, sizeof *self->plane);
    for (size_t cell = 0; cell < cells; cell++) {
        const sf_places places = sf_tidy_places(table, cell);
        const content own = {sf_tidy_number(table, self->sums, &places),
                             sf_tidy_number(table, self->variances, &places)};
        for (size_t axis = 0; axis < table->axis_count; axis++) {
            self->axes[axis].cells[places.at[axis]].sum += own.sum;
            self->axes[axis].cells[places.at[axis]].variance += own.variance;
        }
        if (self->plane) self->plane[places.at[0] * self->axes[1].count + places.at[1]] += own.sum;
    }
}

static content sum_of(const projection *axis, size_t first, size_t end)
{
    content total = {0};
    for (size_t i = first; i < end; i++)
        total = (content){total.sum + axis->cells[i].sum, total.variance + axis->cells[i].variance};
    return total;
}

static void include_content(sf_axis *scale, content bar)
{
    sf_axis_include(scale, 0);
    sf_axis_include(scale, bar.sum - sqrt(bar.variance));
    sf_axis_include(scale, bar.sum + sqrt(bar.variance));
}

static double bound_of(const projection *axis, size_t index)
{
    return axis->is_log ? log10(axis->bounds[index]) : axis->bounds[index];
}

static void draw_log_ticks(FILE *page, const projection *axis, const sf_axis *x)
{
    const double step = ceil((x->high - x->low) / 8), first = ceil(x->low - 1e-9);
    if (!(first + 1 <= x->high + 1e-9)) {
        sf_chart_number(page, "", x->start, BOTTOM + 11, 4, axis->bounds[axis->first]);
        sf_chart_number(page, "end", x->end, BOTTOM + 11, 4, axis->bounds[axis->end]);
        return;
    }
    for (int i = 0; first + i * step <= x->high + 1e-9; i++) {
        const double place = sf_axis_place(x, first + i * step);
        sf_chart_rule(page, "grid", place, 10, place, BOTTOM + 3);
        sf_chart_number(page, "middle", place, BOTTOM + 11, 4, pow(10, first + i * step));
    }
}

/* Returns how many bins a bar has. */
static size_t draw_bins(FILE *page, const projection *axis)
{
    const size_t joined = (axis->end - axis->first + MOST_BARS - 1) / MOST_BARS;
    sf_axis x = sf_axis_between(LEFT, SF_WIDE - 24), y = sf_axis_between(BOTTOM, 10);
    sf_axis_include(&x, bound_of(axis, axis->first));
    sf_axis_include(&x, bound_of(axis, axis->end));
    for (size_t i = axis->first; i < axis->end; i += joined)
        include_content(&y, sum_of(axis, i, sf_min(i + joined, axis->end)));

    sf_chart_begin(page, SF_WIDE, BOTTOM + 37, "Histogram with error bars");
    sf_chart_y_ticks(page, &y, &x);
    if (axis->is_log)
        draw_log_ticks(page, axis, &x);
    else
        sf_chart_x_ticks(page, &x, BOTTOM, BOTTOM);
    for (size_t i = axis->first; i < axis->end; i += joined) {
        const size_t next = sf_min(i + joined, axis->end);
        const content bar = sum_of(axis, i, next);
        const double left = sf_axis_place(&x, bound_of(axis, i)), error = sqrt(bar.variance),
                     right = sf_axis_place(&x, bound_of(axis, next)), middle = (left + right) / 2;
        if (!(error > 0)) continue;
        sf_chart_box(page, "bar c0", left, sf_axis_place(&y, 0), fmax(right - 0.5, left + 0.5),
                     sf_axis_place(&y, bar.sum));
        sf_chart_rule(page, "error", middle, sf_axis_place(&y, bar.sum - error), middle,
                      sf_axis_place(&y, bar.sum + error));
    }
    sf_chart_text(page, "middle", (x.start + x.end) / 2, BOTTOM + 27, SF_WIDE / 2.0, axis->name);
    sf_chart_end(page);
    return joined;
}

/* An sf_place_namer. A bin goes by its lower edge. */
static char *name_place(const void *context, size_t side, size_t place)
{
    const histogram *self = context;
    const projection *axis = &self->axes[side];
    sf_places places = {{0}};
    places.at[side] = axis->first + place;
    return sf_tidy_label(self->table, axis->labels, &places);
}

/* In their order if all fit, and else the fullest. */
static void draw_levels(FILE *page, const histogram *self, size_t index)
{
    const projection *axis = &self->axes[index];
    double *sums = sf_alloc(axis->count, sizeof *sums);
    for (size_t i = 0; axis->count > MOST_LEVELS && i < axis->count; i++)
        sums[i] = axis->cells[i].sum;
    size_t *order = sf_order_by_magnitude(sums, axis->count);
    sf_strings names = {0};
    for (size_t i = 0; i < sf_min(axis->count, MOST_LEVELS); i++)
        sf_strings_take(&names, name_place(self, index, order[i]));
    const double room = sf_chart_room(&names, 170), bottom = 4 + (double)names.count * SF_ROW;
    sf_axis x = sf_axis_between(room + 10, SF_WIDE - 24);
    for (size_t i = 0; i < names.count; i++) include_content(&x, axis->cells[order[i]]);

    sf_chart_begin(page, SF_WIDE, bottom + 22, "Histogram of levels with error bars");
    sf_chart_x_ticks(page, &x, 4, bottom);
    for (size_t i = 0; i < names.count; i++) {
        const content bar = axis->cells[order[i]];
        const double y = 4 + ((double)i + 0.5) * SF_ROW, error = sqrt(bar.variance);
        sf_chart_text(page, "name end", room + 2, y, room, names.items[i]);
        sf_chart_box(page, "bar c0", sf_axis_place(&x, 0), y - SF_ROW / 3.0,
                     sf_axis_place(&x, bar.sum), y + SF_ROW / 3.0);
        sf_chart_rule(page, "error", sf_axis_place(&x, bar.sum - error), y,
                      sf_axis_place(&x, bar.sum + error), y);
    }
    sf_chart_end(page);
    sf_strings_clear(&names);
    free(order);
    free(sums);
}

static void plot_axis(FILE *page, const histogram *self, size_t index)
{
    const projection *axis = &self->axes[index];
    const bool has_others = self->table->axis_count > 1;
    char note[160] = "";
    sf_page_figure(page, "%s%s%s", self->name, has_others ? ", along " : "",
                   has_others ? axis->name : "");
    if (!axis->bounds) {
        draw_levels(page, self, index);
        if (axis->count > MOST_LEVELS)
            snprintf(note, sizeof note, " These are the fullest %d of %zu levels.", MOST_LEVELS,
                     axis->count);
    } else {
        const size_t joined = axis->first < axis->end ? draw_bins(page, axis) : 0;
        const int length =
            snprintf(note, sizeof note, " Below the axis lie %.6g, and above it %.6g.",
                     sum_of(axis, 0, axis->first).sum, sum_of(axis, axis->end, axis->count).sum);
        if (joined > 1)
            snprintf(note + length, sizeof note - (size_t)length, " A bar joins %zu bins.", joined);
    }
    sf_page_figure_end(page, "%s%s, with one standard error each way.%s", self->unit,
                       has_others ? ", summed over the other axes" : "", note);
}

/* The first axis runs across, as it does for one axis. */
static char *name_side(const void *context, size_t side, size_t place)
{
    return name_place(context, 1 - side, place);
}

static void plot_plane(FILE *page, const histogram *self)
{
    const projection *x = &self->axes[0], *y = &self->axes[1];
    if (x->first == x->end || y->first == y->end) return;
    sf_heat_map *map =
        sf_heat_map_create((sf_heat_side){y->name, y->end - y->first, y->bounds != NULL},
                           (sf_heat_side){x->name, x->end - x->first, x->bounds != NULL});
    for (size_t i = x->first; i < x->end; i++)
        for (size_t k = y->first; k < y->end; k++)
            sf_heat_map_add(map, k - y->first, i - x->first, self->plane[i * y->count + k]);
    char *about =
        sf_format("%s%s. A bin is named by its lower edge, and flow bins are left out.", self->unit,
                  self->table->axis_count > 2 ? ", summed over the other axes" : "");
    sf_page_figure(page, "%s", self->name);
    sf_heat_map_finish(page, map, name_side, self, about);
    free(about);
}

static void plot_histogram(FILE *page, const sf_record *group, const sf_tidy *table,
                           sf_error *error)
{
    const sf_strings names = sf_record_texts(group, "columns", error);
    const sf_record *kinds = sf_record_get(group, "kinds", SF_TEXTS, names.count, error);
    const bool is_weighted = sf_tidy_find(table, "sum_weights");
    if (!kinds) return;
    histogram self = {group->name, is_weighted ? "The sum of the weights" : "The number of rows",
                      table, sf_tidy_find(table, is_weighted ? "sum_weights" : "count"),
                      .variances =
                          sf_tidy_find(table, is_weighted ? "sum_squared_weights" : "count")};
    for (size_t axis = 0; axis < table->axis_count; axis++)
        self.axes[axis] = axis_of(table, axis, names.items[axis], kinds->texts[axis]);
    project(&self);
    if (self.plane) plot_plane(page, &self);
    for (size_t axis = 0; axis < table->axis_count; axis++) plot_axis(page, &self, axis);
    for (size_t axis = 0; axis < table->axis_count; axis++) free(self.axes[axis].cells);
    free(self.plane);
}

void sf_plot_histograms(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_record *all = sf_record_find(results, "histograms");
    const size_t count = all->kind == SF_GROUP ? all->count : 0;
    fputs("<div class=\"plots\">\n", page);
    for (size_t i = 0; !error->status && i < sf_min(count, MOST_HISTOGRAMS); i++) {
        sf_tidy table = sf_tidy_create();
        if (sf_tidy_histogram(&table, all->members[i], error) == SF_OK && sf_tidy_rows(&table))
            plot_histogram(page, all->members[i], &table, error);
        sf_tidy_clear(&table);
    }
    fputs("</div>\n", page);
    if (count > MOST_HISTOGRAMS)
        fprintf(page, "<p>These are the first %d of %zu histograms.</p>\n", MOST_HISTOGRAMS, count);
}
