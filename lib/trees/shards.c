#include "trees/shards.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/arena.h"
#include "core/memory.h"

/* The rows that a thread has read for its next shards, and the memory of the shards that it has
 * made. */
struct sf_shard_builder {
    sf_arena arena;
    sf_row first_row;
    size_t span, count; /* of the rows before any filter, and after it */
    size_t draw_count;  /* of the first, those for training */
    uint8_t *bins;      /* [width][block_stride] */
    double *targets, *weights[SF_USE_COUNT];
    double *offsets; /* null without an offset */
    uint16_t *chosen;
    uint16_t *draws; /* null without a filter */
    uint16_t *parts; /* null without folds, like the next */
    int64_t *dealt;  /* see sf_folds_assign */
};
typedef struct sf_shard_builder builder;

_Static_assert((int)SF_MAX_BLOCK_ROWS <= (int)SF_PACKED_ROWS, "an entry holds a row's index");

/* A small table is cut finer than into blocks, so that threads have enough to share. */
static size_t most_shard_rows(const sf_table *table)
{
    enum { FEWEST_SHARDS = 32 };
    size_t rows = table->block_rows;
    while (rows > table->tile_rows && (sf_row)rows * FEWEST_SHARDS > table->rows[SF_INPUT].end)
        rows /= 2;
    return rows;
}

sf_shards *sf_shards_create(const sf_context *context, const sf_boosted_model *model,
                            const sf_folds *folds)
{
    sf_shards *shards = sf_alloc(1, sizeof *shards);
    *shards = (sf_shards){.context = context,
                          .model = model,
                          .folds = folds,
                          .builders = sf_alloc(context->team->threads, sizeof(builder))};
    return shards;
}

static void close_builder(builder *self)
{
    free(self->bins);
    free(self->targets);
    free(self->offsets);
    free(self->chosen);
    free(self->draws);
    free(self->parts);
    free(self->dealt);
    for (size_t use = 0; use < SF_USE_COUNT; use++) free(self->weights[use]);
    *self = (builder){.arena = self->arena};
}

void sf_shards_destroy(sf_shards *shards)
{
    if (!shards) return;
    for (size_t thread = 0; thread < shards->context->team->threads; thread++) {
        close_builder(&shards->builders[thread]);
        sf_arena_clear(&shards->builders[thread].arena);
    }
    for (size_t use = 0; use < SF_USE_COUNT; use++) {
        free(shards->observations[use].blocks);
        free(shards->lists[use].items);
    }
    free(shards->builders);
    free(shards);
}

double sf_shards_bytes(const sf_context *context, double rows, size_t width, size_t outputs)
{
    const sf_schema *schema = &context->table->schema;
    const size_t doubles =
        outputs + 1 + (schema->weight != SF_NOT_FOUND) + (schema->offset != SF_NOT_FOUND);
    const size_t row_bytes =
        width + doubles * sizeof(double) + (sf_schema_has_filter(schema) ? sizeof(uint16_t) : 0);
    return (double)row_bytes *
               (rows + (double)(context->team->threads * context->table->block_rows)) +
           (double)(context->team->threads * SF_ARENA_SLACK);
}

static double *pick_doubles(builder *self, const double *values, size_t count)
{
    double *picked = sf_arena_alloc(&self->arena, count, sizeof *picked);
    for (size_t i = 0; i < count; i++) picked[i] = values[self->chosen[i]];
    return picked;
}

static uint16_t *pick_numbers(builder *self, const uint16_t *numbers, size_t count)
{
    uint16_t *picked = sf_arena_alloc(&self->arena, count, sizeof *picked);
    for (size_t i = 0; i < count; i++) picked[i] = numbers[self->chosen[i]];
    return picked;
}

void sf_shards_add(sf_shards *shards, sf_use use, sf_shard shard)
{
    sf_shard_list *list = &shards->lists[use];
    list->items = sf_grow(list->items, list->count, sizeof shard);
    list->items[list->count++] = shard;
}

static void build_shard(sf_shards *shards, builder *self, sf_use use)
{
    const sf_table *table = shards->context->table;
    size_t count = 0;
    for (size_t r = 0; r < self->count; r++)
        if (self->weights[use][r] > 0) self->chosen[count++] = (uint16_t)r;
    if (count == 0) return;

    sf_shard shard = {.first_row = self->first_row, .count = count, .stride = sf_bin_stride(count)};
    const size_t width = sf_binning_width(&shards->model->binning);
    /* A view may start at any row, and so read further past the last. */
    shard.columns = sf_arena_alloc(&self->arena, width * shard.stride + SF_LABEL_RUN, 1);
    for (size_t f = 0; f < width; f++) {
        const uint8_t *from = self->bins + f * sf_bin_stride(table->block_rows);
        const uint16_t *chosen = self->chosen;
        uint8_t *to = shard.columns + f * shard.stride;
        if (count == self->count)
            memcpy(to, from, count);
        else
            for (size_t i = 0; i < count; i++) to[i] = from[chosen[i]];
    }
    shard.targets = pick_doubles(self, self->targets, count);
    if (table->schema.weight != SF_NOT_FOUND)
        shard.weights = pick_doubles(self, self->weights[use], count);
    if (self->offsets) shard.offsets = pick_doubles(self, self->offsets, count);
    if (self->draws && use == SF_TRAINING) shard.draws = pick_numbers(self, self->draws, count);
    if (self->parts && use == SF_TRAINING) {
        shard.parts = pick_numbers(self, self->parts, count);
        shard.places = sf_arena_alloc(&self->arena, count, sizeof *shard.places);
    }
    const sf_boosted_model *model = shards->model;
    shard.margins = sf_arena_alloc(&self->arena, model->outputs * shard.stride, sizeof(double));
    sf_boosted_model_margins(model, sf_boosted_model_rounds(model), shards->context->kernels,
                             sf_shard_bins(&shard), shard.offsets, shard.margins);

#pragma omp critical(shards)
    sf_shards_add(shards, use, shard);
}

static void add_draws(builder *self, const sf_table *table, const sf_rows *rows)
{
    uint16_t *draws = self->draws + self->count;
    const size_t count = sf_holdout_number_draws(rows->holdout, table, rows->tile, draws);
    for (size_t r = 0; r < rows->tile->rows; r++) draws[r] += (uint16_t)self->draw_count;
    self->draw_count += count;
}

static void open_builder(const sf_shards *shards, builder *self)
{
    const sf_table *table = shards->context->table;
    const size_t rows = table->block_rows;
    self->bins = sf_alloc(sf_binning_width(&shards->model->binning), sf_bin_stride(rows));
    self->targets = sf_alloc(rows, sizeof(double));
    if (table->schema.offset != SF_NOT_FOUND) self->offsets = sf_alloc(rows, sizeof(double));
    self->chosen = sf_alloc(rows, sizeof *self->chosen);
    if (sf_schema_has_filter(&table->schema)) self->draws = sf_alloc(rows, sizeof *self->draws);
    for (size_t use = 0; use < SF_USE_COUNT; use++)
        self->weights[use] = sf_alloc(rows, sizeof(double));
    if (!shards->folds) return;
    self->parts = sf_alloc(rows, sizeof *self->parts);
    self->dealt = sf_alloc(shards->folds->classes, sizeof *self->dealt);
}

void sf_shards_fold(sf_shards *shards, const sf_rows *rows, const double *targets)
{
    const sf_tile *tile = rows->tile;
    const size_t block_rows = shards->context->table->block_rows;
    const size_t offset = shards->context->table->schema.offset;
    builder *self = &shards->builders[rows->thread];
    if (!self->bins) open_builder(shards, self);
    if (self->span == 0) self->first_row = tile->first_row;
    if (self->draws) add_draws(self, shards->context->table, rows);
    if (self->parts && rows->section == SF_INPUT)
        sf_folds_assign(shards->folds, rows, shards->folds->classes > 1 ? targets : NULL,
                        self->dealt, self->parts + self->count);

    const size_t bytes = tile->rows * sizeof(double);
    sf_binning_apply_with_levels(&shards->model->binning, shards->context->kernels, tile,
                                 self->bins + self->count, sf_bin_stride(block_rows));
    memcpy(self->targets + self->count, targets, bytes);
    if (self->offsets) memcpy(self->offsets + self->count, sf_tile_column(tile, offset), bytes);
    memcpy(self->weights[SF_TRAINING] + self->count, rows->training, bytes);
    memcpy(self->weights[SF_HELD_OUT] + self->count, rows->validation, bytes);
    self->count += tile->rows;
    self->span += sf_tile_unfiltered(tile)->rows;
    if (!rows->closes_block && self->span < most_shard_rows(shards->context->table)) return;
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) build_shard(shards, self, use);
    self->span = self->count = self->draw_count = 0;
}

static int compare_shards(const void *a, const void *b)
{
    const sf_row x = ((const sf_shard *)a)->first_row, y = ((const sf_shard *)b)->first_row;
    return (x > y) - (x < y);
}

static sf_observations observations_of(const sf_team *team, const sf_shard_list *list)
{
    sf_observation_block *blocks = sf_alloc(list->count, sizeof *blocks);
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        blocks[s] = (sf_observation_block){shard->count, shard->stride, shard->margins,
                                           shard->targets, shard->weights};
    }
    return (sf_observations){team, blocks, list->count};
}

void sf_shards_seal(sf_shards *shards)
{
    const sf_team *team = shards->context->team;
    for (size_t thread = 0; thread < team->threads; thread++)
        close_builder(&shards->builders[thread]);
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        sf_shard_list *list = &shards->lists[use];
        assert(!shards->observations[use].blocks);
        /* Neighbouring blocks were mostly read by one thread, and so lie in one part of memory. */
        if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_shards);
        shards->observations[use] = observations_of(team, list);
    }
}

void sf_shards_replay_use(const sf_shards *shards, sf_use use, size_t rounds)
{
    const sf_shard_list *list = &shards->lists[use];
#pragma omp parallel for num_threads(shards->context->team->threads)
    for (size_t s = 0; s < list->count; s++)
        sf_boosted_model_margins(shards->model, rounds, shards->context->kernels,
                                 sf_shard_bins(&list->items[s]), list->items[s].offsets,
                                 list->items[s].margins);
}

void sf_shards_replay(const sf_shards *shards, size_t rounds)
{
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++)
        sf_shards_replay_use(shards, use, rounds);
}
