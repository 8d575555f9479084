/* /quantiles against a sort. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "support/frame.h"
#include "support/program.h"
#include "table/table.h"

enum { ROWS = 2 * SF_MAX_BLOCK_ROWS + 1237, STEPS = 100 };

static int compare(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static const double *quantiles_of(const sf_record *results, const char *column, size_t count)
{
    return doubles_at(results, "quantiles/values", SF_ANY_COUNT) +
           count * index_at(results, "quantiles/columns", column);
}

/* Exact where no interpolation is needed, and else within its three roundings and ours. */
static void assert_quantile(double actual, const double *sorted, size_t count, double probability,
                            const char *column)
{
    const double place = count ? (double)(count - 1) * probability : 0;
    const double low = count ? sorted[(size_t)floor(place)] : NAN;
    const double high = count ? sorted[(size_t)ceil(place)] : NAN;
    const long double part = place - floor(place);
    check_close(actual, low == high ? low : (double)(low * (1 - part) + high * part),
                low == high ? 0 : 2 * DBL_EPSILON * fmax(fabs(low), fabs(high)),
                scratch_format("%s at %g", column, probability), __FILE__, __LINE__);
    assert_false(actual < low || actual > high);
}

/* At the probabilities 0, 0.01, … 1. */
static void assert_percentiles(size_t ranks, const frame *table)
{
    const char *job = "job.stages=quantiles quantiles.probabilities=0";
    for (int i = 1; i <= STEPS; i++) job = scratch_format("%s,%g", job, (double)i / STEPS);
    frame_write_parts(table, 3, (frame_layout){0});
    const sf_record *results = run_job(ranks, job);

    double *sorted = scratch_alloc(table->rows, sizeof *sorted);
    for (const frame_column *c = table->columns; c < table->columns + table->count; c++) {
        size_t count = 0;
        for (size_t r = 0; r < table->rows; r++)
            if (!isnan(c->values[r])) sorted[count++] = c->values[r];
        qsort(sorted, count, sizeof *sorted, compare);
        const double *actual = quantiles_of(results, c->name, STEPS + 1);
        for (int i = 0; i <= STEPS; i++) {
            assert_quantile(actual[i], sorted, count, (double)i / STEPS, c->name);
            assert_false(i > 0 && actual[i] < actual[i - 1]);
        }
    }
}

static void continuous_and_sorted_columns_match_a_sort(void **state)
{
    (void)state;
    frame table = {.rows = ROWS};
    double *normal = frame_add(&table, "normal"), *wide = frame_add(&table, "wide");
    double *rising = frame_add(&table, "rising"), *falling = frame_add(&table, "falling");
    double *gappy = frame_add(&table, "gappy");
    for (size_t r = 0; r < ROWS; r++) {
        normal[r] = draw_normal();
        wide[r] = (r % 2 ? 1 : -1) * pow(10, 630 * draw_uniform() - 322);
        rising[r] = (double)r;
        falling[r] = -0.1 * (double)r;
        gappy[r] = r % 3 == 0 ? NAN : r % 3 == 1 ? -NAN : draw_normal();
    }
    assert_percentiles(1, &table);
    assert_percentiles(3, &table);
}

static void ties_and_tight_clusters_match_a_sort(void **state)
{
    (void)state;
    frame table = {.rows = ROWS};
    double *tenths = frame_add(&table, "tenths"), *two = frame_add(&table, "two");
    double *equal = frame_add(&table, "equal"), *empty = frame_add(&table, "empty");
    double *tight = frame_add(&table, "tight"), *nested = frame_add(&table, "nested");
    double *zeros = frame_add(&table, "zeros"), *infinite = frame_add(&table, "infinite");
    for (size_t r = 0; r < ROWS; r++) {
        tenths[r] = 0.1 * draw_below(30);
        two[r] = r % 2 ? -3 : 8;
        equal[r] = 14.62;
        empty[r] = NAN;
        tight[r] = r < 2 ? 1e300 * (0.5 - (double)r) : 1 + DBL_EPSILON * draw_below(5000);
        nested[r] = 1 + ldexp(draw_uniform(), -(int)(r % 50));
        zeros[r] = r % 10 == 0 ? draw_normal() : r % 2 ? 0.0 : -0.0;
        infinite[r] = r % 5 ? draw_normal() : r % 2 ? INFINITY : -INFINITY;
    }
    assert_percentiles(2, &table);
}

static void few_values_are_interpolated_without_overflow(void **state)
{
    (void)state;
    frame table = {.rows = 3};
    frame_add_values(&table, "one", (double[]){NAN, 7, NAN});
    frame_add_values(&table, "ends", (double[]){DBL_MAX, NAN, -DBL_MAX});
    frame_add_values(&table, "neighbours", (double[]){1, 1 + DBL_EPSILON, 1 - DBL_EPSILON / 2});
    frame_add_values(&table, "down", (double[]){4, -INFINITY, 5});
    assert_percentiles(1, &table);
}

static void an_infinity_leaves_the_median_alone(void **state)
{
    (void)state;
    frame table = {.rows = 3};
    frame_add_values(&table, "x", (double[]){4, 5, INFINITY});
    frame_write(&table, "part-0.h5");
    const sf_record *results = run_job(1, "job.stages=quantiles quantiles.probabilities=0.9,0.5");
    assert_close(quantiles_of(results, "x", 2)[0], INFINITY, 0);
    assert_close(quantiles_of(results, "x", 2)[1], 5, 0);
}

/* So many columns leave each few buckets, and the search takes many passes. */
static void a_wide_table_matches_a_sort(void **state)
{
    (void)state;
    frame table = {.rows = 700};
    for (int c = 0; c < 400; c++) {
        double *values = frame_add(&table, scratch_format("x%d", c));
        for (size_t r = 0; r < table.rows; r++) values[r] = c + ldexp(draw_normal(), -(c % 50));
    }
    assert_percentiles(1, &table);
}

/* The column is a permutation of 0 … rows − 1, so a quantile equals its place. */
static void ranks_are_exact_beyond_what_a_float_counts(void **state)
{
    (void)state;
    const uint64_t rows = (1 << 24) + 1001, coprime_step = 1000003;
    int32_t *values = scratch_alloc(rows, sizeof *values);
    for (uint64_t r = 0; r < rows; r++) values[r] = (int32_t)(r * coprime_step % rows);
    frame_write(&(frame){0}, "part-0.h5");
    add_dataset("part-0.h5", "x", H5T_NATIVE_INT32, values, rows);
    const sf_record *results =
        run_job(1, "job.stages=quantiles quantiles.probabilities=0.3,0.5,0.99999,0.99999997,1");
    const double *probabilities = doubles_at(results, "quantiles/probabilities", 5);
    for (size_t i = 0; i < 5; i++)
        assert_close(quantiles_of(results, "x", 5)[i], (double)(rows - 1) * probabilities[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(continuous_and_sorted_columns_match_a_sort),
        scratch_test(ties_and_tight_clusters_match_a_sort),
        scratch_test(few_values_are_interpolated_without_overflow),
        scratch_test(an_infinity_leaves_the_median_alone),
        scratch_test(a_wide_table_matches_a_sort),
        scratch_test(ranks_are_exact_beyond_what_a_float_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
