/* Weighted quantiles of groups of rows, against a sort. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/fixed_point.h"
#include "core/memory.h"
#include "stage/selection/grouped.h"

enum { BLOCKS = 3, BLOCK_ROWS = 20000, ROWS = BLOCKS * BLOCK_ROWS, KINDS = 5 };

static const sf_team alone = {.size = 1, .threads = 2};

static double target_of(size_t kind, size_t r)
{
    const double unit = sf_random_uniform(kind, r);
    switch (kind) {
    case 0: return unit - 0.5;
    case 1: return 14.62;
    case 2: return floor(4 * unit);
    case 3: return ldexp(unit - 0.5, (int)(r % 600) - 300);
    default: return 1 + ldexp(1, -(int)(r % 53)); /* clusters within clusters */
    }
}

typedef struct {
    uint32_t group;
    double value, weight;
} row;

static int compare_rows(const void *a, const void *b)
{
    const row *x = a, *y = b;
    if (x->group != y->group) return x->group < y->group ? -1 : 1;
    return (x->value > y->value) - (x->value < y->value);
}

/* Of sorted rows with whole weights. */
static void check_group(const row *rows, size_t count, double share, double scale,
                        sf_group_quantile found)
{
    double total = 0, passed = 0, expected = 0;
    for (size_t i = 0; i < count; i++) total += rows[i].weight;
    for (size_t i = 0; i < count && passed < share * total; i++) {
        passed += rows[i].weight;
        const bool is_tied = passed == share * total && i + 1 < count;
        expected = is_tied ? (rows[i].value + rows[i + 1].value) / 2 : rows[i].value;
    }
    assert_true(found.value == expected);
    assert_true((double)found.weight == total * scale);
}

/* One row in seven takes no part, and the last group is empty. */
static void check_selection(size_t group_count, bool weighted, double share)
{
    static double targets[ROWS], margins[ROWS], weights[ROWS];
    static uint32_t groups[ROWS];
    static uint16_t chosen[ROWS];
    static row sorted[ROWS];
    sf_grouped_block blocks[BLOCKS];
    for (size_t b = 0, at = 0; b < BLOCKS; b++, at += BLOCK_ROWS)
        blocks[b] = (sf_grouped_block){targets + at, margins + at, weighted ? weights + at : NULL,
                                       groups + at,  chosen + at,  0};
    size_t count = 0;
    for (size_t r = 0; r < ROWS; r++) {
        groups[r] = (uint32_t)(sf_random(KINDS, r) % (group_count - 1));
        targets[r] = target_of(groups[r] % KINDS, r);
        margins[r] = groups[r] % 2;
        weights[r] = weighted ? (double)(1 + r % 3) : 1;
        if (r % 7 == 0) continue;
        sf_grouped_block *block = &blocks[r / BLOCK_ROWS];
        block->rows[block->count++] = (uint16_t)(r % BLOCK_ROWS);
        sorted[count++] = (row){groups[r], targets[r] - margins[r], weights[r]};
    }

    const double scale = sf_fixed_point_scale(sf_wide_of(3 * ROWS));
    sf_group_quantile *found = sf_alloc(group_count, sizeof *found);
    sf_select_in_groups(&(sf_grouped_rows){&alone, blocks, BLOCKS, group_count, scale}, share,
                        found);
    qsort(sorted, count, sizeof *sorted, compare_rows);
    for (size_t group = 0, first = 0, end = 0; group < group_count; group++, first = end) {
        while (end < count && sorted[end].group == group) end++;
        check_group(sorted + first, end - first, share, scale, found[group]);
    }
    free(found);
}

static void check_shares(size_t group_count)
{
    static const double shares[] = {0x1p-30, 0.25, 0.5, 0.875, 1};
    for (size_t i = 0; i < SF_COUNT(shares); i++) {
        check_selection(group_count, false, shares[i]);
        check_selection(group_count, true, shares[i]);
    }
}

static void large_groups_agree_with_a_sort(void **state)
{
    (void)state;
    check_shares(2 * KINDS + 1);
}

static void groups_too_many_for_the_buckets_agree_with_a_sort(void **state)
{
    (void)state;
    check_shares(25000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_groups_agree_with_a_sort),
        cmocka_unit_test(groups_too_many_for_the_buckets_agree_with_a_sort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
