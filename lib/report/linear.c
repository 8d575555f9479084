/* The coefficients with their intervals, the path of the penalty, and the curves of the terms. */
#include "report/plots.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "show/fits.h"

enum { MOST_TARGETS = 6, MOST_COEFFICIENTS = 25, MOST_PATHS = 40, MOST_CURVES = 12 };

/* What makes coefficients comparable: a numeric feature's deviation where /stats has it, else 1. */
static double *scales_of(const sf_record *results, const sf_strings *features, sf_error *error)
{
    double *scales =
        sf_numbers_by_name(features, sf_view_of(results, "stats", error), "columns", "std");
    for (size_t f = 0; f < features->count; f++)
        if (!isfinite(scales[f])) scales[f] = 1;
    return scales;
}

typedef struct {
    char text[128];
} note;

static note units_of(const sf_record *results, const sf_linear_fit *fit)
{
    note out;
    snprintf(out.text, sizeof out.text,
             "The change in the %.12s%s for one %s of a number, or for a level.",
             fit->is_least_squares ? "target" : fit->link, fit->is_least_squares ? "" : " link",
             sf_record_find(results, "stats") ? "standard deviation" : "unit");
    return out;
}

static note note_on(size_t shown, size_t count)
{
    note out = {""};
    if (shown < count)
        snprintf(out.text, sizeof out.text, " The largest %zu of %zu.", shown, count);
    return out;
}

typedef struct {
    double estimate, effect, low, high; /* the last three are scaled */
} coefficient;

static void draw_coefficients(FILE *page, const sf_strings *names, const coefficient *rows)
{
    const double room = sf_chart_room(names, 190), top = 18,
                 bottom = top + (double)names->count * SF_ROW;
    sf_axis x = sf_axis_between(room + 16, SF_WIDE - 76);
    sf_axis_include(&x, 0);
    for (const coefficient *row = rows; row < rows + names->count; row++) {
        sf_axis_include(&x, row->effect);
        sf_axis_include(&x, row->low);
        sf_axis_include(&x, row->high);
    }

    sf_chart_begin(page, SF_WIDE, bottom + 22, "Coefficients");
    sf_chart_x_ticks(page, &x, top, bottom);
    sf_chart_rule(page, "guide", sf_axis_place(&x, 0), top, sf_axis_place(&x, 0), bottom);
    sf_chart_text(page, "end", SF_WIDE - 2, 8, SF_WIDE, "estimate");
    for (size_t i = 0; i < names->count; i++) {
        const coefficient row = rows[i];
        const double y = top + ((double)i + 0.5) * SF_ROW;
        sf_chart_text(page, "name end", room + 2, y, room, names->items[i]);
        if (!isfinite(row.effect)) continue;
        if (isfinite(row.high - row.low))
            sf_chart_rule(page, row.effect < 0 ? "line c1" : "line c0", sf_axis_place(&x, row.low),
                          y, sf_axis_place(&x, row.high), y);
        sf_chart_dot(page, row.effect < 0 ? "c1" : "c0", sf_axis_place(&x, row.effect), y);
        sf_chart_number(page, "end", SF_WIDE - 2, y, 4, row.estimate);
    }
    sf_chart_end(page);
}

static void plot_coefficients(FILE *page, const sf_record *results, const sf_linear_fit *fit)
{
    const sf_strings features = sf_record_texts(fit->whole.group, "features", fit->whole.error);
    if (features.count == 0) return;
    sf_coefficient *all = sf_linear_coefficients(fit, &(size_t){0}),
                   *slopes = all + fit->has_intercept;
    double *scales = scales_of(results, &features, fit->whole.error),
           *effects = sf_alloc(features.count, sizeof *effects);
    for (size_t f = 0; f < features.count; f++) effects[f] = slopes[f].estimate * scales[f];
    size_t *order = sf_order_by_magnitude(effects, features.count);
    coefficient rows[MOST_COEFFICIENTS] = {{0}};
    sf_strings names = {0};
    for (const size_t *f = order; f < order + sf_min(features.count, MOST_COEFFICIENTS); f++) {
        rows[names.count] =
            (coefficient){slopes[*f].estimate, effects[*f], slopes[*f].low * scales[*f],
                          slopes[*f].high * scales[*f]};
        sf_strings_add(&names, features.items[*f]);
    }

    const bool is_penalised = sf_view_number(fit->target, fit->penalty) > 0;
    sf_page_figure(page, "Coefficients for %s", fit->name);
    draw_coefficients(page, &names, rows);
    sf_page_figure_end(page, "%s %s%s", units_of(results, fit).text,
                       fit->is_tested ? "Lines are 95% confidence intervals."
                       : is_penalised ? "A penalised fit has no intervals."
                                      : "This fit has no intervals.",
                       note_on(names.count, features.count).text);
    sf_strings_clear(&names);
    free(order);
    free(effects);
    free(scales);
    free(all);
}

static void plot_evidence(FILE *page, const sf_linear_fit *fit)
{
    const sf_strings features = sf_record_texts(fit->whole.group, "features", fit->whole.error);
    const double *t = sf_view_optional(fit->coefficients, "t_value", features.count);
    if (!t || features.count == 0) return;
    sf_page_figure(page, "Evidence for the coefficients of %s", fit->name);
    sf_plot_greatest(page, SF_WIDE, &features, t, MOST_COEFFICIENTS, "", "t values");
    sf_page_figure_end(page, "The largest %s values: each estimate over its standard error.",
                       sf_statistic_name(fit));
}

static void plot_curves(FILE *page, const sf_linear_fit *fit)
{
    const sf_view curves = sf_view_of(fit->whole.group, "curves", fit->whole.error);
    if (!curves.group) return;
    const sf_strings terms = sf_record_texts(curves.group, "terms", curves.error),
                     columns = sf_record_texts(curves.group, "columns", curves.error);
    size_t total;
    const double *xs = sf_view_series(curves, "x", &total),
                 *effects = sf_view_doubles(fit->coefficients, "curves/effect", total);
    if (curves.error->status || columns.count != terms.count) return;
    for (size_t s = 0; s < sf_min(terms.count, MOST_CURVES); s++) {
        const size_t count = total / terms.count, first = s * count;
        sf_axis x = sf_axis_between(62, SF_WIDE - 24), y = sf_axis_between(225, 10);
        for (size_t i = first; i < first + count; i++) {
            sf_axis_include(&x, xs[i]);
            sf_axis_include(&y, effects[i]);
        }
        sf_page_figure(page, "%s for %s", terms.items[s], fit->name);
        sf_chart_begin(page, SF_WIDE, 246, "Curve of a term");
        sf_chart_y_ticks(page, &y, &x);
        sf_chart_x_ticks(page, &x, y.start, y.start);
        sf_chart_line(page, 0, &x, &y, xs + first, effects + first, count);
        sf_chart_end(page);
        sf_page_figure_end(page, "What the term adds to the linear predictor, by %s.",
                           columns.items[s]);
    }
}

/* The penalties from the least, on a logarithmic axis where 0 stands one step before the others. */
typedef struct {
    size_t count, *order;
    const double *penalties; /* in the order of the results */
    double *places;          /* in that of `order` */
    sf_axis x;
    double chosen;
} path;

static path path_of(const double *penalties, size_t count, double chosen)
{
    path self = {count,
                 sf_alloc(count, sizeof(size_t)),
                 penalties,
                 sf_alloc(count, sizeof(double)),
                 sf_axis_between(62, SF_WIDE - 24),
                 chosen};
    size_t *falling = sf_order_by_magnitude(penalties, count);
    for (size_t i = 0; i < count; i++) {
        self.order[i] = falling[count - 1 - i];
        sf_axis_include(&self.x, self.places[i] = log10(penalties[self.order[i]]));
    }
    free(falling);
    const double zero = self.x.low - fmax((self.x.high - self.x.low) / 6, 1);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(self.places[i])) sf_axis_include(&self.x, self.places[i] = zero);
    return self;
}

/* `values` is [series][penalties], in the order of the axis. The first series lie on top. With
 * `has_band`, two more follow, which bound a band about the last. */
static void draw_path(FILE *page, const path *self, const double *values, size_t series,
                      bool has_band, const char *description)
{
    sf_axis y = sf_axis_between(235, 10);
    for (size_t i = 0; i < (has_band ? series + 2 : series) * self->count; i++)
        sf_axis_include(&y, values[i]);
    sf_chart_begin(page, SF_WIDE, 256, description);
    sf_chart_y_ticks(page, &y, &self->x);
    double taken = -INFINITY;
    for (size_t i = 0; i < self->count; i++) {
        const double penalty = self->penalties[self->order[i]],
                     place = sf_axis_place(&self->x, self->places[i]);
        if (penalty == self->chosen) sf_chart_rule(page, "guide", place, y.start, place, y.end);
        if (place < taken) continue;
        sf_chart_rule(page, "grid", place, y.start, place, y.start + 4);
        sf_chart_number(page, "middle", place, y.start + 12, 3, penalty);
        taken = place + 52;
    }
    const double *lows = values + series * self->count;
    if (has_band)
        sf_chart_band(page, series - 1, &self->x, &y, self->places, lows, lows + self->count,
                      self->count);
    for (size_t s = series; s-- > 0;)
        sf_chart_line(page, s, &self->x, &y, self->places, values + s * self->count, self->count);
    sf_chart_end(page);
}

static void plot_shrinkage(FILE *page, const sf_record *results, const sf_linear_fit *own,
                           const path *self, const char *title)
{
    const sf_view fit = own->coefficients;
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
    sf_page_figure(page, "%s path for %s", title, own->name);
    sf_chart_key(page, names, sf_min(shown, SF_COLOURS));
    draw_path(page, self, values, shown, false, "Coefficients along the path");
    sf_page_figure_end(page, "%s The penalty rises to the right.%s", units_of(results, own).text,
                       note_on(shown, features.count).text);
    free(values);
    free(order);
    free(peaks);
    free(scales);
}

/* The training error stands beside the score if the two are of one metric. */
static void plot_choice(FILE *page, const sf_linear_fit *fit, const sf_linear_path *tried,
                        const path *self)
{
    if (!tried->scores) return;
    const bool has_training = tried->training && fit->is_least_squares;
    double *values = sf_alloc(4 * self->count, sizeof *values), *next = values;
    for (size_t i = 0; has_training && i < self->count; i++)
        *next++ = tried->training[self->order[i]];
    for (size_t i = 0; i < self->count; i++) {
        const double score = tried->scores[self->order[i]],
                     error = tried->errors ? tried->errors[self->order[i]] : NAN;
        next[i] = score;
        next[self->count + i] = score - error;
        next[2 * self->count + i] = score + error;
    }
    const char *names[] = {"training", strcmp(tried->criterion, "gcv") == 0
                                           ? "generalised cross-validation"
                                       : strcmp(tried->criterion, "cv") == 0 ? "cross-validation"
                                                                             : "validation"};
    sf_page_figure(page, "Choice of the %s for %s", fit->penalty,
                   fit->target.count < fit->coefficients.count ? "all classes" : fit->name);
    sf_chart_key(page, names + !has_training, 1U + has_training);
    draw_path(page, self, values, 1U + has_training, tried->errors, "Error along the path");
    sf_page_figure_end(page, "The %s by the %s%s. The dashed line is the one chosen, %g.",
                       tried->metric, fit->penalty,
                       tried->errors ? ", with a band of one standard error" : "", self->chosen);
    free(values);
}

static void plot_path(FILE *page, const sf_record *results, const sf_linear_fit *fit)
{
    const sf_linear_path tried = sf_linear_path_of(fit);
    if (tried.count < 2 || fit->whole.error->status) return;
    const path own = path_of(tried.penalties, tried.count, tried.chosen);
    plot_shrinkage(page, results, fit, &own, tried.title);
    if (fit->coefficients.index < fit->target.count) plot_choice(page, fit, &tried, &own);
    free(own.places);
    free(own.order);
}

void sf_plot_linear(FILE *page, const sf_record *results, sf_error *error)
{
    const size_t count = sf_linear_fit_count(results, error);
    fputs("<div class=\"plots\">\n", page);
    for (size_t i = 0; !error->status && i < sf_min(count, MOST_TARGETS); i++) {
        const sf_linear_fit fit = sf_linear_fit_at(results, i, error);
        plot_coefficients(page, results, &fit);
        if (fit.is_tested) plot_evidence(page, &fit);
        plot_curves(page, &fit);
        plot_path(page, results, &fit);
        if (i > 0) continue;
        sf_plot_folds(page, sf_view_of(fit.whole.group, "cv", error),
                      fit.is_least_squares ? "rmse" : "deviance");
        sf_plot_diagnostics(page, results, "linear", error);
    }
    fputs("</div>\n", page);
    if (count > MOST_TARGETS)
        fprintf(page, "<p>These are the first %d of %zu sets of coefficients.</p>\n", MOST_TARGETS,
                count);
}
