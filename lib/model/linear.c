#include "model/linear.h"

#include <stdlib.h>

#include "core/memory.h"
#include "model/grouped_linear.h"

typedef struct {
    sf_linear_terms terms;
    double *coefficients; /* [targets][design.count] */
    double *intercepts;
} loaded_model;

static sf_status load(const sf_record *results, const sf_levels *levels, void **loaded,
                      sf_error *error)
{
    loaded_model *model = *loaded = sf_alloc(1, sizeof *model);
    if (sf_linear_terms_load(results, levels, &model->terms, error)) return error->status;
    const size_t count = model->terms.design.count, targets = model->terms.design.target_count;
    model->coefficients = sf_alloc(targets * count, sizeof(double));
    model->intercepts = sf_alloc(targets, sizeof(double));
    sf_record_read(results, "intercept", SF_DOUBLES, model->intercepts, targets, error);

    size_t fitted = 0;
    for (size_t c = 0; c < count; c++) fitted += model->terms.roles[c] == SF_FITTED;
    const sf_record *stored =
        sf_record_get(results, "coefficients", SF_DOUBLES, targets * fitted, error);
    for (size_t t = 0, next = 0; stored && t < targets; t++)
        for (size_t c = 0; c < count; c++)
            if (model->terms.roles[c] == SF_FITTED)
                model->coefficients[t * count + c] = stored->doubles[next++];
    return error->status;
}

static void destroy(void *loaded)
{
    loaded_model *model = loaded;
    sf_linear_terms_free(&model->terms);
    free(model->coefficients);
    free(model->intercepts);
    free(model);
}

static size_t outputs(const void *loaded)
{
    return ((const loaded_model *)loaded)->terms.design.target_count;
}

static void predict(const void *loaded, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions)
{
    (void)kernels;
    const loaded_model *model = loaded;
    const size_t targets = outputs(model);
    double column[SF_MAX_TILE_ROWS] = {0};
    for (size_t t = 0; t < targets; t++) {
        sf_linear_predict(&model->terms, model->coefficients + t * model->terms.design.count,
                          model->intercepts[t], tile, column);
        for (size_t r = 0; r < tile->rows; r++) predictions[r * targets + t] = column[r];
    }
}

static void mark_unseen(const void *loaded, bool *unseen)
{
    sf_linear_terms_mark_unseen(&((const loaded_model *)loaded)->terms, unseen);
}

const sf_model_type sf_linear_model_type = {
    .load = load,
    .destroy = destroy,
    .outputs = outputs,
    .predict = predict,
    .grouped = &sf_grouped_linear_model_type,
    .mark_unseen = mark_unseen,
    .labels = "targets",
    .nan_remedy = "fit the model with [linear] incomplete = mean",
};
