/* Which rows the trees learn from and are scored on, and rows that are hard on bins and gradients.
 */
#include <float.h>
#include <math.h>

#include "core/bits.h"
#include "support/naive_trees.h"
#include "support/program.h"
#include "table/table.h"

enum { ROUNDS = 6 };

/* Of a loss of about 1, summed in doubles. */
static const double rounding = 1e-14;

/* One tree then reproduces the mean of each group of rows that it can tell apart. */
static const char *const exact_step = "trees.rounds=1 trees.learning_rate=1 trees.l2=0";

static const char *const fruits[] = {"apple", "fig", "pear", "plum"};

static const sf_record *boost(size_t ranks, const char *settings)
{
    return run_job(ranks, scratch_format("job.stages=trees input.target=y trees.rounds=%d %s",
                                         ROUNDS, settings));
}

/* Its numeric columns have more values than bins. */
static frame random_table(size_t rows, bool logistic)
{
    frame table = {.rows = rows};
    double *y = frame_add_typed(&table, "y", logistic ? boolean_type() : H5T_NATIVE_DOUBLE);
    double *w = frame_add(&table, "w"), *a = frame_add(&table, "a"), *b = frame_add(&table, "b");
    double *fruit = frame_add_text(&table, "fruit", text_type(5), fruits);
    for (size_t r = 0; r < rows; r++) {
        a[r] = draw_normal();
        b[r] = r % 6 ? exp(draw_normal()) : NAN;
        fruit[r] = draw_below(3);
        y[r] = a[r] * (fruit[r] - 1) + (b[r] > 1) + draw_normal();
        if (logistic) y[r] = y[r] > 0;
        w[r] = 0.1 + draw_uniform();
    }
    return table;
}

static double *margins_of(const double *predictions, size_t rows, bool logistic)
{
    double *margins = scratch_alloc(rows, sizeof *margins);
    for (size_t r = 0; r < rows; r++)
        margins[r] = logistic ? log(predictions[r] / (1 - predictions[r])) : predictions[r];
    return margins;
}

/* Recomputes the last scores from predictions for all.h5. */
static void assert_scores(const sf_record *results, const frame *table, const bool *held,
                          bool logistic)
{
    const size_t rows = table->rows;
    const double *y = frame_values(table, "y"), *w = frame_values(table, "w");
    double *training = scratch_alloc(rows, sizeof(double)),
           *validation = scratch_alloc(rows, sizeof(double));
    long double sum = 0, weight = 0;
    for (size_t r = 0; r < rows; r++) {
        (held[r] ? validation : training)[r] = w[r];
        sum += training[r] * y[r];
        weight += training[r];
    }
    double *margins = margins_of(run_predict(1, "all.h5", "trees", rows), rows, logistic);
    const double *history = doubles_at(results, "trees/history/validation", ROUNDS);
    assert_close(doubles_at(results, "trees/history/train", ROUNDS)[ROUNDS - 1],
                 loss_of(logistic, margins, y, training, rows), rounding);
    assert_close(history[ROUNDS - 1], loss_of(logistic, margins, y, validation, rows), rounding);

    const sf_record *scores = sf_record_find(results, "trees/validation");
    assert_close(double_at(scores, logistic ? "logloss" : "rmse"), history[ROUNDS - 1], 0);
    for (size_t r = 0; r < rows; r++)
        margins[r] = (double)(logistic ? logl(sum / (weight - sum)) : sum / weight);
    assert_close(double_at(scores, logistic ? "constant_logloss" : "constant_rmse"),
                 loss_of(logistic, margins, y, validation, rows), rounding);
    const int64_t best = integer_at(results, "trees/best_round");
    assert_in_range(best, 0, ROUNDS - 1);
    for (size_t round = 0; round < ROUNDS; round++) assert_true(history[best] <= history[round]);
}

static void assert_same_trees(const sf_record *a, const sf_record *b, double tolerance)
{
    const char *paths[] = {"trees/bins/cuts", "trees/nodes/threshold", "trees/nodes/value"};
    for (size_t i = 0; i < 3; i++) {
        const size_t count = sf_record_find(a, paths[i])->count;
        const double *x = doubles_at(a, paths[i], count), *y = doubles_at(b, paths[i], count);
        for (size_t k = 0; k < count; k++) assert_close(x[k], y[k], i == 2 ? tolerance : 0);
    }
}

static void validation_files_are_scored_and_not_fitted(void **state)
{
    (void)state;
    for (int logistic = 0; logistic < 2; logistic++) {
        const frame table = random_table(3000, logistic);
        frame_values(&table, "fruit")[2500] = 3;
        const frame input = frame_slice(&table, 0, 2000), rest = frame_slice(&table, 2000, 3000);
        frame_write(&table, "all.h5");
        frame_write(&input, "part-0.h5");
        frame_write(&rest, "held.h5");
        bool held[3000];
        for (size_t r = 0; r < table.rows; r++) held[r] = r >= input.rows;
        const sf_record *results =
            boost(2, "input.weight=w trees.learning_rate=0.7 validation.files=held.h5");
        assert_scores(results, &table, held, logistic);
        assert_same_trees(results, boost(1, "input.weight=w trees.learning_rate=0.7"), 0);
    }
}

static void a_validation_fraction_is_scored_and_not_fitted(void **state)
{
    (void)state;
    const frame table = random_table(SF_MAX_BLOCK_ROWS + 3000, false);
    frame_write(&table, "all.h5");
    frame_write_parts(&table, 3, (frame_layout){0});
    bool *held = scratch_alloc(table.rows, sizeof *held);
    for (size_t r = 0; r < table.rows; r++) held[r] = sf_random_uniform(5, r) < 0.3;
    const sf_record *results = boost(2, "input.weight=w validation.fraction=0.3 validation.seed=5");
    assert_scores(results, &table, held, false);

    for (size_t r = 0; r < table.rows; r++) frame_values(&table, "w")[r] *= !held[r];
    frame_write_parts(&table, 3, (frame_layout){0});
    assert_same_trees(results, boost(1, "input.weight=w"), 0);
}

/* The base margin's sum may round otherwise, and so flip the last bit of a float32 gradient. */
static void rows_without_weight_or_target_change_nothing(void **state)
{
    (void)state;
    const frame table = random_table(1500, false), plain = frame_slice(&table, 500, 1500);
    frame_write(&plain, "part-0.h5");
    const sf_record *expected = boost(1, "input.weight=w");
    for (size_t r = 0; r < 500; r++) {
        frame_values(&table, "w")[r] = (double)(r % 2);
        frame_values(&table, "y")[r] = r % 2 ? NAN : 1e200;
        frame_values(&table, "a")[r] += 2;
        frame_values(&table, "fruit")[r] = 3;
    }
    frame_write(&table, "part-0.h5");
    const sf_record *results = boost(1, "input.weight=w");
    assert_same_trees(results, expected, FLT_EPSILON);
    assert_string_equal(texts_at(results, "levels/names"), "apple, fig, pear");
}

static void a_rank_that_sees_one_class_changes_nothing(void **state)
{
    (void)state;
    const frame table = random_table((size_t)3 * SF_MAX_BLOCK_ROWS, true);
    for (size_t r = 0; r < table.rows; r++) {
        frame_values(&table, "y")[r] = r >= table.rows / 2;
        frame_values(&table, "a")[r] += r >= table.rows / 2;
    }
    frame_write(&table, "part-0.h5");
    const sf_record *alone = boost(1, "input.weight=w");
    assert_same_trees(boost(3, "input.weight=w"), alone, 0);
}

static void assert_separated(const double *x, const double *y, size_t count)
{
    frame table = {.rows = 50 * count};
    double *xs = frame_add(&table, "x"), *ys = frame_add(&table, "y");
    for (size_t r = 0; r < table.rows; r++) xs[r] = x[r % count], ys[r] = y[r % count];
    frame_write(&table, "part-0.h5");
    const sf_record *results = boost(1, exact_step);
    const double *predictions = run_predict(1, "part-0.h5", "trees", table.rows);
    for (size_t r = 0; r < table.rows; r++) assert_close(predictions[r], ys[r], 2 * FLT_EPSILON);
    assert_close(*doubles_at(results, "trees/history/train", 1), 0, 2 * FLT_EPSILON);
}

static void the_saved_model_separates_any_two_values(void **state)
{
    (void)state;
    assert_separated((double[]){1, 2, INFINITY}, (double[]){0, 1, 2}, 3);
    assert_separated((double[]){20180130, 20180131}, (double[]){1, 0}, 2);
    assert_separated((double[]){1, 2, NAN}, (double[]){0, 1, 0}, 3);
    assert_separated((double[]){5, NAN}, (double[]){0, 1}, 2);
    assert_separated((double[]){-INFINITY, -DBL_MAX, 0, DBL_TRUE_MIN, 1, 1 + DBL_EPSILON, NAN},
                     (double[]){0, 1, 0, 2, 0, 1, 2}, 7);
}

static void a_rare_value_keeps_its_bin_when_all_bins_are_needed(void **state)
{
    (void)state;
    frame table = {.rows = 100000};
    double *x = frame_add(&table, "x"), *y = frame_add(&table, "y");
    for (size_t r = 0; r < table.rows; r++)
        x[r] = r % 300 ? 0 : fmod((double)r / 300, 255), y[r] = x[r] == 200;
    frame_write(&table, "part-0.h5");
    const sf_record *results = boost(1, exact_step);
    doubles_at(results, "trees/bins/cuts", 254);
    assert_close(*doubles_at(results, "trees/history/train", 1), 0, FLT_EPSILON);
}

static void levels_beyond_the_bins_are_told_apart(void **state)
{
    (void)state;
    frame table = {.rows = 100};
    double *fruit = frame_add_text(&table, "fruit", text_type(5), fruits),
           *y = frame_add(&table, "y");
    for (size_t r = 0; r < table.rows; r++)
        y[r] = fruit[r] = r < 10 ? 0 : r < 50 ? 1 : r < 65 ? 2 : 3;
    frame_write(&table, "part-0.h5");
    boost(1, scratch_format("%s trees.bins=4", exact_step));
    const double *predictions = run_predict(1, "part-0.h5", "trees", table.rows);
    for (size_t r = 0; r < table.rows; r++) assert_close(predictions[r], y[r], 2 * FLT_EPSILON);
}

/* Rows with x = 0 are all of one class, so their hessians fall to 1e-16; the others stay at 0.25.
 */
static void vanishing_hessians_leave_finite_leaves_and_splits(void **state)
{
    (void)state;
    frame table = {.rows = 1200};
    double *x = frame_add(&table, "x"), *y = frame_add_typed(&table, "y", boolean_type());
    for (size_t r = 0; r < table.rows; r++) {
        x[r] = (double)(r % 3);
        y[r] = r % 3 == 0 || r / 3 % (r % 3 == 1 ? 2 : 4) == 0;
    }
    frame_write(&table, "part-0.h5");
    const sf_record *results =
        boost(1, "trees.rounds=60 trees.learning_rate=1 trees.l2=0 trees.min_child_weight=0");
    const double *values = doubles_at(results, "trees/nodes/value", SF_ANY_COUNT);
    for (size_t i = 0; i < sf_record_find(results, "trees/nodes/value")->count; i++)
        assert_true(isfinite(values[i]));
    const double *predictions = run_predict(1, "part-0.h5", "trees", table.rows);
    assert_close(predictions[0], 1, 1e-14);
    assert_close(predictions[1], 0.5, FLT_EPSILON);
    assert_close(predictions[2], 0.25, FLT_EPSILON);
}

static void the_units_of_target_and_weight_do_not_matter(void **state)
{
    (void)state;
    const frame table = random_table(1000, false);
    const char *settings = "input.weight=w trees.l2=0 trees.min_child_weight=0 trees.max_depth=3";
    frame_write(&table, "part-0.h5");
    const double rmse = doubles_at(boost(1, settings), "trees/history/train", ROUNDS)[ROUNDS - 1];
    for (int sign = -1; sign <= 1; sign += 2) {
        const frame scaled = frame_slice(&table, 0, table.rows);
        for (size_t c = 0; c < 2; c++) {
            scaled.columns[c].values = scratch_alloc(table.rows, sizeof(double));
            for (size_t r = 0; r < table.rows; r++)
                scaled.columns[c].values[r] =
                    ldexp(table.columns[c].values[r], sign * (c ? 90 : 300));
        }
        frame_write(&scaled, "part-0.h5");
        assert_close(doubles_at(boost(1, settings), "trees/history/train", ROUNDS)[ROUNDS - 1],
                     ldexp(rmse, sign * 300), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(validation_files_are_scored_and_not_fitted),
        scratch_test(a_validation_fraction_is_scored_and_not_fitted),
        scratch_test(rows_without_weight_or_target_change_nothing),
        scratch_test(a_rank_that_sees_one_class_changes_nothing),
        scratch_test(the_saved_model_separates_any_two_values),
        scratch_test(a_rare_value_keeps_its_bin_when_all_bins_are_needed),
        scratch_test(levels_beyond_the_bins_are_told_apart),
        scratch_test(vanishing_hessians_leave_finite_leaves_and_splits),
        scratch_test(the_units_of_target_and_weight_do_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
