/* Grows the same trees on the CPU and on a card, checks that they are equal, and says where the
 * card's time goes. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "synthetic.h"
#include "trees/grow/booster.h"

enum { ROWS, FEATURES, DEPTH, TREES, SIZE_COUNT };

static const struct {
    const char *name;
    int64_t otherwise, highest;
} sizes[SIZE_COUNT] = {
    [ROWS] = {"ROWS", 10000000, INT32_MAX},
    [FEATURES] = {"FEATURES", 28, 10000},
    [DEPTH] = {"DEPTH", 8, SF_MAX_DEPTH},
    [TREES] = {"TREES", 20, 10000},
};

/* One back end's rows and what it made of them. */
typedef struct {
    sf_synthetic *problem;
    sf_booster *booster;
    uint64_t history; /* a hash of its scores */
} contender;

static sf_status read_sizes(int count, char **words, int64_t values[SIZE_COUNT], sf_error *error)
{
    const char *usage = "usage: shardfit-gpu-bench [ROWS [FEATURES [DEPTH [TREES]]]]";
    if (count > SIZE_COUNT) sf_fail(error, SF_INVALID, "%s", usage);
    for (int i = 0; i < SIZE_COUNT; i++) {
        values[i] = sizes[i].otherwise;
        if (i < count && (!sf_parse_integer(words[i], &values[i]) || values[i] < 1 ||
                          values[i] > sizes[i].highest))
            sf_fail(error, SF_INVALID, "%s is '%s', and must be from 1 to %lld; %s", sizes[i].name,
                    words[i], (long long)sizes[i].highest, usage);
    }
    return error->status;
}

/* Returns the seconds that each took. */
static double grow(contender *self, int64_t trees)
{
    const double start = sf_clock();
    for (int64_t tree = 0; tree < trees; tree++) {
        double scores[SF_USE_COUNT];
        while (!sf_booster_advance(self->booster, scores)) continue;
        self->history = sf_mix(self->history + sf_bits_of(scores[SF_TRAINING]));
    }
    return (sf_clock() - start) / (double)trees;
}

static bool trees_agree(const sf_tree *a, const sf_tree *b)
{
    const size_t nodes = a->node_count;
    return nodes == b->node_count &&
           memcmp(a->branches, b->branches, nodes * sizeof *a->branches) == 0 &&
           memcmp(a->values, b->values, nodes * sizeof(double)) == 0 &&
           memcmp(a->gains, b->gains, nodes * sizeof(double)) == 0 &&
           memcmp(a->covers, b->covers, nodes * sizeof(double)) == 0;
}

static sf_status compare(const contender *cpu, const contender *gpu, sf_error *error)
{
    const sf_forest *forest = &cpu->problem->model.forest;
    for (size_t t = 0; t < forest->count; t++)
        if (!trees_agree(&forest->trees[t], &gpu->problem->model.forest.trees[t]))
            return sf_fail(error, SF_FAILED, "tree %zu differs between the CPU and the card", t);
    if (cpu->history != gpu->history || !sf_synthetic_margins_agree(cpu->problem, gpu->problem))
        return sf_fail(error, SF_FAILED, "losses or margins differ between the CPU and the card");
    printf("\nAll %zu trees, their losses and the margins are the same to the bit.\n",
           forest->count);
    return SF_OK;
}

static void print_profile(const sf_timing *timings, size_t count, double trees)
{
    printf("\n%-18s %8s %10s %10s %8s\n", "For each tree", "calls", "ms", "MB", "GB/s");
    for (const sf_timing *each = timings; each < timings + count; each++)
        if (each->calls > 0)
            printf("%-18s %8.1f %10.3f %10.3f %8.1f\n", each->name, (double)each->calls / trees,
                   1e3 * each->seconds / trees, 1e-6 * each->bytes / trees,
                   1e-9 * each->bytes / each->seconds);
}

/* The first tree warms each up. Profiling waits for every kernel, so it has trees of its own. */
static void race(contender *cpu, contender *gpu, const sf_gpu *card, int64_t trees)
{
    grow(cpu, 1);
    const double cpu_seconds = grow(cpu, trees);
    grow(cpu, trees);
    grow(gpu, 1);
    const double gpu_seconds = grow(gpu, trees);
    printf("%10.2f ms a tree on %zu threads, with %s kernels\n", 1e3 * cpu_seconds,
           cpu->problem->team.threads, cpu->problem->kernels.name);
    printf("%10.2f ms a tree on %s, at %.2f times that speed\n", 1e3 * gpu_seconds, card->card.name,
           cpu_seconds / gpu_seconds);

    size_t count;
    const sf_timing *timings = sf_queue_profile(card->queue, &count);
    grow(gpu, trees);
    print_profile(timings, count, (double)trees);
}

static sf_status run(const int64_t values[SIZE_COUNT], const sf_gpu *card, sf_error *error)
{
    const sf_synthetic_shape shape = {.rows = (size_t)values[ROWS],
                                      .features = (size_t)values[FEATURES],
                                      .bins = SF_MAX_BINS,
                                      .block_rows = SF_MAX_BLOCK_ROWS,
                                      .threads = (size_t)omp_get_max_threads(),
                                      .loss = SF_LOSS_LOGISTIC};
    const sf_tree_settings settings = {.max_depth = values[DEPTH],
                                       .bins = SF_MAX_BINS,
                                       .learning_rate = 0.1,
                                       .l2 = 1,
                                       .min_child_weight = 1,
                                       .subsample = 1,
                                       .colsample = 1};
    printf("%zu rows, %zu features, depth %d, logistic\n", shape.rows, shape.features,
           (int)settings.max_depth);
    double *directions = sf_alloc(shape.features, sizeof *directions);
    contender both[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        sf_synthetic *problem = both[i].problem = sf_synthetic_create(shape);
        both[i].booster = sf_booster_create(problem->shards, &problem->model, &settings, directions,
                                            i ? card : NULL, error);
    }
    if (!error->status) race(&both[0], &both[1], card, values[TREES]);
    for (size_t i = 0; i < 2; i++) sf_booster_destroy(both[i].booster);
    if (!error->status) compare(&both[0], &both[1], error);
    for (size_t i = 0; i < 2; i++) sf_synthetic_destroy(both[i].problem);
    free(directions);
    return error->status;
}

int main(int argc, char **argv)
{
    sf_error error = {0};
    int64_t values[SIZE_COUNT];
    sf_opencl_kind kind;
    sf_card card;
    size_t count;
    sf_gpu *gpu = NULL;
    omp_set_dynamic(0);
    if (read_sizes(argc - 1, argv + 1, values, &error) || sf_opencl_wanted_kind(&kind, &error) ||
        sf_opencl_find_cards(kind, &card, 1, &count, &error) ||
        sf_gpu_open(&card, 1, &gpu, &error) || run(values, gpu, &error))
        sf_log_error(&error);
    sf_gpu_close(gpu);
    return (int)error.status;
}
