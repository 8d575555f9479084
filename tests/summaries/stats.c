/* /stats against a naive computation. */
#include <float.h>
#include <math.h>

#include "support/moments.h"
#include "table/table.h"

enum { ROWS = 2 * SF_MAX_BLOCK_ROWS + 1237 };

static void assert_right_on(size_t ranks, const frame *table)
{
    frame_write_parts(table, 3, (frame_layout){0});
    assert_stats(run_job(ranks, "job.stages=stats"), table);
}

static void ordinary_columns_over_several_blocks(void **state)
{
    (void)state;
    frame table = {.rows = ROWS};
    double *normal = frame_add(&table, "normal"), *negative = frame_add(&table, "negative");
    double *skewed = frame_add(&table, "skewed"), *sparse = frame_add(&table, "sparse");
    double *rising = frame_add(&table, "rising"), *falling = frame_add(&table, "falling");
    double *gappy = frame_add(&table, "gappy"), *late = frame_add(&table, "late");
    for (size_t r = 0; r < ROWS; r++) {
        normal[r] = draw_normal();
        negative[r] = -1 - exp(draw_normal());
        skewed[r] = exp(3 * draw_normal());
        sparse[r] = draw_uniform() < 0.01 ? draw_normal() : r % 2 ? 0.0 : -0.0;
        rising[r] = 0.1 * (double)r;
        falling[r] = exp(-1e-3 * (double)r);
        gappy[r] = draw_uniform() < 0.4 ? NAN : 5 + draw_normal();
        late[r] = r < ROWS - 700 ? NAN : draw_normal();
    }
    assert_right_on(1, &table);
    assert_right_on(3, &table);
}

static void large_offsets_cost_no_digits(void **state)
{
    (void)state;
    frame table = {.rows = ROWS};
    double *billion = frame_add(&table, "billion"), *whole = frame_add(&table, "whole");
    double *below = frame_add(&table, "below"), *last_bit = frame_add(&table, "last_bit");
    double *clock = frame_add(&table, "clock"), *one_off = frame_add(&table, "one_off");
    for (size_t r = 0; r < ROWS; r++) {
        billion[r] = 1e9 + draw_normal();
        whole[r] = 1e15 + draw_below(7);
        below[r] = -1e15 - draw_below(3) * draw_below(3);
        last_bit[r] = 1 + DBL_EPSILON * (draw_uniform() < 0.2);
        clock[r] = 1.7e9 + 1e-3 * (double)r;
        one_off[r] = r == 0 ? nextafter(0.1, 1) : 0.1;
    }
    assert_right_on(2, &table);
}

/* A block takes its shift from its first rows, which these columns make a poor guide. */
static void unusual_first_rows_cost_no_digits(void **state)
{
    (void)state;
    frame table = {.rows = ROWS};
    double *outlier = frame_add(&table, "outlier"), *step = frame_add(&table, "step");
    double *lonely = frame_add(&table, "lonely");
    for (size_t r = 0; r < ROWS; r++) {
        outlier[r] = r == 0 ? 1e12 : draw_normal();
        step[r] = (r < SF_MAX_TILE_ROWS ? 0 : 1e9) + draw_normal();
        lonely[r] = r == 0 ? 1e6 : r < SF_MAX_TILE_ROWS ? NAN : draw_normal();
    }
    assert_right_on(1, &table);
}

static void tiny_and_huge_magnitudes_neither_overflow_nor_vanish(void **state)
{
    (void)state;
    frame table = {.rows = ROWS};
    const double scales[] = {1e-300, 1e-160, 1e-80, 1e-45, 1e60, 1e80, 1e150, 1e300};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; i++) {
        double *values = frame_add(&table, scratch_format("times %g", scales[i]));
        for (size_t r = 0; r < ROWS; r++) values[r] = scales[i] * (1 + draw_normal());
    }
    double *sweep = frame_add(&table, "sweep"), *largest = frame_add(&table, "largest");
    double *subnormal = frame_add(&table, "subnormal"), *faint = frame_add(&table, "faint");
    for (size_t r = 0; r < ROWS; r++) {
        sweep[r] = pow(10, 290 * (double)r / ROWS - 145);
        largest[r] = DBL_MAX * draw_uniform();
        subnormal[r] = DBL_TRUE_MIN * draw_below(100);
        faint[r] = r < ROWS / 3 ? 0 : 1e-200 * draw_uniform();
    }
    assert_right_on(2, &table);
}

static void infinities_decide_the_sums_and_void_the_spread(void **state)
{
    (void)state;
    frame table = {.rows = 4};
    frame_add_values(&table, "up", (double[]){1, INFINITY, 0, NAN});
    frame_add_values(&table, "down", (double[]){-INFINITY, 2, 3, 4});
    frame_add_values(&table, "both", (double[]){-INFINITY, 2, INFINITY, 4});
    frame_add_values(&table, "only", (double[]){INFINITY, INFINITY, INFINITY, INFINITY});
    assert_right_on(1, &table);
}

static void negative_constant_and_empty_columns_are_exact(void **state)
{
    (void)state;
    frame table = {.rows = 1000};
    double *negative = frame_add(&table, "negative"), *copies = frame_add(&table, "copies");
    double *empty = frame_add(&table, "empty"), *single = frame_add(&table, "single");
    for (size_t r = 0; r < table.rows; r++) {
        negative[r] = r < 2 ? (double)r - 2 : NAN;
        copies[r] = 14.62;
        empty[r] = NAN;
        single[r] = r == 500 ? 0.3 : NAN;
    }
    frame_write(&table, "part-0.h5");
    const sf_record *results = run_job(1, "job.stages=stats");
    assert_stats(results, &table);
    assert_close(stat_of(results, "max", "negative"), -1, 0);
    assert_close(stat_of(results, "mean", "copies"), 14.62, 0);
    assert_close(stat_of(results, "variance", "copies"), 0, 0);
    assert_close(stat_of(results, "missing", "empty"), 1000, 0);
    assert_close(stat_of(results, "sum", "empty"), 0, 0);
    assert_close(stat_of(results, "mean", "empty"), NAN, 0);
}

static void all_input_rows_count_whatever_the_models_leave_out(void **state)
{
    (void)state;
    frame table = {.rows = 300};
    double *x = frame_add(&table, "x"), *y = frame_add(&table, "y"), *w = frame_add(&table, "w");
    for (size_t r = 0; r < table.rows; r++) {
        x[r] = draw_normal();
        y[r] = r % 7 ? draw_normal() : NAN;
        w[r] = draw_below(3);
    }
    const frame input = frame_slice(&table, 0, 200), held = frame_slice(&table, 200, 300);
    frame_write(&input, "part-0.h5");
    frame_write(&held, "held.h5");
    const char *job = "job.stages=stats,linear input.target=y input.weight=w";
    assert_stats(run_job(1, scratch_format("%s validation.files=held.h5", job)), &input);
    assert_stats(run_job(1, scratch_format("%s validation.fraction=0.3", job)), &input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(ordinary_columns_over_several_blocks),
        scratch_test(large_offsets_cost_no_digits),
        scratch_test(unusual_first_rows_cost_no_digits),
        scratch_test(tiny_and_huge_magnitudes_neither_overflow_nor_vanish),
        scratch_test(infinities_decide_the_sums_and_void_the_spread),
        scratch_test(negative_constant_and_empty_columns_are_exact),
        scratch_test(all_input_rows_count_whatever_the_models_leave_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
