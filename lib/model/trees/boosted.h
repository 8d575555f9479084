/* A boosted model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_MODEL_TREES_BOOSTED_H
#define SF_MODEL_TREES_BOOSTED_H

#include "model/objective.h"
#include "model/trees/forest.h"

typedef struct {
    const sf_objective *objective;
    double parameter;     /* of its loss */
    const double *alphas; /* borrowed: [outputs] for several quantiles, or null */
    sf_binning binning;
    size_t outputs;
    double *base_margins; /* [outputs] */
    const char *offset;   /* borrowed: the column that is added to the margins, or null */
    sf_forest forest;     /* tree t adds to output t % outputs */
} sf_boosted_model;

static inline sf_response sf_boosted_model_response(const sf_boosted_model *model)
{
    return (sf_response){model->objective, model->parameter, model->outputs, model->alphas};
}

/* An offset moves every quantile, but of a mean and a deviation only the mean. */
static inline bool sf_output_takes_offset(const sf_boosted_model *model, size_t output)
{
    return output == 0 || model->alphas;
}

/* That are complete. */
static inline size_t sf_boosted_model_rounds(const sf_boosted_model *model)
{
    return model->outputs ? model->forest.count / model->outputs : 0;
}

/* How many trees it has of the round after those. */
static inline size_t sf_boosted_model_next_output(const sf_boosted_model *model)
{
    return model->outputs ? model->forest.count % model->outputs : 0;
}

/* Sets `margins`, [outputs][stride], to those before any tree. `offsets` may be null. */
void sf_boosted_model_start_margins(const sf_boosted_model *model, sf_binned_rows rows,
                                    const double *offsets, double *margins);

/* The same after the first `rounds`. Each call prepares the trees anew; see walk.h. */
void sf_boosted_model_margins(const sf_boosted_model *model, size_t rounds,
                              const sf_kernels *kernels, sf_binned_rows rows, const double *offsets,
                              double *margins);

void sf_boosted_model_free(sf_boosted_model *model);
void sf_boosted_model_save(const sf_boosted_model *model, sf_record *group);

/* The model has a binning for the right levels, and no trees. */
sf_status sf_boosted_model_restore(sf_boosted_model *model, const sf_record *group,
                                   sf_error *error);

/* The same for a model that is still growing, which may end within a round. */
sf_status sf_boosted_model_resume(sf_boosted_model *model, const sf_record *group, sf_error *error);

/* Only the members by which models of one table differ. The second takes a model that has all else.
 */
void sf_boosted_model_save_trees(const sf_boosted_model *model, sf_record *group);
sf_status sf_boosted_model_restore_trees(sf_boosted_model *model, const sf_record *group,
                                         sf_error *error);

#endif
