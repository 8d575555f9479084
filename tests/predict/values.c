/* What `predict` writes. */
#include <math.h>
#include <string.h>

#include "support/least_squares.h"
#include "support/naive_trees.h"
#include "table/table.h"

static const char *const fruits[] = {"apple", "fig", "pear", "quince"};
static const char *const both_models = "job.stages=linear,trees input.target=y trees.rounds=5";

/* Training never sees a quince, or the grade 3. */
static frame random_table(size_t rows)
{
    frame table = random_regression(rows, 2);
    double *fruit = frame_add_text(&table, "fruit", text_type(H5T_VARIABLE), fruits);
    double *grade = frame_add(&table, "grade"), *y = frame_values(&table, "y");
    for (size_t r = 0; r < rows; r++) {
        fruit[r] = r % 9 == 4 ? NAN : draw_below(3);
        grade[r] = r % 10 == 5 ? NAN : 0.1 * draw_below(3);
        y[r] += (isnan(fruit[r]) ? 9 : fruit[r]) + (isnan(grade[r]) ? -9 : 10 * grade[r]);
    }
    return table;
}

static const double *also_predicted(const char *model, size_t rows)
{
    return read_dataset("predictions.h5", scratch_format("%s/prediction", model), H5T_NATIVE_DOUBLE,
                        rows);
}

static void predictions_are_those_of_training_on_any_number_of_ranks(void **state)
{
    (void)state;
    const frame table = random_table(2 * SF_MAX_BLOCK_ROWS + 501);
    const double *y = frame_values(&table, "y"), *fruit = frame_values(&table, "fruit");
    frame_write_parts(&table, 3, (frame_layout){.form = AS_COMPOUND});
    const sf_record *results = run_job(1, both_models);
    const char *files = "part-0.h5 part-1.h5 part-2.h5";
    const double *trees = run_predict(1, files, "trees", table.rows);
    const double *linear = also_predicted("linear", table.rows);

    double *ones = scratch_alloc(table.rows, sizeof *ones);
    for (size_t r = 0; r < table.rows; r++) ones[r] = 1;
    assert_close(doubles_at(results, "trees/history/train", 5)[4],
                 loss_of(false, trees, y, ones, table.rows), 1e-13);
    const double levels[] = {0, coefficient_of(results, "fruit=fig"),
                             coefficient_of(results, "fruit=pear")};
    const char *numbers[] = {"x0", "x1", "grade"};
    for (size_t r = 0; r < table.rows; r++) {
        double sum = double_at(results, "linear/intercept");
        sum += isnan(fruit[r]) ? NAN : levels[(size_t)fruit[r]];
        for (size_t c = 0; c < 3; c++)
            sum += coefficient_of(results, numbers[c]) * frame_values(&table, numbers[c])[r];
        assert_close(linear[r], sum, 1e-13);
    }
    assert_memory_equal(run_predict(3, files, "trees", table.rows), trees,
                        table.rows * sizeof *trees);
    assert_memory_equal(also_predicted("linear", table.rows), linear, table.rows * sizeof *linear);
}

static void rows_come_in_the_order_of_the_arguments(void **state)
{
    (void)state;
    const frame table = random_table(400), empty = frame_slice(&table, 0, 0);
    frame_write_parts(&table, 2, (frame_layout){0});
    frame_write(&empty, "empty.h5");
    run_job(1, both_models);
    const double *forward = run_predict(1, "part-0.h5 part-1.h5", "trees", 400);
    const double *mixed = run_predict(2, "part-1.h5 empty.h5 part-0.h5 part-1.h5", "trees", 700);
    for (size_t r = 0; r < 700; r++) assert_close(mixed[r], forward[(r + 100) % 400], 0);
    assert_memory_equal(read_dataset("predictions.h5", "run/first_row", H5T_NATIVE_INT64, 4),
                        ((int64_t[]){0, 300, 300, 400}), 4 * sizeof(int64_t));
}

static void unseen_levels_and_listed_values_count_as_missing(void **state)
{
    (void)state;
    const frame table = random_table(600);
    frame_write(&table, "part-0.h5");
    run_job(
        1, scratch_format("%s input.categorical=grade input.missing=x0:-999 linear.incomplete=mean",
                          both_models));
    double *fruit = frame_values(&table, "fruit"), *grade = frame_values(&table, "grade");
    double *x0 = frame_values(&table, "x0");
    for (size_t r = 0; r < table.rows; r += 7) x0[r] = NAN;
    frame_write(&table, "gaps.h5");
    const double *trees = run_predict(1, "gaps.h5", "trees", table.rows);
    const double *linear = also_predicted("linear", table.rows);

    for (size_t r = 0; r < table.rows; r++) {
        assert_true(isfinite(linear[r]));
        if (isnan(fruit[r])) fruit[r] = 3;
        if (isnan(grade[r])) grade[r] = 3;
        if (isnan(x0[r])) x0[r] = -999;
    }
    const frame features = {table.rows, table.count - 1, table.columns + 1};
    frame_write_as(&features, "new.h5", (frame_layout){.form = AS_COMPOUND, .reversed = true});
    assert_memory_equal(run_predict(1, "new.h5", "trees", table.rows), trees,
                        table.rows * sizeof *trees);
    assert_memory_equal(also_predicted("linear", table.rows), linear, table.rows * sizeof *linear);
}

static void probabilities_are_of_the_second_sorted_class(void **state)
{
    (void)state;
    frame table = {.rows = 200};
    double *y = frame_add_text(&table, "y", text_type(3), (const char *[]){"yes", "no"});
    double *x = frame_add(&table, "x");
    for (size_t r = 0; r < table.rows; r++) x[r] = y[r] = (double)(r % 2);
    frame_write(&table, "part-0.h5");
    const sf_record *results = run_job(1, "job.stages=trees input.target=y");
    assert_string_equal(texts_at(results, "trees/classes"), "no, yes");
    const double *probabilities = run_predict(1, "part-0.h5", "trees", table.rows);
    assert_true(probabilities[0] > 0.95 && probabilities[1] < 0.05);
}

static void assert_copied(const char *name, hid_t type, const void *cells, size_t rows)
{
    const char *path = scratch_format("columns/%s", name);
    assert_true(H5Tequal(dataset_type("predictions.h5", path), type) > 0);
    assert_memory_equal(read_dataset("predictions.h5", path, type, rows), cells,
                        rows * H5Tget_size(type));
}

static void assert_texts_copied(const char *name, const char *const *texts, size_t rows)
{
    const char *path = scratch_format("columns/%s", name);
    const hid_t type = dataset_type("predictions.h5", path);
    const size_t size = H5Tget_size(type);
    const char *cells = read_dataset("predictions.h5", path, type, rows);
    for (size_t r = 0; r < rows; r++) {
        assert_int_equal(strnlen(cells + r * size, size), strlen(texts[r]));
        assert_memory_equal(cells + r * size, texts[r], strlen(texts[r]));
    }
}

static void ids_and_kept_columns_are_copied_in_their_own_types(void **state)
{
    (void)state;
    enum { ROWS = SF_MAX_BLOCK_ROWS + 77 };
    const frame table = random_table(ROWS);
    int64_t *ids = scratch_alloc(ROWS, sizeof *ids);
    uint64_t *hashes = scratch_alloc(ROWS, sizeof *hashes);
    float *shares = scratch_alloc(ROWS, sizeof *shares);
    int8_t *flags = scratch_alloc(ROWS, sizeof *flags);
    const char **notes = (const char **)scratch_alloc(ROWS, sizeof *notes);
    for (size_t r = 0; r < ROWS; r++) {
        ids[r] = r % 2 ? INT64_MAX - (int64_t)r : INT64_MIN + (int64_t)r;
        hashes[r] = UINT64_MAX - r;
        shares[r] = (float)draw_uniform();
        flags[r] = (int8_t)(r % 3 == 0);
        notes[r] = r == ROWS - 2 ? "the longest, naïvely last"
                   : r % 5       ? scratch_format("%zu", r)
                                 : "";
    }
    frame_write(&table, "part-0.h5");
    add_dataset("part-0.h5", "ID", H5T_NATIVE_INT64, ids, ROWS);
    run_job(1, both_models);
    add_dataset("part-0.h5", "hash", H5T_NATIVE_UINT64, hashes, ROWS);
    add_dataset("part-0.h5", "share", H5T_NATIVE_FLOAT, shares, ROWS);
    add_dataset("part-0.h5", "flag", boolean_type(), flags, ROWS);
    add_dataset("part-0.h5", "note", text_type(H5T_VARIABLE), (const void *)notes, ROWS);
    for (size_t ranks = 1; ranks <= 3; ranks += 2) {
        run_predict(ranks, "part-0.h5 --keep hash,share,flag,note,x0,y", "trees", ROWS);
        assert_copied("ID", H5T_NATIVE_INT64, ids, ROWS);
        assert_copied("hash", H5T_NATIVE_UINT64, hashes, ROWS);
        assert_copied("share", H5T_NATIVE_FLOAT, shares, ROWS);
        assert_copied("flag", boolean_type(), flags, ROWS);
        assert_copied("x0", H5T_NATIVE_DOUBLE, frame_values(&table, "x0"), ROWS);
        assert_copied("y", H5T_NATIVE_DOUBLE, frame_values(&table, "y"), ROWS);
        assert_texts_copied("note", notes, ROWS);
    }
}

static void ids_of_different_widths_are_copied_in_the_wider(void **state)
{
    (void)state;
    const frame table = random_regression(4, 1);
    frame_write_parts(&table, 2, (frame_layout){0});
    add_dataset("part-0.h5", "key", H5T_NATIVE_INT8, (int8_t[]){-7}, 1);
    add_dataset("part-1.h5", "key", H5T_NATIVE_INT64, (int64_t[]){1, 2, INT64_MAX}, 3);
    add_dataset("part-0.h5", "code", text_type(2), "ab", 1);
    add_dataset("part-1.h5", "code", text_type(3), "cdef\0\0ghi", 3);
    run_job(1, "job.stages=linear input.target=y input.id=key,code");
    run_predict(1, "part-0.h5 part-1.h5", "linear", 4);
    assert_copied("key", H5T_NATIVE_INT64, (int64_t[]){-7, 1, 2, INT64_MAX}, 4);
    assert_texts_copied("code", (const char *[]){"ab", "cde", "f", "ghi"}, 4);
}

/* The copy has neither the attribute nor the mask that marked them. */
static void missing_floats_are_copied_as_nan(void **state)
{
    (void)state;
    frame table = random_regression(3, 1);
    frame_write(&table, "part-0.h5");
    run_job(1, "job.stages=linear input.target=y");
    frame_add_typed(&table, "single", H5T_NATIVE_FLOAT)[1] = -999;
    frame_add(&table, "double")[1] = -999;
    frame_add(&table, "masked");
    frame_add_typed(&table, "masked.mask", boolean_type())[1] = 1;
    frame_write_as(&table, "new.h5", (frame_layout){.form = AS_COMPOUND});
    add_attribute("new.h5", "rows", "_FillValue", H5T_NATIVE_DOUBLE, &(double){-999});
    run_predict(1, "new.h5 --keep single,double,masked", "linear", 3);
    const char *paths[] = {"columns/single", "columns/double", "columns/masked"};
    for (size_t i = 0; i < 3; i++) {
        const double *values = read_dataset("predictions.h5", paths[i], H5T_NATIVE_DOUBLE, 3);
        for (size_t r = 0; r < 3; r++) assert_close(values[r], r == 1 ? NAN : 0, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(predictions_are_those_of_training_on_any_number_of_ranks),
        scratch_test(rows_come_in_the_order_of_the_arguments),
        scratch_test(unseen_levels_and_listed_values_count_as_missing),
        scratch_test(probabilities_are_of_the_second_sorted_class),
        scratch_test(ids_and_kept_columns_are_copied_in_their_own_types),
        scratch_test(ids_of_different_widths_are_copied_in_the_wider),
        scratch_test(missing_floats_are_copied_as_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
