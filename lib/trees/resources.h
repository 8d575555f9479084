/* What the trees stage needs of the machine, judged before the rows are loaded. These are its
 * `memory`, `explain` and `check_machine`; see sf_stage_type. */
#ifndef SF_TREES_RESOURCES_H
#define SF_TREES_RESOURCES_H

#include "stage/stage.h"

/* These two are not collective. */
void sf_trees_explain(const sf_context *context, const void *own_settings);
double sf_trees_memory(const sf_context *context, const void *own_settings, size_t ranks);

/* Collective. */
sf_status sf_trees_check_machine(const sf_context *context, const void *own_settings,
                                 sf_error *error);

#endif
