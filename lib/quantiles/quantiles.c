#include "quantiles/quantiles.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/selector.h"

/* Each probability wants two neighbours in the sorted order. */
typedef struct {
    const sf_context *context;
    const sf_numbers *probabilities;
    size_t *columns, count;
    sf_selector *selector;
} quantiles;

static sf_status create(const sf_context *context, const void *settings, void **stage,
                        sf_error *error)
{
    (void)error;
    quantiles *self = *stage = sf_alloc(1, sizeof *self);
    self->context = context;
    self->probabilities = &((const sf_quantile_settings *)settings)->probabilities;
    self->columns = sf_numeric_columns(&context->table->schema, &self->count);
    self->selector = sf_selector_create(self->count, 2 * self->probabilities->count,
                                        context->table->rows[SF_INPUT].end, context->team->threads);
    return SF_OK;
}

static void destroy(void *stage)
{
    quantiles *self = stage;
    sf_selector_destroy(self->selector);
    free(self->columns);
    free(self);
}

static sf_need need(const void *stage)
{
    return sf_selector_is_done(((const quantiles *)stage)->selector) ? SF_NEEDS_NOTHING
                                                                     : SF_NEEDS_PASS;
}

static sf_status fold(void *stage, const sf_rows *rows, sf_error *error)
{
    (void)error;
    const quantiles *self = stage;
    for (size_t i = 0; i < self->count; i++)
        sf_selector_fold(self->selector, rows->thread, i,
                         sf_tile_column(rows->tile, self->columns[i]), rows->tile->rows);
    return SF_OK;
}

static void merge(void *stage)
{
    const quantiles *self = stage;
    sf_selector_merge(self->selector, self->context->team);
}

/* Where a quantile lies among `count` sorted values: NumPy's formula for its method `linear`. */
static double virtual_index(int64_t count, double probability)
{
    return (double)(count - 1) * probability;
}

static void positions_of(const void *stage, int64_t count, int64_t *positions)
{
    const sf_numbers *probabilities = ((const quantiles *)stage)->probabilities;
    for (size_t i = 0; i < probabilities->count; i++) {
        const double index = virtual_index(count, probabilities->items[i]);
        positions[2 * i] = (int64_t)floor(index);
        positions[2 * i + 1] = (int64_t)ceil(index);
    }
}

static sf_status advance(void *stage, sf_error *error)
{
    return sf_selector_narrow(((quantiles *)stage)->selector, positions_of, stage, error);
}

static void save(const void *stage, sf_record *state)
{
    sf_selector_save(((const quantiles *)stage)->selector, state);
}

static sf_status restore(void *stage, const sf_record *state, sf_error *error)
{
    return sf_selector_restore(((quantiles *)stage)->selector, state, error);
}

/* From the nearer end, as NumPy does, so that the result never leaves [low, high]. */
static double interpolate(double low, double high, double part)
{
    if (low == high) return low;
    const double gap = high - low;
    if (!isfinite(gap)) return low * (1 - part) + high * part;
    return part < 0.5 ? low + gap * part : high - gap * (1 - part);
}

static void write(const void *stage, sf_record *results)
{
    const quantiles *self = stage;
    const sf_numbers *probabilities = self->probabilities;
    sf_put_column_names(results, "columns", &self->context->table->schema, self->columns,
                        self->count);
    sf_record_put_doubles(results, "probabilities", probabilities->items, probabilities->count);
    double *values = sf_record_array(results, "values", SF_DOUBLES, 2,
                                     (size_t[]){self->count, probabilities->count})
                         ->doubles;
    for (size_t c = 0; c < self->count; c++) {
        for (size_t i = 0; i < probabilities->count; i++) {
            const double index =
                virtual_index(sf_selector_count(self->selector, c), probabilities->items[i]);
            *values++ =
                interpolate(sf_selector_value(self->selector, c, 2 * i),
                            sf_selector_value(self->selector, c, 2 * i + 1), index - floor(index));
        }
    }
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    (void)ranks;
    return sf_selector_bytes(context->table->schema.count,
                             2 * ((const sf_quantile_settings *)settings)->probabilities.count,
                             context->table->rows[SF_INPUT].end, context->team->threads);
}

const sf_stage_type sf_quantiles_stage = {
    .name = "quantiles",
    .create = create,
    .destroy = destroy,
    .need = need,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = memory,
};
