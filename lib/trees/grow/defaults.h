/* The defaults of `l2` and `min_child_weight`. Both are compared with sums of hessians, so
 * XGBoost's 1 means "about one row" only while a row's hessian is about 1. Where the weights or the
 * target make it less, `auto` shrinks with it. Only choosing is collective. */
#ifndef SF_TREES_GROW_DEFAULTS_H
#define SF_TREES_GROW_DEFAULTS_H

#include "trees/shards.h"

/* A shallow copy, with what suits the training rows for `auto`. The model has its first margins. */
sf_tree_settings sf_defaults_choose(const sf_shards *shards, const sf_tree_settings *given);

/* Says what `auto` came to, and warns if the trees began with something else. */
void sf_defaults_log(const sf_tree_settings *given, const sf_tree_settings *suited,
                     const sf_tree_settings *in_force);

void sf_defaults_save(const sf_tree_settings *in_force, sf_record *group);

/* Replaces `auto` by what the trees in `group` were grown with. */
sf_status sf_defaults_restore(sf_tree_settings *settings, const sf_record *group, sf_error *error);

#endif
