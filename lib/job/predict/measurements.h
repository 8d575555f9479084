/* What must be known before the predictions are laid out: how many rows of each block are scored,
 * and the form of each copied column. Not collective, but for the merge.
 *
 * Text gets cells of one width, unless text of variable length would take under half the room, as
 * when one id is far longer than the rest. A derived integer or condition stays one, unless it is
 * missing or too large somewhere; then it becomes a double. */
#ifndef SF_JOB_PREDICT_MEASUREMENTS_H
#define SF_JOB_PREDICT_MEASUREMENTS_H

#include "rows/tile.h"

typedef struct {
    sf_table *table;
    size_t count, *columns; /* that must be measured */
    sf_column *declared;    /* [count] for the sizes and types that they came with */
    uint64_t *longest;      /* [count] for numbers, 1 if they need doubles */
    uint64_t *heap_bytes;   /* [count][blocks] */
    int64_t **heap_starts;  /* once settled, as in sf_predictions_plan */
    uint64_t *chosen;       /* [blocks] their rows that pass the filter; null without one */
    int64_t *block_starts;  /* once settled, as in sf_predictions_plan */
} sf_measurements;

sf_measurements sf_measurements_create(sf_table *table);

/* Whether there is anything to measure. */
static inline bool sf_measurements_are_needed(const sf_measurements *sizes)
{
    return sizes->count > 0 || sizes->chosen;
}

/* The rows that are scored. With a filter, they must have been settled. */
sf_row sf_measurements_rows(const sf_measurements *sizes);

/* Gives the columns their declared sizes back. */
void sf_measurements_free(sf_measurements *sizes);

/* Threads may call it at once, for tiles of different blocks. */
sf_status sf_measurements_add(sf_measurements *sizes, const sf_tile *tile, sf_error *error);

/* Collective. Gives every rank what any has measured. */
void sf_measurements_merge(sf_measurements *sizes, const sf_team *team);

void sf_measurements_save(const sf_measurements *sizes, sf_record *group);
sf_status sf_measurements_restore(sf_measurements *sizes, const sf_record *group, sf_error *error);

/* Once all blocks are merged: gives a size to the table's columns that lack one, and chooses each
 * column's form. */
void sf_measurements_settle(sf_measurements *sizes);

#endif
