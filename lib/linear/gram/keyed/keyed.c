/* Folding. The exact matrix of the dense columns leads, and shows each panel that it makes. A block
 * of rows is summed in plain doubles, in order, and deposited when that matrix deposits its own. */
#include "linear/gram/keyed/keyed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/gram/exact.h"
#include "linear/gram/keyed/state.h"

/* Threads share one set of slots, and lock this many at a time. */
enum { STRIPE = 256 };

/* A panel is turned into rows so many at a time. */
enum { RUN = 64 };

typedef struct sf_keyed_lane {
    double *sums;  /* [slot_count][width], about the shifts */
    bool *touched; /* [slot_count] */
    double *rows;  /* [RUN][dense_count] */

    /* [block_count][block rows] Each row's cell, and its value times the root of its weight. */
    size_t kept;
    int32_t *cells;
    double *values;

    size_t *pairs; /* [block rows] with the next, for the sparse sums */
    double *terms;
} lane;

double sf_gram_keyed_bytes(const sf_context *context, const sf_design *design)
{
    const sf_table *table = context->table;
    const size_t dense = design->count - design->keyed_count + design->target_count,
                 sums = design->keyed_count * (dense + 2), threads = context->team->threads;
    double pairs = 0, blocks = 0;
    for (const sf_design_block *a = design->blocks; a < design->blocks + design->block_count; a++) {
        blocks += a->is_keyed;
        for (const sf_design_block *b = design->blocks; a->is_keyed && b < a; b++)
            if (b->is_keyed)
                pairs += fmin((double)(a->width * b->width), (double)table->rows[SF_INPUT].end);
    }
    const double each = (double)(sums * sizeof(double)) +
                        blocks * (double)(table->block_rows * (sizeof(int32_t) + sizeof(double)));
    return sf_gram_exact_bytes(context, dense) + (double)threads * each +
           sf_summary_bytes((sf_summary_shape){.sums = sums, .sum_bins = SF_SLOT_BINS}, 2) +
           sf_sparse_sums_bytes(pairs, threads) + (pairs + (double)sums) * sizeof(sf_product);
}

static void free_lanes(sf_keyed_gram *self)
{
    for (lane *own = self->lanes; own < self->lanes + self->base.context->team->threads; own++) {
        free(own->sums);
        free(own->touched);
        free(own->rows);
        free(own->cells);
        free(own->values);
        free(own->pairs);
        free(own->terms);
    }
    free(self->lanes);
}

static void destroy(sf_gram *gram)
{
    sf_keyed_gram *self = (sf_keyed_gram *)gram;
    free_lanes(self);
    for (size_t i = 0; i < self->lock_count; i++) omp_destroy_lock(&self->locks[i]);
    sf_sparse_sums_destroy(self->pairs);
    sf_summary_free(&self->slots);
    self->dense->kind->destroy(self->dense);
    free(self->locks);
    free(self->is_dense);
    free(self->places);
    free(self->slot_columns);
    free(self->dense_columns);
    free(self->blocks);
    free(self);
}

static size_t block_rows(const sf_keyed_gram *self)
{
    return self->base.context->table->block_rows;
}

static lane *lane_of(const sf_keyed_gram *self, size_t thread)
{
    lane *own = &self->lanes[thread];
    const size_t rows = block_rows(self);
    if (!own->sums)
        *own = (lane){.sums = sf_alloc(self->slot_count * sf_keyed_width(self), sizeof(double)),
                      .touched = sf_alloc(self->slot_count, sizeof(bool)),
                      .rows = sf_alloc(RUN * self->dense_count, sizeof(double)),
                      .cells = sf_alloc(self->block_count * rows, sizeof(int32_t)),
                      .values = sf_alloc(self->block_count * rows, sizeof(double)),
                      .pairs = sf_alloc(rows, sizeof(size_t)),
                      .terms = sf_alloc(rows, sizeof(double))};
    return own;
}

/* Two blocks with fewer pairs of cells than there are rows first get a table of their own. */
static void deposit_pair(sf_keyed_gram *self, size_t thread, size_t a, size_t b)
{
    const lane *own = &self->lanes[thread];
    const sf_keyed_block *first = &self->blocks[a], *second = &self->blocks[b];
    const size_t rows = block_rows(self), height = first->block->width + 1,
                 width = second->block->width + 1, count = sf_min(height * width, own->kept);
    const int32_t *down = own->cells + a * rows, *across = own->cells + b * rows;
    const double *x = own->values + a * rows, *y = own->values + b * rows;
    if (count < own->kept) {
        memset(own->terms, 0, count * sizeof *own->terms);
        for (size_t r = 0; r < own->kept; r++)
            own->terms[(size_t)down[r] * width + (size_t)across[r]] += x[r] * y[r];
        for (size_t i = 0; i < height; i++)
            for (size_t j = 0; j < width; j++)
                own->pairs[i * width + j] =
                    sf_triangle_index(sf_keyed_column(first, i), sf_keyed_column(second, j));
    } else {
        for (size_t r = 0; r < count; r++) {
            own->terms[r] = x[r] * y[r];
            own->pairs[r] = sf_triangle_index(sf_keyed_column(first, (size_t)down[r]),
                                              sf_keyed_column(second, (size_t)across[r]));
        }
    }
    for (size_t i = 0; self->base.plan.subtracts && i < count; i++) own->terms[i] = -own->terms[i];
    sf_sparse_sums_add(self->pairs, thread, own->pairs, own->terms, count);
}

static void deposit_pairs(sf_keyed_gram *self, size_t thread)
{
    for (size_t a = 0; a < self->block_count; a++)
        for (size_t b = 0; b < a; b++) deposit_pair(self, thread, a, b);
    self->lanes[thread].kept = 0;
}

/* With d = x − c: Σw·v·x = Σw·v·d + c·Σw·v. */
static void deposit_slot(sf_keyed_gram *self, lane *own, size_t slot, const double *shifts)
{
    const size_t width = sf_keyed_width(self), ones = self->dense_count - 1;
    const double sign = self->base.plan.subtracts ? -1 : 1;
    double *row = own->sums + slot * width;
    sf_sums *sums = &self->slots.lanes->sums;
    for (size_t j = 0; j < width; j++) {
        sf_sums_add(sums, slot * width + j, sign * row[j]);
        if (j < ones && shifts[j] != 0)
            sf_sums_add_product(sums, slot * width + j, shifts[j], sign * row[ones]);
    }
    memset(row, 0, width * sizeof *row);
    own->touched[slot] = false;
}

/* Threads start at different stripes. */
static void deposit(void *context, size_t thread, const double *shifts)
{
    sf_keyed_gram *self = context;
    lane *own = lane_of(self, thread);
    const size_t start = self->lock_count * thread / self->base.context->team->threads;
    for (size_t k = 0; k < self->lock_count; k++) {
        const size_t stripe = (start + k) % self->lock_count,
                     end = sf_min((stripe + 1) * STRIPE, self->slot_count);
        omp_set_lock(&self->locks[stripe]);
        for (size_t slot = stripe * STRIPE; slot < end; slot++)
            if (own->touched[slot]) deposit_slot(self, own, slot, shifts);
        omp_unset_lock(&self->locks[stripe]);
    }
    deposit_pairs(self, thread);
}

static void keep_rows(const sf_keyed_gram *self, lane *own, const sf_tile *tile,
                      const double *roots)
{
    sf_block_space space;
    for (size_t b = 0; b < self->block_count; b++) {
        const sf_block_rows rows = sf_design_rows(self->blocks[b].block, tile, &space);
        const size_t first = b * block_rows(self) + own->kept;
        double *values = own->values + first;
        memcpy(own->cells + first, rows.cells, tile->rows * sizeof *rows.cells);
        memcpy(values, roots, tile->rows * sizeof *roots);
        for (size_t r = 0; rows.values && r < tile->rows; r++)
            values[r] = roots[r] == 0 ? 0 : roots[r] * rows.values[r];
    }
}

/* Adds the lane's `rows` to the slots of one block. They are those kept from `first` on. */
static void add_to_slots(const sf_keyed_gram *self, lane *own, size_t b, size_t first, size_t count)
{
    const size_t dense = self->dense_count, first_slot = self->blocks[b].first_slot;
    const int32_t *cells = own->cells + b * block_rows(self) + first;
    const double *values = own->values + b * block_rows(self) + first, *rows = own->rows;
    double *all = own->sums;
    bool *touched = own->touched;
    for (size_t r = 0; r < count; r++) {
        const size_t slot = first_slot + (size_t)cells[r];
        const double value = values[r], *restrict row = rows + r * dense;
        double *restrict sums = all + slot * (dense + 1);
#pragma omp simd
        for (size_t j = 0; j < dense; j++) sums[j] += value * row[j];
        sums[dense] += value * value;
        touched[slot] = true;
    }
}

static void follow_panel(void *context, const sf_rows *rows, const double *panel, size_t stride)
{
    sf_keyed_gram *self = context;
    const sf_tile *tile = rows->tile;
    const size_t dense = self->dense_count;
    lane *own = lane_of(self, rows->thread);
    if (own->kept + tile->rows > block_rows(self)) deposit_pairs(self, rows->thread);
    keep_rows(self, own, tile, panel + (dense - 1) * stride);
    for (size_t first = 0; first < tile->rows; first += RUN) {
        const size_t count = sf_min(RUN, tile->rows - first);
        for (size_t j = 0; j < dense; j++)
            for (size_t r = 0; r < count; r++)
                own->rows[r * dense + j] = panel[j * stride + first + r];
        for (size_t b = 0; b < self->block_count; b++)
            add_to_slots(self, own, b, own->kept + first, count);
    }
    own->kept += tile->rows;
}

static void fold(sf_gram *gram, const sf_rows *rows, const double *roots)
{
    sf_gram *dense = ((sf_keyed_gram *)gram)->dense;
    dense->kind->fold(dense, rows, roots);
}

static void merge(sf_gram *gram)
{
    sf_keyed_gram *self = (sf_keyed_gram *)gram;
    self->dense->kind->merge(self->dense);
    sf_summary_merge(&self->slots, gram->context->team);
    sf_sparse_sums_merge(self->pairs);
}

static const double *dense_column(const void *context, const sf_tile *tile, size_t column,
                                  double *space)
{
    const sf_keyed_gram *self = context;
    const sf_gram_plan *plan = &self->base.plan;
    return plan->column(plan->context, tile, self->dense_columns[column], space);
}

static void place_columns(sf_keyed_gram *self)
{
    const sf_gram_plan *plan = &self->base.plan;
    const sf_design *design = &plan->terms->design;
    for (size_t c = 0; c < self->order; c++) {
        self->is_dense[c] =
            c < design->count ? !sf_design_block_of(design, c)->is_keyed : c <= plan->count;
        self->places[c] = self->is_dense[c] ? self->dense_count : SF_NOT_FOUND;
        if (self->is_dense[c]) self->dense_columns[self->dense_count++] = c;
    }
    for (size_t b = 0; b < design->block_count; b++) {
        if (!design->blocks[b].is_keyed) continue;
        const sf_keyed_block keyed = {&design->blocks[b], plan->count + 1 + b, self->slot_count};
        self->blocks[self->block_count++] = keyed;
        for (size_t cell = 0; cell <= keyed.block->width; cell++) {
            self->places[sf_keyed_column(&keyed, cell)] = self->slot_count;
            self->slot_columns[self->slot_count++] = sf_keyed_column(&keyed, cell);
        }
    }
}

static const sf_gram_kind kind = {.destroy = destroy,
                                  .fold = fold,
                                  .merge = merge,
                                  .save = sf_keyed_save,
                                  .absorb = sf_keyed_absorb,
                                  .moments = sf_keyed_moments,
                                  .products = sf_keyed_products,
                                  .list = sf_keyed_list};

sf_gram *sf_gram_keyed_create(const sf_context *context, sf_gram_plan plan)
{
    const size_t blocks = plan.terms->design.block_count, order = plan.count + 1 + blocks;
    sf_keyed_gram *self = sf_alloc(1, sizeof *self);
    *self = (sf_keyed_gram){.base = {&kind, context, plan},
                            .order = order,
                            .blocks = sf_alloc(blocks, sizeof(sf_keyed_block)),
                            .dense_columns = sf_alloc(order, sizeof(size_t)),
                            .slot_columns = sf_alloc(order, sizeof(size_t)),
                            .places = sf_alloc(order, sizeof(size_t)),
                            .is_dense = sf_alloc(order, sizeof(bool)),
                            .pairs = sf_sparse_sums_create(context->team, sf_triangle(order)),
                            .lanes = sf_alloc(context->team->threads, sizeof(lane))};
    place_columns(self);
    const sf_gram_plan dense = {.count = self->dense_count - 1,
                                .centred = plan.centred,
                                .grid = plan.grid,
                                .column = dense_column,
                                .context = self,
                                .panels = plan.panels,
                                .subtracts = plan.subtracts};
    self->dense =
        sf_gram_exact_create(context, dense, (sf_gram_follower){follow_panel, deposit, self});
    self->slots =
        sf_summary_create((sf_summary_shape){.sums = self->slot_count * sf_keyed_width(self),
                                             .sum_bins = SF_SLOT_BINS},
                          1);
    self->lock_count = (self->slot_count + STRIPE - 1) / STRIPE;
    self->locks = sf_alloc(self->lock_count, sizeof *self->locks);
    for (size_t i = 0; i < self->lock_count; i++) omp_init_lock(&self->locks[i]);
    return &self->base;
}
