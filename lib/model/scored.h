/* A digest of some validation rows: their numbers, targets and weights, but not their features. It
 * tells whether two scores were taken on the same rows. Nothing here is collective.
 *
 * The digest is kept as counts that add, so it can be a part of a summary. */
#ifndef SF_MODEL_SCORED_H
#define SF_MODEL_SCORED_H

#include "rows/view.h"

enum { SF_SCORED_COUNTS = 3 };

/* Adds the rows of the tile whose `marks`, [padded], are above 0. */
void sf_scored_fold(const sf_table *table, const sf_rows *rows, const double *marks,
                    int64_t counts[SF_SCORED_COUNTS]);

/* Whether the counts cover all `row_count` rows. A checkpoint of format 1 has none for its rows. */
bool sf_scored_is_whole(const int64_t counts[SF_SCORED_COUNTS], int64_t row_count);

int64_t sf_scored_digest(const int64_t counts[SF_SCORED_COUNTS]);

#endif
