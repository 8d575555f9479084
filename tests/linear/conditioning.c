/* /linear on columns that are dependent, nearly so, or badly scaled. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "support/least_squares.h"
#include "table/table.h"

/* Some hundred roundings, for fits whose independent columns have a condition of about 10. */
static const double tolerance = 1e-13;

static const sf_record *fit_table(const frame *table, const char *settings)
{
    frame_write(table, "part-0.h5");
    return run_job(1, scratch_format("job.stages=linear input.target=y %s", settings));
}

static void assert_rank(const sf_record *results, int64_t rank, const char *dependent)
{
    assert_int_equal(integer_at(results, "linear/rank"), rank);
    assert_string_equal(texts_at(results, "linear/dependent"), dependent);
}

/* In units of their deviations x1 and x2 = factor·x1 + 2 are one column, so each takes half. */
static void assert_shared(hid_t type, double factor, double error)
{
    frame table = random_regression(3000, 2);
    double *x1 = frame_values(&table, "x1");
    for (size_t r = 0; type == H5T_NATIVE_FLOAT && r < table.rows; r++) x1[r] = (float)x1[r];
    exact_fit fit = fit_exactly(&table, (fit_options){0});
    double *x2 = frame_add_typed(&table, "x2", type);
    for (size_t r = 0; r < table.rows; r++) x2[r] = factor * x1[r] + 2;

    const sf_record *results = fit_table(&table, "");
    fit.coefficients[1] /= 2;
    fit.intercept -= 2 * fit.coefficients[1] / factor;
    assert_fit(results, &fit, error);
    assert_close(coefficient_of(results, "x2") * factor, fit.coefficients[1], error);
    assert_rank(results, 2, "x1, x2");
}

static void a_shifted_copy_shares_the_coefficient(void **state)
{
    (void)state;
    assert_shared(H5T_NATIVE_DOUBLE, 1, tolerance);
    assert_shared(H5T_NATIVE_DOUBLE, -1000, tolerance);
}

static void a_shifted_copy_in_float32_is_dependent_too(void **state)
{
    (void)state;
    assert_shared(H5T_NATIVE_FLOAT, 1, FLT_EPSILON);
}

/* As a standardized ridge vanishes, its solution tends to the one of least norm. */
static void more_columns_than_rows_give_the_least_norm(void **state)
{
    (void)state;
    const frame table = random_regression(12, 70);
    const sf_record *results = fit_table(&table, "");
    const exact_fit fit = fit_exactly(&table, (fit_options){.ridge = 1e-18, .standardize = true});
    assert_fit(results, &fit, tolerance);
    assert_int_equal(integer_at(results, "linear/rank"), 11);

    const exact_fit ridged = fit_exactly(&table, (fit_options){.ridge = 1e-6});
    assert_fit(fit_table(&table, "linear.ridge=1e-6"), &ridged, tolerance);
}

static void one_row_gives_its_target_as_the_intercept(void **state)
{
    (void)state;
    const frame table = random_regression(1, 2);
    const sf_record *results = fit_table(&table, "");
    assert_close(double_at(results, "linear/intercept"), *frame_values(&table, "y"), 0);
    assert_close(double_at(results, "linear/rmse"), 0, 0);
    assert_rank(results, 0, "x0, x1");
}

static void a_constant_column_gets_zero_and_changes_nothing(void **state)
{
    (void)state;
    frame table = random_regression(500, 3);
    double *w = frame_add(&table, "w");
    for (size_t r = 0; r < table.rows; r++) w[r] = draw_uniform();
    const exact_fit fit = fit_exactly(&table, (fit_options){0});
    double *sevens = frame_add(&table, "sevens"), *tenths = frame_add(&table, "tenths");
    for (size_t r = 0; r < table.rows; r++) sevens[r] = 7, tenths[r] = 0.1;
    const sf_record *results = fit_table(&table, "input.weight=w");
    assert_fit(results, &fit, tolerance);
    assert_close(coefficient_of(results, "sevens"), 0, 0);
    assert_close(coefficient_of(results, "tenths"), 0, 0);
    assert_rank(results, 3, "sevens, tenths");
}

static void a_constant_target_gives_slopes_of_zero(void **state)
{
    (void)state;
    frame table = random_regression(500, 2);
    double *w = frame_add(&table, "w");
    for (size_t r = 0; r < table.rows; r++)
        frame_values(&table, "y")[r] = 17, w[r] = draw_uniform();
    for (int passes = 1; passes <= 2; passes++) {
        if (passes == 2) frame_add_values(&table, "copy", frame_values(&table, "x0"));
        const sf_record *results = fit_table(&table, "input.weight=w");
        assert_close(double_at(results, "linear/intercept"), 17, 0);
        assert_close(double_at(results, "linear/rmse"), 0, 0);
        assert_close(coefficient_of(results, "x0"), 0, 0);
        assert_close(coefficient_of(results, "x1"), 0, 0);
    }
}

static void the_units_of_a_column_change_only_its_coefficient(void **state)
{
    (void)state;
    const frame table = random_regression(500, 3);
    exact_fit fit = fit_exactly(&table, (fit_options){0});
    const double factors[] = {1e-8, 1e40, 1e-40};
    for (size_t c = 0; c < 3; c++) {
        for (size_t r = 0; r < table.rows; r++) frame_values(&table, fit.names[c])[r] *= factors[c];
        fit.coefficients[c] /= factors[c];
        fit.deviations[c] *= factors[c];
        fit.means[c] *= factors[c];
    }
    assert_fit(fit_table(&table, ""), &fit, tolerance);
}

static void large_offsets_cost_no_digits(void **state)
{
    (void)state;
    frame table = random_regression(2 * SF_MAX_BLOCK_ROWS + 99, 2);
    double *clock = frame_add(&table, "clock"), *y = frame_values(&table, "y");
    double *whole = frame_add_typed(&table, "whole", H5T_NATIVE_INT64);
    for (size_t r = 0; r < table.rows; r++) {
        const double step = draw_below(100);
        frame_values(&table, "x0")[r] += 1e9;
        frame_values(&table, "x1")[r] -= 1e12;
        clock[r] = 1.7e9 + 1e-3 * (double)r;
        whole[r] = 1e15 + step;
        y[r] += 1e10 + 1e-4 * (double)r + 0.02 * step;
    }
    const exact_fit fit = fit_exactly(&table, (fit_options){0});
    const sf_record *results = fit_table(&table, "");
    assert_fit(results, &fit, tolerance);
    assert_rank(results, 4, "");
}

/* The first rows of the block, and then its first tiles, are far off and hardly count. */
static void light_distant_first_rows_cost_no_digits(void **state)
{
    (void)state;
    for (size_t light = 40; light <= 4000; light *= 100) {
        frame table = random_regression(light + 2000, 2);
        double *w = frame_add(&table, "w");
        for (size_t r = 0; r < table.rows; r++) {
            w[r] = r < light ? 1e-24 : 1;
            if (r < light) frame_values(&table, "x0")[r] += 1e10;
        }
        const exact_fit fit = fit_exactly(&table, (fit_options){0});
        assert_fit(fit_table(&table, "input.weight=w"), &fit, tolerance);
    }
}

static void a_nearly_perfect_fit_keeps_its_small_error(void **state)
{
    (void)state;
    const frame table = random_regression(500, 2);
    const double *x0 = frame_values(&table, "x0"), *x1 = frame_values(&table, "x1");
    for (size_t r = 0; r < table.rows; r++)
        frame_values(&table, "y")[r] = 1 + 2 * x0[r] - x1[r] + 1e-10 * draw_normal();
    const exact_fit fit = fit_exactly(&table, (fit_options){0});
    assert_fit(fit_table(&table, ""), &fit, 16 * DBL_EPSILON);
}

/* Shaped like NIST's Filip, which has degree 10. One pass loses the square of the condition, and
 * may do so up to six digits; two lose it once, as QR does. Both are relative to the largest scaled
 * coefficient. */
static void polynomials_lose_six_digits_or_no_more_than_qr(void **state)
{
    (void)state;
    frame table = {.rows = 82};
    double *y = frame_add(&table, "y"), *x = frame_add(&table, "x1");
    for (size_t r = 0; r < table.rows; r++) {
        x[r] = -3 - 6 * draw_uniform();
        y[r] = 0.85 + 0.07 * tanh(2 * (x[r] + 6.3)) + 0.003 * draw_normal();
    }
    for (int degree = 2; degree <= 10; degree++) {
        double *power = frame_add(&table, scratch_format("x%d", degree));
        for (size_t r = 0; r < table.rows; r++) power[r] = pow(x[r], degree);
        if (degree % 2) continue;
        const exact_fit fit = fit_exactly(&table, (fit_options){0});
        double largest = 1;
        for (size_t c = 0; c < fit.count; c++)
            largest =
                fmax(largest, fabs(fit.coefficients[c]) * fit.deviations[c] / fit.target_deviation);
        const double condition = 10 * pow(12, degree - 2); /* by the SVD, within a factor of 3 */
        const sf_record *results = fit_table(&table, "");
        const double growth =
            strstr(last_log(), "taking a second") ? condition : fmin(condition * condition, 1e6);
        assert_fit(results, &fit, fmax(tolerance, growth * DBL_EPSILON) * largest);
        assert_close(double_at(results, "linear/rmse"), fit.rmse,
                     tolerance * largest * fit.target_deviation);
        assert_close(log10(double_at(results, "linear/condition")), log10(condition), 0.5);
        assert_rank(results, degree, "");
    }
    assert_contains(last_log(), "taking a second");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_shifted_copy_shares_the_coefficient),
        scratch_test(a_shifted_copy_in_float32_is_dependent_too),
        scratch_test(more_columns_than_rows_give_the_least_norm),
        scratch_test(one_row_gives_its_target_as_the_intercept),
        scratch_test(a_constant_column_gets_zero_and_changes_nothing),
        scratch_test(a_constant_target_gives_slopes_of_zero),
        scratch_test(the_units_of_a_column_change_only_its_coefficient),
        scratch_test(large_offsets_cost_no_digits),
        scratch_test(light_distant_first_rows_cost_no_digits),
        scratch_test(a_nearly_perfect_fit_keeps_its_small_error),
        scratch_test(polynomials_lose_six_digits_or_no_more_than_qr),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
