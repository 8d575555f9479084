#include "linear/covariance/scores.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/covariance/settings.h"

enum { COLUMNS_AT_A_TIME = 16 };

/* The record's arrays are borrowed. */
typedef struct {
    const sf_record *results;
    size_t *columns, count;   /* of a tile */
    size_t kept, groups;      /* the second is 1 for a whole table */
    const double *means;      /* [groups][count] */
    const double *components; /* [groups][kept][count] */
    double *factors;          /* [groups][count] 1, or what standardises the column */
} projection;

static sf_status load(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error)
{
    projection *self = *model = sf_alloc(1, sizeof *self);
    self->results = results;
    self->columns = sf_alloc(levels->feature_count, sizeof *self->columns);
    for (size_t f = 0; f < levels->feature_count; f++)
        if (!sf_levels_apply_to(levels, f)) self->columns[self->count++] = f;
    return self->count > 0 ? SF_OK : sf_record_reject("columns", error);
}

/* Collective, since a large matrix stays in its file. */
static sf_status read_variances(const projection *self, const sf_team *team, double *variances,
                                sf_error *error)
{
    const size_t order = self->count;
    const sf_record *matrix = sf_record_find(self->results, "covariance");
    if (!matrix || matrix->kind != SF_BULK) {
        const size_t rows = self->groups * order;
        matrix = sf_record_get(self->results, "covariance", SF_DOUBLES, rows * order, error);
        for (size_t i = 0; matrix && i < rows; i++)
            variances[i] = matrix->doubles[i * order + i % order];
        return error->status;
    }
    if (matrix->shape[0] != order || matrix->shape[1] != order)
        return sf_record_reject("covariance", error);
    for (size_t first = 0, count; !error->status && first < order; first += count) {
        count = sf_bulk_step(matrix, first);
        double *rows = matrix->bulk->fetch(matrix->bulk, first, count, error);
        if (sf_team_agree(team, error) == SF_OK && team->rank == 0)
            for (size_t i = 0; i < count; i++) variances[first + i] = rows[i * order + first + i];
        free(rows);
    }
    sf_team_broadcast(team, variances, order * sizeof *variances);
    return error->status;
}

/* Among standardised columns, a constant one counts as zeros. */
static sf_status prepare(void *model, const sf_model_job *job, sf_error *error)
{
    projection *self = model;
    const sf_covariance_settings *settings = job->settings;
    self->groups = job->group_count;
    self->kept = (size_t)settings->components;
    const size_t cells = self->groups * self->count;
    const sf_record *means = sf_record_get(self->results, "mean", SF_DOUBLES, cells, error);
    const sf_record *components =
        sf_record_get(self->results, "pca/components", SF_DOUBLES, cells * self->kept, error);
    if (!means || !components || self->kept == 0) return sf_record_reject("pca/components", error);
    self->means = means->doubles;
    self->components = components->doubles;

    double *factors = self->factors = sf_alloc(cells, sizeof *factors);
    if (settings->standardize && read_variances(self, job->team, factors, error))
        return error->status;
    for (size_t i = 0; i < cells; i++)
        factors[i] = !settings->standardize ? 1 : factors[i] > 0 ? 1 / sqrt(factors[i]) : 0;
    return SF_OK;
}

static void destroy(void *model)
{
    projection *self = model;
    free(self->columns);
    free(self->factors);
    free(self);
}

static size_t outputs(const void *model)
{
    return ((const projection *)model)->kept;
}

/* Adds some columns to the `sums`, [kept][tile's padded rows], while they are in cache. */
static void add_columns(const projection *self, const sf_kernels *kernels, const sf_tile *tile,
                        size_t first, size_t count, double *sums)
{
    const double *values[COLUMNS_AT_A_TIME];
    for (size_t c = 0; c < count; c++) values[c] = sf_tile_column(tile, self->columns[first + c]);
    const sf_shifted_columns columns = {values, self->means + first, count, tile->padded};
    for (size_t k = 0; k < self->kept; k++) {
        const double *component = self->components + k * self->count + first;
        double loadings[COLUMNS_AT_A_TIME];
        for (size_t c = 0; c < count; c++) loadings[c] = component[c] * self->factors[first + c];
        kernels->add_columns(columns, loadings, sums + k * tile->padded);
    }
}

static void predict(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                    double *scores)
{
    const projection *self = model;
    double *sums = sf_alloc_aligned(self->kept * tile->padded, sizeof *sums);
    for (size_t first = 0; first < self->count; first += COLUMNS_AT_A_TIME)
        add_columns(self, kernels, tile, first, sf_min(self->count - first, COLUMNS_AT_A_TIME),
                    sums);
    for (size_t k = 0; k < self->kept; k++) {
        const double *own = sums + k * tile->padded;
        /* The input's NaNs may have any bits. */
        for (size_t r = 0; r < tile->rows; r++)
            scores[r * self->kept + k] = isnan(own[r]) ? NAN : own[r];
    }
    free(sums);
}

static double score_of(const projection *self, const sf_tile *tile, size_t r, size_t group,
                       size_t k)
{
    const double *means = self->means + group * self->count,
                 *factors = self->factors + group * self->count;
    const double *component = self->components + (group * self->kept + k) * self->count;
    double sum = 0;
    for (size_t c = 0; c < self->count; c++)
        sum += component[c] * factors[c] * (sf_tile_column(tile, self->columns[c])[r] - means[c]);
    return isnan(sum) ? NAN : sum;
}

static void predict_by_group(const void *model, const sf_tile *tile, const sf_group *groups,
                             double *scores)
{
    const projection *self = model;
    for (size_t r = 0; r < tile->rows; r++)
        for (size_t k = 0; k < self->kept; k++)
            *scores++ = groups[r] == SF_NO_GROUP ? NAN : score_of(self, tile, r, groups[r], k);
}

const sf_model_type sf_components_model_type = {
    .load = load,
    .prepare = prepare,
    .destroy = destroy,
    .outputs = outputs,
    .predict = predict,
    .grouped = &sf_components_model_type,
    .predict_by_group = predict_by_group,
    .group_members = "mean, covariance, pca",
    .output_name = "scores",
    .mark = "pca",
    .numeric_features = "columns",
};
