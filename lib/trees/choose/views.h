/* A rank's rows as one of several models sees them. A view has margins of its own, and borrows the
 * bins and targets, so the table is held once. Nothing here is collective.
 *
 * For folds, each shard is put in the order of its rows' parts. A fold is then scored on one piece
 * of the shard, and fitted to the pieces before and after that. Afterwards the rows get their order
 * back, so that the final model has the bits of a job without folds. */
#ifndef SF_TREES_CHOOSE_VIEWS_H
#define SF_TREES_CHOOSE_VIEWS_H

#include "trees/shards.h"

/* What folds add to the shards. */
enum { SF_PART_ROW_BYTES = 2 * sizeof(uint16_t) };

/* For sealed shards with folds, whose model has no trees. Their own margins keep their order. */
void sf_shards_order_by_part(const sf_shards *shards);
void sf_shards_order_by_row(const sf_shards *shards);

typedef struct {
    sf_shards *shards; /* sealed */
    double *margins;
    uint8_t *statistics; /* see sf_level_statistics_fit */
} sf_shard_view;

/* The rows of one fold for `model`, whose margins are not yet set. If `all` has no folds, the view
 * has the same training and held-out rows. */
sf_shard_view sf_shard_view_create(const sf_shards *all, const sf_boosted_model *model,
                                   size_t fold);

/* Leaves {0}, which it also accepts. */
void sf_shard_view_clear(sf_shard_view *view);

#endif
