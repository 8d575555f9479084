/* The distribution of some scores that are not negative, for each of several targets, in bounded
 * memory.
 *
 * Scores that agree in their leading bits share a bucket, which keeps their count and the greatest
 * of them. The sketch drops as few bits as leave it no more buckets than it has room for. So it is
 * exact for few scores, has the same precision at any scale, and does not depend on the order in
 * which the scores come. Only merging is collective. */
#ifndef SF_MODEL_SCORE_SKETCH_H
#define SF_MODEL_SCORE_SKETCH_H

#include "runtime/team.h"
#include "store/record.h"

typedef struct sf_score_sketch sf_score_sketch;

sf_score_sketch *sf_score_sketch_create(size_t targets, size_t threads);

/* For scores of which only some will matter: it has `choices` times the targets, choice by choice,
 * until sf_score_sketch_choose keeps the `chosen` one, [targets], of each target's in the total. */
sf_score_sketch *sf_score_sketch_create_choices(size_t choices, size_t targets, size_t threads);
void sf_score_sketch_choose(sf_score_sketch *sketch, size_t targets, const size_t *chosen);

/* Accepts null. */
void sf_score_sketch_destroy(sf_score_sketch *sketch);

double sf_score_sketch_bytes(size_t targets, size_t threads);

/* Threads may call this at once. NaN counts as infinite. */
void sf_score_sketch_add(sf_score_sketch *sketch, size_t thread, size_t target, double score);

/* Moves what the threads of all ranks have added into the total. */
void sf_score_sketch_merge(sf_score_sketch *sketch, const sf_team *team);

/* These act on the total. The group gets `scores`, which rise for each target; their `counts`; and
 * each target's `starts` in both, and its `dropped_bits`. Restoring adds to the total. */
void sf_score_sketch_save(const sf_score_sketch *sketch, sf_record *group);
sf_status sf_score_sketch_restore(sf_score_sketch *sketch, const sf_record *group, sf_error *error);

/* The number of a target's scores in the total. */
int64_t sf_score_sketch_count(const sf_score_sketch *sketch, size_t target);

/* The greatest score in the bucket of the one with this `rank`, from 1 to that count. */
double sf_score_sketch_at(const sf_score_sketch *sketch, size_t target, int64_t rank);

#endif
