/* The coefficients with their intervals, and the ridge path. */
#include "report/plots.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/tails.h"

enum { MOST_TARGETS = 6, MOST_COEFFICIENTS = 25, MOST_PATHS = 40 };

/* The t that Student's distribution exceeds in magnitude 5 times in 100. It is 12.7 at most. */
static double critical_t(double freedom)
{
    double low = 1.9, high = 13;
    while (high - low > 1e-9) {
        const double t = (low + high) / 2;
        *(sf_f_tail(t * t, 1, freedom) > 0.05 ? &low : &high) = t;
    }
    return high;
}

/* What makes coefficients comparable: a numeric feature's deviation where /stats has it, else 1. */
static double *scales_of(const sf_record *results, const sf_strings *features, sf_error *error)
{
    double *scales =
        sf_numbers_by_name(features, sf_view_of(results, "stats", error), "columns", "std");
    for (size_t f = 0; f < features->count; f++)
        if (!isfinite(scales[f])) scales[f] = 1;
    return scales;
}

static const char *units_of(const sf_record *results)
{
    return sf_record_find(results, "stats")
               ? "The change in the target for one standard deviation of a number, or for a level."
               : "The change in the target for one unit of a number, or for a level.";
}

typedef struct {
    char text[64];
} note;

static note note_on(size_t shown, size_t count)
{
    note out = {""};
    if (shown < count)
        snprintf(out.text, sizeof out.text, " The largest %zu of %zu.", shown, count);
    return out;
}

typedef struct {
    double estimate, effect, reach; /* the interval is `effect` ± `reach`, or NaN */
} coefficient;

static void draw_coefficients(FILE *page, const sf_strings *names, const coefficient *rows)
{
    const double room = sf_chart_room(names, 190), top = 18,
                 bottom = top + (double)names->count * SF_ROW;
    sf_axis x = sf_axis_between(room + 16, SF_WIDE - 76);
    sf_axis_include(&x, 0);
    for (size_t i = 0; i < names->count; i++)
        for (int side = -1; side <= 1; side++)
            sf_axis_include(&x, rows[i].effect + (side ? side * rows[i].reach : 0));

    sf_chart_begin(page, SF_WIDE, bottom + 22, "Coefficients");
    sf_chart_x_ticks(page, &x, top, bottom);
    sf_chart_rule(page, "guide", sf_axis_place(&x, 0), top, sf_axis_place(&x, 0), bottom);
    sf_chart_text(page, "end", SF_WIDE - 2, 8, SF_WIDE, "estimate");
    for (size_t i = 0; i < names->count; i++) {
        const coefficient row = rows[i];
        const double y = top + ((double)i + 0.5) * SF_ROW;
        sf_chart_text(page, "name end", room + 2, y, room, names->items[i]);
        if (!isfinite(row.effect)) continue;
        if (isfinite(row.reach))
            sf_chart_rule(page, row.effect < 0 ? "line c1" : "line c0",
                          sf_axis_place(&x, row.effect - row.reach), y,
                          sf_axis_place(&x, row.effect + row.reach), y);
        sf_chart_dot(page, row.effect < 0 ? "c1" : "c0", sf_axis_place(&x, row.effect), y);
        sf_chart_number(page, "end", SF_WIDE - 2, y, 4, row.estimate);
    }
    sf_chart_end(page);
}

static void plot_coefficients(FILE *page, const sf_record *results, sf_view fit, const char *target)
{
    const sf_strings features = sf_record_texts(fit.group, "features", fit.error);
    const double *estimates = sf_view_doubles(fit, "coefficients", features.count),
                 *errors = sf_view_optional(fit, "std_error", features.count);
    if (fit.error->status || features.count == 0) return;

    const double freedom = sf_residual_freedom(results, fit);
    const double t = errors && freedom > 0 ? critical_t(freedom) : NAN;
    double *scales = scales_of(results, &features, fit.error),
           *effects = sf_alloc(features.count, sizeof *effects);
    for (size_t f = 0; f < features.count; f++) effects[f] = estimates[f] * scales[f];
    size_t *order = sf_order_by_magnitude(effects, features.count);
    coefficient rows[MOST_COEFFICIENTS] = {{0}};
    sf_strings names = {0};
    for (const size_t *f = order; f < order + sf_min(features.count, MOST_COEFFICIENTS); f++) {
        rows[names.count] =
            (coefficient){estimates[*f], effects[*f], errors ? t * errors[*f] * scales[*f] : NAN};
        sf_strings_add(&names, features.items[*f]);
    }

    sf_page_figure(page, "Coefficients for %s", target);
    draw_coefficients(page, &names, rows);
    sf_page_figure_end(page, "%s %s%s", units_of(results),
                       !isnan(t)                          ? "Lines are 95% confidence intervals."
                       : sf_view_number(fit, "ridge") > 0 ? "A penalised fit has no intervals."
                                                          : "This fit has no intervals.",
                       note_on(names.count, features.count).text);
    sf_strings_clear(&names);
    free(order);
    free(effects);
    free(scales);
}

static void plot_evidence(FILE *page, sf_view fit, const char *target)
{
    const sf_strings features = sf_record_texts(fit.group, "features", fit.error);
    const double *t = sf_view_optional(fit, "t_value", features.count);
    if (!t || features.count == 0) return;
    sf_page_figure(page, "Evidence for the coefficients of %s", target);
    sf_plot_greatest(page, SF_WIDE, &features, t, MOST_COEFFICIENTS, "", "t values");
    sf_page_figure_end(page, "The largest t values: each estimate over its standard error.");
}

/* The ridges from the least, on a logarithmic axis where 0 stands one step before the others. */
typedef struct {
    size_t count, *order;
    const double *ridges; /* in the order of the results */
    double *places;       /* in that of `order` */
    sf_axis x;
    double chosen;
} path;

static path path_of(const double *ridges, size_t count, double chosen)
{
    path self = {count,
                 sf_alloc(count, sizeof(size_t)),
                 ridges,
                 sf_alloc(count, sizeof(double)),
                 sf_axis_between(62, SF_WIDE - 24),
                 chosen};
    size_t *falling = sf_order_by_magnitude(ridges, count);
    for (size_t i = 0; i < count; i++) {
        self.order[i] = falling[count - 1 - i];
        sf_axis_include(&self.x, self.places[i] = log10(ridges[self.order[i]]));
    }
    free(falling);
    const double zero = self.x.low - fmax((self.x.high - self.x.low) / 6, 1);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(self.places[i])) sf_axis_include(&self.x, self.places[i] = zero);
    return self;
}

/* `values` is [series][ridges], in the order of the axis. The first series lie on top. */
static void draw_path(FILE *page, const path *self, const double *values, size_t series,
                      const char *description)
{
    sf_axis y = sf_axis_between(235, 10);
    for (size_t i = 0; i < series * self->count; i++) sf_axis_include(&y, values[i]);
    sf_chart_begin(page, SF_WIDE, 256, description);
    sf_chart_y_ticks(page, &y, &self->x);
    double taken = -INFINITY;
    for (size_t i = 0; i < self->count; i++) {
        const double ridge = self->ridges[self->order[i]],
                     place = sf_axis_place(&self->x, self->places[i]);
        if (ridge == self->chosen) sf_chart_rule(page, "guide", place, y.start, place, y.end);
        if (place < taken) continue;
        sf_chart_rule(page, "grid", place, y.start, place, y.start + 4);
        sf_chart_number(page, "middle", place, y.start + 12, 3, ridge);
        taken = place + 52;
    }
    for (size_t s = series; s-- > 0;)
        sf_chart_line(page, s, &self->x, &y, self->places, values + s * self->count, self->count);
    sf_chart_end(page);
}

static void plot_shrinkage(FILE *page, const sf_record *results, sf_view fit, const path *self,
                           const char *target)
{
    const sf_strings features = sf_record_texts(fit.group, "path/features", fit.error);
    const double *coefficients =
        sf_view_doubles(fit, "path/coefficients", self->count * features.count);
    if (fit.error->status) return;

    double *scales = scales_of(results, &features, fit.error),
           *peaks = sf_alloc(features.count, sizeof *peaks);
    for (size_t i = 0; i < self->count; i++)
        for (size_t f = 0; f < features.count; f++)
            peaks[f] = fmax(peaks[f], fabs(coefficients[i * features.count + f] * scales[f]));
    size_t *order = sf_order_by_magnitude(peaks, features.count);
    const size_t shown = sf_min(features.count, MOST_PATHS);
    double *values = sf_alloc(shown * self->count, sizeof *values);
    const char *names[MOST_PATHS] = {0};
    for (size_t s = 0; s < shown; s++) {
        names[s] = features.items[order[s]];
        for (size_t i = 0; i < self->count; i++)
            values[s * self->count + i] =
                coefficients[self->order[i] * features.count + order[s]] * scales[order[s]];
    }
    sf_page_figure(page, "Ridge path for %s", target);
    sf_chart_key(page, names, sf_min(shown, SF_COLOURS));
    draw_path(page, self, values, shown, "Coefficients along the ridge path");
    sf_page_figure_end(page, "%s The ridge rises to the right.%s", units_of(results),
                       note_on(shown, features.count).text);
    free(values);
    free(order);
    free(peaks);
    free(scales);
}

static void plot_choice(FILE *page, sf_view fit, const path *self, const char *target)
{
    const double *training = sf_view_doubles(fit, "path/rmse", self->count),
                 *scores = sf_view_doubles(fit, "path/score", self->count);
    if (fit.error->status) return;
    double *values = sf_alloc(2 * self->count, sizeof *values);
    for (size_t i = 0; i < self->count; i++) {
        values[i] = training[self->order[i]];
        values[self->count + i] = scores[self->order[i]];
    }
    const char *names[] = {"training", sf_record_find(fit.group, "validation")
                                           ? "validation"
                                           : "generalised cross-validation"};
    sf_page_figure(page, "Choice of the ridge for %s", target);
    sf_chart_key(page, names, 2);
    draw_path(page, self, values, 2, "Error along the ridge path");
    sf_page_figure_end(page, "The rmse by the ridge. The dashed line is the one chosen, %g.",
                       self->chosen);
    free(values);
}

void sf_plot_linear(FILE *page, const sf_record *results, sf_error *error)
{
    const sf_view whole = sf_view_of(results, "linear", error);
    const sf_strings targets = sf_record_texts(whole.group, "targets", error);
    size_t count;
    const double *ridges = sf_view_series(whole, "path/ridge", &count);
    fputs("<div class=\"plots\">\n", page);
    for (size_t t = 0; t < sf_min(targets.count, MOST_TARGETS); t++) {
        const sf_view fit = {whole.group, t, targets.count, error};
        plot_coefficients(page, results, fit, targets.items[t]);
        if (!isnan(sf_residual_freedom(results, fit))) plot_evidence(page, fit, targets.items[t]);
        if (count == 0) continue;
        const path own = path_of(ridges, count, sf_view_number(fit, "ridge"));
        plot_shrinkage(page, results, fit, &own, targets.items[t]);
        plot_choice(page, fit, &own, targets.items[t]);
        free(own.places);
        free(own.order);
    }
    fputs("</div>\n", page);
    if (targets.count > MOST_TARGETS)
        fprintf(page, "<p>These are the first %d of %zu targets.</p>\n", MOST_TARGETS,
                targets.count);
}
