/* The figures by which `stats` describes a column, of the whole table or of a group. */
#ifndef SF_STATS_FIGURES_H
#define SF_STATS_FIGURES_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SF_SUM,
    SF_MEAN,
    SF_VARIANCE,
    SF_STD,
    SF_MIN,
    SF_MAX,
    SF_NORM_L1,
    SF_NORM_L2,
    SF_SKEWNESS,
    SF_KURTOSIS,
    SF_FIGURES
} sf_figure;

/* In the results. */
extern const char *const sf_figure_names[SF_FIGURES];

/* Sets the extremes of `count` values, and the other figures as far as those decide them; the rest
 * become NaN. Returns whether that is all, as it is without values or with an infinite one. */
bool sf_figures_from_extremes(int64_t count, double min, double max, double figures[SF_FIGURES]);

/* Processors differ in the sign of the NaN that arithmetic gives. */
static inline double sf_figure_stored(double figure)
{
    return isnan(figure) ? NAN : figure;
}

/* Weights that were scaled to add up to 1 leave a variance void, or as large as rounding makes it.
 */
static inline bool sf_weights_are_light(int64_t count, double weight)
{
    return weight < 2 && count > 1;
}

/* For so many `things`, such as "of the columns", of which that is true. */
void sf_log_light_weights(int64_t count, const char *things);

#endif
