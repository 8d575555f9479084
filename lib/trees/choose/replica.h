/* A small table gains little from many ranks, so they are split into teams, each with a copy of all
 * rows. Shards are copied whole, so a model has the same bits on any team. */
#ifndef SF_TREES_CHOOSE_REPLICA_H
#define SF_TREES_CHOOSE_REPLICA_H

#include "trees/shards.h"

/* Not collective. How many teams suit a job with so many rows on all its ranks. */
size_t sf_replica_team_count(const sf_context *context, const sf_tree_settings *settings,
                             double rows, size_t outputs, size_t ranks);

typedef struct {
    size_t index;       /* of this rank's team */
    sf_context context; /* the job's, with that team */
    sf_shards *shards;  /* sealed; they have no margins, and serve only for views */
    sf_team team;
    char *memory;
} sf_replica;

/* Both are collective. With folds, only the training rows are copied. The second accepts null. */
sf_replica *sf_replica_create(const sf_shards *shards, size_t teams);
void sf_replica_destroy(sf_replica *replica);

#endif
