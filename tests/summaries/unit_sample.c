/* The size of the sample that guides quantiles. */
#include "support/check.h"

#include "quantiles/sample.h"

/* With this room, a rank can hold so many values. */
enum { VALUES = 1 << 20, ROOM = VALUES * sizeof(double) };

static void a_rank_has_room_for_the_columns_that_it_gets(void **state)
{
    (void)state;
    assert_true(sf_sample_most_rows(4, 32, 1, ROOM) == VALUES / 4.0);
    assert_true(sf_sample_most_rows(4, 32, 3, ROOM) == VALUES / 2.0);
    assert_true(sf_sample_most_rows(4, 32, 1024, ROOM) == VALUES);
}

static void a_rank_has_room_for_the_runs_that_it_reads(void **state)
{
    (void)state;
    enum { COLUMNS = 4096, RUNS = 32 };
    assert_true(sf_sample_most_rows(COLUMNS, RUNS, 1024, ROOM) / RUNS * COLUMNS == VALUES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_has_room_for_the_columns_that_it_gets),
        cmocka_unit_test(a_rank_has_room_for_the_runs_that_it_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
