#include "linear/linear.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/algebra/scalapack.h"
#include "linear/covariance/estimates.h"
#include "linear/gram/gram.h"
#include "linear/grouped/stages.h"
#include "linear/usable.h"
#include "stage/resolution.h"
#include "stage/summary.h"

/* After these, for each column the rows that lack it. */
enum { USED, DROPPED, FIRST_LACKING };

typedef struct {
    const sf_context *context;
    const sf_covariance_settings *settings;
    size_t *columns, count;
    sf_grid *grid;
    sf_gram *gram;
    sf_summary summary;
    sf_resolution *resolution;
    sf_record *results; /* once it is finished */
} covariance;

/* NOLINTBEGIN(readability-non-const-parameter): the signature is sf_gram_column */
static const double *column_of(const void *context, const sf_tile *tile, size_t column,
                               double *space)
{
    (void)space;
    return sf_tile_column(tile, ((const covariance *)context)->columns[column]);
}
/* NOLINTEND(readability-non-const-parameter) */

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    return sf_covariance_check(&context->table->schema, settings, SF_MAX_MODEL_COLUMNS, error);
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    covariance *self = *task = sf_alloc(1, sizeof *self);
    *self = (covariance){.context = context, .settings = settings};
    self->columns = sf_covariance_columns(&context->table->schema, &self->count);
    if (check(context, settings, error)) return error->status;

    size_t grid_rows, grid_columns;
    sf_gram_grid_shape(self->count, context->team->size, &grid_rows, &grid_columns);
    self->grid = sf_grid_create(context->team, grid_rows, grid_columns);
    self->gram = sf_gram_create(context, (sf_gram_plan){.count = self->count,
                                                        .wide = sf_gram_is_wide(self->count),
                                                        .centred = true,
                                                        .grid = self->grid,
                                                        .column = column_of,
                                                        .context = self});
    self->summary = sf_summary_create((sf_summary_shape){.counts = FIRST_LACKING + self->count},
                                      context->team->threads);
    self->resolution = sf_resolution_create(context, context->table->schema.feature_count);
    sf_blas_share(context->team, false);
    return SF_OK;
}

static void destroy(void *task)
{
    covariance *self = task;
    sf_record_destroy(self->results);
    sf_summary_free(&self->summary);
    sf_resolution_destroy(self->resolution);
    sf_gram_destroy(self->gram);
    sf_grid_release(self->grid);
    free(self->columns);
    free(self);
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    const covariance *self = task;
    int64_t *counts = self->summary.lanes[rows->thread].counts;
    double roots[SF_MAX_TILE_ROWS];
    const sf_row_demands demands = {self->columns, self->count, SF_INCOMPLETE_DROP,
                                    counts + FIRST_LACKING};
    const double *weights =
        self->settings->weighted ? sf_rows_weights(self->context->table, rows->tile, error) : NULL;
    if (error->status) return error->status;
    const sf_row_counts chosen =
        sf_choose_rows(self->context, &demands, rows->tile, weights, roots, error);
    counts[USED] += chosen.used;
    counts[DROPPED] += chosen.dropped;
    sf_resolution_fold(self->resolution, rows, roots);
    if (!error->status) sf_gram_fold(self->gram, rows, roots);
    return error->status;
}

static bool is_wide(const covariance *self)
{
    return sf_gram_is_wide(self->count);
}

static void flush(void *task)
{
    const covariance *self = task;
    sf_blas_share(self->context->team, is_wide(self));
    sf_gram_flush(self->gram);
    sf_blas_share(self->context->team, false);
}

static sf_next next(const void *task)
{
    const covariance *self = task;
    if (self->results) return (sf_next){.need = SF_NEEDS_NOTHING};
    return (sf_next){.need = SF_NEEDS_PASS, .is_slow = is_wide(self), .flush = flush};
}

static void merge(void *task)
{
    covariance *self = task;
    sf_summary_merge(&self->summary, self->context->team);
    sf_resolution_merge(self->resolution);
    sf_gram_merge(self->gram);
}

static sf_matrix *scaled_products(const covariance *self, const sf_gram_moments *moments,
                                  bool correlate, double if_constant)
{
    sf_matrix *matrix = sf_gram_products(self->gram);
    sf_matrix_map(matrix, correlate ? sf_to_correlation : sf_to_covariance,
                  &(sf_product_scale){moments->weight, moments->squares, if_constant});
    return matrix;
}

/* A constant column has no correlations; among the components it counts as a column of zeros. */
static sf_status find_components(const covariance *self, const sf_gram_moments *moments,
                                 sf_record *group, sf_error *error)
{
    const size_t count = self->count, kept = (size_t)self->settings->components;
    double *values = sf_alloc(count, sizeof *values);
    sf_matrix *matrix = scaled_products(self, moments, self->settings->standardize, 0);
    sf_matrix *vectors = sf_matrix_eigenvectors(matrix, values);
    sf_matrix_release(matrix);
    if (!vectors) {
        free(values);
        return sf_fail(error, SF_FAILED,
                       "ScaLAPACK's eigensolver did not converge on the covariance matrix");
    }
    double *dense = sf_matrix_columns(vectors, SF_GENERAL, count - kept, kept);
    sf_matrix_release(vectors);

    double *components =
        sf_record_array(group, "components", SF_DOUBLES, 2, (size_t[]){kept, count})->doubles;
    double *variances = sf_record_doubles(group, "explained_variance", kept);
    double *ratios = sf_record_doubles(group, "explained_variance_ratio", kept);
    sf_components_take(&(sf_components){kept, count, components, variances, ratios}, values, dense);
    free(dense);
    free(values);
    return SF_OK;
}

static const char *name_of(const covariance *self, size_t column)
{
    return self->context->table->schema.columns[self->columns[column]].name;
}

static const char *most_lacking(const covariance *self)
{
    return name_of(self,
                   sf_greatest_count(self->summary.total.counts + FIRST_LACKING, self->count));
}

static void describe(covariance *self, const sf_gram_moments *moments, sf_error *error)
{
    const int64_t *counts = self->summary.total.counts;
    sf_record *results = self->results = sf_record_create();
    if (self->settings->components > 0 &&
        find_components(self, moments, sf_record_group(results, "pca"), error))
        return;
    sf_put_column_names(results, "columns", &self->context->table->schema, self->columns,
                        self->count);
    sf_record_put_doubles(results, "mean", moments->means, self->count);
    sf_record_put_integer(results, "rows_used", counts[USED]);
    sf_record_put_integer(results, "rows_dropped", counts[DROPPED]);
    if (self->settings->weighted) sf_record_put_double(results, "weight", moments->weight);
    for (int correlate = 0; correlate <= 1; correlate++) {
        sf_matrix *matrix = scaled_products(self, moments, correlate, NAN);
        sf_matrix_save(matrix, SF_SYMMETRIC, results, correlate ? "correlation" : "covariance");
        sf_matrix_release(matrix);
    }
    if (counts[DROPPED] > (counts[USED] + counts[DROPPED]) / 100)
        sf_log("warning: the covariance leaves out %" PRId64
               " incomplete rows, most often for a missing '%s'",
               counts[DROPPED], most_lacking(self));
}

static sf_status refuse_few_rows(const covariance *self, double weight, sf_error *error)
{
    const int64_t *counts = self->summary.total.counts;
    if (counts[USED] < 2 && counts[DROPPED] > 0)
        return sf_fail(error, SF_INVALID,
                       "a covariance needs two complete rows; most often '%s' is missing, so list "
                       "it under [input] exclude",
                       most_lacking(self));
    if (!self->settings->weighted)
        return sf_fail(error, SF_INVALID, "a covariance needs two rows, and the input has one");
    return sf_fail(error, SF_INVALID,
                   "a weighted covariance is divided by the total weight less 1, and the weights "
                   "add up to %g; scale them so that they count rows",
                   weight);
}

static sf_status advance(void *task, sf_error *error)
{
    covariance *self = task;
    sf_gram_moments moments = sf_gram_moments_of(self->gram);
    if (!sf_has_covariance(moments.weight))
        refuse_few_rows(self, moments.weight, error);
    else if (moments.weight < 2)
        sf_log("warning: the weights add up to only %g, and the covariance is divided by that less "
               "1; scale them so that they count rows",
               moments.weight);
    if (!error->status) sf_resolution_check(self->resolution, error);
    for (size_t c = 0; !error->status && c < self->count; c++) {
        sf_check_not_tiny(name_of(self, c), moments.means[c],
                          moments.squares[c] / moments.weight + moments.means[c] * moments.means[c],
                          error);
    }
    sf_blas_share(self->context->team, is_wide(self));
    if (!error->status) describe(self, &moments, error);
    sf_blas_share(self->context->team, false);
    sf_gram_moments_free(&moments);
    return error->status;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    const covariance *self = task;
    sf_summary_save(&self->summary, state, "summary");
    sf_resolution_save(self->resolution, state);
    sf_gram_save(self->gram, sf_record_group(state, "gram"));
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    const sf_record *state = saved->record;
    covariance *self = task;
    if (sf_summary_restore(&self->summary, state, "summary", error)) return error->status;
    if (sf_resolution_restore(self->resolution, state, error)) return error->status;
    return sf_gram_absorb(self->gram, sf_record_find(state, "gram"), self->count, NULL, error);
}

static void write(const void *task, sf_record *results)
{
    sf_record_put_members(results, ((const covariance *)task)->results);
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    size_t count;
    free(sf_covariance_columns(&context->table->schema, &count));
    const size_t components = (size_t)((const sf_covariance_settings *)settings)->components;
    /* The eigensolver takes four matrices; they are gone before the two results are made. */
    return sf_gram_bytes(context, sf_min(count, SF_MAX_MODEL_COLUMNS), ranks, components ? 4 : 2) +
           3 * (double)(sf_min(components, count) * count * sizeof(double));
}

const sf_stage_type sf_covariance_stage = {
    .name = "covariance",
    .section = &sf_covariance_section,
    .is_mergeable = true,
    .grouped = &sf_grouped_covariance_stage,
    .check = check,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = memory,
};
