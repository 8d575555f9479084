/* Every type of cell, and every way to mark one as missing. */
#include <float.h>
#include <math.h>

#include "support/least_squares.h"
#include "support/moments.h"

enum { ROWS = 600 };

static const frame_layout layouts[] = {
    {.form = AS_COLUMNS},
    {.form = AS_COMPOUND},
    {.form = AS_COLUMNS, .chunk_rows = 70, .shuffle = true, .gzip = true},
    {.form = AS_COMPOUND, .chunk_rows = 70, .shuffle = true, .gzip = true, .reversed = true},
};

static const char *const words[] = {"a b", "crème", "full8888", "n/a"};

static void add_integers(frame *table, hid_t type)
{
    const int bits = 8 * (int)H5Tget_size(type), sign = H5Tget_sign(type) != H5T_SGN_NONE;
    double *values = frame_add_typed(table, scratch_format("n%zu", table->count), type);
    const double lowest = sign ? -ldexp(1, bits - 1) : 0, end = ldexp(1, bits - sign);
    for (size_t r = 0; r < ROWS; r++) values[r] = lowest + draw_below(end - lowest);
    values[0] = lowest;
    values[1] = floor(nextafter(end, 0));
}

static void integers_and_booleans_of_every_kind_keep_their_values(void **state)
{
    (void)state;
    const hid_t native[] = {H5T_NATIVE_INT8,   H5T_NATIVE_UINT8, H5T_NATIVE_INT16,
                            H5T_NATIVE_UINT16, H5T_NATIVE_INT32, H5T_NATIVE_UINT32,
                            H5T_NATIVE_INT64,  H5T_NATIVE_UINT64};
    frame table = {.rows = ROWS};
    for (size_t i = 0; i < 8; i++) add_integers(&table, native[i]);
    double *h5py = frame_add_typed(&table, "h5py", boolean_type());
    double *pytables = frame_add_typed(&table, "pytables", H5T_STD_B8LE);
    for (size_t r = 0; r < ROWS; r++) h5py[r] = draw_below(2), pytables[r] = draw_below(2);
    /* Any big-endian member makes HDF5 convert the whole of a compound. */
    for (int swapped = 0; swapped < 2; swapped++) {
        if (swapped) {
            add_integers(&table, H5T_STD_I16BE);
            add_integers(&table, H5T_STD_U32BE);
            add_integers(&table, H5T_STD_I64BE);
        }
        for (size_t i = 0; i < 4; i++) {
            const frame part = frame_slice(&table, i * ROWS / 4, (i + 1) * ROWS / 4);
            frame_write_as(&part, scratch_format("part-%zu.h5", i), layouts[i]);
        }
        assert_stats(run_job(1, "job.stages=stats"), &table);
    }
}

/* The target is the index of the word, so a fit recovers it only if every cell is read right. */
static void strings_and_enums_of_every_kind_are_the_same_levels(void **state)
{
    (void)state;
    const double codes[] = {300, -2, 0, 1};
    const hid_t spaced = text_type(11), terminated = text_type(9);
    H5Tset_strpad(spaced, H5T_STR_SPACEPAD);
    H5Tset_strpad(terminated, H5T_STR_NULLTERM);
    const hid_t types[] = {text_type(8),
                           spaced,
                           terminated,
                           text_type(H5T_VARIABLE),
                           enum_type(H5T_NATIVE_INT16, words, codes, 4),
                           enum_type(H5T_STD_I32BE, words, codes, 4)};
    int64_t missing = 0;
    for (size_t i = 0; i < 24; i++) {
        const hid_t type = types[i / 4];
        const bool is_enum = H5Tget_class(type) == H5T_ENUM;
        frame part = {.rows = 100};
        double *y = frame_add(&part, "y");
        double *word = frame_add_text(&part, "word", type, is_enum ? NULL : words);
        for (size_t r = 0; r < part.rows; r++) {
            y[r] = draw_below(4);
            word[r] = is_enum ? codes[(size_t)y[r]] : r % 10 ? y[r] : NAN;
            missing += isnan(word[r]) || y[r] == 3;
        }
        frame_write_as(&part, scratch_format("part-%zu.h5", i), layouts[i % 4]);
    }
    const sf_record *results = run_job(2, "job.stages=linear input.target=y input.missing=n/a");
    assert_string_equal(texts_at(results, "levels/names"), "a b, crème, full8888");
    assert_close(coefficient_of(results, "word=crème"), 1, 1e-14);
    assert_close(coefficient_of(results, "word=full8888"), 2, 1e-14);
    assert_close(double_at(results, "linear/rmse"), 0, 1e-14);
    assert_int_equal(integer_at(results, "linear/rows_dropped"), missing);
}

static void masks_hide_their_fields_and_are_no_columns(void **state)
{
    (void)state;
    frame table = random_regression(ROWS, 2);
    double *count = frame_add_typed(&table, "count", H5T_NATIVE_INT32),
           *x0 = frame_values(&table, "x0");
    const frame data = frame_slice(&table, 0, ROWS);
    double *x0_mask = frame_add_typed(&table, "x0.mask", boolean_type());
    double *count_mask = frame_add_typed(&table, "count.mask", boolean_type());
    for (size_t r = 0; r < ROWS; r++) {
        count[r] = draw_below(9);
        x0_mask[r] = r % 3 == 0;
        count_mask[r] = r % 7 == 0;
    }
    frame_write_parts(&table, 2, layouts[3]);
    for (size_t r = 0; r < ROWS; r++) {
        if (x0_mask[r]) x0[r] = NAN;
        if (count_mask[r]) count[r] = NAN;
    }
    const sf_record *results = run_job(1, "job.stages=stats");
    doubles_at(results, "stats/mean", data.count);
    assert_stats(results, &data);
}

static void mark(const char *dataset, const char *attribute, hid_t type, const void *cell)
{
    add_attribute("part-0.h5", dataset, attribute, type, cell);
}

static void fill_values_are_missing_and_packed_numbers_are_unpacked(void **state)
{
    (void)state;
    frame_write(&(frame){0}, "part-0.h5");
    add_dataset("part-0.h5", "packed", H5T_NATIVE_INT16, (int16_t[]){100, -1, -100}, 3);
    mark("packed", "_FillValue", H5T_NATIVE_INT16, &(int16_t){-1});
    mark("packed", "scale_factor", H5T_NATIVE_DOUBLE, &(double){0.01});
    add_dataset("part-0.h5", "unsigned", H5T_NATIVE_INT8, (int8_t[]){-2, -1, 4}, 3);
    mark("unsigned", "_Unsigned", text_type(4), "true");
    mark("unsigned", "_FillValue", H5T_NATIVE_INT8, &(int8_t){-1});
    mark("unsigned", "add_offset", H5T_NATIVE_FLOAT, &(float){0.5F});
    add_dataset("part-0.h5", "single", H5T_NATIVE_FLOAT, (float[]){-999.9F, 2, 1e20F}, 3);
    mark("single", "missing_value", H5T_NATIVE_DOUBLE, &(double){-999.9});
    mark("single", "_FillValue", H5T_NATIVE_FLOAT, &(float){1e20F});
    add_dataset("part-0.h5", "worded", H5T_NATIVE_DOUBLE, (double[]){1, 2, -99}, 3);
    mark("worded", "missing_value", text_type(3), "-99");

    frame expected = {.rows = 3};
    frame_add_values(&expected, "packed", (double[]){1, NAN, -1});
    frame_add_values(&expected, "unsigned", (double[]){254.5, NAN, 4.5});
    frame_add_values(&expected, "single", (double[]){NAN, 2, NAN});
    frame_add_values(&expected, "worded", (double[]){1, 2, NAN});
    assert_stats(run_job(1, "job.stages=stats"), &expected);
}

static void listed_values_are_missing_in_all_columns_or_some(void **state)
{
    (void)state;
    frame table = {.rows = 4}, expected = {.rows = 4};
    const char *names[] = {"flux", "mag_g", "mag_r"};
    for (size_t c = 0; c < 3; c++) {
        frame_add_values(&table, names[c], (double[]){-999, 99, 1, 2});
        frame_add_values(&expected, names[c], (double[]){NAN, c ? NAN : 99, c == 2 ? NAN : 1, 2});
    }
    table.columns[1].type = H5T_NATIVE_INT16;
    frame_write(&table, "part-0.h5");
    assert_stats(run_job(1, "job.stages=stats input.missing=-999,mag_*:99,mag_r:1"), &expected);
}

/* float16 holds −9999 as −10000, and 99.9 as 99.875. The usual spelling of float32's lowest value
 * is slightly beyond it. */
static void a_marker_matches_as_the_stored_type_rounds_it(void **state)
{
    (void)state;
    frame table = {.rows = 4}, expected = {.rows = 4};
    const char *names[] = {"half", "single", "double"};
    const hid_t types[] = {float16_type(), H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    for (size_t c = 0; c < 3; c++) {
        frame_add_values(&table, names[c], (double[]){-9999, 99.9, 99.9375, 2});
        frame_add_values(&expected, names[c], (double[]){NAN, NAN, 99.9375, 2});
        table.columns[c].type = types[c];
    }
    frame_add_typed(&table, "lowest", H5T_NATIVE_FLOAT)[0] = -FLT_MAX;
    frame_add(&expected, "lowest")[0] = NAN;
    frame_write(&table, "part-0.h5");
    assert_stats(run_job(1, "job.stages=stats input.missing=-9999,99.9,-3.4028235e38"), &expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(integers_and_booleans_of_every_kind_keep_their_values),
        scratch_test(strings_and_enums_of_every_kind_are_the_same_levels),
        scratch_test(masks_hide_their_fields_and_are_no_columns),
        scratch_test(fill_values_are_missing_and_packed_numbers_are_unpacked),
        scratch_test(listed_values_are_missing_in_all_columns_or_some),
        scratch_test(a_marker_matches_as_the_stored_type_rounds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
