/* The draft of a table's predictions: an HDF5 file that all ranks write at once, block by block and
 * in any order, and that a later attempt can carry on with. */
#ifndef SF_TABLE_WRITE_PREDICTIONS_H
#define SF_TABLE_WRITE_PREDICTIONS_H

#include "rows/reader.h"
#include "store/record.h"

typedef struct sf_predictions sf_predictions;

/* A dataset of doubles, [rows][outputs][terms], less either of the last two that is 1. */
typedef struct {
    char *path;
    size_t outputs, terms;
} sf_prediction_shape;

/* Each copied column of the table also gets a dataset, under /columns. All must outlive the draft.
 */
typedef struct {
    const char *name; /* for messages */
    const sf_table *table;
    const sf_prediction_shape *outputs;
    size_t output_count;

    /* [columns] Null but for text of variable length: [blocks + 1] where each block's collections
     * start in the column's heap. A tile makes one collection; see store/heap.h. */
    int64_t *const *heap_starts;

    /* A group of integer arrays, whose values are known only at the end. It becomes /counts. */
    const sf_record *counts;
} sf_predictions_plan;

/* Not collective. Touches no file. */
sf_predictions *sf_predictions_create(const sf_team *team, sf_predictions_plan plan);

/* Not collective. Leaves the file as it is. Accepts null. */
void sf_predictions_destroy(sf_predictions *predictions);

/* Collective. Starts the file `draft`, which also holds rank 0's `description`. */
sf_status sf_predictions_start(sf_predictions *predictions, const char *draft,
                               const sf_record *description, sf_error *error);

/* Collective. Brings the blocks that were added to the disk, and notes in `state` how to go on. */
sf_status sf_predictions_save(sf_predictions *predictions, sf_record *state, sf_error *error);

/* Collective. Goes on with a file of the same plan, in which the blocks `done` were saved. They are
 * to be checked before any is added. */
sf_status sf_predictions_resume(sf_predictions *predictions, const char *draft,
                                const sf_record *state, const sf_ranges *done, sf_error *error);

/* Collective. Reads some more of what was saved, and sets `*checked` after the last. SF_INVALID if
 * the file is not as it was. */
sf_status sf_predictions_check(sf_predictions *predictions, bool *checked, sf_error *error);

/* Not collective; threads may call it at once. Takes some rows of one output. */
sf_status sf_predictions_put(sf_predictions *predictions, size_t thread, size_t output,
                             sf_range rows, const double *values, sf_error *error);

/* Likewise, the copied columns of a tile. One thread gives all the tiles of a block, in order. */
sf_status sf_predictions_copy(sf_predictions *predictions, size_t thread, const sf_tile *tile,
                              sf_error *error);

/* Collective. Writes the counts. The file is then whole, on disk and closed. */
sf_status sf_predictions_finish(sf_predictions *predictions, sf_error *error);

#endif
