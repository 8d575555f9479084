/* Every kernel set that this CPU runs, against plain loops and against the portable set's bits. */
#include "support/check.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "support/kernel_sets.h"

enum { ROWS = 1544 };

static void an_unknown_set_is_refused(void **state)
{
    (void)state;
    sf_error error = {0};
    assert_int_equal(sf_kernels_select("sse9", &(sf_kernels){0}, &error), SF_INVALID);
    assert_contains(error.message, "sse9");
}

static void check_transpose(const sf_kernels *set, sf_row_major from, bool digests)
{
    const size_t size = sf_storage_size(from.storage);
    const size_t bytes = (from.rows - 1) * from.row_bytes + from.columns * size;
    char *stored = sf_alloc(bytes + 1, 1);
    for (size_t i = 0; i <= bytes; i++) stored[i] = (char)(i % 64 < 16 ? 0xff : sf_random(1, i));
    from.cells = stored + 1;
    uint64_t keys[20], found[20];
    for (size_t r = 0; r < from.rows; r++) keys[r] = sf_random(2, r);
    double *out = sf_alloc(from.columns * from.rows, sizeof *out);
    set->transpose(from, (sf_column_major){out, from.rows, digests ? keys : NULL, found});
    for (size_t c = 0; c < from.columns; c++) {
        const double *column = out + c * from.rows;
        for (size_t r = 0; r < from.rows; r++)
            assert_close(column[r],
                         sf_number_at(from.storage, from.cells + r * from.row_bytes + c * size), 0);
        if (digests) assert_int_equal(found[c], sets->digest(column, keys, from.rows));
    }
    free(stored);
    free(out);
}

static void transposes_take_any_type_shape_and_alignment(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < set_count * (SF_FLOAT64 + 1); trial++) {
        const sf_storage storage = (sf_storage)(trial / set_count);
        for (size_t shape = 0; shape < 1600; shape++) {
            const size_t rows = shape % 20 + 1, columns = shape / 20 % 20 + 1;
            const size_t row_bytes = columns * sf_storage_size(storage) + shape / 400 % 2 * 3;
            check_transpose(&sets[trial % set_count],
                            (sf_row_major){NULL, storage, row_bytes, rows, columns}, shape / 800);
        }
    }
}

static void every_half_is_widened_exactly(void **state)
{
    (void)state;
    enum { COUNT = (1 << 16) + 3 };
    static uint16_t halves[COUNT];
    static uint32_t singles[COUNT];
    for (size_t i = 0; i < COUNT; i++) halves[i] = (uint16_t)i;
    for (size_t s = 0; s < set_count; s++) {
        sets[s].widen_halves((const char *)halves, COUNT, (char *)singles);
        for (size_t i = 0; i < COUNT; i++) {
            const int exponent = halves[i] >> 10 & 31, mantissa = halves[i] & 1023;
            const float size = exponent == 31 ? INFINITY
                               : exponent     ? ldexpf((float)(1024 + mantissa), exponent - 25)
                                              : ldexpf((float)mantissa, -24);
            uint32_t expected = INT32_MAX;
            if (exponent < 31 || mantissa == 0) memcpy(&expected, &size, sizeof expected);
            assert_int_equal(singles[i], expected | (uint32_t)(halves[i] >> 15) << 31);
        }
    }
}

static void a_digest_adds_up_and_notices_a_change(void **state)
{
    (void)state;
    double *values = random_values(1, ROWS, 9);
    uint64_t keys[ROWS];
    for (size_t r = 0; r < ROWS; r++) keys[r] = sf_random(2, r);
    const uint64_t whole = sets->digest(values, keys, ROWS);
    for (size_t s = 0; s < set_count; s++)
        assert_int_equal(sets[s].digest(values, keys, 77) +
                             sets[s].digest(values + 77, keys + 77, ROWS - 77),
                         whole);
    values[1] = -NAN;
    for (size_t s = 0; s < set_count; s++)
        assert_int_equal(sets[s].digest(values, keys, ROWS), whole);
    values[5] = nextafter(values[5], 9);
    assert_int_not_equal(sets->digest(values, keys, ROWS), whole);
    free(values);
}

static void chosen_rows_are_listed_and_gathered_in_order(void **state)
{
    (void)state;
    enum { PADDED = 256 * SF_LANES }; /* every choice in a group of lanes */
    static double conditions[PADDED], values[PADDED], chosen[PADDED];
    for (size_t r = 0; r < PADDED; r++) {
        conditions[r] = r / SF_LANES >> r % SF_LANES & 1 ? 1 : r % 3 ? 0 : NAN;
        values[r] = (double)r / 4;
    }
    for (size_t s = 0; s < set_count; s++) {
        uint8_t mask[PADDED / SF_LANES];
        uint16_t rows[PADDED];
        assert_int_equal(sets[s].choose(conditions, PADDED, mask, rows), PADDED / 2);
        sets[s].compress(values, mask, PADDED, chosen);
        for (size_t r = 0, place = 0; r < PADDED; r++) {
            if (conditions[r] != 1) continue;
            assert_int_equal(rows[place], r);
            assert_close(chosen[place++], values[r], 0);
        }
    }
}

static void row_keys_are_the_first_random_stream(void **state)
{
    (void)state;
    for (size_t s = 0; s < set_count; s++) {
        uint64_t keys[21];
        sets[s].row_keys(UINT64_C(1) << 39, SF_COUNT(keys), keys);
        for (size_t r = 0; r < SF_COUNT(keys); r++)
            assert_int_equal(keys[r], sf_random(0, (UINT64_C(1) << 39) + r));
    }
}

/* Some sets take a shorter way until they meet one. */
static void a_single_missing_value_is_noticed_anywhere(void **state)
{
    (void)state;
    enum { COUNT = 40 };
    uint64_t keys[COUNT];
    for (size_t r = 0; r < COUNT; r++) keys[r] = sf_random(2, r);
    for (size_t gap = 0; gap <= COUNT; gap++) {
        double values[COUNT], sizes = 0;
        for (size_t r = 0; r < COUNT; r++) {
            values[r] = r == gap ? -NAN
                        : r % 9  ? (double)(keys[r] % 999) / 8 - 60
                        : r % 2  ? -0.0
                                 : 0;
            sizes += fabs(values[r]);
        }
        const sf_moments portable = sets->moments(values, COUNT, 0.3);
        for (size_t s = 0; s < set_count; s++) {
            const sf_moments own = sets[s].moments(values, COUNT, 0.3);
            assert_memory_equal(&own, &portable, sizeof own);
            assert_int_equal(sets[s].digest(values, keys, COUNT),
                             sets->digest(values, keys, COUNT));
            assert_close(sets[s].sum_sizes(values, COUNT), sizes, 0);
        }
    }
}

static void even_bins_are_exact_at_their_edges(void **state)
{
    (void)state;
    enum { INNER = 20, EDGES = INNER + 1, ODD = 8, COUNT = 3 * EDGES + ODD };
    const double rulers[][2] = {{-7, 0.25},    {0, 0x1p1000}, {-20, 0x1p900},
                                {-3, DBL_MIN}, {0x1p50, 8},   {-4, 0x1p1022}};
    for (size_t trial = 0; trial < set_count * SF_COUNT(rulers); trial++) {
        const double first = rulers[trial / set_count][0], width = rulers[trial / set_count][1];
        double values[COUNT] = {NAN, -NAN, INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, -0.0, -1e-300};
        for (size_t i = 0; i < (size_t)3 * EDGES; i++) {
            const double edge = (first + (double)(i % EDGES)) * width;
            values[ODD + i] = nextafter(edge, (double[]){-INFINITY, edge, INFINITY}[i / EDGES]);
        }
        int32_t bins[COUNT];
        sets[trial % set_count].even_bins(values, COUNT, first, width, INNER, bins);
        for (size_t r = 0; r < COUNT; r++) {
            int32_t passed = isnan(values[r]) ? INNER + 2 : 0;
            for (int i = 0; i <= INNER; i++) passed += (first + i) * width <= values[r];
            assert_int_equal(bins[r], passed);
        }
    }
}

static void check_classes(const sf_kernels *set, const sf_classes *classes, const double *values)
{
    int32_t buckets[ROWS];
    uint8_t mask[ROWS / SF_LANES];
    const sf_min_max found = set->find_classes(values, ROWS, classes, buckets, mask);
    sf_min_max all = {INFINITY, -INFINITY};
    for (size_t r = 0; r < ROWS; r++) {
        int32_t slot = 0, bin = isnan(values[r]) ? classes->inner + 2 : 0;
        for (size_t i = 0; i < classes->count; i++) slot += !(values[r] < classes->splitters[i]);
        for (int i = 0; i <= classes->inner; i++)
            bin += (classes->first + i) * classes->width <= values[r];
        assert_int_equal(buckets[r], slot + bin);
        assert_int_equal(mask[r / SF_LANES] >> r % SF_LANES & 1, classes->marked >> slot & 1);
        all = (sf_min_max){fmin(all.min, values[r]), fmax(all.max, values[r])};
    }
    assert_close(found.min, all.min, 0);
    assert_close(found.max, all.max, 0);
}

static void classes_are_exact_at_edges_and_splitters(void **state)
{
    (void)state;
    const double rulers[][2] = {{-7, 0.25}, {-3, 0x1p1000}, {-9, DBL_MIN}, {0x1p50 - 30, 8}};
    for (size_t trial = 0; trial < 2 * SF_COUNT(rulers); trial++) {
        const double first = rulers[trial / 2][0], width = rulers[trial / 2][1];
        sf_classes classes = {first, width, 20, trial % 2 ? SF_MOST_SPLITTERS : SF_FEW_SPLITTERS,
                              .marked = trial % 2 ? 0x5a5a3c69 : 0x3c69};
        for (uint32_t i = 0; i < classes.count; i++)
            classes.splitters[i] =
                i + 1 < classes.count ? (first - 2 + 0.75 * i) * width : INFINITY;
        double values[ROWS] = {NAN, -NAN, -0.0, -1e-300, DBL_MAX, -DBL_MAX};
        for (size_t r = 8; r < ROWS; r++) {
            const double point = (first - 3 + 0.25 * (double)(r % 107)) * width;
            values[r] = nextafter(point, (double[]){-INFINITY, point, INFINITY}[r % 3]);
        }
        if (trial % 4 == 0) values[6] = INFINITY, values[7] = -INFINITY;
        for (size_t s = 0; s < set_count; s++) check_classes(&sets[s], &classes, values);
    }
}

static void a_sieve_passes_its_open_holes_and_its_band(void **state)
{
    (void)state;
    double *values = random_values(3, ROWS, 7);
    uint64_t open[2 * SF_FEWEST_HOLES / 64];
    for (size_t i = 0; i < SF_COUNT(open); i++) open[i] = sf_random(1, i) & sf_random(2, i);
    for (size_t trial = 0; trial < 8 * set_count; trial++) {
        const uint64_t low = sf_key_of(fmin(values[2], values[3])),
                       high = sf_key_of(fmax(values[2], values[3]));
        const sf_sieve sieve = {open, SF_FEWEST_HOLES << trial % 2, 44, low,
                                trial / 2 % 2 ? high - low : 0};
        const size_t count = ROWS - trial / 4 % 2 * 13;
        uint32_t rows[ROWS];
        size_t kept = sets[trial / 8].sift(values, count, sieve, rows);
        for (size_t r = count; r-- > 0;) {
            const uint64_t key = sf_key_of(values[r]), hole = (key >> 44) % sieve.holes;
            if (open[hole / 64] >> hole % 64 & 1 || (key >= low && key < low + sieve.band_keys))
                assert_int_equal(rows[--kept], r);
        }
        assert_int_equal(kept, 0);
    }
    free(values);
}

static void fine_bins_tell_apart_the_sign_and_the_leading_bits(void **state)
{
    (void)state;
    const double values[] = {1, 1 + 0x1p-8, 0x1p64,      1 + 0x1p-7, -1,       DBL_MIN,  -DBL_MAX,
                             0, -0.0,       DBL_MIN / 2, NAN,        INFINITY, -INFINITY};
    const size_t one = 63 << 7, half = SF_FINE_BINS / 2, none = SF_FINE_BINS;
    const size_t fine_bins[] = {one,  one,  one,  one + 1, half + one, 1 << 7, half + one - 1,
                                none, none, none, none,    none,       none};
    double column[ROWS];
    static uint32_t counts[SF_FINE_BINS + 1], none_left[SF_FINE_BINS + 1];
    for (size_t r = 0; r < ROWS; r++) column[r] = values[r % SF_COUNT(values)];
    for (size_t s = 0; s < set_count; s++) {
        sets[s].count_fine_bins(column, ROWS - 3, counts);
        for (size_t r = 0; r < ROWS - 3; r++) counts[fine_bins[r % SF_COUNT(values)]]--;
        assert_memory_equal(counts, none_left, sizeof counts);
    }
}

static void moments_skip_missing_values(void **state)
{
    (void)state;
    double *values = random_values(3, ROWS, 7);
    sf_moments plain = {.min = INFINITY, .max = -INFINITY};
    for (size_t r = 0; r < ROWS; r++) {
        if (isnan(values[r])) continue;
        plain.count++;
        plain.zeros += values[r] == 0;
        plain.min = fmin(plain.min, values[r]);
        plain.max = fmax(plain.max, values[r]);
        plain.magnitude_sum += fabs(values[r]);
        for (int k = 0; k < 4; k++) plain.power[k] += pow(values[r] - 0.3, k + 1);
    }
    const sf_moments portable = sets->moments(values, ROWS, 0.3);
    assert_memory_equal(&portable, &plain, offsetof(sf_moments, magnitude_sum));
    assert_close(portable.magnitude_sum, plain.magnitude_sum, 1e-10);
    for (size_t k = 0; k < 4; k++) assert_close(portable.power[k], plain.power[k], 1e-9);
    for (size_t s = 1; s < set_count; s++) {
        const sf_moments own = sets[s].moments(values, ROWS, 0.3);
        assert_memory_equal(&own, &portable, sizeof own);
    }
    free(values);
}

static void weighted_moments_have_the_same_bits_on_every_set(void **state)
{
    (void)state;
    double *values = random_values(3, ROWS, 7), *weights = random_values(4, ROWS, 5);
    for (size_t r = 0; r < ROWS; r += 11) weights[r] = 0, values[r] = INFINITY, values[r + 2] = 0;
    const sf_moments portable = sets->weighted_moments(values, weights, ROWS, 0.3);
    assert_true(portable.zeros > 0 && isfinite(portable.power[3]));
    for (size_t s = 1; s < set_count; s++) {
        const sf_moments own = sets[s].weighted_moments(values, weights, ROWS, 0.3);
        assert_memory_equal(&own, &portable, sizeof own);
    }
    free(values);
    free(weights);
}

static void centring_blanks_the_rows_that_do_not_count(void **state)
{
    (void)state;
    double *values = random_values(4, ROWS, 7), *factors = random_values(5, ROWS, 0);
    for (size_t r = 1; r < ROWS; r += 7) factors[r] = 0;
    for (size_t s = 0; s < set_count; s++) {
        double out[ROWS], largest[ROWS];
        for (size_t r = 0; r < ROWS; r++) largest[r] = 2;
        sets[s].centre(values, factors, ROWS, 0.3, out);
        sets[s].track_largest(values, ROWS, largest);
        for (size_t r = 0; r < ROWS; r++) {
            assert_close(out[r], r % 7 == 1 ? 0 : (values[r] - 0.3) * factors[r], 0);
            assert_close(largest[r], r % 7 == 1 ? INFINITY : fmax(fabs(values[r]), 2), 0);
        }
    }
    free(values);
    free(factors);
}

static void check_gram(const sf_kernels *set, size_t columns, size_t rows)
{
    const size_t stride = rows + SF_LANES;
    double *panel = random_values(6, columns * stride, 0),
           *gram = sf_alloc(columns * columns, sizeof *gram);
    for (int twice = 0; twice < 2; twice++) set->gram(panel, stride, rows, columns, gram);
    for (size_t i = 0; i < columns; i++) {
        for (size_t j = 0; j <= i; j++) {
            long double sum = 0;
            for (size_t r = 0; r < rows; r++)
                sum += (long double)panel[i * stride + r] * panel[j * stride + r];
            assert_close(gram[i * columns + j], (double)(2 * sum), 1e-10);
        }
    }
    free(gram);
    free(panel);
}

static void gram_adds_to_the_lower_triangle(void **state)
{
    (void)state;
    for (size_t s = 0; s < set_count; s++) {
        check_gram(&sets[s], 12, ROWS - 8);
        for (size_t columns = 140; columns < 152; columns += SF_GRAM_BLOCK)
            check_gram(&sets[s], columns, 520);
    }
}

static void a_bin_counts_the_cuts_at_or_below_a_value(void **state)
{
    (void)state;
    double *values = random_values(7, ROWS, 11), cuts[SF_MAX_BINS];
    values[3] = INFINITY, values[4] = -INFINITY;
    for (size_t count = 0; count <= SF_MAX_BINS - 2; count++) {
        for (size_t k = 0; k < SF_MAX_BINS; k++) cuts[k] = k < count ? ((double)k - 100) / 32 : NAN;
        for (size_t s = 0; s < set_count; s++) {
            uint8_t bins[ROWS];
            sets[s].bin(values, ROWS, cuts, bins);
            for (size_t r = 0; r < ROWS; r++) {
                const double below = fmin(fmax(floor(32 * values[r]) + 101, 0), (double)count);
                assert_int_equal(bins[r], isnan(values[r]) ? 0 : 1 + (size_t)below);
            }
        }
    }
    free(values);
}

static void long_sums_keep_what_doubles_lose(void **state)
{
    (void)state;
    double *values = random_values(15, ROWS, 0), ones[ROWS];
    for (size_t r = 0; r < ROWS; r++) ones[r] = 1;
    for (size_t s = 0; s < set_count; s++) {
        double high[ROWS] = {0}, low[ROWS] = {0};
        sets[s].add_multiple(ones, 1e-20, ROWS, high, low);
        sets[s].add_multiple(values, 1.0 / 3, ROWS, high, low);
        sets[s].add_multiple(values, -1.0 / 3, ROWS, high, low);
        const sf_double_double dot = sets[s].long_dot(ones, high, low, ROWS);
        assert_close(dot.high + dot.low, ROWS * 1e-20, 1e-28);
    }
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_sums_keep_what_doubles_lose),
        cmocka_unit_test(an_unknown_set_is_refused),
        cmocka_unit_test(transposes_take_any_type_shape_and_alignment),
        cmocka_unit_test(every_half_is_widened_exactly),
        cmocka_unit_test(a_digest_adds_up_and_notices_a_change),
        cmocka_unit_test(chosen_rows_are_listed_and_gathered_in_order),
        cmocka_unit_test(row_keys_are_the_first_random_stream),
        cmocka_unit_test(a_single_missing_value_is_noticed_anywhere),
        cmocka_unit_test(even_bins_are_exact_at_their_edges),
        cmocka_unit_test(classes_are_exact_at_edges_and_splitters),
        cmocka_unit_test(a_sieve_passes_its_open_holes_and_its_band),
        cmocka_unit_test(fine_bins_tell_apart_the_sign_and_the_leading_bits),
        cmocka_unit_test(moments_skip_missing_values),
        cmocka_unit_test(weighted_moments_have_the_same_bits_on_every_set),
        cmocka_unit_test(centring_blanks_the_rows_that_do_not_count),
        cmocka_unit_test(gram_adds_to_the_lower_triangle),
        cmocka_unit_test(a_bin_counts_the_cuts_at_or_below_a_value),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
