/* One axis of a histogram: its edges, and the cell that a value falls into. Not collective. */
#ifndef SF_HISTOGRAMS_AXIS_H
#define SF_HISTOGRAMS_AXIS_H

#include "core/text.h"
#include "kernels/kernels.h"

enum { SF_MAX_HISTOGRAM_AXES = 6, SF_MAX_AXIS_BINS = 1 << 24 };

typedef enum { SF_REGULAR_AXIS, SF_LOG_AXIS, SF_EDGES_AXIS, SF_LEVELS_AXIS } sf_axis_kind;

typedef struct {
    sf_axis_kind kind;
    char *column;
    size_t bins;   /* 0 for levels */
    double *edges; /* [bins + 1], rising; null for levels */
} sf_axis;

/* As a job file has it. Null past the last. */
const char *sf_axis_kind_name(size_t kind);

/* Gives a regular or logarithmic axis its edges, of which the first and the last are as given. They
 * are the same on every CPU. Equal ones among them are for the caller to refuse. */
void sf_axis_space_edges(sf_axis *axis, size_t bins, double low, double high);

/* Of a numeric axis: the bins, after the underflow and before the overflow. */
static inline size_t sf_axis_cell_count(const sf_axis *axis)
{
    return axis->bins + 2;
}

/* cells[r] = how many edges are ≤ values[r]; any cell for NaN. `values` is a tile's column. */
void sf_axis_locate(const sf_axis *axis, const sf_kernels *kernels, const double *values,
                    size_t count, int32_t *cells);

#endif
