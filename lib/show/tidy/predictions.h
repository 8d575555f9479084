/* A file of predictions as a tidy table. Nothing here is collective. */
#ifndef SF_SHOW_TIDY_PREDICTIONS_H
#define SF_SHOW_TIDY_PREDICTIONS_H

#include "show/tidy/table.h"

/* The path of the table with every model's columns. */
#define SF_PREDICTIONS_TABLE "predictions"

/* A row for each row that was scored: its number or coordinates, the copied columns, and a column
 * for each output at `path`, which may also be one model or one of its datasets. Clear the table
 * whatever the outcome. */
sf_status sf_tidy_of_predictions(const sf_record *predictions, const char *path, sf_tidy *table,
                                 sf_error *error);

/* The column for one of `count` outputs of a model, whose group is in results or in predictions.
 * The caller frees it. */
char *sf_prediction_name(const sf_record *model, size_t output, size_t count);

#endif
