/* A finished model, loaded from its results. Nothing here is collective. */
#ifndef SF_MODEL_PREDICTOR_H
#define SF_MODEL_PREDICTOR_H

#include "rows/levels.h"
#include "rows/tile.h"

/* Takes the values of some consecutive rows, which count from the tile's start. */
typedef sf_status sf_row_sink(void *context, sf_range rows, const double *values, sf_error *error);

typedef struct {
    /* `*model` is set, and must be destroyed, whatever the outcome. */
    sf_status (*load)(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error);
    void (*destroy)(void *model);

    size_t (*outputs)(const void *model);

    /* The tile's first columns are the features, and then the offset if the model's results
     * name one under "offset"; `predictions` is [rows][outputs]. Threads may call
     * it at once. */
    void (*predict)(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions);

    /* Optional, and otherwise like `predict`. Hands SHAP values, [rows][outputs][features + 1], to
     * `sink` a few rows at a time, until it fails. */
    sf_status (*explain)(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                         sf_row_sink *sink, void *context, sf_error *error);

    /* Optional. The work for one row, in steps of about a nanosecond, judged from the results. */
    size_t (*row_steps)(const sf_record *results, bool explained);

    /* Optional. Marks the levels that it takes for missing although training rows had them.
     * `unseen` has an entry for each of the levels' names. */
    void (*mark_unseen)(const void *model, bool *unseen);

    /* Optional. The array in its results that names the outputs; predictions get a copy. */
    const char *labels;

    /* For a model that can predict NaN: what else the user can do, as in "or REMEDY". */
    const char *nan_remedy;
} sf_model_type;

#endif
