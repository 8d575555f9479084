/* Counts of the rows that the models could not score as they were meant to: those with a level that
 * training never saw, and those whose prediction is NaN. Not collective, but for the merge. */
#ifndef SF_JOB_PREDICT_GAP_COUNTS_H
#define SF_JOB_PREDICT_GAP_COUNTS_H

#include "job/predict/predictor.h"

typedef struct sf_tally sf_tally;

sf_tally *sf_tally_create(const sf_predictor *predictor);

/* Accepts null. */
void sf_tally_destroy(sf_tally *tally);

/* Threads may call these two at once. `predictions` is [rows][outputs]. */
void sf_tally_levels(sf_tally *tally, size_t thread, const sf_tile *tile);
void sf_tally_predictions(sf_tally *tally, size_t thread, const sf_tile *tile, size_t model,
                          const double *predictions);

/* Collective. Adds what all threads have counted to the totals. */
void sf_tally_merge(sf_tally *tally);

/* The totals, as the group /counts of the predictions holds them. */
const sf_record *sf_tally_totals(const sf_tally *tally);
sf_status sf_tally_restore(sf_tally *tally, const sf_record *totals, sf_error *error);

/* Logs the totals of the whole table, and refuses one of which no model could score a row. */
sf_status sf_tally_report(const sf_tally *tally, sf_error *error);

#endif
