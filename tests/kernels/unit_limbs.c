/* The kernel of grouped sums in fixed point, on every set that this CPU runs. */
#include "support/check.h"

#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "support/kernel_sets.h"

enum { CELLS = 16, RUN = 11 };

/* Runs of RUN values share a cell and its frame. Values past the count must not be added. */
static sf_limb_terms terms_for(sf_limb_sums *sums, size_t count, bool has_one_frame, bool has_runs)
{
    static const double odd_values[] = {NAN, 0, -0.0, 1e-310, 0.5};
    sf_limb_terms terms = {.count = count, .has_one_frame = has_one_frame};
    for (size_t r = 0; r < SF_COUNT(terms.states); r++) terms.states[r] = (char *)&sums[r / RUN];
    for (size_t r = 0; r < SF_LIMB_BATCH; r++) {
        terms.values[r] = r % 3 == 1 ? odd_values[r % 5] : 2 * sf_random_uniform(count, r) - 1;
        terms.origins[r] = (double)(r / RUN % 2);
        terms.exponents[r] = 2 + (int64_t)(r / RUN);
    }
    for (size_t first = 0; has_runs && first < count; first += RUN)
        terms.run_ends[terms.run_count++] = sf_min(first + RUN, count);
    return terms;
}

static void every_set_adds_the_same_limbs_singly_and_in_runs(void **state)
{
    (void)state;
    for (size_t count = 1; count <= SF_LIMB_BATCH; count++) {
        for (int has_one_frame = 0; has_one_frame < 2; has_one_frame++) {
            sf_limb_sums expected[CELLS] = {0};
            sf_limb_terms terms = terms_for(expected, count, has_one_frame, false);
            sets[0].add_limbs(&terms);
            size_t known = 0;
            for (size_t r = 0; r < count; r++) known += isnan(terms.values[r]) ? 0 : 1;
            for (size_t cell = 0; cell < CELLS; cell++) known -= expected[cell].count;
            assert_int_equal(known, 0);

            for (size_t way = 0; way < 2 * set_count; way++) {
                sf_limb_sums sums[CELLS] = {0};
                terms = terms_for(sums, count, has_one_frame, way % 2);
                sets[way / 2].add_limbs(&terms);
                assert_memory_equal(sums, expected, sizeof sums);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_set_adds_the_same_limbs_singly_and_in_runs),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
