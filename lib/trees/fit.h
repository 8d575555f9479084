/* One model while it is boosted. Between its rounds it can be paused, which frees all but its trees
 * and scores, so that many models can take turns on one table. */
#ifndef SF_TREES_FIT_H
#define SF_TREES_FIT_H

#include "trees/curve.h"
#include "trees/grow/booster.h"

/* What all models of a job share. All is borrowed. */
typedef struct {
    const sf_shards *shards;   /* sealed */
    const double *directions;  /* [features] */
    const sf_gpu *gpu;         /* null for the CPU */
    uint8_t **kept_statistics; /* of a view, or null; see sf_level_statistics_fit */
} sf_training_set;

typedef struct {
    sf_boosted_model model;
    sf_tree_settings in_force; /* a shallow copy, in which `start` replaces `auto` */
    sf_curve history[SF_USE_COUNT];
    sf_booster *booster; /* null while it is paused */
} sf_tree_fit;

/* Not collective. A fit without trees, which borrows the features' bins of `like`. */
sf_tree_fit sf_tree_fit_like(const sf_boosted_model *like, const sf_tree_settings *settings);

/* Not collective. */
void sf_tree_fit_free(sf_tree_fit *fit);

static inline bool sf_tree_fit_has_begun(const sf_tree_fit *fit)
{
    return fit->model.forest.count > 0;
}

static inline size_t sf_tree_fit_rounds(const sf_tree_fit *fit)
{
    return fit->history[SF_TRAINING].rounds;
}

/* Collective. Begins, or goes on after a pause. The shards of `set` are those of the fit's model,
 * with its margins. The fit must not move until it is paused. */
sf_status sf_tree_fit_start(sf_tree_fit *fit, sf_training_set set, sf_error *error);

/* Collective. Adds a round, or some of a long one. */
void sf_tree_fit_advance(sf_tree_fit *fit);

/* Not collective. Leaves the shards with the model's margins. */
void sf_tree_fit_pause(sf_tree_fit *fit);

/* The rest is not collective. */

/* Writes the training scores, and those of the held-out rows if it has such. */
void sf_tree_fit_save_history(const sf_tree_fit *fit, bool has_held_out, sf_record *group);

/* After its trees. */
sf_status sf_tree_fit_restore_history(sf_tree_fit *fit, bool has_held_out, const sf_record *group,
                                      sf_error *error);

#endif
