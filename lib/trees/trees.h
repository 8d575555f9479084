/* /trees: gradient-boosted trees, grown from histograms. */
#ifndef SF_TREES_TREES_H
#define SF_TREES_TREES_H

#include "stage/stage.h"
#include "trees/settings.h"

/* Its results are also a state that `restore` takes, so a finished model can gain rounds. */
extern const sf_stage_type sf_trees_stage;

#endif
