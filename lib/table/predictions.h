/* The file of predictions for a table, written by all ranks at once, and whole or absent. */
#ifndef SF_TABLE_PREDICTIONS_H
#define SF_TABLE_PREDICTIONS_H

#include "store/claim.h"
#include "store/record.h"
#include "table/reader.h"

typedef struct sf_predictions sf_predictions;

/* A dataset of doubles, [rows][outputs][terms], less either of the last two that is 1. */
typedef struct {
    char *path;
    size_t outputs, terms;
} sf_prediction_shape;

/* Collective. Starts a draft with `description`, a dataset for each of `outputs`, and one
 * under /columns for each copied column. `*predictions` must be finished, whatever the outcome. */
sf_status sf_predictions_start(const sf_team *team, const sf_claim *claim, const char *path,
                               const sf_table *table, const sf_prediction_shape *outputs,
                               size_t output_count, const sf_record *description,
                               sf_predictions **predictions, sf_error *error);

/* Not collective; threads may call it at once. Takes a tile's copied cells and values[output][row].
 * A thread's tiles follow each other until one is `last`, and make at most a block. An output
 * whose values are null is left to sf_predictions_put. */
sf_status sf_predictions_add(sf_predictions *predictions, size_t thread, const sf_tile *tile,
                             const double *const *values, bool last, sf_error *error);

/* Not collective; threads may call it at once. Writes some rows of one output without delay. */
sf_status sf_predictions_put(const sf_predictions *predictions, size_t output, sf_range rows,
                             const double *values, sf_error *error);

/* Collective. Publishes the file or, if `error` holds the ranks' common failure, removes the draft.
 */
sf_status sf_predictions_finish(sf_predictions *predictions, sf_error *error);

#endif
