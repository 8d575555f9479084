/* Finds the values at given positions in the sorted order of several columns, without sorting,
 * keeping or moving the data.
 *
 * Values become integer keys. Each pass counts the keys in some windows into buckets, and notes
 * each bucket's least and greatest key. The bucket that holds a wanted position is its next window;
 * the search ends when the position is the first or last in its bucket, or the bucket holds one
 * key. A window shrinks at least 16-fold in a pass, so there are at most 16, whatever the data. */
#ifndef SF_QUANTILES_SELECTOR_H
#define SF_QUANTILES_SELECTOR_H

#include "stage/summary.h"

typedef struct sf_selector sf_selector;

/* `positions` is the number wanted in each column, and no column has over `most_values`. */
sf_selector *sf_selector_create(size_t columns, size_t positions, int64_t most_values,
                                size_t threads);
void sf_selector_destroy(sf_selector *self);

/* An upper bound on its memory. */
double sf_selector_bytes(size_t columns, size_t positions, int64_t most_values, size_t threads);

/* Skips NaN. Threads may call this at once. */
void sf_selector_fold(sf_selector *self, size_t thread, size_t column, const double *values,
                      size_t count);

/* Collective. */
void sf_selector_merge(sf_selector *self, const sf_team *team);

/* Gives, from the number of values in a column, the positions wanted in it, counted from 0. */
typedef void sf_positions_of(const void *context, int64_t count, int64_t *positions);

/* Ends a pass. Fails if the pass did not see the same values as the one before. */
sf_status sf_selector_narrow(sf_selector *self, sf_positions_of *positions_of, const void *context,
                             sf_error *error);

bool sf_selector_is_done(const sf_selector *self);

/* Once it is done. A column without values has NaN at every position. */
int64_t sf_selector_count(const sf_selector *self, size_t column);
double sf_selector_value(const sf_selector *self, size_t column, size_t position);

void sf_selector_save(const sf_selector *self, sf_record *state);
sf_status sf_selector_restore(sf_selector *self, const sf_record *state, sf_error *error);

#endif
