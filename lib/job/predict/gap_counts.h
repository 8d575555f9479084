/* Counts of the rows that the models could not score as they were meant to: those with a level that
 * training never saw, and those whose prediction is NaN. Not collective, but for the merge. */
#ifndef SF_JOB_PREDICT_GAP_COUNTS_H
#define SF_JOB_PREDICT_GAP_COUNTS_H

#include "job/predict/predictor.h"

typedef struct sf_gap_counts sf_gap_counts;

sf_gap_counts *sf_gap_counts_create(const sf_predictor *predictor);

/* Accepts null. */
void sf_gap_counts_destroy(sf_gap_counts *gaps);

/* Threads may call these at once. `predictions` is [rows][outputs]. */
void sf_gap_counts_levels(sf_gap_counts *gaps, size_t thread, const sf_tile *tile);
void sf_gap_counts_groups(sf_gap_counts *gaps, size_t thread, const sf_group *groups, size_t rows);
void sf_gap_counts_flags(sf_gap_counts *gaps, size_t thread, const sf_tile *tile);
void sf_gap_counts_predictions(sf_gap_counts *gaps, size_t thread, const sf_tile *tile,
                               size_t model, const double *predictions);

/* Collective. Adds what all threads have counted to the totals. */
void sf_gap_counts_merge(sf_gap_counts *gaps);

/* The totals, as the group /counts of the predictions holds them. */
const sf_record *sf_gap_counts_totals(const sf_gap_counts *gaps);
sf_status sf_gap_counts_restore(sf_gap_counts *gaps, const sf_record *totals, sf_error *error);

/* Logs the totals of the whole table, and refuses one of which no model could score a row. */
sf_status sf_gap_counts_report(const sf_gap_counts *gaps, sf_row rows, sf_error *error);

#endif
