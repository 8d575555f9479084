#include "linear/model.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/linear.h"

sf_linear_model sf_linear_model_create(const sf_levels *levels)
{
    const sf_design design = sf_design_create(levels);
    const sf_linear_model model = {design, sf_alloc(design.count, sizeof(int64_t)),
                                   sf_alloc(design.count, sizeof(double)),
                                   sf_alloc(design.count, sizeof(double)), 0};
    for (size_t c = 0; c < design.count; c++) model.fills[c] = NAN;
    return model;
}

void sf_linear_model_free(sf_linear_model *model)
{
    sf_design_free(&model->design);
    free(model->roles);
    free(model->coefficients);
    free(model->fills);
}

static size_t fitted_count(const sf_linear_model *model)
{
    size_t count = 0;
    for (size_t c = 0; c < model->design.count; c++) count += model->roles[c] == SF_FITTED;
    return count;
}

void sf_linear_model_save(const sf_linear_model *model, sf_record *group)
{
    const size_t fitted = fitted_count(model), count = model->design.count;
    char **names = sf_record_array(group, "features", SF_TEXTS, 1, &fitted)->texts;
    double *coefficients = sf_record_array(group, "coefficients", SF_DOUBLES, 1, &fitted)->doubles;
    for (size_t c = 0; c < count; c++) {
        if (model->roles[c] != SF_FITTED) continue;
        *names++ = sf_design_name(&model->design, c);
        *coefficients++ = model->coefficients[c];
    }
    sf_record_put_double(group, "intercept", model->intercept);
    sf_record_put_integers(group, "design/role", model->roles, count);
    sf_record_put_doubles(group, "design/fill", model->fills, count);
}

sf_status sf_linear_model_restore(sf_linear_model *model, const sf_record *group, sf_error *error)
{
    const size_t count = model->design.count;
    model->intercept = sf_record_double(group, "intercept", error);
    sf_record_read(group, "design/role", SF_INTEGERS, model->roles, count, error);
    sf_record_read(group, "design/fill", SF_DOUBLES, model->fills, count, error);
    const sf_record *fitted =
        sf_record_get(group, "coefficients", SF_DOUBLES, fitted_count(model), error);
    for (size_t c = 0, next = 0; fitted && c < count; c++)
        model->coefficients[c] = model->roles[c] == SF_FITTED ? fitted->doubles[next++] : 0;
    return error->status;
}

void sf_linear_model_predict(const sf_linear_model *model, const sf_tile *tile, double *predictions)
{
    const sf_design *design = &model->design;
    for (size_t r = 0; r < tile->padded; r++) predictions[r] = model->intercept;
    for (size_t f = 0; f < design->feature_count; f++) {
        const size_t first = design->starts[f], end = design->starts[f + 1];
        const double *values = sf_tile_column(tile, f), *coefficients = model->coefficients + first;
        if (first == end) continue;
        double if_missing = 0;
        for (size_t c = first; c < end; c++) if_missing += model->coefficients[c] * model->fills[c];

        if (!sf_design_is_level(design, first)) {
            const double slope = *coefficients;
            for (size_t r = 0; r < tile->padded; r++)
                predictions[r] += isnan(values[r]) ? if_missing : slope * values[r];
            continue;
        }
        for (size_t r = 0; r < tile->padded; r++) {
            const bool seen =
                values[r] >= 0 && model->roles[first + (size_t)values[r]] != SF_UNSEEN;
            predictions[r] += seen ? coefficients[(size_t)values[r]] : if_missing;
        }
    }
}

static sf_status load(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error)
{
    const sf_linear_model empty = sf_linear_model_create(levels);
    *model = sf_copy(&empty, 1, sizeof empty);
    return sf_linear_model_restore(*model, results, error);
}

static void destroy(void *model)
{
    sf_linear_model_free(model);
    free(model);
}

static void predict(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions)
{
    (void)kernels;
    sf_linear_model_predict(model, tile, predictions);
}

const sf_model_type sf_linear_model_type = {load, destroy, predict};
