/* The settings of /linear, on columns that are far from dependent. */
#include <math.h>
#include <string.h>

#include "core/bits.h"
#include "support/least_squares.h"
#include "table/table.h"

/* Some hundred roundings: the Gram matrices here have a condition of about 10. */
static const double tolerance = 1e-13;

static const char *const colours[] = {"blue", "green", "red", "white"};

static const char *job(const char *settings)
{
    return scratch_format("job.stages=linear input.target=y %s", settings);
}

static const sf_record *assert_job(size_t ranks, const char *settings, const frame *design,
                                   fit_options options)
{
    const sf_record *results = run_job(ranks, job(settings));
    const exact_fit fit = fit_exactly(design, options);
    assert_fit(results, &fit, tolerance);
    doubles_at(results, "linear/coefficients", fit.count);
    assert_int_equal(integer_at(results, "linear/rank"), fit.count);
    assert_string_equal(texts_at(results, "linear/dependent"), "");
    return results;
}

static void add_weights(frame *table)
{
    double *w = frame_add(table, "w");
    for (size_t r = 0; r < table->rows; r++) w[r] = r % 5 == 0 ? 0 : exp(draw_normal());
}

static void weighted_rows_over_several_blocks_match_qr(void **state)
{
    (void)state;
    frame table = random_regression(2 * SF_MAX_BLOCK_ROWS + 777, 5);
    add_weights(&table);
    for (size_t r = 0; r < SF_MAX_TILE_ROWS + 10; r++) frame_values(&table, "w")[r] = 0;
    frame_values(&table, "x1")[0] = INFINITY;
    frame_values(&table, "y")[5] = 1e300;
    frame_write_parts(&table, 3, (frame_layout){0});
    assert_job(1, "input.weight=w", &table, (fit_options){0});
    assert_job(3, "input.weight=w", &table, (fit_options){0});
    assert_null(strstr(last_log(), "taking a second"));
}

static void ridge_standardize_and_intercept_match_qr(void **state)
{
    (void)state;
    frame table = random_regression(400, 4);
    add_weights(&table);
    for (size_t r = 0; r < table.rows; r++) frame_values(&table, "x2")[r] *= 0.05;
    frame_write(&table, "part-0.h5");
    const fit_options cases[] = {{0, false, true},  {30, false, false}, {30, true, false},
                                 {30, false, true}, {30, true, true},   {1e12, false, false}};
    for (const fit_options *o = cases; o < cases + sizeof cases / sizeof *cases; o++)
        assert_job(1,
                   scratch_format("input.weight=w linear.ridge=%g linear.standardize=%s "
                                  "linear.intercept=%s",
                                  o->ridge, o->standardize ? "true" : "false",
                                  o->no_intercept ? "false" : "true"),
                   &table, *o);
}

static void the_ridge_is_added_once_on_any_number_of_ranks(void **state)
{
    (void)state;
    frame table = {.rows = 2};
    frame_add_values(&table, "x", (double[]){-1, 1});
    frame_add_values(&table, "y", (double[]){-1, 1});
    frame_write(&table, "part-0.h5");
    for (size_t ranks = 1; ranks <= 3; ranks++)
        assert_close(coefficient_of(run_job(ranks, job("linear.ridge=2")), "x"), 0.5, 1e-15);
}

static void fill_with_mean(double *values, const double *weights, size_t rows)
{
    long double sum = 0, weight = 0;
    for (size_t r = 0; r < rows; r++) {
        if (isnan(values[r])) continue;
        sum += (long double)weights[r] * values[r];
        weight += weights[r];
    }
    for (size_t r = 0; r < rows; r++)
        if (isnan(values[r])) values[r] = (double)(sum / weight);
}

static void incomplete_rows_are_dropped_filled_or_refused(void **state)
{
    (void)state;
    frame table = random_regression(600, 3);
    add_weights(&table);
    double *x1 = frame_values(&table, "x1"), *y = frame_values(&table, "y");
    double *w = frame_values(&table, "w");
    int64_t incomplete = 0;
    for (size_t r = 0; r < table.rows; r++) {
        if (r % 7 == 3) x1[r] = NAN;
        if (r % 11 == 0) y[r] = NAN;
        incomplete += isnan(x1[r]) && !isnan(y[r]) && w[r] > 0;
    }
    frame_write(&table, "part-0.h5");
    const sf_record *results = assert_job(1, "input.weight=w", &table, (fit_options){0});
    assert_int_equal(integer_at(results, "linear/rows_dropped"), incomplete);
    assert_contains(refusal_of_job(2, job("input.weight=w linear.incomplete=error")),
                    "part-0.h5, column 'x1', row 3 ");

    for (size_t r = 0; r < table.rows; r += 11) w[r] = 0;
    fill_with_mean(x1, w, table.rows);
    results = assert_job(2, "input.weight=w linear.incomplete=mean", &table, (fit_options){0});
    assert_int_equal(integer_at(results, "linear/rows_dropped"), 0);
}

static double *add_indicator(frame *design, const char *name, const double *levels, double level)
{
    double *values = frame_add(design, name);
    for (size_t r = 0; r < design->rows; r++)
        values[r] = isnan(levels[r]) ? NAN : (double)(levels[r] == level);
    return values;
}

static void levels_become_indicators(void **state)
{
    (void)state;
    const frame numbers = random_regression(500, 2);
    frame table = frame_slice(&numbers, 0, 500), design = frame_slice(&numbers, 0, 500);
    double *colour = frame_add_text(&table, "colour", text_type(H5T_VARIABLE), colours);
    double *size = frame_add(&table, "size"), *y = frame_values(&table, "y");
    for (size_t r = 0; r < table.rows; r++) {
        colour[r] = 2 - (double)(r % 3);
        size[r] = (const double[]){10, 2.5, -1}[(size_t)draw_below(3)];
        y[r] += colour[r] * colour[r] + sin(size[r]);
    }
    frame_write(&table, "part-0.h5");
    add_indicator(&design, "colour=green", colour, 1);
    add_indicator(&design, "colour=red", colour, 2);
    add_indicator(&design, "size=2.5", size, 2.5);
    add_indicator(&design, "size=10", size, 10);
    assert_job(2, "input.categorical=size", &design, (fit_options){0});

    add_indicator(&design, "colour=blue", colour, 0);
    add_indicator(&design, "size=-1", size, -1);
    assert_job(1, "input.categorical=size linear.ridge=20", &design, (fit_options){.ridge = 20});
}

/* Blue occurs only beside a missing x0, and white only in rows of weight 0. */
static void only_the_rows_in_use_give_levels(void **state)
{
    (void)state;
    frame numbers = random_regression(500, 2);
    add_weights(&numbers);
    frame table = frame_slice(&numbers, 0, 500), design = frame_slice(&numbers, 0, 500);
    double *colour = frame_add_text(&table, "colour", text_type(8), colours);
    double *x0 = frame_values(&table, "x0"), *w = frame_values(&table, "w");
    for (size_t r = 0; r < table.rows; r++) {
        colour[r] = w[r] == 0 ? 3 : r % 13 == 0 ? NAN : draw_below(3);
        if (colour[r] == 0) x0[r] = NAN;
    }
    frame_write(&table, "part-0.h5");
    double *red = add_indicator(&design, "colour=red", colour, 2);
    assert_job(1, "input.weight=w", &design, (fit_options){0});

    fill_with_mean(add_indicator(&design, "colour=green", colour, 1), w, table.rows);
    fill_with_mean(red, w, table.rows);
    fill_with_mean(x0, w, table.rows);
    assert_job(1, "input.weight=w linear.incomplete=mean", &design, (fit_options){0});
}

/* Moves the weights of the held rows out of the table, fits the rest, and scores the held. */
static void assert_validation(const char *settings, const frame *table, const bool *held)
{
    double *w = frame_values(table, "w"), *held_w = scratch_alloc(table->rows, sizeof *held_w);
    for (size_t r = 0; r < table->rows; r++)
        if (held[r]) held_w[r] = w[r], w[r] = 0;
    const sf_record *results = assert_job(2, settings, table, (fit_options){0});
    const exact_fit fit = fit_exactly(table, (fit_options){0});
    long double weight = 0, error = 0, constant_error = 0;
    int64_t used = 0, dropped = 0;
    for (size_t r = 0; r < table->rows; r++) {
        if (held_w[r] == 0) continue;
        const long double y = frame_values(table, "y")[r];
        long double miss = y - fit.intercept;
        for (size_t c = 0; c < fit.count; c++)
            miss -= fit.coefficients[c] * frame_values(table, fit.names[c])[r];
        dropped += isnan(miss) != 0;
        if (isnan(miss)) continue;
        used++;
        weight += held_w[r];
        error += held_w[r] * miss * miss;
        constant_error += held_w[r] * (y - fit.target_mean) * (y - fit.target_mean);
    }
    const sf_record *scores = sf_record_find(results, "linear/validation");
    assert_close(double_at(scores, "rmse"), (double)sqrtl(error / weight), tolerance);
    assert_close(double_at(scores, "constant_rmse"), (double)sqrtl(constant_error / weight),
                 tolerance);
    assert_int_equal(integer_at(scores, "rows_used"), used);
    assert_int_equal(integer_at(scores, "rows_dropped"), dropped);
}

static void validation_files_are_scored_and_not_fitted(void **state)
{
    (void)state;
    frame table = random_regression(900, 3);
    add_weights(&table);
    frame_values(&table, "x1")[701] = NAN;
    const frame training = frame_slice(&table, 0, 600), rest = frame_slice(&table, 600, 900);
    frame_write(&training, "part-0.h5");
    frame_write(&rest, "held.h5");
    bool held[900];
    for (size_t r = 0; r < table.rows; r++) held[r] = r >= 600;
    assert_validation("input.weight=w validation.files=held.h5", &table, held);
}

static void a_validation_fraction_is_scored_and_not_fitted(void **state)
{
    (void)state;
    frame table = random_regression(900, 3);
    add_weights(&table);
    frame_write_parts(&table, 3, (frame_layout){0});
    bool held[900];
    for (size_t r = 0; r < table.rows; r++) held[r] = sf_random_uniform(7, r) < 0.25;
    assert_validation("input.weight=w validation.fraction=0.25 validation.seed=7", &table, held);
}

static void a_validation_error_too_large_to_square_is_refused_by_place(void **state)
{
    (void)state;
    const frame table = random_regression(50, 1);
    double *x0 = frame_values(&table, "x0");
    for (size_t r = 0; r < table.rows; r++) x0[r] *= 1e-70;
    frame_write(&table, "part-0.h5");
    x0[9] = 1e99;
    frame_write(&table, "held.h5");
    assert_contains(refusal_of_job(1, job("validation.files=held.h5")),
                    "held.h5, column 'y', row 9 ");
}

static void infinite_values_and_negative_weights_are_refused_by_place(void **state)
{
    (void)state;
    frame table = random_regression(40, 2);
    add_weights(&table);
    const char *columns[] = {"x1", "y", "w"};
    const double wrong[] = {INFINITY, -INFINITY, -1};
    for (size_t i = 0; i < 3; i++) {
        double *cell = frame_values(&table, columns[i]) + 17, right = *cell;
        *cell = wrong[i];
        frame_write_parts(&table, 2, (frame_layout){0});
        assert_contains(refusal_of_job(2, job("input.weight=w")),
                        scratch_format("part-1.h5, column '%s', row 7 ", columns[i]));
        *cell = right;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(weighted_rows_over_several_blocks_match_qr),
        scratch_test(ridge_standardize_and_intercept_match_qr),
        scratch_test(the_ridge_is_added_once_on_any_number_of_ranks),
        scratch_test(incomplete_rows_are_dropped_filled_or_refused),
        scratch_test(levels_become_indicators),
        scratch_test(only_the_rows_in_use_give_levels),
        scratch_test(validation_files_are_scored_and_not_fitted),
        scratch_test(a_validation_fraction_is_scored_and_not_fitted),
        scratch_test(a_validation_error_too_large_to_square_is_refused_by_place),
        scratch_test(infinite_values_and_negative_weights_are_refused_by_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
