/* A boosted model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_TREES_MODEL_H
#define SF_TREES_MODEL_H

#include "trees/forest.h"
#include "trees/objective.h"

typedef struct {
    const sf_objective *objective;
    sf_binning binning;
    sf_forest forest;
    double base_margin;
} sf_boosted_model;

void sf_boosted_model_free(sf_boosted_model *model);
void sf_boosted_model_save(const sf_boosted_model *model, sf_record *group);

/* The model has a binning for the right levels, and no trees. */
sf_status sf_boosted_model_restore(sf_boosted_model *model, const sf_record *group,
                                   sf_error *error);

#endif
