/* /linear where ScaLAPACK spreads the work over several ranks. */
#include <string.h>

#include "support/least_squares.h"

typedef struct {
    size_t rows, columns;
} grid;

static const sf_record *fit_on(grid shape)
{
    return run_job(shape.rows * shape.columns,
                   scratch_format("job.stages=linear input.target=y linear.grid=%zux%zu",
                                  shape.rows, shape.columns));
}

/* A copy of x0 calls for the second pass, and takes half of its coefficient. */
static void add_copy(frame *table, exact_fit *fit)
{
    frame_add_values(table, "copy", frame_values(table, "x0"));
    fit->coefficients[0] /= 2;
}

static void assert_copy_shares(const sf_record *results, const exact_fit *fit, double tolerance)
{
    assert_contains(last_log(), "taking a second");
    assert_fit(results, fit, tolerance);
    assert_close(coefficient_of(results, "copy"), fit->coefficients[0],
                 tolerance * fit->target_deviation);
    assert_int_equal(integer_at(results, "linear/rank"), fit->count);
    assert_string_equal(texts_at(results, "linear/dependent"), "copy, x0");
}

static void widths_about_the_block_size_match_qr_on_every_grid(void **state)
{
    (void)state;
    const size_t widths[] = {1, 2, 10, 63, 64, 65};
    const grid grids[] = {{1, 1}, {2, 1}, {1, 3}, {2, 2}, {5, 1}, {2, 3}};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        const frame table = random_regression(300, widths[i]);
        frame_write(&table, "part-0.h5");
        const exact_fit fit = fit_exactly(&table, (fit_options){0});
        /* Up to 64 columns all entries lie on the first rank, so half the grids will do. */
        const size_t step = widths[i] > 64 ? 1 : 2;
        for (size_t g = i % step; g < sizeof grids / sizeof *grids; g += step)
            assert_fit(fit_on(grids[g]), &fit, 1e-13);
    }
}

static void the_second_pass_matches_qr_on_grids(void **state)
{
    (void)state;
    const size_t widths[] = {1, 63, 64, 65};
    const grid grids[] = {{1, 3}, {1, 2}, {2, 1}, {2, 2}};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        frame table = random_regression(300, widths[i]);
        exact_fit fit = fit_exactly(&table, (fit_options){0});
        add_copy(&table, &fit);
        frame_write(&table, "part-0.h5");
        assert_copy_shares(fit_on(grids[i]), &fit, 1e-13);
    }
}

/* With so few rows to spare the Gram matrix has a condition of some hundred. */
static void over_1024_columns_match_qr_in_one_pass_and_in_two(void **state)
{
    (void)state;
    const double tolerance = 1e-12;
    const char *job = "job.stages=linear input.target=y";
    frame table = random_regression(1300, 1026);
    for (size_t r = 0; r < table.rows; r++) frame_values(&table, "x7")[r] += 1e9;
    exact_fit fit = fit_exactly(&table, (fit_options){0});
    frame_write_as(&table, "part-0.h5", (frame_layout){.form = AS_MATRIX});
    for (size_t ranks = 1; ranks <= 3; ranks += 2) {
        assert_fit(run_job(ranks, job), &fit, tolerance);
        assert_null(strstr(last_log(), "taking a second"));
    }
    add_copy(&table, &fit);
    frame_write_as(&table, "part-0.h5", (frame_layout){.form = AS_MATRIX, .reversed = true});
    assert_copy_shares(run_job(1, job), &fit, tolerance);
    /* Pivoting waits at every column, which takes a minute on a grid of more ranks than cores. */
    assert_copy_shares(run_job(3, scratch_format("%s linear.grid=1x2", job)), &fit, tolerance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(widths_about_the_block_size_match_qr_on_every_grid),
        scratch_test(the_second_pass_matches_qr_on_grids),
        scratch_test(over_1024_columns_match_qr_in_one_pass_and_in_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
