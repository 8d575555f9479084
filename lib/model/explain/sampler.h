/* A small random sample of rows that does not depend on the layout: those with the least hashes of
 * their numbers. Offering a row twice does no harm. Rows whose target is 0 are sampled apart from
 * the others, so that the rarer of two classes is not lost. Only merging is collective. */
#ifndef SF_MODEL_EXPLAIN_SAMPLER_H
#define SF_MODEL_EXPLAIN_SAMPLER_H

#include "runtime/team.h"
#include "store/record.h"

/* The doubles of a sampled row. Its values come last. */
enum { SF_SAMPLED_HASH, SF_SAMPLED_TARGET, SF_SAMPLED_WEIGHT, SF_SAMPLED_VALUES };

typedef struct sf_sampler sf_sampler;

/* It keeps at most `most` rows of either kind, each with so many values. */
sf_sampler *sf_sampler_create(size_t value_count, size_t most, size_t threads);

/* The most that such a sampler takes. */
double sf_sampler_bytes(size_t value_count, size_t most, size_t threads);

/* Accepts null. */
void sf_sampler_destroy(sf_sampler *sampler);

/* Returns the room for the row's values, or null if it is not wanted. Threads may call it at once.
 */
double *sf_sampler_offer(sf_sampler *sampler, size_t thread, int64_t number, double target,
                         double weight);

/* Collective. The next three need it. */
void sf_sampler_merge(sf_sampler *sampler, const sf_team *team);

void sf_sampler_save(const sf_sampler *sampler, sf_record *state);
sf_status sf_sampler_restore(sf_sampler *sampler, const sf_record *state, sf_error *error);

/* Rows in a random order. Their weights also stand for the rows that were not drawn. */
typedef struct {
    size_t count, width;
    size_t even_count; /* the first so many were drawn with equal chances */
    double *rows;      /* [count][width], for the caller to free */
} sf_sample;
sf_sample sf_sampler_draw(const sf_sampler *sampler);

#endif
