/* The same rows give the right numbers however they lie in the files. */
#include <math.h>
#include <stdio.h>

#include "support/least_squares.h"
#include "support/moments.h"
#include "table/table.h"

static const char *const stats_and_fit = "job.stages=stats,linear input.target=y";

/* Statistics would not notice rows that are mixed up within a column, but a fit does. */
static void assert_read(size_t ranks, const frame *table, const char *settings)
{
    const sf_record *results = run_job(ranks, scratch_format("%s %s", stats_and_fit, settings));
    assert_stats(results, table);
    const exact_fit fit = fit_exactly(table, (fit_options){0});
    assert_fit(results, &fit, 1e-13);
}

static void store_as(const frame *table, hid_t type)
{
    for (size_t c = 0; c < table->count; c++) table->columns[c].type = type;
}

/* Of values that even float16 holds. */
static frame coarse_table(size_t rows, size_t features)
{
    const frame table = random_regression(rows, features);
    for (size_t c = 0; c < table.count; c++)
        for (size_t r = 0; r < rows; r++)
            table.columns[c].values[r] = round(16 * table.columns[c].values[r]) / 16;
    return table;
}

/* Writes a partition in each storage, one after another, so that blocks span unlike files. */
static void write_every_storage(const frame *table, frame_form form)
{
    frame_layout layouts[] = {
        {0},
        {.chunk_rows = 100, .chunk_width = 4},
        {.chunk_rows = 777, .gzip = true, .reversed = true},
        {.chunk_rows = 333, .chunk_width = 4, .gzip = true},
        {.chunk_rows = 1000, .chunk_width = 1, .shuffle = true, .gzip = true},
        {.chunk_rows = 5000, .chunk_width = 7, .shuffle = true, .gzip = true, .reversed = true},
        {.chunk_rows = 90, .shuffle = true},
        {.chunk_rows = 501, .chunk_width = 3, .shuffle = true, .gzip = true, .checksum = true},
        {.reversed = true},
    };
    const size_t count = sizeof layouts / sizeof *layouts;
    for (size_t i = 0; i < count; i++) {
        const frame part =
            frame_slice(table, table->rows * i / count, table->rows * (i + 1) / count);
        layouts[i].form = form;
        frame_write_as(&part, scratch_format("part-%zu.h5", i), layouts[i]);
    }
}

static void every_form_in_every_storage_and_float_type(void **state)
{
    (void)state;
    const frame table = coarse_table(SF_MAX_BLOCK_ROWS + 2345, 10);
    const hid_t types[] = {H5T_IEEE_F64LE, H5T_IEEE_F32LE, H5T_IEEE_F64BE, float16_type()};
    const frame_form forms[] = {AS_COLUMNS, AS_MATRIX, AS_COMPOUND};
    for (size_t t = 0; t < 4; t++) {
        store_as(&table, types[t]);
        for (size_t f = 0; f < 3; f++) {
            write_every_storage(&table, forms[f]);
            assert_read(t == f ? 2 : 1, &table, "");
        }
    }
}

static void partitions_may_differ_in_form_and_type(void **state)
{
    (void)state;
    const frame table = coarse_table(900, 3);
    const frame_form forms[] = {AS_MATRIX, AS_COLUMNS, AS_COMPOUND};
    const hid_t types[] = {H5T_IEEE_F32BE, H5T_NATIVE_LDOUBLE, H5T_NATIVE_DOUBLE};
    for (size_t i = 0; i < 3; i++) {
        const frame part = frame_slice(&table, 300 * i, 300 * (i + 1));
        store_as(&part, types[i]);
        if (forms[i] == AS_COMPOUND) part.columns[2].type = H5T_NATIVE_FLOAT;
        frame_write_as(&part, scratch_format("part-%zu.h5", i), (frame_layout){.form = forms[i]});
    }
    assert_read(1, &table, "");
}

static void a_matrix_without_names_stands_beside_its_target(void **state)
{
    (void)state;
    const frame table = random_regression(500, 12), x = {500, 12, table.columns + 1};
    frame_write_as(&x, "part-0.h5", (frame_layout){.form = AS_UNNAMED_MATRIX});
    add_dataset("part-0.h5", "y", H5T_NATIVE_DOUBLE, frame_values(&table, "y"), 500);
    for (size_t c = 0; c < x.count; c++) x.columns[c].name = scratch_format("X_%zu", c);
    assert_read(1, &table, "");

    frame_column some[] = {table.columns[0], x.columns[11], x.columns[2], x.columns[3]};
    assert_read(1, &(frame){500, 4, some}, "input.features=X_11,X_2,X_3");
}

/* Adds a float64 dataset of 300 rows, in which only the middle 100 may be written. */
static void add_hollow(frame *table, const char *name, hid_t properties, double fill, bool written)
{
    double *values = frame_add(table, name);
    for (size_t r = 0; r < 300; r++) values[r] = written && r / 100 == 1 ? draw_below(5) : fill;
    const hsize_t hundred = 100;
    const hid_t file = H5Fopen("part-0.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &(hsize_t){300}, NULL);
    H5Pset_fill_value(properties, H5T_NATIVE_DOUBLE, &fill);
    const hid_t id =
        H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &hundred, NULL, &hundred, NULL);
    if (written)
        assert_true(H5Dwrite(id, H5T_NATIVE_DOUBLE, space, space, H5P_DEFAULT, values) >= 0);
    H5Dclose(id);
    H5Sclose(space);
    H5Fclose(file);
}

static void unwritten_rows_hold_the_fill_value_as_ordinary_data(void **state)
{
    (void)state;
    frame table = {.rows = 300};
    frame_write(&table, "part-0.h5");
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    add_hollow(&table, "never", properties, 3, false);
    add_hollow(&table, "contiguous", properties, 0, true);
    H5Pset_layout(properties, H5D_COMPACT);
    add_hollow(&table, "compact", properties, 2, true);
    H5Pset_chunk(properties, 1, &(hsize_t){64});
    add_hollow(&table, "chunked", properties, -4, true);
    H5Pset_deflate(properties, 1);
    add_hollow(&table, "zeros", properties, 0, true);
    add_hollow(&table, "sevens", properties, 7, true);
    add_hollow(&table, "gaps", properties, NAN, true);
    add_hollow(&table, "no chunks", properties, 5, false);
    H5Pclose(properties);
    assert_stats(run_job(1, "job.stages=stats"), &table);
}

static void a_user_block_does_not_shift_the_rows(void **state)
{
    (void)state;
    const frame table = random_regression(100, 1);
    const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, 1024);
    H5Fclose(H5Fcreate("part-0.h5", H5F_ACC_TRUNC, creation, H5P_DEFAULT));
    H5Pclose(creation);
    for (const frame_column *c = table.columns; c < table.columns + table.count; c++)
        add_dataset("part-0.h5", c->name, c->type, c->values, table.rows);
    assert_read(1, &table, "");
}

static void assert_same_on_three_ranks(const frame *table)
{
    const char *job = "job.stages=stats,quantiles,linear,trees input.target=y trees.rounds=3";
    const sf_record *alone = run_job(1, job), *spread = run_job(3, job);
    assert_stats(spread, table);
    const char *paths[] = {"quantiles/values", "linear/coefficients", "trees/nodes/value"};
    for (size_t i = 0; i < 3; i++) {
        const size_t count = sf_record_find(alone, paths[i])->count;
        assert_memory_equal(doubles_at(spread, paths[i], count), doubles_at(alone, paths[i], count),
                            count * sizeof(double));
    }
}

static void empty_partitions_and_idle_ranks_change_nothing(void **state)
{
    (void)state;
    const frame ten = random_regression(10, 1), none = frame_slice(&ten, 0, 0);
    frame_write(&none, "part-0.h5");
    frame_write(&ten, "part-1.h5");
    frame_write_as(&none, "part-2.h5",
                   (frame_layout){.form = AS_MATRIX, .chunk_rows = 8, .gzip = true});
    assert_same_on_three_ranks(&ten);
    const frame two = frame_slice(&ten, 0, 2);
    frame_write(&two, "part-1.h5");
    assert_same_on_three_ranks(&two);
}

static void no_files_and_no_rows_are_refused(void **state)
{
    (void)state;
    assert_contains(refusal_of_job(2, stats_and_fit), "part-*.h5");
    const frame none = random_regression(0, 1);
    frame_write(&none, "part-0.h5");
    assert_contains(refusal_of_job(2, stats_and_fit), "no rows");
}

static void datasets_of_different_lengths_are_listed_unless_left_out(void **state)
{
    (void)state;
    const frame table = random_regression(20, 1);
    frame_write(&table, "part-0.h5");
    add_dataset("part-0.h5", "edges", H5T_NATIVE_DOUBLE, (double[]){1, 2, 3}, 3);
    assert_contains(refusal_of_job(1, stats_and_fit), "edges has 3, x0 has 20");
    assert_read(1, &table, "input.exclude=edges");
}

static void a_matlab_matrix_of_5_by_3_is_5_rows_of_3_columns(void **state)
{
    (void)state;
    const frame stored = random_regression(3, 4);
    frame_write_as(&stored, "part-0.h5", (frame_layout){.form = AS_UNNAMED_MATRIX});
    add_attribute("part-0.h5", "X", "MATLAB_class", text_type(6), "double");
    frame expected = {.rows = 5};
    for (size_t c = 0; c < 3; c++) {
        double *values = frame_add(&expected, scratch_format("X_%zu", c));
        for (size_t r = 0; r < 5; r++) values[r] = stored.columns[r].values[c];
    }
    assert_stats(run_job(1, "job.stages=stats"), &expected);
}

static void a_virtual_dataset_names_its_deleted_source(void **state)
{
    (void)state;
    frame table = {.rows = 300};
    frame_write(&table, "part-0.h5");
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t space = H5Screate_simple(1, &(hsize_t){300}, NULL);
    H5Pset_virtual(properties, space, "deleted.h5", "x", space);
    add_hollow(&table, "x", properties, 0, false);
    H5Sclose(space);
    H5Pclose(properties);
    assert_contains(refusal_of_job(2, "job.stages=stats"), "its source deleted.h5 is absent");
}

static size_t
keep_bytes(unsigned flags, size_t count, const unsigned *options, size_t bytes,
           size_t *capacity, /* NOLINT(readability-non-const-parameter): HDF5's type */
           void **buffer)
{
    (void)flags, (void)count, (void)options, (void)capacity, (void)buffer;
    return bytes;
}

static void a_filter_that_is_not_installed_is_refused_by_name(void **state)
{
    (void)state;
    enum { TESTING_FILTER = 300 };
    frame table = {.rows = 300};
    frame_write(&table, "part-0.h5");
    H5Zregister(
        &(H5Z_class2_t){H5Z_CLASS_T_VERS, TESTING_FILTER, 1, 1, "rare", NULL, NULL, keep_bytes});
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(properties, 1, &(hsize_t){64});
    H5Pset_filter(properties, TESTING_FILTER, H5Z_FLAG_MANDATORY, 0, NULL);
    add_hollow(&table, "x", properties, 0, true);
    H5Pclose(properties);
    assert_contains(refusal_of_job(2, "job.stages=stats"), "filter 300 (rare)");
}

static void a_file_from_a_newer_hdf5_is_refused_with_our_version(void **state)
{
    (void)state;
    enum { SUPERBLOCK_VERSION_AT = 8 };
    const frame table = random_regression(20, 1);
    frame_write(&table, "part-0.h5");
    FILE *file = fopen("part-0.h5", "r+b");
    assert_true(file && !fseek(file, SUPERBLOCK_VERSION_AT, SEEK_SET) && fputc(99, file) == 99);
    if (file) fclose(file);
    assert_contains(refusal_of_job(1, "job.stages=stats"),
                    scratch_format("newer than %d.%d", H5_VERS_MAJOR, H5_VERS_MINOR));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_form_in_every_storage_and_float_type),
        scratch_test(partitions_may_differ_in_form_and_type),
        scratch_test(a_matrix_without_names_stands_beside_its_target),
        scratch_test(unwritten_rows_hold_the_fill_value_as_ordinary_data),
        scratch_test(a_user_block_does_not_shift_the_rows),
        scratch_test(empty_partitions_and_idle_ranks_change_nothing),
        scratch_test(no_files_and_no_rows_are_refused),
        scratch_test(datasets_of_different_lengths_are_listed_unless_left_out),
        scratch_test(a_matlab_matrix_of_5_by_3_is_5_rows_of_3_columns),
        scratch_test(a_virtual_dataset_names_its_deleted_source),
        scratch_test(a_filter_that_is_not_installed_is_refused_by_name),
        scratch_test(a_file_from_a_newer_hdf5_is_refused_with_our_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
