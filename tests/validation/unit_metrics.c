/* Metrics from plain arrays, with no model behind them. */
#include "support/check.h"

#include <math.h>
#include <string.h>

#include "model/metrics.h"

static const sf_team alone = {.size = 1, .threads = 2};

static unsigned metric_bit(const char *name)
{
    size_t index = 0;
    while (strcmp(sf_metric_name(index), name) != 0) index++;
    return 1U << index;
}

/* Of four rows, in two blocks. */
static sf_record *score(const char *objective, unsigned chosen, double margins[4],
                        const double targets[4], const double weights[4])
{
    sf_kernels kernels;
    assert_int_equal(sf_kernels_select(NULL, &kernels, &(sf_error){0}), SF_OK);
    sf_observation_block blocks[] = {{3, 3, margins, targets, weights},
                                     {1, 1, margins + 3, targets + 3, weights + 3}};
    const sf_metric_input input = {&(sf_observations){&alone, blocks, 2},
                                   {sf_objective_find(objective), 0, 1, NULL},
                                   &kernels};
    sf_record *scores = sf_record_create();
    sf_metrics_score(chosen, &input, "", scores);
    return scores;
}

static double score_of(const sf_record *scores, const char *name)
{
    sf_error error = {0};
    const double value = sf_record_double(scores, name, &error);
    assert_int_equal(error.status, SF_OK);
    return value;
}

static void errors_are_weighted_and_on_the_scale_of_the_target(void **state)
{
    (void)state;
    double log_means[] = {0, log(2), log(4), log(8)};
    sf_record *scores = score("poisson", metric_bit("rmse") | metric_bit("mae"), log_means,
                              (double[]){1, 5, 3, 6}, (double[]){1, 2, 3, 4});
    assert_close(score_of(scores, "mae"), (2 * 3 + 3 * 1 + 4 * 2) / 10.0, 1e-14);
    assert_close(score_of(scores, "rmse"), sqrt((2 * 9 + 3 * 1 + 4 * 4) / 10.0), 1e-14);
    sf_record_destroy(scores);
}

static void classes_are_compared_across_blocks_and_ties_count_half(void **state)
{
    (void)state;
    double log_odds[] = {-log(3), log(3), log(9), log(3)};
    sf_record *scores = score("logistic", metric_bit("auc") | metric_bit("error"), log_odds,
                              (double[]){0, 0, 1, 1}, (double[]){1, 2, 3, 4});
    assert_close(score_of(scores, "auc"), (3 * 3 + 4 * (1 + 2 / 2.0)) / (3 * 7), 1e-15);
    assert_close(score_of(scores, "error"), 2 / 10.0, 1e-15);
    assert_close(score_of(scores, "logloss"),
                 -(log(0.75) + 2 * log(0.25) + 3 * log(0.9) + 4 * log(0.75)) / 10, 1e-12);
    sf_record_destroy(scores);
}

static void a_refusal_names_the_section_that_asked(void **state)
{
    (void)state;
    sf_error error = {0};
    assert_int_equal(sf_metrics_check_objective("linear", metric_bit("auc"),
                                                sf_objective_find("squared"), &error),
                     SF_INVALID);
    assert_contains(error.message, "[linear] metrics has auc");
    assert_contains(error.message, "[linear] objective = logistic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_are_weighted_and_on_the_scale_of_the_target),
        cmocka_unit_test(classes_are_compared_across_blocks_and_ties_count_half),
        cmocka_unit_test(a_refusal_names_the_section_that_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
