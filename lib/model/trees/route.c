#include "model/trees/route.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

void sf_set_pool_free(sf_set_pool *pool)
{
    sf_dictionary_clear(&pool->numbers);
    free(pool->sets);
}

static uint32_t add_set(sf_set_pool *pool, const sf_bin_set *set)
{
    const size_t known = pool->numbers.count;
    const size_t number = sf_dictionary_add(&pool->numbers, sf_word_of(set, sizeof *set));
    if (number == known) {
        pool->sets = sf_grow(pool->sets, known, sizeof *set);
        pool->sets[known] = *set;
    }
    return (uint32_t)number;
}

/* Splits that wait to become steps, as a binary heap with the largest cover first. */
typedef struct {
    const double *covers;
    size_t count;
    uint32_t nodes[SF_MAX_STEPS + 1];
} split_heap;

static void push_split(split_heap *heap, uint32_t node)
{
    size_t at = heap->count++;
    for (; at > 0 && heap->covers[heap->nodes[(at - 1) / 2]] < heap->covers[node];
         at = (at - 1) / 2)
        heap->nodes[at] = heap->nodes[(at - 1) / 2];
    heap->nodes[at] = node;
}

static uint32_t pop_split(split_heap *heap)
{
    const uint32_t first = heap->nodes[0], last = heap->nodes[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * child + 1) {
        child += heap->covers[heap->nodes[child + 1]] > heap->covers[heap->nodes[child]];
        if (!(heap->covers[heap->nodes[child]] > heap->covers[last])) break;
        heap->nodes[at] = heap->nodes[child];
    }
    heap->nodes[at] = last;
    return first;
}

/* [nodes] Marks the steps, for the caller to free: all splits, or the busiest. */
static uint16_t *choose_steps(const sf_tree *tree)
{
    uint16_t *is_step = sf_alloc(tree->node_count, sizeof *is_step);
    if (tree->node_count / 2 <= SF_MAX_STEPS) {
        for (size_t node = 0; node < tree->node_count; node++)
            is_step[node] = !sf_tree_is_leaf(tree, node);
        return is_step;
    }
    split_heap heap = {.covers = tree->covers, .count = 1};
    for (size_t chosen = 0; chosen < SF_MAX_STEPS; chosen++) {
        const uint32_t node = pop_split(&heap), left = tree->branches[node].left;
        is_step[node] = true;
        for (uint32_t child = left; child <= left + 1; child++)
            if (!sf_tree_is_leaf(tree, child)) push_split(&heap, child);
    }
    return is_step;
}

typedef struct {
    const sf_tree *tree;
    sf_set_pool *pool;
    sf_route route;
    uint16_t *step_numbers; /* [nodes] from 1, or 0 for a node that is no step */
    size_t label_count, leaf_count;
} planner;

static sf_place add_leaf(planner *self, uint32_t node, size_t number)
{
    self->route.nodes[number] = node;
    self->route.values[number] = self->tree->values[node];
    return (sf_place)number;
}

/* Numbers the forks and the leaves from a node down, after those of the labels. */
static sf_place place_node(planner *self, uint32_t node)
{
    sf_route *route = &self->route;
    if (sf_tree_is_leaf(self->tree, node)) return add_leaf(self, node, self->leaf_count++);
    const sf_branch *branch = &self->tree->branches[node];
    const sf_place number = (sf_place)route->fork_count++;
    sf_fork *fork = &route->forks[number];
    fork->column = branch->feature;
    fork->goes_left = add_set(self->pool, &branch->goes_left);
    for (uint32_t side = 0; side < 2; side++)
        fork->sides[side] = place_node(self, branch->left + side);
    return ~number;
}

static void add_label(planner *self, uint32_t node)
{
    const size_t label = self->label_count++;
    const bool is_final = sf_tree_is_leaf(self->tree, node);
    self->route.places[label] = is_final ? add_leaf(self, node, label) : place_node(self, node);
    if (is_final) sf_bin_set_add(&self->route.final[label / SF_MAX_BINS], label % SF_MAX_BINS);
}

/* Gives out the labels below a node, from left to right. */
static void label_node(planner *self, uint32_t node)
{
    if (self->step_numbers[node] == 0) {
        add_label(self, node);
        return;
    }
    const uint32_t left = self->tree->branches[node].left;
    const size_t begin = self->label_count;
    label_node(self, left);
    const size_t middle = self->label_count;
    label_node(self, left + 1);
    self->route.steps[self->step_numbers[node] - 1] = sf_step_of(begin, middle, self->label_count);
}

/* Level by level, so that no step waits for the one just before it. */
static void number_steps(planner *self, const sf_branch *splits[SF_MAX_STEPS])
{
    uint32_t queue[2 * SF_MAX_STEPS + 1];
    queue[0] = 0;
    for (size_t next = 0, end = 1; next < end; next++) {
        const uint32_t node = queue[next];
        if (self->step_numbers[node] == 0) continue;
        const sf_branch *split = splits[self->route.step_count++] = &self->tree->branches[node];
        self->step_numbers[node] = (uint16_t)self->route.step_count;
        queue[end++] = split->left;
        queue[end++] = split->left + 1;
    }
}

sf_route sf_route_plan(const sf_tree *tree, sf_set_pool *pool,
                       const sf_branch *splits[SF_MAX_STEPS])
{
    const size_t steps = sf_min(tree->node_count / 2, SF_MAX_STEPS);
    const size_t forks = tree->node_count / 2 - steps, leaves = steps + 1 + 2 * forks;
    planner self = {.tree = tree,
                    .pool = pool,
                    .route = {.steps = sf_alloc(steps, sizeof(sf_step)),
                              .forks = sf_alloc(forks, sizeof(sf_fork)),
                              .places = sf_alloc(steps + 1, sizeof(sf_place)),
                              .nodes = sf_alloc(leaves, sizeof(uint32_t)),
                              .values = sf_alloc(leaves, sizeof(double))},
                    .step_numbers = choose_steps(tree),
                    .leaf_count = steps + 1};
    number_steps(&self, splits);
    label_node(&self, 0);
    free(self.step_numbers);
    return self.route;
}

void sf_route_free(sf_route *route)
{
    free(route->steps);
    free(route->places);
    free(route->forks);
    free(route->nodes);
    free(route->values);
}

/* Lists the rows of a mask, in no order. Half a byte of it gives up to four, without a branch. */
static size_t list_rows(const sf_row_mask *mask, uint16_t rows[SF_MASK_ROWS + 4])
{
    enum { A = 0, B = SF_LABEL_RUN, C = 2 * SF_LABEL_RUN, D = 3 * SF_LABEL_RUN };
    static const uint16_t runs[16][4] = {
        {0}, {A},    {B},    {A, B},    {C},    {A, C},    {B, C},    {A, B, C},
        {D}, {A, D}, {B, D}, {A, B, D}, {C, D}, {A, C, D}, {B, C, D}, {A, B, C, D}};
    static const size_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t j = 0; j < SF_LABEL_RUN; j++) {
        for (size_t half = 0; half < 2; half++) {
            const size_t bits = mask->bytes[j] >> 4 * half & 15;
            uint64_t four;
            memcpy(&four, runs[bits], sizeof four);
            four += (j + 4 * half * SF_LABEL_RUN) * UINT64_C(0x0001000100010001);
            memcpy(rows + count, &four, sizeof four);
            count += counts[bits];
        }
    }
    return count;
}

void sf_route_start(const sf_route *route, const sf_kernels *kernels, const sf_row_mask *conditions,
                    size_t count, sf_descent *descent)
{
    assert(count <= SF_MASK_ROWS);
    sf_labels labels;
    kernels->label(route->steps, route->step_count, conditions, &labels);
    kernels->widen_labels(&labels, descent->leaves);
    descent->count = 0;
    if (route->fork_count == 0) return;

    sf_row_mask open[2];
    kernels->look_up_bins((sf_bin_column){labels.low, count}, route->final, 2, open);
    for (size_t j = 0; j < SF_LABEL_RUN; j++)
        open[0].bytes[j] ^= (open[0].bytes[j] ^ open[1].bytes[j]) & labels.high.bytes[j];
    for (size_t r = count; r < SF_MASK_ROWS; r++)
        open[0].bytes[r % SF_LABEL_RUN] &= (uint8_t) ~(1 << r / SF_LABEL_RUN);
    descent->count = list_rows(open, descent->rows);
    for (size_t i = 0; i < descent->count; i++) {
        descent->places[i] = route->places[descent->leaves[descent->rows[i]]];
        __builtin_prefetch(&route->forks[~descent->places[i]]);
    }
}

/* No row waits for another, and no branch depends on one. */
static void take_forks(const sf_fork *forks, const sf_bin_set *sets, sf_binned_rows rows,
                       sf_descent *restrict moving)
{
    for (size_t i = 0; i < moving->count; i++) {
        const sf_fork *fork = &forks[~(ptrdiff_t)moving->places[i]];
        const uint8_t bin = rows.columns[fork->column * rows.stride + moving->rows[i]];
        moving->places[i] = fork->sides[!sf_bin_set_has(&sets[fork->goes_left], bin)];
    }
}

/* Notes where each row is, and keeps those that are not at a leaf. */
static void drop_arrived(sf_descent *moving)
{
    size_t kept = 0;
    for (size_t i = 0; i < moving->count; i++) {
        const uint16_t r = moving->rows[kept] = moving->rows[i];
        const sf_place place = moving->leaves[r] = moving->places[kept] = moving->places[i];
        kept += place < 0;
    }
    moving->count = kept;
}

void sf_route_finish(const sf_route *route, const sf_set_pool *pool, sf_binned_rows rows,
                     sf_descent *descent)
{
    while (descent->count > 0) {
        take_forks(route->forks, pool->sets, rows, descent);
        drop_arrived(descent);
    }
}
