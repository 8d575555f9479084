#include "histograms/axis.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/elementary.h"
#include "core/memory.h"
#include "table/table.h"

const char *sf_axis_kind_name(size_t kind)
{
    static const char *const names[] = {[SF_REGULAR_AXIS] = "regular",
                                        [SF_LOG_AXIS] = "log",
                                        [SF_EDGES_AXIS] = "edges",
                                        [SF_LEVELS_AXIS] = "levels"};
    return kind < SF_COUNT(names) ? names[kind] : NULL;
}

/* With the arithmetic of numpy.linspace, so that both count alike. The kernel has it too. */
static inline double regular_edge(double index, double low, double width)
{
    return index * width + low;
}

/* An edge that misses a short decimal only by rounding becomes that decimal. Otherwise 1000 might
 * lie just below the edge that is meant to be 1000. */
static double log_edge(double share, double log_low, double log_high)
{
    const double edge = sf_exp(log_low + share * (log_high - log_low));
    const double slack = 4 * DBL_EPSILON * (1 + fmax(fabs(log_low), fabs(log_high)));
    char text[32];
    snprintf(text, sizeof text, "%.12g", edge);
    const double decimal = strtod(text, NULL);
    return fabs(decimal - edge) <= slack * edge ? decimal : edge;
}

void sf_axis_space_edges(sf_axis *axis, size_t bins, double low, double high)
{
    axis->bins = bins;
    axis->edges = sf_alloc(bins + 1, sizeof *axis->edges);
    for (size_t i = 1; i < bins; i++)
        axis->edges[i] =
            axis->kind == SF_LOG_AXIS
                ? log_edge((double)i / (double)bins, sf_logarithm(low), sf_logarithm(high))
                : regular_edge((double)i, low, (high - low) / (double)bins);
    axis->edges[0] = low;
    axis->edges[bins] = high;
}

/* Whether rounding moves no edge, and no value's place among them, by a fair part of a bin. */
static bool has_even_edges(const sf_axis *axis)
{
    const double low = axis->edges[0], high = axis->edges[axis->bins];
    const double finest = fmax(0x1p-48 * fmax(fabs(low), fabs(high)), DBL_MIN);
    return axis->kind == SF_REGULAR_AXIS && (high - low) / (double)axis->bins >= finest;
}

/* All values take each step of a binary search together, so that none waits for its own loads. */
static void locate_by_search(const sf_axis *axis, const double *values, size_t count,
                             int32_t *cells)
{
    const double *edges = axis->edges;
    memset(cells, 0, count * sizeof *cells);
    for (int32_t left = (int32_t)axis->bins + 1; left > 1; left -= left / 2) {
        const int32_t half = left / 2;
#pragma GCC unroll 4
        for (size_t r = 0; r < count; r++)
            cells[r] += half & -(values[r] >= edges[cells[r] + half]);
    }
    for (size_t r = 0; r < count; r++) cells[r] += values[r] >= edges[cells[r]];
}

/* The trees' kernel searches few edges far quicker. */
static void locate_among_few(const sf_axis *axis, const sf_kernels *kernels, const double *values,
                             size_t count, int32_t *restrict cells)
{
    double cuts[SF_MAX_BINS];
    for (size_t i = 0; i < SF_MAX_BINS; i++) cuts[i] = i <= axis->bins ? axis->edges[i] : NAN;
    uint8_t bins[SF_MAX_TILE_ROWS];
    kernels->bin(values, sf_round_up(count, SF_LANES), cuts, bins);
    for (size_t r = 0; r < count; r++) cells[r] = bins[r] - (bins[r] > 0);
}

void sf_axis_locate(const sf_axis *axis, const sf_kernels *kernels, const double *values,
                    size_t count, int32_t *cells)
{
    if (has_even_edges(axis))
        kernels->regular_bins(values, count, axis->edges[0], axis->edges[axis->bins],
                              (double)axis->bins, cells);
    else if (axis->bins + 1 <= SF_MAX_BINS - 2)
        locate_among_few(axis, kernels, values, count, cells);
    else
        locate_by_search(axis, values, count, cells);
}
