/* Some evenly spread runs of a table's rows, of which each rank ends up with some whole columns.
 * Results never depend on it. */
#ifndef SF_QUANTILES_SAMPLE_H
#define SF_QUANTILES_SAMPLE_H

#include "stage/stage.h"

typedef struct {
    size_t runs, run_rows; /* the second is a multiple of SF_LANES */
    size_t first, count;   /* this rank's among the columns */

    /* [count][runs] Each is [run_rows], with NaN for a row that does not count. */
    const double **values;
    double scale; /* about how many values of the table each one stands for */
    double *memory;
} sf_sampled_runs;

/* Collective. It takes up to `room` bytes on a rank, alike on all, and twice that while ranks
 * exchange it. With `weighted`, a row is drawn in proportion to its weight. Returns false if a
 * sample would cost too much of a pass, or cannot be read, which the pass will then report. It then
 * holds nothing. */
bool sf_sample_runs(const sf_context *context, const size_t *columns, size_t count, bool weighted,
                    double room, sf_sampled_runs *sample);

/* The largest sample of which no rank holds over `room` bytes, whether as the runs that it reads or
 * as the columns that it gets. */
double sf_sample_most_rows(size_t columns, size_t runs, size_t ranks, double room);

void sf_sampled_runs_clear(sf_sampled_runs *sample);

#endif
