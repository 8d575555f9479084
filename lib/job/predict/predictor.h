/* The models of a results file, with the table that they are to score. */
#ifndef SF_JOB_PREDICT_PREDICTOR_H
#define SF_JOB_PREDICT_PREDICTOR_H

#include "job/predict/grouping.h"
#include "job/predict/request.h"
#include "job/settings/settings.h"
#include "model/conformal.h"
#include "model/predictor.h"
#include "table/write/predictions.h"

typedef struct {
    const sf_model_type *type;
    const void *settings;     /* of its stage */
    const char *group;        /* its name in the results and in the predictions */
    const sf_record *results; /* that group */
    bool is_grouped;          /* that group is under /groups */
    void *loaded;
    sf_intervals intervals; /* {0} if it gives none */
    size_t lower_shape;     /* if it does; that of the upper bounds is the next */
} sf_loaded_model;

typedef struct {
    const sf_team *team;
    const sf_predict_request *request;
    sf_kernels kernels;
    sf_record *results;
    sf_settings settings;
    sf_levels levels;
    sf_table *table; /* the features, the offset as one more, and then the copied columns */
    bool has_offset, has_groups; /* the keys of the groups come before the copies */
    sf_grouping grouping;

    size_t model_count;
    sf_loaded_model *models;
    size_t explained; /* the model whose SHAP values follow the predictions, or SF_NOT_FOUND */

    size_t shape_count;
    sf_prediction_shape *shapes; /* each model's, the SHAP values', and then the bounds' */
} sf_predictor;

/* Collective. Refuses a table that does not fit the models. The predictor must be closed whatever
 * the outcome, and must not move. */
sf_status sf_predictor_open(sf_predictor *self, const sf_team *team,
                            const sf_predict_request *request, const char *checkpoint_folder,
                            sf_error *error);

/* Collective. */
void sf_predictor_close(sf_predictor *self);

/* Not collective. With the rows of the table, these two decide the predictions. The options include
 * the copied columns and the types that the partitions give them. */
uint64_t sf_predictor_hash_models(const sf_predictor *self);
uint64_t sf_predictor_hash_options(const sf_predictor *self);

/* Collective. All that the predictions hold beside rows and counts, for the caller to destroy. */
sf_record *sf_predictor_describe(const sf_predictor *self);

#endif
