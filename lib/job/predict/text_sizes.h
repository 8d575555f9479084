/* How much room copied text takes in the predictions, which must be known before they are laid out.
 *
 * A column gets cells of one width, unless text of variable length would take under half the room,
 * as when one id is far longer than the rest. Not collective, but for the merge. */
#ifndef SF_JOB_PREDICT_TEXT_SIZES_H
#define SF_JOB_PREDICT_TEXT_SIZES_H

#include "rows/reader.h"

typedef struct {
    sf_table *table;
    size_t count, *columns; /* that must be measured */
    size_t *declared;       /* [count] the sizes that they came with */
    uint64_t *longest;      /* [count] */
    uint64_t *heap_bytes;   /* [count][blocks] */
    int64_t **heap_starts;  /* once settled, as in sf_predictions_plan */
} sf_text_sizes;

sf_text_sizes sf_text_sizes_create(sf_table *table);

/* Gives the columns their declared sizes back. */
void sf_text_sizes_free(sf_text_sizes *sizes);

/* Threads may call it at once, for tiles of different blocks. */
sf_status sf_text_sizes_add(sf_text_sizes *sizes, const sf_tile *tile, sf_error *error);

/* Collective. Gives every rank what any has measured. */
void sf_text_sizes_merge(sf_text_sizes *sizes, const sf_team *team);

void sf_text_sizes_save(const sf_text_sizes *sizes, sf_record *group);
sf_status sf_text_sizes_restore(sf_text_sizes *sizes, const sf_record *group, sf_error *error);

/* Once all blocks are merged: gives a size to the table's columns that lack one, and chooses each
 * column's form. */
void sf_text_sizes_settle(sf_text_sizes *sizes);

#endif
