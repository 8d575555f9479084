/* The kernels of generalised linear models, on every set that this CPU runs. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "support/kernel_sets.h"

enum { ROWS = 520, COLUMNS = 7 };

static void columns_are_multiplied_about_their_shifts(void **state)
{
    (void)state;
    double values[COLUMNS][ROWS], factors[ROWS], shifts[COLUMNS];
    const double *starts[COLUMNS];
    for (size_t c = 0; c < COLUMNS; c++) {
        for (size_t r = 0; r < ROWS; r++) values[c][r] = 0x1p40 + (double)((r * (c + 3)) % 11);
        shifts[c] = 0x1p40 + (double)c;
        starts[c] = values[c];
    }
    for (size_t r = 0; r < ROWS; r++) factors[r] = (double)(r % 5) - 1.5;
    const sf_shifted_columns columns = {starts, shifts, COLUMNS, ROWS};
    for (size_t s = 0; s < set_count; s++) {
        double sums[ROWS] = {0}, dots[COLUMNS];
        sets[s].add_columns(columns, factors, sums);
        sets[s].dot_columns(columns, factors, dots);
        for (size_t c = 0; c < COLUMNS; c++) {
            for (size_t r = 0; r < ROWS; r++) {
                sums[r] -= (values[c][r] - shifts[c]) * factors[c];
                dots[c] -= (values[c][r] - shifts[c]) * factors[r];
            }
            assert_close(dots[c], 0, 0);
        }
        for (size_t r = 0; r < ROWS; r++) assert_close(sums[r], 0, 0);
    }
}

typedef struct {
    double deviance, means[ROWS], scores[ROWS], curvatures[ROWS];
} weighed;

/* The margins give means between 0 and 1 under every link. One row has no weight and no margin. */
static weighed weigh(const sf_kernels *set, sf_family_form form, double nudge)
{
    const double start = form.link == SF_LINK_INVERSE ? 2 : form.link == SF_LINK_LOG ? -1.5 : 0.2;
    double margins[ROWS], targets[ROWS], weights[ROWS];
    for (size_t r = 0; r < ROWS; r++) {
        margins[r] = r == 300 ? NAN : start + (double)r / 1000 + nudge;
        targets[r] = 0.6 + (double)(r % 5) / 10;
        weights[r] = r == 300 ? 0 : 1 + (double)(r % 3);
    }
    weighed rows;
    rows.deviance =
        set->weigh_margins(form, &(sf_family_rows){ROWS, margins, targets, weights, rows.means,
                                                   rows.scores, rows.curvatures});
    rows.means[300] = 0;
    return rows;
}

static void check_derivatives(sf_family_form form)
{
    const double nudge = 1e-5;
    const weighed at = weigh(sets, form, 0);
    const weighed above = weigh(sets, form, nudge), below = weigh(sets, form, -nudge);
    double score = 0;
    for (size_t r = 0; r < ROWS; r++) {
        const double curvature = (below.scores[r] - above.scores[r]) / (2 * nudge);
        assert_close(at.curvatures[r], fmax(curvature, 0), 1e-6 * (1 + fabs(curvature)));
        score += at.scores[r];
    }
    assert_close(score, (below.deviance - above.deviance) / (4 * nudge), 1e-6 * fabs(score));
    for (size_t s = 1; s < set_count; s++) {
        const weighed other = weigh(&sets[s], form, 0);
        assert_memory_equal(&other, &at, sizeof at);
    }
}

static void scores_and_curvatures_are_the_derivatives_of_the_deviance(void **state)
{
    (void)state;
    for (int link = 0; link < SF_LINK_COUNT; link++)
        for (int variance = 0; variance <= SF_VARIANCE_POWER; variance++)
            check_derivatives((sf_family_form){(sf_link)link, (sf_variance)variance, 1.3, true, 0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_multiplied_about_their_shifts),
        cmocka_unit_test(scores_and_curvatures_are_the_derivatives_of_the_deviance),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
