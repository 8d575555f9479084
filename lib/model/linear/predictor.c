#include "model/linear/predictor.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/objective.h"

static int find_name(const sf_record *results, const char *path, const char *(*name)(size_t),
                     sf_error *error)
{
    const char *text = sf_record_text(results, path, error);
    for (size_t i = 0; !error->status && name(i); i++)
        if (strcmp(name(i), text) == 0) return (int)i;
    sf_record_reject(path, error);
    return 0;
}

/* Formats 1 and 2 know only least squares. */
sf_distribution sf_linear_load_family(const sf_record *results, sf_error *error)
{
    if (!sf_record_find(results, "family"))
        return (sf_distribution){SF_GAUSSIAN, SF_LINK_IDENTITY, 0};
    return (sf_distribution){(sf_family)find_name(results, "family", sf_family_name, error),
                             (sf_link)find_name(results, "link", sf_link_name, error), 0};
}

static sf_status load_outputs(const sf_record *results, sf_linear_model *model, sf_error *error)
{
    model->distribution = sf_linear_load_family(results, error);
    model->outputs = model->terms.design.target_count;
    if (model->distribution.family != SF_MULTINOMIAL) return error->status;
    model->outputs = sf_record_texts(results, "classes", error).count;
    return model->outputs >= 2 && model->outputs <= SF_MAX_CLASSES
               ? error->status
               : sf_record_reject("classes", error);
}

static sf_status load(const sf_record *results, const sf_levels *levels, void **loaded,
                      sf_error *error)
{
    sf_linear_model *model = *loaded = sf_alloc(1, sizeof *model);
    model->results = results;
    if (sf_linear_terms_load(results, levels, &model->terms, error) ||
        load_outputs(results, model, error))
        return error->status;
    const size_t count = model->terms.design.count, outputs = model->outputs;
    model->coefficients = sf_alloc(outputs * count, sizeof(double));
    model->intercepts = sf_alloc(outputs, sizeof(double));
    sf_record_read(results, "intercept", SF_DOUBLES, model->intercepts, outputs, error);

    size_t fitted = 0;
    for (size_t c = 0; c < count; c++) fitted += model->terms.roles[c] == SF_FITTED;
    const sf_record *stored =
        sf_record_get(results, "coefficients", SF_DOUBLES, outputs * fitted, error);
    for (size_t k = 0, next = 0; stored && k < outputs; k++)
        for (size_t c = 0; c < count; c++)
            if (model->terms.roles[c] == SF_FITTED)
                model->coefficients[k * count + c] = stored->doubles[next++];
    return error->status;
}

static sf_status prepare(void *loaded, const sf_model_job *job, sf_error *error)
{
    sf_linear_model *model = loaded;
    return sf_effects_load(model->results, job->schema, &model->effects, error);
}

static void destroy(void *loaded)
{
    sf_linear_model *model = loaded;
    sf_linear_terms_free(&model->terms);
    sf_effects_free(&model->effects);
    free(model->coefficients);
    free(model->intercepts);
    free(model);
}

static size_t outputs(const void *loaded)
{
    return ((const sf_linear_model *)loaded)->outputs;
}

void sf_linear_respond(sf_distribution distribution, size_t outputs, size_t rows, double *margins)
{
    if (distribution.family != SF_MULTINOMIAL) {
        for (size_t i = 0; distribution.link != SF_LINK_IDENTITY && i < rows * outputs; i++)
            margins[i] = sf_link_mean(distribution.link, margins[i]);
        return;
    }
    for (double *row = margins; row < margins + rows * outputs; row += outputs) {
        sf_objectives[SF_LOSS_SOFTMAX].respond(row, outputs, 0);
        for (size_t k = 0; k < outputs; k++) row[k] = isnan(row[k]) ? NAN : row[k];
    }
}

static void predict(const void *loaded, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions)
{
    (void)kernels;
    const sf_linear_model *model = loaded;
    double column[SF_MAX_TILE_ROWS] = {0};
    for (size_t k = 0; k < model->outputs; k++) {
        sf_linear_predict(&model->terms, model->coefficients + k * model->terms.design.count,
                          model->intercepts[k], tile, column);
        sf_effects_add(&model->effects, tile, column);
        for (size_t r = 0; r < tile->rows; r++) predictions[r * model->outputs + k] = column[r];
    }
    sf_linear_respond(model->distribution, model->outputs, tile->rows, predictions);
}

static void mark_unseen(const void *loaded, bool *unseen)
{
    sf_linear_terms_mark_unseen(&((const sf_linear_model *)loaded)->terms, unseen);
}

const sf_model_type sf_linear_model_type = {
    .load = load,
    .destroy = destroy,
    .prepare = prepare,
    .outputs = outputs,
    .predict = predict,
    .grouped = &sf_grouped_linear_model_type,
    .mark_unseen = mark_unseen,
    .labels = "targets, classes",
    .keys = SF_ABSORBED_PATH,
    .nan_remedy = "fit the model with [linear] incomplete = mean",
};
