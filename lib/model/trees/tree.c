#include "model/trees/tree.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Rows at a time, so that their labels and bins stay in cache. */
enum { RUN = 1024 };

void sf_tree_free(sf_tree *tree)
{
    free(tree->branches);
    free(tree->values);
    free(tree->gains);
    free(tree->covers);
    free(tree->steps);
    free(tree->label_nodes);
}

size_t sf_tree_add_leaf(sf_tree *tree, double value, double cover)
{
    const size_t node = tree->node_count++;
    tree->branches = sf_grow(tree->branches, node, sizeof *tree->branches);
    tree->values = sf_grow(tree->values, node, sizeof(double));
    tree->gains = sf_grow(tree->gains, node, sizeof(double));
    tree->covers = sf_grow(tree->covers, node, sizeof(double));
    tree->branches[node] = (sf_branch){.left = (uint32_t)node};
    memset(&tree->branches[node].goes_left, 0xff, sizeof(sf_bin_set));
    tree->values[node] = value;
    tree->gains[node] = 0;
    tree->covers[node] = cover;
    return node;
}

/* Byte i of the result is bit i of `bits`. */
static uint64_t spread_byte(uint64_t bits)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    return ((((bits & 0xff) * ones & UINT64_C(0x8040201008040201)) + 0x7f * ones) >> 7) & ones;
}

static sf_step step_of(const sf_branch *branch, size_t label)
{
    enum { WORDS = SF_MAX_BINS / 32 };
    sf_step step = {.feature = branch->feature, .label = (uint8_t)label};
    const uint32_t *left = branch->goes_left.words;
    uint64_t table[2][2] = {{0}};
    int runs = 0, span = 0;
    for (size_t w = 0; w < WORDS; w++) {
        const uint32_t right = ~left[w],
                       starts = right & (left[w] << 1 | left[(w + WORDS - 1) % WORDS] >> 31);
        if (starts) step.first = (uint8_t)(32 * w + (size_t)__builtin_ctz(starts));
        runs += __builtin_popcount(starts);
        span += __builtin_popcount(right);
        for (size_t byte = 0; byte < 4; byte++)
            table[w / 4][byte % 2] |= spread_byte(right >> 8 * byte) << (2 * (w % 4) + byte / 2);
    }
    memcpy(step.right, table, sizeof table);
    step.span = runs == 1 ? (uint8_t)span : 0;
    return step;
}

/* [nodes] The levels below each. */
static uint32_t *heights_of(const sf_tree *tree)
{
    uint32_t *heights = sf_alloc(tree->node_count, sizeof *heights);
    for (size_t node = tree->node_count; node-- > 0;) {
        const uint32_t *below = heights + tree->branches[node].left;
        if (!sf_tree_is_leaf(tree, node)) heights[node] = 1 + (uint32_t)sf_max(below[0], below[1]);
    }
    return heights;
}

/* The tallest subtree is split first, which leaves the least to do row by row. */
void sf_tree_finish(sf_tree *tree)
{
    assert(tree->node_count % 2 == 1 && !tree->label_nodes);
    uint32_t *heights = heights_of(tree);
    const size_t most = sf_min(tree->node_count / 2, SF_MAX_STEPS);
    tree->depth = tree->depth_after_steps = heights[0];
    tree->steps = sf_alloc(most, sizeof *tree->steps);
    uint32_t *nodes = tree->label_nodes = sf_alloc(most + 1, sizeof *nodes);
    for (size_t tallest = 0;;) {
        while (heights[nodes[tallest]] < tree->depth_after_steps)
            if (++tallest > tree->step_count) tallest = 0, tree->depth_after_steps--;
        if (tree->step_count == most || tree->depth_after_steps == 0) break;
        const sf_branch *branch = &tree->branches[nodes[tallest]];
        size_t earlier = 0;
        while (earlier < tree->step_count && tree->steps[earlier].feature != branch->feature)
            earlier++;
        tree->steps[tree->step_count] = step_of(branch, tallest);
        tree->steps[tree->step_count].is_first_use = earlier == tree->step_count;
        tree->step_count++;
        nodes[tallest] = branch->left;
        nodes[tree->step_count] = branch->left + 1;
    }
    free(heights);
}

static sf_binned_rows run_of(sf_binned_rows rows, size_t first)
{
    return (sf_binned_rows){rows.columns + first, rows.stride, sf_min(rows.count - first, RUN)};
}

static void label_run(const sf_tree *tree, const sf_kernels *kernels, sf_binned_rows run,
                      uint8_t labels[RUN])
{
    assert(tree->label_nodes);
    kernels->label(tree->steps, tree->step_count, run.columns, run.stride,
                   sf_round_up(run.count, SF_LABEL_RUN), labels);
}

void sf_tree_find_leaves(const sf_tree *tree, const sf_kernels *kernels, sf_binned_rows rows,
                         uint32_t *leaves)
{
    for (size_t first = 0; first < rows.count; first += RUN, leaves += RUN) {
        const sf_binned_rows run = run_of(rows, first);
        uint8_t labels[RUN];
        label_run(tree, kernels, run, labels);
        for (size_t r = 0; r < run.count; r++) leaves[r] = tree->label_nodes[labels[r]];
        kernels->descend(tree->branches, tree->depth_after_steps, run.columns, run.stride,
                         run.count, leaves);
    }
}

void sf_tree_add(const sf_tree *tree, const sf_kernels *kernels, sf_binned_rows rows,
                 double *margins)
{
    double values[SF_MAX_STEPS + 1];
    for (size_t label = 0; label <= tree->step_count; label++)
        values[label] = tree->values[tree->label_nodes[label]];
    for (size_t first = 0; first < rows.count; first += RUN, margins += RUN) {
        const sf_binned_rows run = run_of(rows, first);
        if (tree->depth_after_steps == 0) {
            uint8_t labels[RUN];
            label_run(tree, kernels, run, labels);
            for (size_t r = 0; r < run.count; r++) margins[r] += values[labels[r]];
        } else {
            uint32_t leaves[RUN];
            sf_tree_find_leaves(tree, kernels, run, leaves);
            for (size_t r = 0; r < run.count; r++) margins[r] += tree->values[leaves[r]];
        }
    }
}
