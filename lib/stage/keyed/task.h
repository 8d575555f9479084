/* A grouped task, made from its arithmetic. This takes care of windows, owners, checkpoints, kept
 * sums and the arrays of results. Each function is collective if its member of sf_stage_type is. */
#ifndef SF_STAGE_KEYED_TASK_H
#define SF_STAGE_KEYED_TASK_H

#include "stage/keyed/arithmetic.h"

/* Collective, for a stage's `create`. Returns the task, which owns `self`. */
void *sf_keyed_task_create(const sf_context *context, const sf_keyed_arithmetic *arithmetic,
                           void *self, sf_keyed_shape shape);

/* Not collective. 0 until the groups are found. */
int64_t sf_most_group_rows(const sf_context *context);

/* For a stage's `memory`. The shape needs no outputs, but their words together. */
double sf_keyed_task_bytes(const sf_context *context, sf_keyed_shape shape, size_t output_words,
                           size_t ranks);

/* Folds a tile whose rows' groups the caller has found, and may change those. A task that is fed in
 * this way needs nothing of the context's groups but their count and their rows. */
sf_status sf_keyed_task_fold_groups(void *instance, const sf_rows *rows, sf_group *groups,
                                    sf_error *error);

/* The rest of its sf_stage_type. */
void sf_keyed_task_destroy(void *instance);
sf_next sf_keyed_task_next(const void *instance);
sf_status sf_keyed_task_fold(void *instance, const sf_rows *rows, sf_error *error);
void sf_keyed_task_merge(void *instance);
sf_status sf_keyed_task_advance(void *instance, sf_error *error);
void sf_keyed_task_save(const void *instance, sf_state_kind kind, sf_record *state);
sf_status sf_keyed_task_restore(void *instance, const sf_saved_state *saved, sf_error *error);
void sf_keyed_task_write(const void *instance, sf_record *results);

#define SF_KEYED_TASK_MEMBERS                                                                      \
    .sums_take_passes = true, .destroy = sf_keyed_task_destroy, .next = sf_keyed_task_next,        \
    .fold = sf_keyed_task_fold, .merge = sf_keyed_task_merge, .advance = sf_keyed_task_advance,    \
    .save = sf_keyed_task_save, .restore = sf_keyed_task_restore, .write = sf_keyed_task_write

#endif
