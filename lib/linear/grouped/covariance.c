/* The stage `covariance` for each group. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/covariance/estimates.h"
#include "linear/grouped/products.h"
#include "linear/grouped/stages.h"
#include "linear/usable.h"

typedef enum {
    REASON,
    ROWS_USED,
    ROWS_DROPPED,
    MEAN,
    COVARIANCE,
    CORRELATION,
    COMPONENTS,
    VARIANCES,
    RATIOS,
    WEIGHT,
    OUTPUT_COUNT
} output;

/* The tallies are the groups with each reason, and then these. */
enum { USED_TALLY = SF_REASON_COUNT, DROPPED_TALLY, TALLY_COUNT };

typedef struct {
    double *marked;  /* [tile stride] the last column, as it is packed */
    double *squares; /* [columns] */
    double *matrix;  /* [columns][columns], and then the eigenvalues */
} workspace;

typedef struct {
    const sf_context *context;
    const sf_covariance_settings *settings;
    size_t *columns, count;
    sf_state_layout layout;
    sf_group_products *products;
    sf_row_form forms[OUTPUT_COUNT];
    size_t form_count; /* the weight's is the last, with or without components before it */
    workspace *threads;
} covariance;

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    return sf_covariance_check(&context->table->schema, settings, SF_MAX_GROUPED_COLUMNS, error);
}

/* Sets all that the estimate of memory needs. The caller frees the columns. */
static void plan(covariance *self, const sf_context *context,
                 const sf_covariance_settings *settings)
{
    *self = (covariance){.context = context, .settings = settings};
    self->columns = sf_covariance_columns(&context->table->schema, &self->count);
    const size_t count = self->count, kept = (size_t)settings->components;
    self->layout =
        sf_state_layout_of(context, sf_packing_of(NULL, count, settings->weighted), false, 0, 0);
    const sf_row_form forms[OUTPUT_COUNT] = {
        [REASON] = {"reason", SF_INTEGERS, 0, {0}},
        [ROWS_USED] = {"rows_used", SF_INTEGERS, 0, {0}},
        [ROWS_DROPPED] = {"rows_dropped", SF_INTEGERS, 0, {0}},
        [MEAN] = {"mean", SF_DOUBLES, 1, {count}},
        [COVARIANCE] = {"covariance", SF_DOUBLES, 2, {count, count}},
        [CORRELATION] = {"correlation", SF_DOUBLES, 2, {count, count}},
        [COMPONENTS] = {"pca/components", SF_DOUBLES, 2, {kept, count}},
        [VARIANCES] = {"pca/explained_variance", SF_DOUBLES, 1, {kept}},
        [RATIOS] = {"pca/explained_variance_ratio", SF_DOUBLES, 1, {kept}},
        [WEIGHT] = {"weight", SF_DOUBLES, 0, {0}}};
    for (output i = 0; i < OUTPUT_COUNT; i++)
        if (i < COMPONENTS || (i == WEIGHT ? settings->weighted : kept > 0))
            self->forms[self->form_count++] = forms[i];
}

static void destroy(void *instance)
{
    covariance *self = instance;
    for (size_t t = 0; t < self->context->team->threads; t++) {
        free(self->threads[t].marked);
        free(self->threads[t].squares);
        free(self->threads[t].matrix);
    }
    sf_group_products_destroy(self->products);
    free(self->threads);
    free(self->columns);
    free(self);
}

static sf_status select_rows(void *instance, size_t pass, const sf_rows *rows, sf_group *groups,
                             const double **columns, sf_error *error)
{
    (void)pass;
    const covariance *self = instance;
    const sf_tile *tile = rows->tile;
    const double *weights =
        self->settings->weighted ? sf_rows_weights(self->context->table, tile, error) : NULL;
    if (error->status) return error->status;
    double roots[SF_MAX_TILE_ROWS];
    const sf_row_demands demands = {self->columns, self->count, SF_INCOMPLETE_DROP, NULL};
    const sf_row_counts chosen =
        sf_choose_rows(self->context, &demands, tile, weights, roots, error);

    for (size_t c = 0; c < self->count; c++) columns[c] = sf_tile_column(tile, self->columns[c]);
    const double **last = columns + self->count - 1;
    if (chosen.dropped > 0)
        *last = sf_pack_marks(tile, *last, roots, self->threads[rows->thread].marked);
    if (weights) columns[self->count] = weights;
    for (size_t r = 0; weights && r < tile->rows; r++)
        groups[r] = weights[r] == 0 ? SF_NO_GROUP : groups[r];
    return error->status;
}

static void fold(void *instance, size_t pass, const sf_batch *batch, uint64_t *states)
{
    (void)pass;
    sf_group_products_fold(((const covariance *)instance)->products, batch, states);
}

static void combine(void *instance, size_t pass, void *into, const void *from)
{
    (void)pass;
    sf_group_products_combine(((const covariance *)instance)->products, into, from);
}

static bool advance(void *instance, size_t pass, sf_keyed_group group)
{
    (void)pass;
    const covariance *self = instance;
    sf_group_products_settle(self->products, group);
    if (!sf_group_products_must_refine(self->products, group.state)) return false;
    sf_group_products_refine(self->products, group.state);
    return true;
}

static void absorb(void *instance, sf_keyed_group group, const void *kept)
{
    const covariance *self = instance;
    sf_comoments_add(sf_state_moments(&self->layout, group.state), self->count, kept, self->count,
                     NULL);
}

static void scale_products(const covariance *self, const sf_comoments *moments, bool correlate,
                           const sf_product_scale *scale, double *matrix)
{
    const size_t count = self->count;
    const sf_double_double *product = moments->entries + count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++, product++)
            matrix[i * count + j] = matrix[j * count + i] =
                (correlate ? sf_to_correlation : sf_to_covariance)(scale, j, i, product->high);
}

/* A constant column has no correlations; among the components it counts as a column of zeros. */
static sf_reason find_components(const covariance *self, const sf_comoments *moments,
                                 const workspace *space, void *const *outputs)
{
    const size_t count = self->count, kept = (size_t)self->settings->components;
    double *values = space->matrix + count * count;
    scale_products(self, moments, self->settings->standardize,
                   &(sf_product_scale){moments->weight.high, space->squares, 0}, space->matrix);
    if (!sf_lapack_eigenvectors(count, space->matrix, values)) return SF_EXTREME_VALUES;
    sf_components_take(
        &(sf_components){kept, count, outputs[COMPONENTS], outputs[VARIANCES], outputs[RATIOS]},
        values, space->matrix + (count - kept) * count);
    return SF_NO_REASON;
}

static sf_reason describe(const covariance *self, const sf_comoments *moments,
                          const workspace *space, void *const *outputs)
{
    const sf_reason fault = sf_comoments_fault(moments, self->count, self->count, &(size_t){0});
    if (fault) return fault;
    if (!sf_has_covariance(moments->weight.high))
        return moments->used < 2 ? SF_TOO_FEW_ROWS : SF_TOO_LITTLE_WEIGHT;
    for (size_t c = 0; c < self->count; c++)
        space->squares[c] = sf_group_square(moments, self->count, c);
    const sf_product_scale scale = {moments->weight.high, space->squares, NAN};
    scale_products(self, moments, false, &scale, outputs[COVARIANCE]);
    scale_products(self, moments, true, &scale, outputs[CORRELATION]);
    return self->settings->components > 0 ? find_components(self, moments, space, outputs)
                                          : SF_NO_REASON;
}

static void finish(void *instance, sf_keyed_group group, sf_keyed_results results)
{
    const covariance *self = instance;
    const sf_comoments *moments = sf_state_moments(&self->layout, group.state);
    void *const *outputs = results.outputs;
    const sf_reason reason = describe(self, moments, &self->threads[group.thread], outputs);
    for (size_t i = COVARIANCE; reason && i < self->form_count; i++)
        sf_fill_with_nan(outputs[i], sf_row_form_words(&self->forms[i]));
    for (size_t c = 0; c < self->count; c++)
        ((double *)outputs[MEAN])[c] = moments->used > 0 ? sf_group_mean(moments, c) : NAN;
    if (self->settings->weighted) *(double *)outputs[self->form_count - 1] = moments->weight.high;
    *(int64_t *)outputs[REASON] = reason;
    *(int64_t *)outputs[ROWS_USED] = moments->used;
    *(int64_t *)outputs[ROWS_DROPPED] = moments->dropped;
    results.tallies[reason]++;
    results.tallies[USED_TALLY] += moments->used;
    results.tallies[DROPPED_TALLY] += moments->dropped;
    if (results.kept) memcpy(results.kept, moments, sf_comoments_words(self->count) * 8);
}

static void write(const void *instance, const int64_t *tallies, sf_record *results)
{
    const covariance *self = instance;
    sf_put_column_names(results, "columns", &self->context->table->schema, self->columns,
                        self->count);
    sf_reasons_write(tallies, "covariances", results);
    if (tallies[DROPPED_TALLY] > tallies[USED_TALLY] / 99)
        sf_log("warning: the covariances leave out %" PRId64 " incomplete rows",
               tallies[DROPPED_TALLY]);
}

static const sf_keyed_arithmetic arithmetic = {
    .select = select_rows,
    .fold = fold,
    .combine = combine,
    .advance = advance,
    .absorb = absorb,
    .finish = finish,
    .write = write,
    .destroy = destroy,
};

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    *task = NULL;
    if (check(context, settings, error)) return error->status;
    covariance *self = sf_alloc(1, sizeof *self);
    plan(self, context, settings);
    self->products = sf_group_products_create(context, self->layout);
    self->threads = sf_alloc(context->team->threads, sizeof *self->threads);
    const size_t count = self->count, side = self->settings->components > 0 ? count : 0;
    for (size_t t = 0; t < context->team->threads; t++)
        self->threads[t] =
            (workspace){sf_alloc_aligned(sf_tile_stride(context->table), sizeof(double)),
                        sf_alloc_aligned(count, sizeof(double)),
                        sf_alloc_aligned(side * (side + 1), sizeof(double))};
    sf_blas_share(context->team, false);

    sf_keyed_shape shape = sf_state_shape(&self->layout, 0);
    shape.outputs = self->forms;
    shape.output_count = self->form_count;
    shape.tally_count = TALLY_COUNT;
    *task = sf_keyed_task_create(context, &arithmetic, self, shape);
    return SF_OK;
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    covariance self;
    plan(&self, context, settings);
    free(self.columns);
    if (self.count > SF_MAX_GROUPED_COLUMNS) return 0; /* the stage has its own refusal */
    size_t words = 0;
    for (size_t i = 0; i < self.form_count; i++) words += sf_row_form_words(&self.forms[i]);
    /* The eigensolver takes three matrices on each thread. */
    const size_t matrices = self.settings->components > 0 ? 3 * context->team->threads : 0;
    return sf_keyed_task_bytes(context, sf_state_shape(&self.layout, 0), words, ranks) +
           sf_group_products_bytes(context, &self.layout) +
           (double)(matrices * self.count * self.count * sizeof(double));
}

const sf_stage_type sf_grouped_covariance_stage = {
    .name = "covariance",
    .is_mergeable = true,
    .check = check,
    .create = create,
    .memory = memory,
    SF_KEYED_TASK_MEMBERS,
};
