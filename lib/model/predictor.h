/* A finished model, loaded from its results. Only `prepare` is collective. */
#ifndef SF_MODEL_PREDICTOR_H
#define SF_MODEL_PREDICTOR_H

#include "groups/groups.h"
#include "rows/levels.h"
#include "rows/tile.h"

/* What a model may need beside its own results. */
typedef struct {
    const sf_team *team;
    const void *settings;    /* of its stage, in the job that fitted it */
    const sf_schema *schema; /* of the table that is to be scored */
    size_t group_count;      /* 1 for a model of the whole table */
} sf_model_job;

/* Takes the values of some consecutive rows, which count from the tile's start. */
typedef sf_status sf_row_sink(void *context, sf_range rows, const double *values, sf_error *error);

typedef struct sf_model_type {
    /* `*model` is set, and must be destroyed, whatever the outcome. */
    sf_status (*load)(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error);
    void (*destroy)(void *model);

    /* Optional. Follows `load`, once the table is open, and returns the same status on all ranks.
     */
    sf_status (*prepare)(void *model, const sf_model_job *job, sf_error *error);

    size_t (*outputs)(const void *model);

    /* The tile's first columns are the features, and then the offset if the model's results
     * name one under "offset"; `predictions` is [rows][outputs]. Threads may call
     * it at once. */
    void (*predict)(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions);

    /* What loads the stage's results under /groups, if it can have any. That type has the next two.
     * The first is like `predict`; `groups` is [rows], and SF_NO_GROUP gets NaN. */
    const struct sf_model_type *grouped;
    void (*predict_by_group)(const void *model, const sf_tile *tile, const sf_group *groups,
                             double *predictions);
    const char *group_members; /* of those results, the ones that it needs beside texts */

    /* Optional, and otherwise like `predict`. Hands SHAP values, [rows][outputs][features + 1], to
     * `sink` a few rows at a time, until it fails. */
    sf_status (*explain)(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                         sf_row_sink *sink, void *context, sf_error *error);

    /* Optional. The work for one row, in steps of about a nanosecond, judged from the results. */
    size_t (*row_steps)(const sf_record *results, bool explained);

    /* Optional. Marks the levels that it takes for missing although training rows had them.
     * `unseen` has an entry for each of the levels' names. */
    void (*mark_unseen)(const void *model, bool *unseen);

    /* Optional. The arrays in its results that may name the outputs, as in "targets, classes".
     * Predictions get copies. */
    const char *labels;

    /* Optional. The array in its results that may name columns which it needs as keys. */
    const char *keys;

    /* Optional. The name of its dataset among the predictions, in place of "prediction". */
    const char *output_name;

    /* Optional. A member of the stage's results, without which they are no model. */
    const char *mark;

    /* For a model that takes only the numeric features, and whose job may thus have no /levels: the
     * array in its results that names them. */
    const char *numeric_features;

    /* For a model that can predict NaN: what else the user can do, as in "or REMEDY". */
    const char *nan_remedy;
} sf_model_type;

/* Copies the `labels` in a model's results to its `group` among the predictions. */
void sf_model_copy_labels(const sf_model_type *type, const sf_record *results, const char *group,
                          sf_record *predictions);

#endif
