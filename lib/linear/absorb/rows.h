/* The rows of a model with fixed effects, in memory.
 *
 * The set of effects with the most levels is the lead. Rows are sorted by their level in it, and
 * then by their numbers; those of one level are a run. Runs form chunks that depend only on the
 * table, and each rank owns some chunks. So a sum over a chunk has the same bits on any layout. */
#ifndef SF_LINEAR_ABSORB_ROWS_H
#define SF_LINEAR_ABSORB_ROWS_H

#include "linear/errors/key_set.h"
#include "linear/frame.h"

/* All sets' levels are numbered in one series, in which those of the lead come last. The others
 * are shared: any rank may have rows of them. */
typedef struct {
    size_t count, lead;
    size_t starts[SF_MAX_ABSORBED], sizes[SF_MAX_ABSORBED]; /* in the job's order */
    size_t shared, total;
} sf_effect_sets;

typedef struct {
    const sf_context *context;
    const sf_frame *frame;
    const sf_key_set *keys;         /* [sets.count] */
    const sf_key_set *cluster_keys; /* or null */
    sf_effect_sets sets;
    size_t others; /* the sets beside the lead */

    size_t column_count, *columns; /* those of the design that are fitted */
    size_t width;                  /* one more, for the working target */

    size_t *owners;                /* [ranks + 1] each rank's first level of the lead */
    size_t first_level, run_count; /* this rank's, in the series */
    size_t chunk_count, *chunks;   /* [chunk_count + 1] the first run of each */
    size_t most_rows;              /* that this rank can get */
    struct sf_staging *staging;    /* [threads] until the rows are sorted */

    /* Once they are sorted. A row that has been dropped has the weight 0. */
    size_t count, *runs; /* [run_count + 1] the first row of each */
    uint32_t *levels;    /* [count][others] */
    sf_group *clusters;  /* or null */
    double *values;      /* [count][width] */
    double *targets, *weights;
    double *offsets; /* or null */
} sf_effect_rows;

/* Not collective. The frame and the keys are settled, and outlive the rows. */
sf_effect_rows sf_effect_rows_create(const sf_frame *frame, const sf_key_set *keys,
                                     const sf_key_set *cluster_keys);
void sf_effect_rows_free(sf_effect_rows *rows); /* accepts {0} */

/* Not collective. The most that a row takes, which is while the rows are sorted. */
double sf_effect_row_bytes(const sf_linear_settings *settings, const sf_schema *schema,
                           size_t columns);

/* Not collective; threads may call it at once. Keeps the rows of a tile that the model can use. */
sf_status sf_effect_rows_add(const sf_effect_rows *rows, const sf_rows *tile, sf_error *error);

/* Collective. After the last tile. */
void sf_effect_rows_sort(sf_effect_rows *rows);

typedef struct {
    size_t thread;
    size_t first_run, end_run, first_row, end_row;
} sf_chunk;

/* Not collective. Threads call `visit` at once, for each chunk of this rank. */
typedef void sf_chunk_visit(void *context, const sf_chunk *chunk);
void sf_effect_rows_visit(const sf_effect_rows *rows, sf_chunk_visit *visit, void *context);

#endif
