/* Which card each rank takes, on synthetic machines. */
#include "support/check.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runtime/accelerators.h"

enum { MOST_RANKS = 8 };

/* CPUs 0-15 are one socket, with 0-7 and 8-15 each behind a cache, and 16-31 the other. */
#define MACHINE "package:2 l3:2 core:8 pu:1"

/* Lists of CPUs, up to a null. */
typedef const char *lists[MOST_RANKS + 1];

static uint64_t nearness(const char *rank, const char *card)
{
    hwloc_topology_t topology;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, MACHINE), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    hwloc_cpuset_t own = hwloc_bitmap_alloc(), local = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(own, rank);
    hwloc_bitmap_list_sscanf(local, card);
    const uint64_t depth = sf_card_nearness(topology, own, local);
    hwloc_bitmap_free(local);
    hwloc_bitmap_free(own);
    hwloc_topology_destroy(topology);
    return depth;
}

/* `expected` has, for each rank, a letter for its card and the number of ranks on that. */
static void assert_choices(const sf_card_offer *offers, size_t ranks, const char *expected)
{
    sf_card_choice choices[MOST_RANKS];
    char text[2 * MOST_RANKS + 1] = "";
    sf_cards_assign(offers, ranks, choices);
    for (size_t rank = 0; rank < ranks; rank++) {
        text[2 * rank] =
            (char)(offers[rank].count ? 'a' + offers[rank].identities[choices[rank].index] : '-');
        text[2 * rank + 1] = (char)('0' + choices[rank].sharers);
    }
    assert_string_equal(text, expected);
}

/* Every rank sees every card. */
static void assert_takes(lists ranks, lists cards, const char *expected)
{
    sf_card_offer offers[MOST_RANKS] = {0};
    size_t count = 0;
    for (; ranks[count]; count++) {
        for (sf_card_offer *offer = &offers[count]; cards[offer->count]; offer->count++) {
            offer->identities[offer->count] = offer->count;
            offer->nearness[offer->count] = nearness(ranks[count], cards[offer->count]);
        }
    }
    assert_choices(offers, count, expected);
}

static void each_rank_takes_the_nearest(void **state)
{
    (void)state;
    assert_takes((lists){"0-7", "8-15", "16-23", "24-31"}, (lists){"24-31", "16-23", "8-15", "0-7"},
                 "d1c1b1a1");
    assert_takes((lists){"0-7", "8-15", "16-23", "24-31"}, (lists){"16-31", "0-15"}, "b2b2a2a2");
    assert_takes((lists){"0-7"}, (lists){"16-23", "8-15"}, "b1");
    /* The first card's CPUs are outside the job's part of the machine. */
    assert_takes((lists){"0-7"}, (lists){"64-95", "0-15"}, "b1");
}

static void no_card_idles_while_another_is_shared(void **state)
{
    (void)state;
    assert_takes((lists){"0-3", "4-7"}, (lists){"0-15", "16-31"}, "a1b1");
    assert_takes((lists){"0-3", "4-7", "8-11"}, (lists){"0-15", "16-31"}, "a2b1a2");
    assert_takes((lists){"0-31", "0-31", "0-31"}, (lists){"0-15", "16-31", "16-31"}, "a1b1c1");
    /* A rank that is far from all does not take the card of one that is near. */
    assert_takes((lists){"16-23", "0-7"}, (lists){"0-7", "8-15"}, "b1a1");
}

static void ranks_may_see_different_cards(void **state)
{
    (void)state;
    const sf_card_offer offers[] = {{1, {2}, {0}}, {0}, {1, {0}, {0}}, {1, {2}, {0}}};
    assert_choices(offers, SF_COUNT(offers), "c2-0a1c2");
}

static void a_job_without_a_grant_takes_none(void **state)
{
    (void)state;
    clearenv();
    assert_int_equal(sf_cards_check_grant(&(sf_error){0}), SF_OK);
    setenv("SLURM_JOB_ID", "7", 1);
    assert_int_equal(sf_cards_check_grant(&(sf_error){0}), SF_INVALID);
    setenv("SLURM_STEP_GPUS", "2,3", 1);
    assert_int_equal(sf_cards_check_grant(&(sf_error){0}), SF_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_takes_the_nearest),
        cmocka_unit_test(no_card_idles_while_another_is_shared),
        cmocka_unit_test(ranks_may_see_different_cards),
        cmocka_unit_test(a_job_without_a_grant_takes_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
