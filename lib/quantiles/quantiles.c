#include "quantiles/quantiles.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/grouped.h"
#include "quantiles/guide.h"
#include "quantiles/histogram.h"

typedef struct {
    const sf_context *context;
    const sf_quantile_settings *settings;
    size_t *columns, count;
    sf_selector *selector;
    sf_histogram *histogram; /* from when its edges are known */
    bool counted;            /* it has had its pass */
    sf_histogram *draft;     /* may spare it one; null unless it has seen all of this pass */
} quantiles;

static double place_of(const void *context, const sf_census *census, size_t index)
{
    const sf_quantile_settings *settings = context;
    if (index < SF_HISTOGRAM_SEARCHES) return sf_histogram_place(census, index, settings->weighted);
    const double probability = settings->probabilities.items[index - SF_HISTOGRAM_SEARCHES];
    return settings->weighted
               ? probability
               : sf_method_place((size_t)settings->method, census->total, probability);
}

static sf_selector_plan plan_for(const sf_context *context, const sf_quantile_settings *settings,
                                 size_t columns)
{
    return (sf_selector_plan){.columns = columns,
                              .searches = SF_HISTOGRAM_SEARCHES + settings->probabilities.count,
                              .most_values = context->table->rows[SF_INPUT].end,
                              .weighted = settings->weighted,
                              .place_of = place_of,
                              .context = settings,
                              .kernels = context->kernels,
                              .threads = context->team->threads,
                              .spare_bytes = context->spare_bytes};
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    (void)error;
    quantiles *self = *task = sf_alloc(1, sizeof *self);
    self->context = context;
    self->settings = settings;
    self->columns = sf_numeric_columns(&context->table->schema, &self->count);
    self->selector = sf_selector_create(plan_for(context, settings, self->count));
    return SF_OK;
}

static void destroy(void *task)
{
    quantiles *self = task;
    sf_histogram_destroy(self->histogram);
    sf_histogram_destroy(self->draft);
    sf_selector_destroy(self->selector);
    free(self->columns);
    free(self);
}

static void prepare(void *task)
{
    const quantiles *self = task;
    sf_guide_selector(self->context, self->columns,
                      plan_for(self->context, self->settings, self->count), self->selector);
}

static sf_next next(const void *task)
{
    const quantiles *self = task;
    const bool is_done = self->counted && sf_selector_is_done(self->selector);
    return (sf_next){.need = is_done ? SF_NEEDS_NOTHING : SF_NEEDS_PASS, .prepare = prepare};
}

/* The histogram that this pass fills, or null. */
static sf_histogram *open_histogram(const quantiles *self)
{
    return self->counted ? NULL : self->histogram ? self->histogram : self->draft;
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    const quantiles *self = task;
    const sf_context *context = self->context;
    const sf_tile *tile = rows->tile;
    const double *weights =
        self->settings->weighted ? sf_rows_weights(context->table, tile, error) : NULL;
    if (error->status) return error->status;
    if (weights) sf_selector_weigh(self->selector, rows->thread, weights, tile->padded);
    sf_histogram *histogram = open_histogram(self);
    const size_t start = rows->thread * self->count / context->team->threads;
    for (size_t step = 0; step < self->count; step++) {
        const size_t i = (start + step) % self->count;
        const double *values = sf_tile_column(tile, self->columns[i]);
        sf_selector_fold(self->selector, rows->thread, i, values, weights, tile->padded);
        if (histogram)
            sf_histogram_fold(histogram, context->kernels, rows->thread, i, values, weights,
                              tile->rows);
    }
    return SF_OK;
}

static void merge(void *task)
{
    const quantiles *self = task;
    sf_selector_merge(self->selector, self->context->team);
    if (open_histogram(self)) sf_histogram_merge(open_histogram(self), self->context->team);
}

static void try_histogram(quantiles *self)
{
    self->histogram =
        sf_histogram_create(self->selector, self->count, self->context->team->threads);
}

static sf_status advance(void *task, sf_error *error)
{
    quantiles *self = task;
    if (sf_selector_narrow(self->selector, self->context->team, error)) return error->status;
    self->counted = self->histogram != NULL;
    if (self->counted) return SF_OK;
    try_histogram(self);
    const sf_guided *guided = sf_selector_guided_pass(self->selector);
    if (self->histogram && guided)
        self->counted = sf_histogram_take_guided(self->histogram, guided);
    else if (self->histogram && self->draft)
        self->counted = sf_histogram_take_draft(self->histogram, self->draft);
    sf_histogram_destroy(self->draft);
    self->draft = self->histogram || guided ? NULL
                                            : sf_histogram_draft(self->selector, self->count,
                                                                 self->context->team->threads);
    return SF_OK;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    const quantiles *self = task;
    sf_selector_save(self->selector, state);
    if (!self->histogram) return;
    sf_histogram_save(self->histogram, state);
    sf_record_put_integer(state, "counted", self->counted);
}

/* Edges that were fixed stay so as the brackets narrow, so a checkpoint need not hold them. */
static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    const sf_record *state = saved->record;
    quantiles *self = task;
    if (sf_selector_restore(self->selector, state, error) || !sf_record_find(state, "counted"))
        return error->status;
    self->counted = sf_record_integer(state, "counted", error) != 0;
    try_histogram(self);
    return self->histogram ? sf_histogram_restore(self->histogram, state, error)
                           : sf_record_reject("counted", error);
}

static void write(const void *task, sf_record *results)
{
    const quantiles *self = task;
    const sf_numbers *probabilities = &self->settings->probabilities;
    sf_put_column_names(results, "columns", &self->context->table->schema, self->columns,
                        self->count);
    sf_record_put_doubles(results, "probabilities", probabilities->items, probabilities->count);
    double *values = sf_record_array(results, "values", SF_DOUBLES, 2,
                                     (size_t[]){self->count, probabilities->count})
                         ->doubles;
    for (size_t c = 0; c < self->count; c++)
        for (size_t i = 0; i < probabilities->count; i++)
            *values++ = sf_selector_value(self->selector, c, SF_HISTOGRAM_SEARCHES + i);
    sf_histogram_write(self->histogram, sf_record_group(results, "histogram"));
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    (void)ranks;
    enum { CHECKPOINT_COPIES = 3 }; /* the record, HDF5's image of it, and the bytes to write */
    size_t columns;
    free(sf_numeric_columns(&context->table->schema, &columns));
    return sf_selector_bytes(plan_for(context, settings, columns), CHECKPOINT_COPIES) +
           sf_histogram_bytes(columns, context->team->threads);
}

const sf_stage_type sf_quantiles_stage = {
    .name = "quantiles",
    .section = &sf_quantiles_section,
    .grouped = &sf_grouped_quantiles_stage,
    .check = sf_quantiles_check,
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
