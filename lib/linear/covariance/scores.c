#include "linear/covariance/scores.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/covariance/settings.h"

/* The record's arrays are borrowed. */
typedef struct {
    const sf_record *results;
    size_t *columns, count; /* of a tile */
    size_t kept;
    const double *means;      /* [count] */
    const double *components; /* [kept][count] */
    double *factors;          /* [count] 1, or what standardises the column */
} projection;

static sf_status load(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error)
{
    projection *self = *model = sf_alloc(1, sizeof *self);
    self->results = results;
    self->columns = sf_alloc(levels->feature_count, sizeof *self->columns);
    for (size_t f = 0; f < levels->feature_count; f++)
        if (!sf_levels_apply_to(levels, f)) self->columns[self->count++] = f;

    const sf_record *means = sf_record_get(results, "mean", SF_DOUBLES, self->count, error);
    const sf_record *components =
        sf_record_get(results, "pca/components", SF_DOUBLES, SF_ANY_COUNT, error);
    if (!means || !components) return error->status;
    if (components->rank != 2 || components->count == 0 || components->shape[1] != self->count)
        return sf_record_reject("pca/components", error);
    self->kept = components->shape[0];
    self->means = means->doubles;
    self->components = components->doubles;
    return SF_OK;
}

/* Collective, since a large matrix stays in its file. */
static sf_status read_variances(const projection *self, const sf_team *team, double *variances,
                                sf_error *error)
{
    const size_t order = self->count;
    const sf_record *matrix = sf_record_find(self->results, "covariance");
    if (!matrix || matrix->kind != SF_BULK) {
        matrix = sf_record_get(self->results, "covariance", SF_DOUBLES, order * order, error);
        for (size_t c = 0; matrix && c < order; c++) variances[c] = matrix->doubles[c * order + c];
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
    double *factors = self->factors = sf_alloc(self->count, sizeof *factors);
    if (settings->standardize && read_variances(self, job->team, factors, error))
        return error->status;
    for (size_t c = 0; c < self->count; c++)
        factors[c] = !settings->standardize ? 1 : factors[c] > 0 ? 1 / sqrt(factors[c]) : 0;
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

static void predict(const void *model, const sf_kernels *kernels, const sf_tile *tile,
                    double *scores)
{
    (void)kernels;
    const projection *self = model;
    double sums[SF_MAX_TILE_ROWS];
    for (size_t k = 0; k < self->kept; k++) {
        for (size_t r = 0; r < tile->rows; r++) sums[r] = 0;
        for (size_t c = 0; c < self->count; c++) {
            const double *values = sf_tile_column(tile, self->columns[c]), mean = self->means[c];
            const double loading = self->components[k * self->count + c] * self->factors[c];
            for (size_t r = 0; r < tile->rows; r++) sums[r] += loading * (values[r] - mean);
        }
        /* The input's NaNs may have any bits. */
        for (size_t r = 0; r < tile->rows; r++)
            scores[r * self->kept + k] = isnan(sums[r]) ? NAN : sums[r];
    }
}

const sf_model_type sf_components_model_type = {
    .load = load,
    .prepare = prepare,
    .destroy = destroy,
    .outputs = outputs,
    .predict = predict,
    .output_name = "scores",
    .mark = "pca",
    .numeric_features = "columns",
};
