/* Tables too long for 32-bit counts, or for memory. */
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/frame.h"
#include "support/program.h"

/* The most memory that any run of the program has had so far. */
static double peak_bytes(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_CHILDREN, &usage), 0);
    return 1024 * (double)usage.ru_maxrss;
}

/* Must run first, since the peak never falls. */
static void the_memory_of_quantiles_is_flat_in_the_row_count(void **state)
{
    (void)state;
    enum { ROWS = 1 << 20, FEW = 2, MANY = 34 };
    frame table = {.rows = ROWS};
    double *x = frame_add(&table, "x");
    for (size_t r = 0; r < ROWS; r++) x[r] = draw_normal();
    frame_write(&table, "rows.h5");

    double first_peak = 0;
    for (int part = 1; part <= MANY; part++) {
        assert_int_equal(link("rows.h5", scratch_format("part-%d.h5", part)), 0);
        if (part != FEW && part != MANY) continue;
        run_job(1, "job.stages=quantiles");
        print_message("%d rows: %.1f MB\n", part * ROWS, peak_bytes() / 1e6);
        if (part == FEW) first_peak = peak_bytes();
    }
    assert_close(peak_bytes(), first_peak, (MANY - FEW) * ROWS / 4.0);
}

/* A column that is `fill` but for its last rows. Only their chunk is stored. */
static void write_filled(const char *path, hsize_t rows, int8_t fill, const int8_t *last,
                         hsize_t last_count)
{
    const hsize_t chunk = 1 << 20, start = rows - last_count;
    const hid_t file = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    const hid_t all = H5Screate_simple(1, &rows, NULL);
    const hid_t end = H5Screate_simple(1, &last_count, NULL);
    assert_true(H5Pset_chunk(layout, 1, &chunk) >= 0);
    assert_true(H5Pset_fill_value(layout, H5T_NATIVE_INT8, &fill) >= 0);
    const hid_t column = H5Dcreate2(file, "x", H5T_STD_I8LE, all, H5P_DEFAULT, layout, H5P_DEFAULT);
    assert_true(H5Sselect_hyperslab(all, H5S_SELECT_SET, &start, NULL, &last_count, NULL) >= 0);
    assert_true(H5Dwrite(column, H5T_NATIVE_INT8, end, all, H5P_DEFAULT, last) >= 0);
    H5Dclose(column);
    H5Sclose(end);
    H5Sclose(all);
    H5Pclose(layout);
    assert_true(H5Fclose(file) >= 0);
}

static void stats_count_more_than_two_to_the_thirty_one_rows(void **state)
{
    (void)state;
    const int64_t threes = (INT64_C(1) << 31) + 1001;
    const int8_t last[] = {0, -5, 0, 11, -99};
    write_filled("part-0.h5", (hsize_t)threes + sizeof last, 3, last, sizeof last);
    const sf_record *results = run_job(2, "job.stages=stats input.missing=-99");

    const double count = (double)threes + 4, sum = 3 * (double)threes + 6;
    assert_int_equal(integer_at(results, "stats/count"), threes + 4);
    assert_int_equal(integer_at(results, "stats/missing"), 1);
    assert_int_equal(integer_at(results, "stats/zeros"), 2);
    assert_close(double_at(results, "stats/sum"), sum, 0);
    assert_close(double_at(results, "stats/mean"), sum / count, 0);
    assert_close(double_at(results, "stats/min"), -5, 0);
    assert_close(double_at(results, "stats/max"), 11, 0);
    /* Less 3, the values are −3, −8, −3, 8 and zeros. */
    const double variance = (146 - 36 / count) / (count - 1);
    assert_close(double_at(results, "stats/variance"), variance, 1e-15 * variance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_memory_of_quantiles_is_flat_in_the_row_count),
        scratch_test(stats_count_more_than_two_to_the_thirty_one_rows),
    };
    setenv("OMP_NUM_THREADS", "1", 1); /* each thread has buffers that only a long table fills */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
