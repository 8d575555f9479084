#include "model/trees/walk.h"

#include <assert.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/trees/conditions.h"
#include "model/trees/route.h"

/* The first bounds a thread's masks, and the second spares loads and stores of the margins. */
enum { BATCH_STEPS = 1 << 15, TREES_TOGETHER = 4 };

/* Consecutive routes, which share their conditions. */
typedef struct {
    size_t first, count;
    sf_conditions conditions;
} batch;

struct sf_walk {
    size_t tree_count, batch_count;
    sf_route *routes; /* [trees] those of each output lie together */
    size_t *outputs;  /* [trees] */
    batch *batches;
    sf_set_pool pool;
};

/* Closes a batch of the routes up to `end`. `splits` has their steps' splits. */
static void add_batch(sf_walk *self, size_t end, const sf_branch *const *splits, size_t step_count)
{
    const batch *last = self->batch_count ? &self->batches[self->batch_count - 1] : NULL;
    const size_t first = last ? last->first + last->count : 0;
    uint16_t *numbers = sf_alloc(step_count, sizeof *numbers);
    self->batches = sf_grow(self->batches, self->batch_count, sizeof *self->batches);
    self->batches[self->batch_count++] =
        (batch){first, end - first, sf_conditions_of(splits, step_count, numbers)};
    for (size_t t = first, next = 0; t < end; t++)
        for (size_t i = 0; i < self->routes[t].step_count; i++)
            self->routes[t].steps[i] |= (sf_step)numbers[next++] << SF_STEP_CONDITION_SHIFT;
    free(numbers);
}

sf_walk *sf_walk_create(const sf_tree *trees, size_t count, size_t outputs)
{
    sf_walk *self = sf_alloc(1, sizeof *self);
    self->routes = sf_alloc(count, sizeof *self->routes);
    self->outputs = sf_alloc(count, sizeof *self->outputs);
    const sf_branch **splits =
        sf_resize(NULL, sf_min(count * SF_MAX_STEPS, BATCH_STEPS), sizeof(const sf_branch *));
    for (size_t output = 0, step_count = 0; output < outputs; output++) {
        for (size_t t = output; t < count; t += outputs) {
            sf_route *route = &self->routes[self->tree_count];
            *route = sf_route_plan(&trees[t], &self->pool, splits + step_count);
            self->outputs[self->tree_count++] = output;
            step_count += route->step_count;
            const bool is_full = step_count + SF_MAX_STEPS > BATCH_STEPS;
            if (!is_full && self->tree_count < count) continue;
            add_batch(self, self->tree_count, splits, step_count);
            step_count = 0;
        }
    }
    free(splits);
    return self;
}

void sf_walk_destroy(sf_walk *walk)
{
    if (!walk) return;
    for (size_t b = 0; b < walk->batch_count; b++) sf_conditions_free(&walk->batches[b].conditions);
    for (size_t t = 0; t < walk->tree_count; t++) sf_route_free(&walk->routes[t]);
    sf_set_pool_free(&walk->pool);
    free(walk->batches);
    free(walk->outputs);
    free(walk->routes);
    free(walk);
}

/* Room for those of any one batch, for the caller to free. */
static sf_row_mask *make_masks(const sf_walk *self)
{
    size_t count = 1;
    for (size_t b = 0; b < self->batch_count; b++)
        count = sf_max(count, self->batches[b].conditions.count);
    return sf_allocated(aligned_alloc(_Alignof(sf_row_mask), count * sizeof(sf_row_mask)));
}

/* At most SF_MASK_ROWS rows, with the masks of one batch. */
typedef struct {
    const sf_walk *walk;
    const sf_kernels *kernels;
    sf_binned_rows rows;
    const sf_row_mask *masks;
} tested_rows;

/* Adds so many `trees` in one sweep. Each has so few leaves that a byte numbers them. */
static inline __attribute__((always_inline)) void add_small_trees(size_t trees,
                                                                  const tested_rows *self,
                                                                  const sf_route *routes,
                                                                  double *restrict margins)
{
    enum { WORD = sizeof(uint64_t) };
    sf_labels labels[TREES_TOGETHER];
    for (size_t t = 0; t < trees; t++)
        self->kernels->label(routes[t].steps, routes[t].step_count, self->masks, &labels[t]);
    size_t r = 0;
    /* Loads are the limit, so the labels come a word at a time. */
    for (; r + WORD <= self->rows.count; r += WORD) {
        double sums[WORD];
        memcpy(sums, margins + r, sizeof sums);
        for (size_t t = 0; t < trees; t++) {
            uint64_t word;
            memcpy(&word, labels[t].low + r, WORD);
            word = le64toh(word);
            for (size_t i = 0; i < WORD; i++)
                sums[i] += routes[t].values[word >> 8 * i & UINT8_MAX];
        }
        memcpy(margins + r, sums, sizeof sums);
    }
    for (; r < self->rows.count; r++)
        for (size_t t = 0; t < trees; t++) margins[r] += routes[t].values[labels[t].low[r]];
}

static void add_large_trees(size_t trees, const tested_rows *self, const sf_route *routes,
                            double *restrict margins)
{
    sf_descent descents[TREES_TOGETHER];
    for (size_t t = 0; t < trees; t++)
        sf_route_start(&routes[t], self->kernels, self->masks, self->rows.count, &descents[t]);
    for (size_t t = 0; t < trees; t++)
        sf_route_finish(&routes[t], &self->walk->pool, self->rows, &descents[t]);
    for (size_t r = 0; r < self->rows.count; r++) {
        double margin = margins[r];
#pragma GCC unroll 4
        for (size_t t = 0; t < trees; t++) margin += routes[t].values[descents[t].leaves[r]];
        margins[r] = margin;
    }
}

static void add_batch_trees(const tested_rows *self, const batch *part, double *margins)
{
    const size_t *outputs = self->walk->outputs, end = part->first + part->count;
    for (size_t t = part->first, taken; t < end; t += taken) {
        const sf_route *routes = self->walk->routes + t;
        const size_t last = t + TREES_TOGETHER - 1;
        taken = last < end && outputs[last] == outputs[t] ? TREES_TOGETHER : 1;
        bool are_small = true;
        for (size_t i = 0; i < taken; i++) are_small &= routes[i].step_count <= UINT8_MAX;

        double *own = margins + outputs[t] * self->rows.stride;
        if (!are_small)
            add_large_trees(taken, self, routes, own);
        else if (taken == 1)
            add_small_trees(1, self, routes, own);
        else
            add_small_trees(TREES_TOGETHER, self, routes, own);
    }
}

void sf_walk_add(const sf_walk *walk, const sf_kernels *kernels, sf_binned_rows rows,
                 double *margins)
{
    sf_row_mask *masks = make_masks(walk);
    for (size_t b = 0; b < walk->batch_count; b++) {
        const batch *part = &walk->batches[b];
        for (size_t first = 0; first < rows.count; first += SF_MASK_ROWS) {
            const sf_binned_rows slice = sf_binned_slice(rows, first, SF_MASK_ROWS);
            sf_conditions_test(&part->conditions, kernels, slice, masks);
            add_batch_trees(&(tested_rows){walk, kernels, slice, masks}, part, margins + first);
        }
    }
    free(masks);
}

void sf_walk_find_leaves(const sf_walk *walk, const sf_kernels *kernels, sf_binned_rows rows,
                         uint32_t *nodes)
{
    assert(walk->tree_count == 1);
    const sf_route *route = walk->routes;
    sf_row_mask *masks = make_masks(walk);
    for (size_t first = 0; first < rows.count; first += SF_MASK_ROWS) {
        const sf_binned_rows slice = sf_binned_slice(rows, first, SF_MASK_ROWS);
        sf_descent descent;
        sf_conditions_test(&walk->batches->conditions, kernels, slice, masks);
        sf_route_start(route, kernels, masks, slice.count, &descent);
        sf_route_finish(route, &walk->pool, slice, &descent);
        for (size_t r = 0; r < slice.count; r++) nodes[first + r] = route->nodes[descent.leaves[r]];
    }
    free(masks);
}
