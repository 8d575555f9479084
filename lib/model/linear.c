#include "model/linear.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

sf_linear_terms sf_linear_terms_create(const sf_levels *levels)
{
    const sf_design design = sf_design_create(levels);
    const sf_linear_terms terms = {design, sf_alloc(design.count, sizeof(int64_t)),
                                   sf_alloc(design.count, sizeof(double))};
    for (size_t c = 0; c < design.count; c++) terms.fills[c] = NAN;
    return terms;
}

void sf_linear_terms_free(sf_linear_terms *terms)
{
    sf_design_free(&terms->design);
    free(terms->roles);
    free(terms->fills);
}

void sf_linear_terms_save(const sf_linear_terms *terms, sf_record *group)
{
    sf_record_put_integers(group, "design/role", terms->roles, terms->design.count);
    sf_record_put_doubles(group, "design/fill", terms->fills, terms->design.count);
}

sf_status sf_linear_terms_restore(sf_linear_terms *terms, const sf_record *group, sf_error *error)
{
    sf_record_read(group, "design/role", SF_INTEGERS, terms->roles, terms->design.count, error);
    return sf_record_read(group, "design/fill", SF_DOUBLES, terms->fills, terms->design.count,
                          error);
}

void sf_linear_predict(const sf_linear_terms *terms, const double *coefficients, double intercept,
                       const sf_tile *tile, double *predictions)
{
    const sf_design *design = &terms->design;
    for (size_t r = 0; r < tile->padded; r++) predictions[r] = intercept;
    for (size_t f = 0; f < design->feature_count; f++) {
        const size_t first = design->starts[f], end = design->starts[f + 1];
        const double *values = sf_tile_column(tile, f), *own = coefficients + first;
        if (first == end) continue;
        double if_missing = 0;
        for (size_t c = first; c < end; c++) if_missing += coefficients[c] * terms->fills[c];

        if (!sf_design_is_level(design, first)) {
            const double slope = *own;
            /* Without a fill, a missing value makes its NaN by itself, at half the cost. */
            if (isnan(if_missing))
                for (size_t r = 0; r < tile->padded; r++) predictions[r] += slope * values[r];
            else
                for (size_t r = 0; r < tile->padded; r++)
                    predictions[r] += isnan(values[r]) ? if_missing : slope * values[r];
            continue;
        }
        for (size_t r = 0; r < tile->padded; r++) {
            const bool seen =
                values[r] >= 0 && terms->roles[first + (size_t)values[r]] != SF_UNSEEN;
            predictions[r] += seen ? own[(size_t)values[r]] : if_missing;
        }
    }
    /* The input's NaNs may have any bits. */
    for (size_t r = 0; r < tile->padded; r++)
        predictions[r] = isnan(predictions[r]) ? NAN : predictions[r];
}

typedef struct {
    sf_linear_terms terms;
    double *coefficients; /* [targets][design.count] */
    double *intercepts;
} loaded_model;

static sf_status load(const sf_record *results, const sf_levels *levels, void **loaded,
                      sf_error *error)
{
    loaded_model *model = *loaded = sf_alloc(1, sizeof *model);
    model->terms = sf_linear_terms_create(levels);
    const size_t count = model->terms.design.count, targets = model->terms.design.target_count;
    model->coefficients = sf_alloc(targets * count, sizeof(double));
    model->intercepts = sf_alloc(targets, sizeof(double));
    sf_linear_terms_restore(&model->terms, results, error);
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
    const sf_linear_terms *terms = &((const loaded_model *)loaded)->terms;
    const sf_levels *levels = terms->design.levels;
    for (size_t f = 0; f < levels->feature_count; f++)
        for (size_t level = 0; level < sf_levels_count(levels, f); level++)
            if (terms->roles[terms->design.starts[f] + level] == SF_UNSEEN)
                unseen[(size_t)levels->starts[f] + level] = true;
}

const sf_model_type sf_linear_model_type = {
    .load = load,
    .destroy = destroy,
    .outputs = outputs,
    .predict = predict,
    .mark_unseen = mark_unseen,
    .labels = "targets",
    .nan_remedy = "fit the model with [linear] incomplete = mean",
};
