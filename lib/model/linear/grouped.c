/* The linear models of all groups, as much of them as predictions need. */
#include <stdlib.h>

#include "core/memory.h"
#include "model/linear/predictor.h"
#include "model/packing.h"

/* Rows ahead whose coefficients are fetched. */
enum { LOOKAHEAD = 16 };

typedef struct {
    const sf_record *results;
    sf_linear_terms terms;
    sf_distribution distribution;
    double *parameters;  /* [groups][targets][design.count + 1] as sf_packed_margin takes them, and
                            the intercept */
    const double *fills; /* [groups][design.count], or null */
} loaded_models;

static sf_status load(const sf_record *results, const sf_levels *levels, void **loaded,
                      sf_error *error)
{
    loaded_models *self = *loaded = sf_alloc(1, sizeof *self);
    self->results = results;
    self->distribution = sf_linear_load_family(results, error);
    if (self->distribution.family == SF_MULTINOMIAL) return sf_record_reject("family", error);
    return sf_linear_terms_load(results, levels, &self->terms, error);
}

/* Null if the results have no such array. */
static const void *optional_array(const loaded_models *self, const char *path, sf_record_kind kind,
                                  size_t count, sf_error *error)
{
    if (!sf_record_find(self->results, path)) return NULL;
    const sf_record *array = sf_record_get(self->results, path, kind, count, error);
    return array ? array->data : NULL;
}

static sf_status prepare(void *loaded, const sf_model_job *job, sf_error *error)
{
    loaded_models *self = loaded;
    const size_t count = self->terms.design.count, targets = self->terms.design.target_count;
    const size_t models = job->group_count * targets, cells = job->group_count * count;
    size_t shown = 0;
    for (size_t c = 0; c < count; c++) shown += self->terms.roles[c] == SF_FITTED;
    const sf_record *stored =
        sf_record_get(self->results, "coefficients", SF_DOUBLES, models * shown, error);
    const sf_record *intercepts =
        sf_record_get(self->results, "intercept", SF_DOUBLES, models, error);
    const int64_t *roles = optional_array(self, "design/group_role", SF_INTEGERS, cells, error);
    self->fills = optional_array(self, "design/group_fill", SF_DOUBLES, cells, error);
    if (error->status) return error->status;

    double *next = self->parameters = sf_alloc_dense(models, (count + 1) * sizeof(double));
    for (size_t model = 0, at = 0; model < models; model++) {
        const int64_t *own = roles ? roles + model / targets * count : self->terms.roles;
        for (size_t c = 0; c < count; c++)
            *next++ = self->terms.roles[c] == SF_FITTED ? stored->doubles[at++]
                      : own[c] == SF_UNSEEN             ? NAN
                                                        : 0;
        *next++ = intercepts->doubles[model];
    }
    return SF_OK;
}

static void destroy(void *loaded)
{
    loaded_models *self = loaded;
    sf_linear_terms_free(&self->terms);
    free(self->parameters);
    free(self);
}

static size_t outputs(const void *loaded)
{
    return ((const loaded_models *)loaded)->terms.design.target_count;
}

static void predict_row(const loaded_models *self, size_t group, const double *row, double offset,
                        double *predictions)
{
    const sf_design *design = &self->terms.design;
    const double *fills = self->fills ? self->fills + group * design->count : NULL;
    for (size_t t = 0; t < design->target_count; t++) {
        const double *own =
            self->parameters + (group * design->target_count + t) * (design->count + 1);
        const double margin = own[design->count] +
                              sf_packed_margin(design, row, (sf_packed_model){own, fills, NULL}) +
                              offset;
        /* The input's NaNs may have any bits. */
        predictions[t] = isnan(margin) ? NAN : margin;
    }
}

static void predict(const void *loaded, const sf_tile *tile, const sf_group *groups,
                    double *predictions)
{
    const loaded_models *self = loaded;
    const sf_design *design = &self->terms.design;
    const size_t targets = design->target_count, count = sf_packing_of(design, 0, false).entries;
    const double **entries = sf_alloc(count, sizeof *entries);
    double *row = sf_resize(NULL, count * (tile->stride + 1) + 1, sizeof *row);
    sf_pack_design(design, tile, row + count, entries);
    const double *offsets =
        self->terms.offset == SF_NOT_FOUND ? NULL : sf_tile_column(tile, self->terms.offset);
    for (size_t r = 0; r < tile->rows; r++) {
        const sf_group ahead = groups[sf_min(r + LOOKAHEAD, tile->rows - 1)];
        if (ahead != SF_NO_GROUP)
            __builtin_prefetch(self->parameters + ahead * targets * (design->count + 1));
        for (size_t i = 0; i < count; i++) row[i] = entries[i][r];
        if (groups[r] == SF_NO_GROUP)
            for (size_t t = 0; t < targets; t++) predictions[r * targets + t] = NAN;
        else
            predict_row(self, groups[r], row, offsets ? offsets[r] : 0, predictions + r * targets);
    }
    sf_linear_respond(self->distribution, targets, tile->rows, predictions);
    free(row);
    free(entries);
}

static void mark_unseen(const void *loaded, bool *unseen)
{
    sf_linear_terms_mark_unseen(&((const loaded_models *)loaded)->terms, unseen);
}

const sf_model_type sf_grouped_linear_model_type = {
    .load = load,
    .prepare = prepare,
    .destroy = destroy,
    .outputs = outputs,
    .predict_by_group = predict,
    .group_members = "coefficients, intercept, design",
    .mark_unseen = mark_unseen,
    .labels = "targets, classes",
    .nan_remedy = "see /groups/linear/reason in the results",
};
