/* The rows that a run draws for `report`: held-out rows if there are any, and else training rows.
 * It takes them from a pass that a model needs anyway. Every function accepts null, and only those
 * that say so are collective. */
#ifndef SF_JOB_SAMPLE_SAMPLING_H
#define SF_JOB_SAMPLE_SAMPLING_H

#include "job/plan.h"

typedef struct sf_sampling sf_sampling;

/* What it takes on each rank, at most. */
double sf_sampling_bytes(const sf_context *context, const sf_plan *plan);

/* Null if the plan has no model of the whole table, or the rows do not suit. */
sf_sampling *sf_sampling_create(const sf_context *context, const sf_plan *plan);
void sf_sampling_destroy(sf_sampling *sampling);

/* Before any pass. `has_rows` if it has the levels, weights and dense columns of a model's rows,
 * and `is_resumed` if an earlier attempt folded some of its blocks. */
void sf_sampling_begin_pass(sf_sampling *sampling, bool has_rows, bool is_resumed);

/* Threads may call this at once. */
void sf_sampling_fold(sf_sampling *sampling, const sf_rows *rows);

/* Collective. After the last block of any pass. */
void sf_sampling_end_pass(sf_sampling *sampling);

/* Collective. In the state of a job. */
void sf_sampling_save(sf_sampling *sampling, sf_record *state);
sf_status sf_sampling_restore(sf_sampling *sampling, const sf_record *state, sf_error *error);

/* Sums up what the finished models make of the rows, in their `results`. */
void sf_sampling_conclude(const sf_sampling *sampling, sf_record *results);

#endif
