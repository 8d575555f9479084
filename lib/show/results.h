/* Reading results for display. What is absent is simply not shown; what has the wrong kind or size
 * is recorded as SF_INVALID. Nothing here is collective. */
#ifndef SF_SHOW_RESULTS_H
#define SF_SHOW_RESULTS_H

#include "core/order.h"
#include "store/record.h"

/* Reads a results file, or the newest checkpoint in the folder of a run or an update. A checkpoint
 * gains the text "unfinished", which says how far it is. */
sf_status sf_results_read(const char *path, bool with_additions, sf_record **results,
                          sf_error *error);

/* The same, less what only the program reads. */
sf_status sf_results_open(const char *path, bool with_additions, sf_record **results,
                          sf_error *error);

/* The same, but the file may also hold predictions, whose rows then stay in it. */
sf_status sf_shown_file_open(const char *path, bool with_additions, sf_record **record,
                             bool *has_predictions, sf_error *error);

/* The value of a setting such as "trees.rounds", or "" if it had no effect on the job. */
const char *sf_results_setting(const sf_record *results, const char *name);

/* Of the partitions under [input] files. */
int64_t sf_results_rows(const sf_record *results);

/* One of the `count` parts along the first axis of a group's arrays, such as one target's. */
typedef struct {
    const sf_record *group;
    size_t index, count;
    sf_error *error;
} sf_view;

/* The whole of a group, as one part. */
sf_view sf_view_of(const sf_record *results, const char *path, sf_error *error);

/* Null after a failure. */
const double *sf_view_doubles(sf_view view, const char *path, size_t count);
const int64_t *sf_view_integers(sf_view view, const char *path, size_t count);

/* Null also if it is absent. */
const double *sf_view_optional(sf_view view, const char *path, size_t count);

/* A double or an integer; NaN if it is absent. */
double sf_view_number(sf_view view, const char *path);

/* A whole array of doubles, of any length. */
const double *sf_view_series(sf_view view, const char *path, size_t *count);

/* The indices of the `most` greatest counts, in falling order. Returns how many there are. */
size_t sf_greatest_counts(const int64_t *counts, size_t count, size_t *order, size_t most);

/* How many rounds the trees predict with; early stopping drops those after the best. */
size_t sf_rounds_kept(const sf_record *results, sf_error *error);

#endif
