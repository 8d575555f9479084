/* /trees against a naive grower, on columns with fewer values than bins. */
#include <float.h>
#include <math.h>

#include "support/naive_trees.h"
#include "support/program.h"
#include "table/table.h"

static const char *const letters[] = {"a", "b", "c", "d", "e", "f", "g"};

static const boost_options usual = {
    .rounds = 4, .max_depth = 4, .learning_rate = 0.5, .l2 = 1, .min_child_weight = 1};

typedef struct {
    size_t rows, numbers, texts;
    bool logistic, unweighted;
    double missing; /* the share of values, in every other feature */
} recipe;

/* Uneven weights also keep different splits from having equal gains. */
static frame random_table(recipe plan)
{
    frame table = {.rows = plan.rows};
    double *y = frame_add(&table, "y"), *w = frame_add(&table, "w");
    for (size_t f = 0; f < plan.numbers + plan.texts; f++) {
        const bool text = f >= plan.numbers;
        double *x = frame_add_text(&table, scratch_format("x%zu", f),
                                   text ? text_type(1) : H5T_NATIVE_FLOAT, text ? letters : NULL);
        const double values = text ? 7 : (double)(NAIVE_VALUES - f % 11),
                     phase = 9 * draw_uniform();
        for (size_t r = 0; r < plan.rows; r++) {
            x[r] = floor(values * pow(draw_uniform(), text ? 3 : 1));
            if (f % 2 == 0 && draw_uniform() < plan.missing) x[r] = NAN;
            y[r] += sin(phase + (isnan(x[r]) ? 20 : x[r]) + 0.3 * y[r]);
        }
    }
    for (size_t r = 0; r < plan.rows; r++) {
        y[r] += draw_normal();
        if (plan.logistic) y[r] = y[r] > 0.5;
        w[r] = plan.unweighted ? 1 : 0.2 + 2 * draw_uniform();
    }
    return table;
}

static const char *job(boost_options o, const char *more)
{
    return scratch_format("job.stages=trees input.target=y trees.objective=%s trees.rounds=%d "
                          "trees.max_depth=%d trees.learning_rate=%g trees.l1=%g trees.l2=%g "
                          "trees.min_child_weight=%g trees.min_gain=%g %s",
                          o.logistic ? "logistic" : "squared", o.rounds, o.max_depth,
                          o.learning_rate, o.l1, o.l2, o.min_child_weight, o.min_gain, more);
}

/* Gradients are rounded to float32, so each round moves a margin by up to that share of a residual,
 * which here is below 8. A different split would move it some million times as far. */
static naive_model assert_naive(size_t ranks, const frame *table, boost_options options,
                                const char *more)
{
    frame_write_parts(table, 2, (frame_layout){0});
    const sf_record *results = run_job(ranks, job(options, more));
    const double *predictions = run_predict(1, "part-0.h5 part-1.h5", "trees", table->rows);
    const naive_model naive = boost_naively(table, options);
    const double tolerance = 4 * FLT_EPSILON * options.learning_rate * options.rounds;
    for (size_t r = 0; r < table->rows; r++)
        assert_close(predictions[r],
                     options.logistic ? 1 / (1 + exp(-naive.margins[r])) : naive.margins[r],
                     tolerance);
    const double *history = doubles_at(results, "trees/history/train", (size_t)options.rounds);
    for (int round = 0; round < options.rounds; round++)
        assert_close(history[round], naive.losses[round], FLT_EPSILON);

    const double *gains = doubles_at(results, "trees/importance/gain", table->count - 2);
    double gain = 0;
    for (size_t f = 0; f < table->count - 2; f++) gain += gains[f];
    assert_close(gain, naive.gain, 2 * FLT_EPSILON * naive.gain);
    return naive;
}

static void assert_both_objectives(recipe plan, boost_options options)
{
    for (int logistic = 0; logistic < 2; logistic++) {
        plan.logistic = options.logistic = logistic;
        const frame table = random_table(plan);
        assert_naive(1, &table, options, "input.weight=w");
    }
}

static void unweighted_rows_over_several_blocks(void **state)
{
    (void)state;
    boost_options options = usual;
    options.rounds = 2;
    for (int logistic = 0; logistic < 2; logistic++) {
        options.logistic = logistic;
        const frame table = random_table(
            (recipe){2 * SF_MAX_BLOCK_ROWS + 333, 3, .logistic = logistic, .unweighted = true});
        assert_naive(logistic ? 3 : 1, &table, options, "input.exclude=w");
    }
}

static void missing_values_take_the_better_side(void **state)
{
    (void)state;
    assert_both_objectives((recipe){2000, 5, .missing = 0.2}, usual);
}

static void levels_split_into_the_best_of_all_sets(void **state)
{
    (void)state;
    boost_options options = usual;
    options.l2 = options.min_child_weight = 0;
    options.max_depth = 3;
    assert_both_objectives((recipe){1500, 1, 2, .missing = 0.1}, options);
}

/* Not so under min_child_weight, which makes the search a knapsack problem. */
static void penalties_leave_the_set_of_levels_the_best(void **state)
{
    (void)state;
    boost_options options = usual;
    options.min_child_weight = 0;
    options.l2 = 10;
    options.l1 = 2;
    assert_both_objectives((recipe){1000, 1, 2, .missing = 0.1}, options);
}

static void each_penalty_and_limit_means_what_the_formulas_say(void **state)
{
    (void)state;
    boost_options cases[] = {usual, usual, usual, usual};
    cases[0].l1 = 8;
    cases[1].l2 = 50;
    cases[2].min_child_weight = 40;
    cases[3].min_gain = 9;
    for (size_t i = 0; i < 4; i++)
        assert_both_objectives((recipe){1000, 4, .missing = 0.1}, cases[i]);
}

static void a_stump_and_a_tree_with_no_split(void **state)
{
    (void)state;
    const frame table = random_table((recipe){.rows = 300, 3});
    boost_options options = usual;
    options.max_depth = 1;
    assert_int_equal(assert_naive(1, &table, options, "input.weight=w").depth, 1);
    options.min_gain = 1e9;
    assert_int_equal(assert_naive(1, &table, options, "input.weight=w").depth, 0);
}

/* Its widest levels hold more nodes than are searched at once. */
static void deep_trees(void **state)
{
    (void)state;
    const frame table = random_table((recipe){12000, 6, .missing = 0.1});
    const boost_options options = {.rounds = 2, .max_depth = 20, .learning_rate = 0.3, .l2 = 0.01};
    assert_int_equal(assert_naive(1, &table, options, "input.weight=w").depth, 20);
}

static void more_features_than_one_group_holds(void **state)
{
    (void)state;
    const frame table = random_table((recipe){1200, 70, .missing = 0.1});
    boost_options options = usual;
    options.max_depth = 5;
    assert_naive(1, &table, options, "input.weight=w");
    assert_naive(3, &table, options, "input.weight=w");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(unweighted_rows_over_several_blocks),
        scratch_test(missing_values_take_the_better_side),
        scratch_test(levels_split_into_the_best_of_all_sets),
        scratch_test(penalties_leave_the_set_of_levels_the_best),
        scratch_test(each_penalty_and_limit_means_what_the_formulas_say),
        scratch_test(a_stump_and_a_tree_with_no_split),
        scratch_test(deep_trees),
        scratch_test(more_features_than_one_group_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
