/* Whether the settings of the trees suit each other, and the columns of the table. */
#ifndef SF_TREES_CHECK_H
#define SF_TREES_CHECK_H

#include "stage/stage.h"

/* Not collective. The `check` of their sf_stage_type. */
sf_status sf_trees_check(const sf_context *context, const void *own_settings, sf_error *error);

#endif
