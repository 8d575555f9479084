#include "linear/linear.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/algebra/scalapack.h"
#include "linear/gram/gram.h"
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

static size_t *numeric_features(const sf_schema *schema, size_t *count)
{
    size_t *columns = sf_numeric_columns(schema, count);
    while (*count > 0 && columns[*count - 1] >= schema->feature_count) --*count;
    return columns;
}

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
    const int64_t components = ((const sf_covariance_settings *)settings)->components;
    size_t count;
    free(numeric_features(&context->table->schema, &count));
    if (count == 0 || count > SF_MAX_MODEL_COLUMNS)
        return sf_fail(error, SF_INVALID,
                       "covariance takes from 1 to %d numeric features, and the job has %zu; see "
                       "[input] features",
                       SF_MAX_MODEL_COLUMNS, count);
    if ((size_t)components > count)
        return sf_fail(error, SF_INVALID,
                       "[covariance] components is %" PRId64
                       ", and there are only %zu numeric features",
                       components, count);
    return SF_OK;
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    covariance *self = *task = sf_alloc(1, sizeof *self);
    *self = (covariance){.context = context, .settings = settings};
    self->columns = numeric_features(&context->table->schema, &self->count);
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
    const sf_row_counts chosen =
        sf_choose_rows(self->context, &demands, rows->tile, NULL, roots, error);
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

typedef struct {
    const sf_gram_moments *moments;
    double if_constant;
} scaling;

static double to_covariance(const void *context, size_t row, size_t column, double entry)
{
    const sf_gram_moments *moments = ((const scaling *)context)->moments;
    return (row == column ? moments->squares[row] : entry) / (moments->weight - 1);
}

static double to_correlation(const void *context, size_t row, size_t column, double entry)
{
    const scaling *by = context;
    const double *squares = by->moments->squares;
    if (squares[row] == 0 || squares[column] == 0) return by->if_constant;
    return row == column ? 1
                         : fmax(fmin(entry / sqrt(squares[row]) / sqrt(squares[column]), 1), -1);
}

static sf_matrix *scaled_products(const covariance *self, bool correlate, scaling by)
{
    sf_matrix *matrix = sf_gram_products(self->gram);
    sf_matrix_map(matrix, correlate ? to_correlation : to_covariance, &by);
    return matrix;
}

/* Makes the entry of the greatest magnitude positive; of several that rounding could swap, the
 * first. */
static void copy_with_sign(const double *vector, size_t count, double *component)
{
    double greatest = 0;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) greatest = fmax(greatest, fabs(vector[i]));
    while (fabs(vector[first]) < greatest * (1 - 1e-9)) first++;
    for (size_t i = 0; i < count; i++)
        component[i] = (vector[first] < 0 ? -vector[i] : vector[i]) + 0.0;
}

/* A constant column has no correlations; among the components it counts as a column of zeros. */
static sf_status find_components(const covariance *self, const sf_gram_moments *moments,
                                 sf_record *group, sf_error *error)
{
    const size_t count = self->count, kept = (size_t)self->settings->components;
    double *values = sf_alloc(count, sizeof *values), total = 0;
    sf_matrix *matrix = scaled_products(self, self->settings->standardize, (scaling){moments, 0});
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
    double *variances = sf_record_array(group, "explained_variance", SF_DOUBLES, 1, &kept)->doubles;
    double *ratios =
        sf_record_array(group, "explained_variance_ratio", SF_DOUBLES, 1, &kept)->doubles;
    for (size_t i = 0; i < count; i++) total += fmax(values[i], 0);
    for (size_t k = 0; k < kept; k++) {
        copy_with_sign(dense + (kept - 1 - k) * count, count, components + k * count);
        variances[k] = fmax(values[count - 1 - k], 0);
        ratios[k] = variances[k] / total;
    }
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
    for (int correlate = 0; correlate <= 1; correlate++) {
        sf_matrix *matrix = scaled_products(self, correlate, (scaling){moments, NAN});
        sf_matrix_save(matrix, SF_SYMMETRIC, results, correlate ? "correlation" : "covariance");
        sf_matrix_release(matrix);
    }
    if (counts[DROPPED] > (counts[USED] + counts[DROPPED]) / 100)
        sf_log("warning: the covariance leaves out %" PRId64
               " incomplete rows, most often for a missing '%s'",
               counts[DROPPED], most_lacking(self));
}

static sf_status advance(void *task, sf_error *error)
{
    covariance *self = task;
    const int64_t *counts = self->summary.total.counts;
    if (counts[USED] < 2 && counts[DROPPED] > 0)
        return sf_fail(error, SF_INVALID,
                       "a covariance needs two complete rows; most often '%s' is missing, so list "
                       "it under [input] exclude",
                       most_lacking(self));
    if (counts[USED] < 2)
        return sf_fail(error, SF_INVALID, "a covariance needs two rows, and the input has one");
    if (sf_resolution_check(self->resolution, error)) return error->status;

    sf_gram_moments moments = sf_gram_moments_of(self->gram);
    for (size_t c = 0; c < self->count; c++) {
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
    free(numeric_features(&context->table->schema, &count));
    const size_t components = (size_t)((const sf_covariance_settings *)settings)->components;
    /* The eigensolver takes four matrices; they are gone before the two results are made. */
    return sf_gram_bytes(context, sf_min(count, SF_MAX_MODEL_COLUMNS), ranks, components ? 4 : 2) +
           3 * (double)(sf_min(components, count) * count * sizeof(double));
}

const sf_stage_type sf_covariance_stage = {
    .name = "covariance",
    .section = &sf_covariance_section,
    .is_mergeable = true,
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
