#include "linear/glm/rows/batch.h"

#include <stdlib.h>

#include "core/memory.h"

enum { CACHE_LINE = 64 };

sf_workspace sf_workspace_create(const sf_glm *glm, size_t thread)
{
    const size_t rows = glm->context->table->tile_rows, cells = glm->outputs * rows;
    double *arrays = sf_alloc_aligned(4 * cells + (3 + glm->dense_count) * rows, sizeof *arrays);
    return (sf_workspace){.thread = thread,
                          .margins = arrays,
                          .means = arrays + cells,
                          .scores = arrays + 2 * cells,
                          .changes = arrays + 3 * cells,
                          .weights = arrays + 4 * cells,
                          .curvatures = arrays + 4 * cells + rows,
                          .roots = arrays + 4 * cells + 2 * rows,
                          .centred = arrays + 4 * cells + 3 * rows,
                          .columns = sf_alloc(glm->dense_count, sizeof(double *)),
                          .shifts = sf_alloc(glm->dense_count, sizeof(double)),
                          .factors = sf_alloc(glm->dense_count, sizeof(double))};
}

void sf_workspace_free(sf_workspace *space)
{
    free(space->margins);
    free(space->columns);
    free(space->shifts);
    free(space->factors);
    free(space->part);
}

/* The others must be computed, and get columns of their own after those of the schema. */
static bool is_in_tile(const sf_glm *glm, size_t column)
{
    const sf_design *design = &glm->terms->design;
    return column < design->starts[design->feature_count] &&
           glm->settings->incomplete != SF_INCOMPLETE_MEAN && glm->substitutions.count == 0;
}

/* With the targets and the weights, which come last. */
static size_t stored_columns(const sf_glm *glm)
{
    size_t count = glm->context->table->schema.count + 2;
    for (size_t i = glm->dense_count; i > 0 && !is_in_tile(glm, glm->dense[i - 1]); i--) count++;
    return count;
}

/* A power of two would make the columns alias in the cache. */
static size_t stride_for(size_t rows)
{
    return rows == 0 ? 0 : sf_round_up(rows, SF_LANES) | SF_LANES;
}

static size_t header_bytes(const sf_glm *glm, size_t rows)
{
    return sf_round_up(sizeof(sf_glm_batch) + glm->dense_count * sizeof(double *) +
                           stride_for(rows) * sizeof(uint16_t),
                       CACHE_LINE);
}

size_t sf_batch_bytes(const sf_glm *glm, size_t rows)
{
    return header_bytes(glm, rows) + stored_columns(glm) * stride_for(rows) * sizeof(double);
}

static sf_glm_batch *lay_out(const sf_glm *glm, size_t rows, void *memory)
{
    const sf_schema *schema = &glm->context->table->schema;
    const size_t stride = stride_for(rows);
    double *values = (double *)((char *)memory + header_bytes(glm, rows));
    double *next = values + schema->count * stride;
    sf_glm_batch *batch = memory;
    *batch = (sf_glm_batch){.tile = {.rows = rows,
                                     .padded = sf_round_up(rows, SF_LANES),
                                     .stride = stride,
                                     .values = values},
                            .dense = (const double **)(batch + 1)};
    batch->parts = (uint16_t *)(batch->dense + glm->dense_count);
    for (size_t i = 0; i < glm->dense_count; i++) {
        const bool is_own = !is_in_tile(glm, glm->dense[i]);
        const size_t feature = glm->terms->design.features[glm->dense[i]];
        batch->dense[i] = is_own ? next : sf_tile_column(&batch->tile, feature);
        next += is_own ? stride : 0;
    }
    batch->targets = next;
    batch->weights = next + stride;
    if (schema->offset != SF_NOT_FOUND)
        batch->offsets = sf_tile_column(&batch->tile, schema->offset);
    return batch;
}

static void gather(const sf_glm_rows *rows, const double *restrict from, size_t padded,
                   double *restrict to)
{
    if (rows->count == rows->tile->rows)
        memcpy(to, from, rows->count * sizeof *to);
    else
        for (size_t i = 0; i < rows->count; i++) to[i] = from[rows->chosen[i]];
    for (size_t i = rows->count; i < padded; i++) to[i] = *to;
}

/* Copies the first `columns` of the tile. */
static sf_glm_batch *gather_batch(const sf_glm *glm, const sf_glm_rows *rows, size_t columns,
                                  void *memory)
{
    sf_glm_batch *batch = lay_out(glm, rows->count, memory);
    const sf_tile *tile = &batch->tile;
    for (size_t c = 0; c < columns; c++)
        gather(rows, sf_tile_column(rows->tile, c), tile->padded, tile->values + c * tile->stride);
    gather(rows, rows->targets, tile->padded, batch->targets);
    gather(rows, rows->weights, tile->padded, batch->weights);
    for (size_t i = 0; i < tile->padded; i++) {
        batch->parts[i] = rows->parts[rows->chosen[i < tile->rows ? i : 0]];
        if (i >= tile->rows) batch->weights[i] = 0;
    }
    return batch;
}

sf_glm_batch *sf_batch_build(const sf_glm *glm, sf_glm_rows rows, void *memory)
{
    sf_glm_batch *batch = gather_batch(glm, &rows, glm->context->table->schema.count, memory);
    const sf_tile *tile = &batch->tile;
    for (size_t i = glm->dense_count; i > 0 && !is_in_tile(glm, glm->dense[i - 1]); i--) {
        double *own = tile->values + (batch->dense[i - 1] - tile->values);
        const double *values = sf_term_column(glm->terms, tile, glm->dense[i - 1], own);
        if (values != own) memcpy(own, values, tile->padded * sizeof *own);
    }
    return batch;
}

const sf_glm_batch *sf_batch_part(const sf_glm *glm, const sf_glm_batch *batch, size_t part,
                                  sf_workspace *space)
{
    uint16_t chosen[SF_MAX_TILE_ROWS] = {0};
    sf_glm_rows rows = {&batch->tile, chosen, 0, batch->targets, batch->weights, batch->parts};
    for (size_t r = 0; r < batch->tile.rows; r++) {
        chosen[rows.count] = (uint16_t)r;
        rows.count += batch->parts[r] == part;
    }
    if (rows.count == batch->tile.rows) return batch;
    if (!space->part)
        space->part = sf_alloc_aligned(sf_batch_bytes(glm, glm->context->table->tile_rows), 1);
    sf_glm_batch *copy = gather_batch(glm, &rows, stored_columns(glm) - 2, space->part);
    copy->opens_block = batch->opens_block;
    copy->closes_block = batch->closes_block;
    copy->is_held_out = batch->is_held_out;
    return copy;
}

void sf_batch_fold_gram(const sf_glm *glm, const sf_glm_batch *batch, const double *weights,
                        sf_workspace *space, sf_gram *gram)
{
    const sf_rows rows = {.tile = &batch->tile,
                          .thread = space->thread,
                          .opens_block = batch->opens_block,
                          .closes_block = batch->closes_block,
                          .training = weights};
    glm->context->kernels->elementwise(SF_OP_SQRT, weights, weights, weights, batch->tile.padded,
                                       space->roots);
    sf_gram_fold(gram, &rows, space->roots);
}

const double *sf_batch_column(const void *glm, const sf_tile *tile, size_t column, double *space)
{
    const sf_glm *self = glm;
    if (column < self->columns && self->places[column] != SF_NOT_FOUND)
        return ((const sf_glm_batch *)tile)->dense[self->places[column]];
    return sf_term_column(self->terms, tile, column, space);
}
