/* The cells of all a job's histograms while rows are folded into them.
 *
 * Threads fill lanes: one each, or fewer once the cells are many. Merging moves the lanes of all
 * ranks into the totals, of which every rank holds a copy. Only `merge` is collective. */
#ifndef SF_HISTOGRAMS_FILLING_H
#define SF_HISTOGRAMS_FILLING_H

#include "histograms/settings.h"
#include "stage/stage.h"

typedef struct sf_filling sf_filling;

/* Null after a failure, which is alike on all ranks. */
sf_filling *sf_filling_create(const sf_context *context, const sf_histogram_settings *settings,
                              sf_error *error);

/* Accepts null. */
void sf_filling_destroy(sf_filling *self);

/* An estimate of a rank's memory for so many cells. */
double sf_filling_bytes(const sf_context *context, double cells);

/* Threads may call this at once. */
sf_status sf_filling_fold(sf_filling *self, const sf_rows *rows, sf_error *error);

/* Collective. If the levels of all ranks together make too many cells, it keeps the levels alone,
 * so that `fold`, `check` and `restore` will refuse them. */
void sf_filling_merge(sf_filling *self);
sf_status sf_filling_check(const sf_filling *self, sf_error *error);

/* These act on the totals. Restoring adds to what they hold. */
void sf_filling_save(const sf_filling *self, sf_record *state);
sf_status sf_filling_restore(sf_filling *self, const sf_record *state, sf_error *error);

/* Writes the cells of one histogram, and the levels of its axes. */
void sf_filling_write(const sf_filling *self, size_t index, sf_record *group);

#endif
