/* The parts of a plot, as inline SVG. Lengths are in the units of its view box, which are about a
 * pixel each. Values that are not finite are never drawn. */
#ifndef SF_REPORT_CHART_H
#define SF_REPORT_CHART_H

#include <math.h>

#include "report/page.h"

/* The widths of the two sizes of figure, the height of a named row, and the colours. */
enum { SF_WIDE = 530, SF_NARROW = 245, SF_ROW = 18, SF_COLOURS = 8 };

/* Puts the values from `low` to `high` at the places from `start` to `end`. */
typedef struct {
    double start, end, low, high;
    bool whole; /* ticks fall on whole numbers only */
} sf_axis;

/* With no values yet. */
static inline sf_axis sf_axis_between(double start, double end)
{
    return (sf_axis){start, end, INFINITY, -INFINITY, false};
}

void sf_axis_include(sf_axis *axis, double value);

/* The nearer end for a value beyond the axis; the middle if the axis has a single value. */
double sf_axis_place(const sf_axis *axis, double value);

void sf_chart_begin(FILE *page, double width, double height, const char *description);
void sf_chart_end(FILE *page);

/* Round values, with a rule for each: of x from `top` to `bottom`, and of y across x. */
void sf_chart_x_ticks(FILE *page, const sf_axis *x, double top, double bottom);
void sf_chart_y_ticks(FILE *page, const sf_axis *y, const sf_axis *x);

/* `style` is classes of the page's style sheet. */
void sf_chart_rule(FILE *page, const char *style, double x1, double y1, double x2, double y2);
void sf_chart_box(FILE *page, const char *style, double x1, double y1, double x2, double y2);
void sf_chart_dot(FILE *page, const char *style, double x, double y);

/* Text centred on `y`, cut to about `room`, and whole under the pointer. */
void sf_chart_text(FILE *page, const char *style, double x, double y, double room,
                   const char *text);
/* The same, reading upwards and ending at `y`. */
void sf_chart_upright_text(FILE *page, double x, double y, double room, const char *text);

void sf_chart_number(FILE *page, const char *style, double x, double y, int digits, double value);

/* The class of a series' colour; grey from SF_COLOURS on. */
const char *sf_chart_colour(size_t series);

/* A line through `count` points, which are thinned if they are too many to see. */
void sf_chart_line(FILE *page, size_t series, const sf_axis *x, const sf_axis *y, const double *xs,
                   const double *ys, size_t count);

/* The area between two lines, in the pale of a series' colour. */
void sf_chart_band(FILE *page, size_t series, const sf_axis *x, const sf_axis *y, const double *xs,
                   const double *lows, const double *highs, size_t count);

/* Names the first series. It stands before the chart. */
void sf_chart_key(FILE *page, const char *const *names, size_t count);

/* The room for names that stand at the left of their rows, up to `most`. */
double sf_chart_room(const sf_strings *names, double most);

/* A whole chart of bars, each with its name, and its size followed by `unit`. */
void sf_chart_bars(FILE *page, double width, const sf_strings *names, const double *values,
                   const char *unit, const char *description);

#endif
