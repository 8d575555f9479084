/* Samples by gradients: their size, their sums, and the kernel that draws them in every set. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "support/kernel_sets.h"
#include "trees/sampling.h"

enum { ROWS = 1 << 18, SHARD = 4096 };

/* Their sizes span many powers of ten. */
static sf_gradient *skewed_gradients(sf_scale *means)
{
    sf_gradient *gradients = sf_alloc(ROWS, sizeof *gradients);
    *means = (sf_scale){0};
    for (size_t r = 0; r < ROWS; r++) {
        const double size = pow(sf_random_uniform(1, r), 8) / (sf_random_uniform(2, r) + 1e-4);
        gradients[r] = (sf_gradient){(float)(r % 3 ? size : -size), (float)sf_random_uniform(3, r)};
        *means = (sf_scale){means->g + size / ROWS, means->h + gradients[r].h / ROWS};
    }
    return gradients;
}

static sf_gradient_sample settled(sf_gradient_rows rows, sf_scale means, uint64_t key, double share)
{
    sf_gradient_sample sample = sf_gradient_sample_begin(key, means, ROWS, share);
    int64_t counts[SF_SIZE_CLASSES] = {0};
    sf_gradient_sample_survey(sample, rows, counts);
    sf_gradient_sample_settle(&sample, &(sf_team){.size = 1}, counts, share);
    return sample;
}

static void a_sample_has_its_share_and_the_sums_of_all_rows(void **state)
{
    (void)state;
    sf_scale means;
    sf_gradient *gradients = skewed_gradients(&means);
    const double shares[] = {0.02, 0.1, 0.5, 0.99};
    for (size_t i = 0; i < SF_COUNT(shares); i++) {
        const sf_gradient_sample sample =
            settled((sf_gradient_rows){gradients, ROWS, 0, NULL}, means, sf_mix(i + 1), shares[i]);
        const sf_scale ceiling = sf_gradient_sample_ceiling(sample);
        double count = 0, g = 0, h = 0;
        for (uint32_t r = 0; r < ROWS; r++) {
            if (!sf_is_drawn(sample, r, gradients[r])) continue;
            const sf_gradient own = gradients[r], raised = sf_reweighted(sample, own);
            assert_true(raised.g == own.g || fabsf(raised.g) <= ceiling.g * (1 + 0x1p-20));
            assert_true(raised.h == own.h || raised.h <= ceiling.h * (1 + 0x1p-20));
            count++, g += fabsf(raised.g), h += raised.h;
        }
        assert_true(fabs(count / ROWS / shares[i] - 1) < 0.05);
        assert_true(fabs(g / ROWS / means.g - 1) < 0.02);
        assert_true(fabs(h / ROWS / means.h - 1) < 0.08);
    }
    free(gradients);
}

static void check_draw(const sf_kernels *set, sf_gradient_sample sample, sf_gradient_rows rows,
                       sf_scale scale)
{
    const sf_gradient *given = rows.gradients;
    rows.gradients = sf_copy(given, rows.count, sizeof *given);
    sf_entry *entries = sf_alloc(rows.count, sizeof *entries);
    const size_t count = set->draw_rows(sample, rows, scale, entries);
    size_t kept = 0;
    for (size_t r = 0; r < rows.count; r++) {
        const uint32_t number =
            (uint32_t)rows.first_row + (rows.draws ? rows.draws[r] : (uint32_t)r);
        if (!sf_is_drawn(sample, number, given[r])) continue;
        const sf_gradient raised = sf_reweighted(sample, given[r]);
        assert_int_equal(entries[kept++], sf_entry_of(r, raised, scale));
        if (scale.g == 0) assert_memory_equal(&rows.gradients[r], &raised, sizeof raised);
    }
    assert_int_equal(count, kept);
    free(entries);
    free(rows.gradients);
}

static void every_set_draws_the_same_rows_at_every_length(void **state)
{
    (void)state;
    sf_scale means;
    sf_gradient *gradients = skewed_gradients(&means);
    const sf_gradient_sample sample =
        settled((sf_gradient_rows){gradients, ROWS, 0, NULL}, means, 7, 0.4);
    uint16_t draws[SHARD];
    for (size_t r = 0; r < SHARD; r++) draws[r] = (uint16_t)(3 * (SHARD - r));
    const size_t counts[] = {0, 1, 63, 64, 65, 1023, 1024, 1025, SHARD};
    for (size_t s = 0; s < set_count; s++)
        for (size_t i = 0; i < 4 * SF_COUNT(counts); i++)
            check_draw(&sets[s], sample,
                       (sf_gradient_rows){gradients, counts[i / 4], (int64_t)UINT32_MAX - 99,
                                          i & 1 ? draws : NULL},
                       i & 2 ? (sf_scale){4, 64} : (sf_scale){0});
    free(gradients);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_has_its_share_and_the_sums_of_all_rows),
        cmocka_unit_test(every_set_draws_the_same_rows_at_every_length),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
