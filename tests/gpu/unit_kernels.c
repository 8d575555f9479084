/* Each step of the GPU back end beside the CPU's, on the device that SHARDFIT_OPENCL_DEVICE names,
 * or else an OpenCL CPU. An argument chooses tests by a pattern. */
#include "support/check.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/generic/trees/gradients.h"
#include "synthetic.h"
#include "trees/gpu/state.h"
#include "trees/grow/grower.h"

_Static_assert((int)LOSS_RUN == (int)SF_GROUP_ITEMS, "both add their losses in the same runs");

/* For the sanitizer: PoCL's compiler never frees itself. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static sf_gpu *gpu;

enum { CPU, GPU, MOST_FEATURES = 300, MOST_OUTPUTS = 3 };

/* A back end that has both do each step, and compares what they return. */
typedef struct {
    sf_backend base;
    sf_synthetic *problems[2];
    sf_backend *sides[2];
    sf_backend_plan plan;
    const sf_tree_plan *tree;
} twins;

static void begin_tree(sf_backend *backend, const sf_tree_plan *plan)
{
    twins *self = (twins *)backend;
    self->tree = plan;
    for (size_t i = 0; i < 2; i++) self->sides[i]->begin_tree(self->sides[i], plan);
}

static void divide(sf_backend *backend, const sf_division *divisions, size_t count,
                   int64_t *left_excess)
{
    const twins *self = (twins *)backend;
    int64_t *other = sf_alloc(count, sizeof *other);
    self->sides[CPU]->divide(self->sides[CPU], divisions, count, left_excess);
    self->sides[GPU]->divide(self->sides[GPU], divisions, count, other);
    assert_memory_equal(left_excess, other, count * sizeof *other);
    free(other);
}

static sf_pair *build(sf_backend *backend, const size_t *slots, size_t count)
{
    const twins *self = (twins *)backend;
    sf_pair *own = self->sides[CPU]->build(self->sides[CPU], slots, count);
    const sf_pair *other = self->sides[GPU]->build(self->sides[GPU], slots, count);
    const size_t *starts = self->plan.bin_starts;
    for (size_t f = 0; f < self->plan.end_feature; f++)
        if (self->tree->features[f])
            assert_memory_equal(own + starts[f] * count, other + starts[f] * count,
                                (starts[f + 1] - starts[f]) * count * sizeof *own);
    return own;
}

static void search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits)
{
    const twins *self = (twins *)backend;
    sf_split *other = sf_alloc(2 * count, sizeof *other);
    self->sides[CPU]->search(self->sides[CPU], sibling_sets, count, splits);
    self->sides[GPU]->search(self->sides[GPU], sibling_sets, count, other);
    assert_memory_equal(splits, other, 2 * count * sizeof *other);
    free(other);
}

static void add_tree(const twins *self, const sf_tree *tree, size_t output)
{
    for (size_t i = 0; i < 2; i++) self->sides[i]->add_tree(self->sides[i], tree, output);
    for (size_t i = 0; i < 2; i++) self->sides[i]->fetch_margins(self->sides[i]);
    assert_true(sf_synthetic_margins_agree(self->problems[CPU], self->problems[GPU]));
}

/* Sets each output's largest gradient and hessian, as the floats hold them. */
static void evaluate(const twins *self, sf_scale *largest)
{
    const sf_scale scales[MOST_OUTPUTS] = {{1, 1}, {4, 0.5}, {0x1p30, 0x1p-30}};
    const size_t outputs = self->problems[CPU]->model.outputs;
    sf_summary sums[2];
    for (size_t i = 0; i < 2; i++) {
        sums[i] = sf_summary_create(sf_evaluation_shape(outputs), 1);
        self->sides[i]->evaluate(self->sides[i], scales, &sums[i]);
    }
    const sf_tally *own = sums[CPU].lanes, *other = sums[GPU].lanes;
    assert_memory_equal(own->maxima, other->maxima, 2 * outputs * sizeof(uint64_t));
    assert_memory_equal(own->sums.words, other->sums.words,
                        sf_sums_word_count(&own->sums) * sizeof(int64_t));
    for (size_t k = 0; k < outputs; k++)
        largest[k] = (sf_scale){sf_double_of(own->maxima[2 * k]) * scales[k].g,
                                sf_double_of(own->maxima[2 * k + 1]) * scales[k].h};
    for (size_t i = 0; i < 2; i++) sf_summary_free(&sums[i]);
}

/* Trees are packed, wide and counted in turn; the third is wide unless every hessian is 1. */
typedef struct {
    sf_synthetic_shape shape;
    int64_t depth, leaves;
    size_t trees, unwanted; /* so many of the first features */
    double share, l1, least_weight, direction, bound;
    double shift;          /* of the starting margins */
    size_t absent_threads; /* that the CPU's team counts on */
} trial;

static twins create_twins(const trial *wanted, sf_tree_settings *settings, const double *directions,
                          sf_grower **grower)
{
    twins self = {
        .base = {.begin_tree = begin_tree, .divide = divide, .build = build, .search = search}};
    sf_synthetic_shape shape = wanted->shape;
    shape.threads = 1;
    for (size_t i = 0; i < 2; i++) {
        sf_synthetic *problem = self.problems[i] = sf_synthetic_create(shape);
        problem->model.base_margins[0] = wanted->shift;
        sf_shards_replay(problem->shards, 0);
    }
    sf_synthetic *cpu = self.problems[CPU];
    assert_int_equal(sf_kernels_select("portable", &cpu->kernels, &(sf_error){0}), SF_OK);

    *settings = (sf_tree_settings){
        .max_depth = wanted->depth, .max_leaves = wanted->leaves, .learning_rate = 0.3};
    *grower = sf_grower_create(&cpu->team, &cpu->model.binning, settings, directions);
    self.plan = sf_grower_needs(*grower);
    /* A back end hands out its histograms only if it has other ranks to share them with. */
    self.problems[GPU]->team.size = cpu->team.size = 2;
    cpu->team.threads += wanted->absent_threads;
    self.sides[CPU] = sf_cpu_backend_create(cpu->shards, self.plan);
    cpu->team.size = cpu->team.threads = 1;
    self.sides[GPU] =
        sf_gpu_backend_create(gpu, self.problems[GPU]->shards, self.plan, &(sf_error){0});
    assert_non_null(self.sides[GPU]);
    return self;
}

static void destroy_twins(const twins *self)
{
    for (size_t i = 0; i < 2; i++) {
        self->sides[i]->destroy(self->sides[i]);
        sf_synthetic_destroy(self->problems[i]);
    }
}

/* Returns the nodes of the smallest tree. */
static size_t try(trial wanted)
{
    double directions[MOST_FEATURES] = {wanted.direction, -wanted.direction};
    bool features[MOST_FEATURES];
    for (size_t f = 0; f < MOST_FEATURES; f++) features[f] = f >= wanted.unwanted;
    sf_tree_settings settings;
    sf_grower *grower;
    twins self = create_twins(&wanted, &settings, directions, &grower);

    size_t fewest = SIZE_MAX;
    for (size_t t = 0; t < wanted.trees; t++) {
        sf_scale largest[MOST_OUTPUTS];
        evaluate(&self, largest);
        /* The largest values all but fill their fields. */
        const size_t output = t % self.problems[CPU]->model.outputs;
        const bool packed = t % 3 == 0, counted = t % 3 == 2 && !wanted.shape.has_weights &&
                                                  wanted.shape.loss <= SF_LOSS_QUANTILE;
        const double top = packed    ? (1 << SF_PACKED_H_BITS) - 2
                           : counted ? (1 << (SF_COUNTED_G_BITS - 1)) - 64
                                     : 0x1p60 / (double)wanted.shape.rows,
                     h_top = counted ? 1 : top, bound = wanted.bound > 0 ? wanted.bound : INFINITY;
        const sf_tree_plan plan = {
            .output = output,
            .packed = packed,
            .counted = counted,
            .scale = {2 * top / largest[output].g, h_top / largest[output].h},
            .rules = {{1 / top, 1 / h_top}, wanted.l1, 1, wanted.least_weight, {-bound, bound}, 0},
            .sample = {t, wanted.share > 0 ? wanted.share : 1},
            .features = features};
        sf_tree tree = {0};
        sf_grower_grow(grower, &self.base, &plan, &tree);
        add_tree(&self, &tree, output);
        fewest = sf_min(fewest, tree.node_count);
        sf_tree_free(&tree);
    }
    destroy_twins(&self);
    sf_grower_destroy(grower);
    return fewest;
}

static sf_synthetic_shape shape_of(size_t rows, size_t features, size_t bins, sf_loss loss)
{
    return (sf_synthetic_shape){
        .rows = rows, .features = features, .bins = bins, .block_rows = 2048, .loss = loss};
}

static void every_objective_gives_the_same_steps(void **state)
{
    (void)state;
    for (sf_loss loss = 0; loss < SF_LOSS_COUNT; loss++) {
        sf_synthetic_shape shape = shape_of(5003, 5, 64, loss);
        shape.has_weights = loss % 2;
        shape.held_out = 0.2;
        assert_true(try((trial){shape, .depth = 3, .trees = 4}) > 7);
    }
}

static void every_rule_gives_the_same_steps(void **state)
{
    (void)state;
    const sf_synthetic_shape shape = shape_of(6000, 19, 256, SF_LOSS_SQUARED);
    const trial trials[] = {
        {shape, .depth = 4, .trees = 3, .share = 0.3, .l1 = 2},
        {shape, .depth = 4, .trees = 3, .direction = 1, .least_weight = 100},
        {shape, .depth = 4, .trees = 3, .direction = -1, .bound = 0.2},
        {shape, .depth = 4, .trees = 3, .unwanted = 16},
        {shape, .leaves = 20, .trees = 3},
    };
    for (size_t i = 0; i < SF_COUNT(trials); i++) assert_true(try(trials[i]) > 9);
    assert_int_equal(try((trial){shape, .depth = 4, .trees = 3, .least_weight = 1e9}), 1);
    assert_int_equal(try((trial){shape, .depth = 4, .trees = 3, .share = 1e-9}), 1);
}

/* With so few rows in a node, most cuts and levels tie. */
static void ties_fall_alike(void **state)
{
    (void)state;
    /* Only a bound on the children's weight makes a cut fall among levels that tie. */
    const trial among_levels = {shape_of(300, 3, 256, SF_LOSS_ABSOLUTE),
                                .depth = 1,
                                .trees = 1,
                                .unwanted = 2,
                                .least_weight = 140,
                                .shift = 0.5};
    assert_int_equal(try(among_levels), 3);
    assert_true(try((trial){shape_of(300, 4, 256, SF_LOSS_ABSOLUTE), .depth = 9, .trees = 3}) > 9);
    assert_true(try((trial){shape_of(300, 3, 40, SF_LOSS_QUANTILE), .depth = 9, .trees = 3,
                            .unwanted = 2}) > 3);
    assert_true(try((trial){shape_of(12, 300, 3, SF_LOSS_ABSOLUTE), .depth = 2, .trees = 3}) > 1);
}

/* Every row has the largest gradient, and nearly all of them are in one bin of the last feature. */
static void the_fullest_bins_do_not_overflow(void **state)
{
    (void)state;
    const size_t units = gpu->card.units;
    gpu->card.units = 1; /* for the largest pieces */
    const sf_synthetic_shape shape = shape_of(140000, 4, 16, SF_LOSS_ABSOLUTE);
    for (int sign = -1; sign <= 1; sign += 2)
        assert_int_equal(try((trial){shape, .depth = 1, .trees = 3, .shift = sign * 100}), 1);
    gpu->card.units = units;
}

static void a_tree_may_outgrow_its_array(void **state)
{
    (void)state;
    sf_tree_settings settings;
    sf_grower *grower;
    const twins self = create_twins(&(trial){shape_of(500, 21, 256, SF_LOSS_SQUARED), .depth = 1},
                                    &settings, (double[21]){0}, &grower);
    sf_tree tree = {0};
    sf_tree_add_leaf(&tree, 0, 0);
    for (uint32_t node = 0; node < 40000; node++) {
        const sf_branch branch = {node % 21, 2 * node + 1, {{~0U, 0, ~0U, 0, ~0U, 0, ~0U, 0}}};
        for (size_t i = 0; i < 2; i++) sf_tree_add_leaf(&tree, (double)tree.node_count, 0);
        tree.branches[node] = branch;
    }
    sf_tree_finish(&tree);
    add_tree(&self, &tree, 0);
    sf_tree_free(&tree);
    destroy_twins(&self);
    sf_grower_destroy(grower);
}

/* Small enough for a simulator, but with several groups in each kernel that has barriers. */
static void smallest_run_of_every_kernel(void **state)
{
    (void)state;
    const sf_synthetic_shape shape = shape_of(2100, 3, 20, SF_LOSS_SQUARED);
    assert_int_equal(try((trial){shape, .depth = 2, .trees = 3, .share = 0.99}), 7);
    assert_int_equal(try((trial){shape_of(40, 1, 9, SF_LOSS_SOFTMAX), .depth = 1, .trees = 1}), 3);
}

static void a_card_without_room_is_refused(void **state)
{
    (void)state;
    const sf_gpu_extent extent = {
        .rows = 10000000, .training_rows = 10000000, .features = 28, .outputs = 1};
    const struct {
        sf_gpu gpu;
        const char *message;
    } cases[] = {
        {{{.name = "X", .bytes = 8e8, .largest_buffer = 8e8}, .sharers = 1},
         "about 804 MB on each rank's card, and X has 800 MB"},
        {{{.name = "X", .bytes = 9e8, .largest_buffer = 9e8}, .sharers = 2}, "shares it 450 MB"},
        {{{.name = "X", .bytes = 9e8, .largest_buffer = 3e8}, .sharers = 1}, "320 MB in one array"},
        {{{.name = "X", .bytes = 9e8, .largest_buffer = 4e8}, .sharers = 1}, NULL},
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        sf_error error = {0};
        assert_int_equal(sf_gpu_check_room(&cases[i].gpu, &extent, &error),
                         cases[i].message ? SF_INVALID : SF_OK);
        if (cases[i].message) assert_contains(error.message, cases[i].message);
    }
}

static void the_cpu_does_with_fewer_threads_than_it_asks_for(void **state)
{
    (void)state;
    const int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(0);
    const trial wanted = {shape_of(2000, 5, 256, SF_LOSS_SQUARED), .depth = 4, .trees = 3,
                          .absent_threads = 2};
    assert_true(try(wanted) > 7);
    omp_set_max_active_levels(levels);
}

/* Drivers fail from 2 GB; the pieces are half that. */
static void large_fills_and_copies_go_in_pieces(void **state)
{
    (void)state;
    enum { PIECE = 1 << 30, BYTES = PIECE + 64, SKIPPED = 8 };
    sf_gpu *own;
    sf_card_buffer buffer;
    assert_int_equal(sf_gpu_open(&gpu->card, 1, &own, &(sf_error){0}), SF_OK);
    assert_true(sf_queue_allocate(own->queue, SKIPPED + BYTES, &buffer));
    size_t count, calls = 0;
    const sf_timing *timings = sf_queue_profile(own->queue, &count);

    char *data = sf_alloc(BYTES, 1), *seam = data + PIECE - 3, found[sizeof "across"];
    memcpy(seam, "across", sizeof found);
    sf_queue_write(own->queue, buffer, SKIPPED, data, BYTES);
    sf_queue_read(own->queue, buffer, SKIPPED + PIECE - 3, found, sizeof found);
    assert_string_equal(found, "across");
    memset(seam, 0, sizeof found);
    sf_queue_read(own->queue, buffer, SKIPPED, data, BYTES);
    assert_string_equal(seam, "across");
    sf_queue_zero(own->queue, buffer, BYTES);
    sf_queue_read(own->queue, buffer, SKIPPED + PIECE - 3, found, sizeof found);
    assert_memory_equal(found, (char[sizeof found]){0}, sizeof found);

    for (size_t i = 0; i < count; i++) calls += timings[i].calls;
    assert_int_equal(calls, 3 * 2 + 2);
    free(data);
    sf_queue_free(own->queue, &buffer);
    sf_gpu_close(own);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(smallest_run_of_every_kernel),
        cmocka_unit_test(every_objective_gives_the_same_steps),
        cmocka_unit_test(every_rule_gives_the_same_steps),
        cmocka_unit_test(ties_fall_alike),
        cmocka_unit_test(the_fullest_bins_do_not_overflow),
        cmocka_unit_test(a_tree_may_outgrow_its_array),
        cmocka_unit_test(a_card_without_room_is_refused),
        cmocka_unit_test(the_cpu_does_with_fewer_threads_than_it_asks_for),
        cmocka_unit_test(large_fills_and_copies_go_in_pieces),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    setenv("SHARDFIT_OPENCL_DEVICE", "cpu", 0);
    sf_error error = {0};
    sf_opencl_kind kind;
    sf_card card;
    size_t count;
    int status = 77;
    if (!sf_opencl_wanted_kind(&kind, &error) &&
        !sf_opencl_find_cards(kind, &card, 1, &count, &error))
        status =
            sf_gpu_open(&card, 1, &gpu, &error) ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
    if (error.status) fprintf(stderr, "%s\n", error.message);
    sf_gpu_close(gpu);
    return status;
}
