/* Placement of ranks and threads on synthetic machines. */
#include "support/check.h"

#include "runtime/placement.h"

#define TWO_SOCKETS "package:2 core:64 pu:1"
#define EIGHT_DOMAINS_WITH_SMT "package:2 numa:4 core:8 pu:2"

typedef struct {
    hwloc_topology_t topology;
    hwloc_cpuset_t granted;
} machine;

/* `granted` lists CPUs; null for all. */
static machine build_machine(const char *description, const char *granted)
{
    machine made = {.granted = hwloc_bitmap_alloc()};
    assert_int_equal(hwloc_topology_init(&made.topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(made.topology, description), 0);
    assert_int_equal(hwloc_topology_load(made.topology), 0);
    hwloc_bitmap_copy(made.granted, hwloc_topology_get_topology_cpuset(made.topology));
    if (granted) assert_int_equal(hwloc_bitmap_list_sscanf(made.granted, granted), 0);
    return made;
}

static void free_machine(machine *made)
{
    hwloc_bitmap_free(made->granted);
    hwloc_topology_destroy(made->topology);
}

static sf_placement plan(const machine *on, size_t ranks, size_t index, size_t threads)
{
    return sf_placement_plan(on->topology, on->granted,
                             (sf_placement_request){ranks, index, threads});
}

static void assert_cpus(hwloc_const_cpuset_t cpus, const char *expected)
{
    char text[256];
    hwloc_bitmap_list_snprintf(text, sizeof text, cpus);
    assert_string_equal(text, expected);
}

/* Every thread is pinned to `each` CPUs of its own, and together they cover the grant. A rank stays
 * inside one object of the type `within`. */
static void assert_tiles_the_grant(const machine *on, size_t ranks, size_t threads, int each,
                                   hwloc_obj_type_t within)
{
    hwloc_cpuset_t used = hwloc_bitmap_alloc();
    for (size_t rank = 0; rank < ranks; rank++) {
        sf_placement placement = plan(on, ranks, rank, threads);
        assert_true(placement.pinned && !placement.oversubscribed);
        const struct hwloc_obj *home = hwloc_get_next_obj_covering_cpuset_by_type(
            on->topology, placement.cpus[0], within, NULL);
        for (size_t thread = 0; thread < placement.threads; thread++) {
            assert_int_equal(hwloc_bitmap_weight(placement.cpus[thread]), each);
            assert_false(hwloc_bitmap_intersects(placement.cpus[thread], used));
            assert_true(hwloc_bitmap_isincluded(placement.cpus[thread], home->cpuset));
            hwloc_bitmap_or(used, used, placement.cpus[thread]);
        }
        sf_placement_clear(&placement);
    }
    assert_true(hwloc_bitmap_isequal(used, on->granted));
    hwloc_bitmap_free(used);
}

static void ranks_take_disjoint_cores_within_a_socket(void **state)
{
    (void)state;
    machine on = build_machine(TWO_SOCKETS, NULL);
    assert_tiles_the_grant(&on, 2, 0, 1, HWLOC_OBJ_PACKAGE);
    assert_tiles_the_grant(&on, 16, 0, 1, HWLOC_OBJ_PACKAGE);
    assert_tiles_the_grant(&on, 128, 0, 1, HWLOC_OBJ_CORE);
    assert_tiles_the_grant(&on, 3, 0, 1, HWLOC_OBJ_MACHINE);
    free_machine(&on);
}

static void eight_ranks_take_a_numa_domain_each_and_a_thread_a_core(void **state)
{
    (void)state;
    machine on = build_machine(EIGHT_DOMAINS_WITH_SMT, NULL);
    assert_tiles_the_grant(&on, 8, 0, 2, HWLOC_OBJ_GROUP);
    free_machine(&on);
}

static void hardware_threads_are_used_when_asked_for(void **state)
{
    (void)state;
    machine on = build_machine(EIGHT_DOMAINS_WITH_SMT, NULL);
    assert_tiles_the_grant(&on, 8, 16, 1, HWLOC_OBJ_GROUP);
    assert_tiles_the_grant(&on, 128, 0, 1, HWLOC_OBJ_CORE);
    free_machine(&on);
}

static void threads_cover_all_cores_before_two_share_one(void **state)
{
    (void)state;
    machine on = build_machine("package:1 core:4 pu:2", NULL);
    for (size_t threads = 4; threads <= 8; threads++) {
        sf_placement placement = plan(&on, 1, 0, threads);
        int load[4] = {0};
        for (size_t thread = 0; thread < threads; thread++) {
            const int core = hwloc_bitmap_first(placement.cpus[thread]) / 2;
            assert_int_equal(hwloc_bitmap_last(placement.cpus[thread]) / 2, core);
            load[core]++;
        }
        for (size_t core = 0; core < 4; core++) assert_in_range(load[core], 1, 2);
        sf_placement_clear(&placement);
    }
    free_machine(&on);
}

static void a_partial_node_is_never_left(void **state)
{
    (void)state;
    machine on = build_machine(TWO_SOCKETS, "10-13,70-73");
    assert_tiles_the_grant(&on, 2, 0, 1, HWLOC_OBJ_PACKAGE);
    free_machine(&on);
    on = build_machine(EIGHT_DOMAINS_WITH_SMT, "0,2,4,6");
    assert_tiles_the_grant(&on, 2, 0, 1, HWLOC_OBJ_GROUP);
    free_machine(&on);
}

static void a_job_that_leaves_cores_idle_is_free_to_move(void **state)
{
    (void)state;
    machine on = build_machine(TWO_SOCKETS, NULL);
    sf_placement alone = plan(&on, 1, 0, 4), second = plan(&on, 2, 1, 4);
    assert_false(alone.pinned || second.pinned);
    assert_cpus(alone.cpus[3], "0-127");
    assert_cpus(second.cpus[0], "64-127");
    sf_placement_clear(&alone);
    sf_placement_clear(&second);
    free_machine(&on);
}

static void oversubscription_is_noticed_and_pins_nothing(void **state)
{
    (void)state;
    machine on = build_machine("package:1 core:2 pu:1", NULL);
    sf_placement cases[] = {plan(&on, 5, 4, 0), plan(&on, 2, 1, 2)};
    for (size_t i = 0; i < 2; i++) {
        assert_true(cases[i].oversubscribed && !cases[i].pinned);
        assert_int_equal(cases[i].threads, i + 1);
        assert_cpus(cases[i].cpus[0], "0-1");
        sf_placement_clear(&cases[i]);
    }
    free_machine(&on);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_take_disjoint_cores_within_a_socket),
        cmocka_unit_test(eight_ranks_take_a_numa_domain_each_and_a_thread_a_core),
        cmocka_unit_test(hardware_threads_are_used_when_asked_for),
        cmocka_unit_test(threads_cover_all_cores_before_two_share_one),
        cmocka_unit_test(a_partial_node_is_never_left),
        cmocka_unit_test(a_job_that_leaves_cores_idle_is_free_to_move),
        cmocka_unit_test(oversubscription_is_noticed_and_pins_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
