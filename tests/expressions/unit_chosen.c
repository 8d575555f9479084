#include "rows/chosen.h"

#include "support/check.h"

enum { BLOCK_ROWS = 1000, BLOCKS = 2560, ROWS = BLOCKS * BLOCK_ROWS };

static const sf_table table = {.block_rows = BLOCK_ROWS,
                               .rows = {{0, ROWS}, {ROWS, ROWS}},
                               .blocks = {{0, BLOCKS}, {BLOCKS, BLOCKS}}};

static void rows_that_are_spread_evenly_are_shared_among_the_ranks(void **state)
{
    (void)state;
    sf_chosen_rows chosen = {0};
    for (sf_row row = 0; row < ROWS; row += 100) chosen.input[sf_chosen_span(&table, row)]++;
    assert_int_equal(sf_chosen_count(&chosen, &table, SF_INPUT), ROWS / 100);
    assert_int_equal(sf_chosen_on_a_rank(&chosen, &table, 1), ROWS / 100);
    assert_in_range(sf_chosen_on_a_rank(&chosen, &table, 8), ROWS / 800, ROWS / 700);
    assert_int_equal(sf_chosen_on_a_rank(NULL, &table, 8), ROWS / 8);
}

static void rows_that_lie_together_fall_to_one_rank(void **state)
{
    (void)state;
    sf_chosen_rows chosen = {0};
    for (sf_row row = ROWS - 30000; row < ROWS; row++) chosen.input[sf_chosen_span(&table, row)]++;
    assert_int_equal(sf_chosen_on_a_rank(&chosen, &table, 8), 30000);
    assert_int_equal(sf_chosen_on_a_rank(&chosen, &table, BLOCKS), BLOCK_ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_that_are_spread_evenly_are_shared_among_the_ranks),
        cmocka_unit_test(rows_that_lie_together_fall_to_one_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
