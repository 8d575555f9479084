#include "report/chart.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MOST_TICKS = 12, MOST_POINTS = 500 };

/* A generous mean, for the charts' font. */
static const double letter_width = 6.2;

void sf_axis_include(sf_axis *axis, double value)
{
    if (!isfinite(value)) return;
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

/* Halves keep the difference of two huge values finite. */
static double half_span(const sf_axis *axis)
{
    return axis->high / 2 - axis->low / 2;
}

double sf_axis_place(const sf_axis *axis, double value)
{
    const double share = half_span(axis) > 0 ? (value / 2 - axis->low / 2) / half_span(axis) : 0.5;
    return axis->start + fmin(fmax(share, 0), 1) * (axis->end - axis->start);
}

void sf_chart_begin(FILE *page, double width, double height, const char *description)
{
    fprintf(page, "<svg viewBox=\"0 0 %.0f %.0f\" role=\"img\" aria-label=\"", width, height);
    sf_page_text(page, "%s", description);
    fputs("\">\n", page);
}

void sf_chart_end(FILE *page)
{
    fputs("</svg>\n", page);
}

void sf_chart_rule(FILE *page, const char *style, double x1, double y1, double x2, double y2)
{
    fprintf(page, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", style,
            x1, y1, x2, y2);
}

void sf_chart_box(FILE *page, const char *style, double x1, double y1, double x2, double y2)
{
    fprintf(page, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>\n",
            style, fmin(x1, x2), fmin(y1, y2), fabs(x2 - x1), fabs(y2 - y1));
}

void sf_chart_dot(FILE *page, const char *style, double x, double y)
{
    fprintf(page, "<circle class=\"bar %s\" cx=\"%.1f\" cy=\"%.1f\" r=\"3\"/>\n", style, x, y);
}

void sf_chart_text(FILE *page, const char *style, double x, double y, double room, const char *text)
{
    fprintf(page, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", style, x, y + 4);
    const size_t letters = (size_t)fmax(room / letter_width, 4);
    sf_page_label(page, text, letters);
    if (2 * strlen(text) > letters) {
        fputs("<title>", page);
        sf_page_text(page, "%s", text);
        fputs("</title>", page);
    }
    fputs("</text>\n", page);
}

void sf_chart_upright_text(FILE *page, double x, double y, double room, const char *text)
{
    fprintf(page, "<g transform=\"translate(%.1f %.1f) rotate(-90)\">", x, y);
    sf_chart_text(page, "name end", 0, 0, room, text);
    fputs("</g>\n", page);
}

void sf_chart_number(FILE *page, const char *style, double x, double y, int digits, double value)
{
    if (fabs(value) < 1e6) digits = (int)fmax(digits, floor(log10(fabs(value) + 1)) + 1);
    fprintf(page, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%.*g</text>\n", style, x, y + 4, digits,
            value + 0.0);
}

typedef struct {
    double values[MOST_TICKS];
    size_t count;
    int digits; /* that tell them apart */
} ticks;

/* At multiples of 1, 2 or 5 times a power of ten, `gap` or more apart. */
static ticks choose_ticks(const sf_axis *axis, double gap)
{
    ticks found = {.digits = 6};
    if (!(half_span(axis) > 0)) {
        if (isfinite(axis->low)) found.values[found.count++] = axis->low;
        return found;
    }
    const double least =
                     fmax(half_span(axis) * (2 * gap / fabs(axis->end - axis->start)), axis->whole),
                 power = pow(10, floor(log10(least))), ratio = least / power,
                 step = power * (ratio <= 1   ? 1
                                 : ratio <= 2 ? 2
                                 : ratio <= 5 ? 5
                                              : 10),
                 first = ceil(axis->low / step - 1e-9),
                 largest = fmax(fabs(axis->low), fabs(axis->high));
    found.digits = (int)fmin(fmax(ceil(log10(largest / step)) + 1, 3), 17);
    for (; found.count < MOST_TICKS; found.count++) {
        const double multiple = first + (double)found.count;
        if (!(multiple <= axis->high / step + 1e-9)) break;
        found.values[found.count] = multiple * step;
    }
    return found;
}

void sf_chart_x_ticks(FILE *page, const sf_axis *x, double top, double bottom)
{
    const ticks found = choose_ticks(x, fmax(40, (x->end - x->start) / 9));
    double taken = -INFINITY;
    for (size_t i = 0; i < found.count; i++) {
        const double value = found.values[i], place = sf_axis_place(x, value),
                     reach = letter_width / 2 * snprintf(NULL, 0, "%.*g", found.digits, value),
                     centre = fmax(fmin(place, x->end + 12 - reach), x->start - 12 + reach);
        sf_chart_rule(page, "grid", place, top, place, bottom + 3);
        if (centre - reach < taken) continue;
        sf_chart_number(page, "middle", centre, bottom + 11, found.digits, value);
        taken = centre + reach + 2;
    }
}

void sf_chart_y_ticks(FILE *page, const sf_axis *y, const sf_axis *x)
{
    const ticks found = choose_ticks(y, 26);
    for (size_t i = 0; i < found.count; i++) {
        const double place = sf_axis_place(y, found.values[i]);
        sf_chart_rule(page, "grid", x->start, place, x->end, place);
        sf_chart_number(page, "end", x->start - 6, place, found.digits, found.values[i]);
    }
}

const char *sf_chart_colour(size_t series)
{
    static const char *const names[SF_COLOURS] = {"c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"};
    return series < SF_COLOURS ? names[series] : "rest";
}

void sf_chart_line(FILE *page, size_t series, const sf_axis *x, const sf_axis *y, const double *xs,
                   const double *ys, size_t count)
{
    const size_t stride = count / MOST_POINTS + 1;
    fprintf(page, "<polyline class=\"line %s\" points=\"", sf_chart_colour(series));
    for (size_t i = 0; i < count; i++)
        if ((i % stride == 0 || i + 1 == count) && isfinite(ys[i]))
            fprintf(page, "%.1f,%.1f ", sf_axis_place(x, xs[i]), sf_axis_place(y, ys[i]));
    fputs("\"/>\n", page);
    if (count == 1 && isfinite(*ys))
        sf_chart_dot(page, sf_chart_colour(series), sf_axis_place(x, *xs), sf_axis_place(y, *ys));
}

void sf_chart_band(FILE *page, size_t series, const sf_axis *x, const sf_axis *y, const double *xs,
                   const double *lows, const double *highs, size_t count)
{
    fprintf(page, "<polygon class=\"band %s\" points=\"", sf_chart_colour(series));
    for (size_t step = 0; step < 2 * count; step++) {
        const size_t i = step < count ? step : 2 * count - 1 - step;
        if (isfinite(lows[i]) && isfinite(highs[i]))
            fprintf(page, "%.1f,%.1f ", sf_axis_place(x, xs[i]),
                    sf_axis_place(y, step < count ? lows[i] : highs[i]));
    }
    fputs("\"/>\n", page);
}

void sf_chart_key(FILE *page, const char *const *names, size_t count)
{
    fputs("<ul class=\"key\">", page);
    for (size_t i = 0; i < count; i++) {
        fprintf(page, "<li><i class=\"%s\"></i>", sf_chart_colour(i));
        sf_page_label(page, names[i], 40);
        fputs("</li>", page);
    }
    fputs("</ul>\n", page);
}

/* With a third to spare, for capitals. */
double sf_chart_room(const sf_strings *names, double most)
{
    size_t longest = 4;
    for (size_t i = 0; i < names->count; i++) longest = sf_max(longest, strlen(names->items[i]));
    return fmin(most, letter_width * ((double)longest + fmin((double)longest, 4)));
}

void sf_chart_bars(FILE *page, double width, const sf_strings *names, const double *values,
                   const char *unit, const char *description)
{
    const double room = sf_chart_room(names, 0.44 * width);
    sf_axis x = sf_axis_between(room + 8, width - 58);
    sf_axis_include(&x, 0);
    for (size_t i = 0; i < names->count; i++) sf_axis_include(&x, fabs(values[i]));
    if (x.high == 0) x.high = 1;

    const double count = (double)names->count,
                 row = width < SF_WIDE ? SF_ROW : fmin(fmax(260 / count, SF_ROW), 1.6 * SF_ROW);
    sf_chart_begin(page, width, count * row + 4, description);
    for (size_t i = 0; i < names->count; i++) {
        const double y = ((double)i + 0.5) * row + 1, size = fabs(values[i]),
                     end = sf_axis_place(&x, size);
        sf_chart_text(page, "name end", room + 2, y, room, names->items[i]);
        if (!isfinite(size)) continue;
        sf_chart_box(page, values[i] < 0 ? "bar c1" : "bar c0", x.start, y - row / 3, end,
                     y + row / 3);
        fprintf(page, "<text x=\"%.1f\" y=\"%.1f\">", end + 4, y + 4);
        fprintf(page, size < 1e6 ? "%.*f%s</text>\n" : "%.*e%s</text>\n",
                size >= 100 || size == 0 ? 0
                : size >= 10             ? 1
                : size >= 1              ? 2
                                         : 3,
                values[i], unit);
    }
    sf_chart_end(page);
}
