/* All that boosting does to rows and to histograms. Each call takes a whole batch of nodes, and
 * acts on this rank alone; nothing here is collective.
 *
 * The rows of an open node are known by a slot, and its histogram, of the features that this rank
 * searches, by a store. Both are small numbers that the grower hands out. */
#ifndef SF_TREES_GROW_BACKEND_H
#define SF_TREES_GROW_BACKEND_H

#include "core/memory.h"
#include "stage/summary.h"
#include "trees/grow/splits.h"
#include "trees/shards.h"

/* What `evaluate` adds to each thread's lane. The sums are the loss of each use, and then for each
 * output the masses of g and h. The maxima are the bits of each output's largest g and h. */
static inline sf_summary_shape sf_evaluation_shape(size_t outputs)
{
    return (sf_summary_shape){
        .maxima = 2 * outputs, .sums = SF_USE_COUNT + 2 * outputs, .sum_bins = SF_PLAIN_SUM_BINS};
}

/* Adds the sizes of one training shard's gradients for one output. */
static inline void sf_evaluation_note(sf_tally *lane, size_t output, sf_gradient_sizes sizes)
{
    uint64_t *maxima = lane->maxima + 2 * output;
    sf_sums_add(&lane->sums, SF_USE_COUNT + 2 * output, sizes.mass.g);
    sf_sums_add(&lane->sums, SF_USE_COUNT + 2 * output + 1, sizes.mass.h);
    maxima[0] = sf_max(maxima[0], sf_bits_of(sizes.largest.g));
    maxima[1] = sf_max(maxima[1], sf_bits_of(sizes.largest.h));
}

/* Its arrays outlive the back end. */
typedef struct {
    const size_t *bin_starts;          /* [features + 1] the running total of their bins */
    size_t first_feature, end_feature; /* that this rank searches */
    const double *directions;          /* [features] see sf_split_rules */
    size_t slots, stores, batch;       /* the most in use at once, and in one call */
} sf_backend_plan;

typedef struct {
    size_t output;
    bool packed;  /* gradients are rounded as by sf_entry_of, and not truncated as by sf_pair_of */
    bool counted; /* a hint: every hessian comes to 1, and gradients to below 2^SF_COUNTED_G_BITS */
    sf_scale scale;       /* from the floats to fixed point */
    sf_split_rules rules; /* with the root's bounds, and no direction */
    sf_row_sample sample;
    sf_gradient_sample by_gradient; /* with a threshold, it draws that share of the rows instead */
    sf_random_cuts random_cuts;     /* only for the CPU */
    const bool *features;           /* [features] that it may split on */
} sf_tree_plan;

/* Divides the rows of `slot`. Those that go left keep it, and the others get `right_slot`. */
typedef struct {
    size_t slot, right_slot, feature;
    sf_bin_set goes_left;
} sf_division;

/* A node whose histogram was just built, and perhaps its sibling. The first goes to its store,
 * unless that is SF_NOT_FOUND. The second's store holds their parent's, and is left with the
 * difference; or with anything, if the first has no store. */
typedef struct {
    size_t count;
    size_t stores[2];
    sf_bounds bounds[2];
} sf_siblings;

enum { SF_FORESEEN_TREES = 4 };

typedef struct sf_backend sf_backend;

/* The first member of each back end's own structure. */
struct sf_backend {
    void (*destroy)(sf_backend *backend);

    /* Computes losses and gradients at the present margins. `scales` is [outputs]: the powers of
     * two that the floats are to carry. */
    void (*evaluate)(sf_backend *backend, const sf_scale *scales, sf_summary *sums);

    /* Adds the training rows that a sample surveys to `counts`, [SF_SIZE_CLASSES]. */
    void (*survey)(sf_backend *backend, size_t output, sf_gradient_sample sample, int64_t *counts);

    /* Gives the sampled rows the slot 0, and may use up the output's gradients. The plan lasts as
     * long as the tree grows. */
    void (*begin_tree)(sf_backend *backend, const sf_tree_plan *plan);

    /* Sets left_excess[i] to the rows that went left less those that went right. */
    void (*divide)(sf_backend *backend, const sf_division *divisions, size_t count,
                   int64_t *left_excess);

    /* Builds the histograms of `count` slots; feature f of the i-th starts at bin_starts[f]·count +
     * i·(its bins). With several ranks, the caller then replaces the front of the returned array by
     * the sums for this rank's features; with one, it may be null. */
    sf_pair *(*build)(sf_backend *backend, const size_t *slots, size_t count);

    /* With a sibling set for each of those histograms, finds the best `splits`, [count][2], among
     * this rank's features. */
    void (*search)(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits);

    /* Adds a finished tree to the margins of all rows. Its arrays must last until the next
     * `evaluate` or `fetch_margins`. */
    void (*add_tree)(sf_backend *backend, const sf_tree *tree, size_t output);

    /* Brings the shards' own margins up to date; null if they always are. */
    void (*fetch_margins)(sf_backend *backend);

    /* Null, or takes the plans of the next trees, up to SF_FORESEEN_TREES, to do at once what they
     * have in common. They must stay in place. If it is called at all, then for every tree. */
    void (*foresee)(sf_backend *backend, const sf_tree_plan *plans, size_t count);

    /* Null, or makes a back end that grows trees on one thread, beside other such forks. It borrows
     * the rows and gradients of this one, and leaves evaluating and the margins to it. */
    sf_backend *(*fork)(const sf_backend *backend);
};

/* What the CPU back end adds to the shards of so many training `rows`, beside its histograms. */
double sf_cpu_backend_bytes(const sf_context *context, double rows, size_t columns, size_t outputs);

/* Starts from the shards' margins. */
sf_backend *sf_cpu_backend_create(const sf_shards *shards, sf_backend_plan plan);

#endif
