/* The passes that settle the folds of a cross-validation, for any model: one that tallies the rows,
 * or those that find the exact quantiles of an order.
 *
 * Until `is_done`: `fold` every tile of the input, `merge`, and `advance`. Only those last two are
 * collective. */
#ifndef SF_STAGE_FOLDING_H
#define SF_STAGE_FOLDING_H

#include "rows/folds.h"
#include "stage/stage.h"

typedef struct sf_folding sf_folding;

/* See sf_folds_create. */
sf_folding *sf_folding_create(const sf_context *context, size_t count, size_t classes,
                              int64_t seed);
void sf_folding_destroy(sf_folding *self); /* accepts null */

/* Refuses an order that is no time or number. */
sf_status sf_folding_check(const sf_table *table, sf_error *error);

/* `classes` is as for sf_folds_tally. Threads may call this at once. */
sf_status sf_folding_fold(sf_folding *self, const sf_rows *rows, const double *classes,
                          sf_error *error);
void sf_folding_merge(sf_folding *self);
sf_status sf_folding_advance(sf_folding *self, sf_error *error);
bool sf_folding_is_done(const sf_folding *self);

/* They can assign rows once it is done, and last as long as it does. */
const sf_folds *sf_folding_folds(const sf_folding *self);

void sf_folding_save(const sf_folding *self, sf_record *state);
sf_status sf_folding_restore(sf_folding *self, const sf_record *state, sf_error *error);

#endif
