/* The draft of a table's predictions: an HDF5 file that all ranks write at once, block by block and
 * in any order, and that a later attempt can carry on with. */
#ifndef SF_TABLE_WRITE_PREDICTIONS_H
#define SF_TABLE_WRITE_PREDICTIONS_H

#include "store/record.h"
#include "table/table.h"

typedef struct sf_predictions sf_predictions;

/* A dataset of doubles, [rows][outputs][terms], less either of the last two that is 1. If all rows
 * of a cube are written, they take its shape. */
typedef struct {
    char *path;
    size_t outputs, terms;
    bool has_integers; /* of 64 bits, in place of the doubles */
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

    /* [blocks + 1] Where each block's rows start in a file that holds only some; or null. Such a
     * file has their numbers in /row. */
    const int64_t *block_starts;

    /* A group of integer arrays, whose values are known only at the end. It becomes /counts. */
    const sf_record *counts;
} sf_predictions_plan;

/* Not collective. Adds the scored files, and the first row of each, to the group `run`. */
void sf_predictions_describe_files(const sf_table *table, sf_record *run);

/* Not collective. Touches no file. */
sf_predictions *sf_predictions_create(const sf_team *team, sf_predictions_plan plan);

/* Not collective. Leaves the file as it is. Accepts null. */
void sf_predictions_destroy(sf_predictions *predictions);

/* Collective. Starts the file `draft`, which also holds rank 0's `description`. That gains
 * the dimensions if the file takes the shape of a cube. */
sf_status sf_predictions_start(sf_predictions *predictions, const char *draft,
                               sf_record *description, sf_error *error);

/* Collective. Brings the blocks that were added to the disk, and notes in `state` how to go on. */
sf_status sf_predictions_save(sf_predictions *predictions, sf_record *state, sf_error *error);

/* Collective. Goes on with a file of the same plan, in which the blocks `done` were saved. They are
 * to be checked before any is added. */
sf_status sf_predictions_resume(sf_predictions *predictions, const char *draft,
                                const sf_record *state, const sf_ranges *done, sf_error *error);

/* Collective. Reads some more of what was saved, and sets `*checked` after the last. SF_INVALID if
 * the file is not as it was. */
sf_status sf_predictions_check(sf_predictions *predictions, bool *checked, sf_error *error);

/* The next four are not collective, and threads may call them at once. One thread gives all the
 * tiles of a block, in order. */

/* Starts the thread's tile at `first_row` of the table, of which `count` rows are to be written.
 * The other three then fill it, unless it is empty. */
sf_status sf_predictions_open_tile(sf_predictions *predictions, size_t thread, sf_row first_row,
                                   size_t count, sf_error *error);

/* Takes some rows of one output; they count from the start of the tile. */
sf_status sf_predictions_put(sf_predictions *predictions, size_t thread, size_t output,
                             sf_range rows, const void *values, sf_error *error);

/* For a file that holds only some rows: their numbers in the table. */
sf_status sf_predictions_number(sf_predictions *predictions, size_t thread, const sf_row *numbers,
                                sf_error *error);

/* Takes the `cells` of a copied column, in its settled type, and for text their `lengths`. */
sf_status sf_predictions_copy(sf_predictions *predictions, size_t thread, size_t column,
                              const char *cells, const double *lengths, sf_error *error);

/* Collective. Writes the counts. The file is then whole, on disk and closed. */
sf_status sf_predictions_finish(sf_predictions *predictions, sf_error *error);

#endif
