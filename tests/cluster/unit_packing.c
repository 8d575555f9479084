/* Pairs of sums keep every bit on the wire, within their room. */
#include "support/check.h"

#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"
#include "runtime/packing.h"

/* Returns the packed bytes. */
static size_t check_round_trip(const int64_t *values, size_t pairs)
{
    uint8_t *packed = sf_alloc(sf_packed_room(pairs), 1);
    const size_t bytes = sf_pack_pairs(values, pairs, packed);
    assert_true(bytes + sizeof(uint64_t) <= sf_packed_room(pairs));
    int64_t *sums = sf_alloc(2 * pairs, sizeof *sums);
    for (size_t i = 0; i < 2 * pairs; i++) sums[i] = (int64_t)sf_random(9, i);
    assert_int_equal(sf_add_packed_pairs(packed, pairs, sums), bytes);
    for (size_t i = 0; i < 2 * pairs; i++)
        assert_int_equal(sums[i], sf_random(9, i) + (uint64_t)values[i]);
    free(sums);
    free(packed);
    return bytes;
}

static void every_width_length_and_share_of_zeros_comes_back(void **state)
{
    (void)state;
    enum { MOST = 200 };
    const size_t lengths[] = {0, 1, 7, 63, 64, 65, MOST};
    int64_t values[2 * MOST];
    for (unsigned shift = 0; shift < 64; shift++)
        for (uint64_t zeros = 0; zeros <= 4; zeros++) {
            for (size_t i = 0; i < SF_COUNT(values); i++)
                values[i] = sf_random(zeros, i / 2) % 4 < zeros
                                ? 0
                                : (int64_t)sf_random(shift, i) >> (i % 2 ? 63 - shift : shift);
            for (size_t i = 0; i < SF_COUNT(lengths); i++) check_round_trip(values, lengths[i]);
        }
    check_round_trip((int64_t[]){INT64_MIN, INT64_MAX, INT64_MAX, INT64_MIN, 0, 0}, 3);
}

static void only_the_bits_that_differ_are_sent(void **state)
{
    (void)state;
    enum { PAIRS = 4096 };
    int64_t *values = sf_alloc(2 * (size_t)PAIRS, sizeof *values);
    assert_true(check_round_trip(values, PAIRS) <= PAIRS / 64);
    for (size_t i = 0; i < 2 * (size_t)PAIRS; i++)
        values[i] = (INT64_C(1) << 40) + (int64_t)(sf_random(1, i) >> 48);
    assert_true(check_round_trip(values, PAIRS) <= PAIRS * 4 + PAIRS / 4);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_length_and_share_of_zeros_comes_back),
        cmocka_unit_test(only_the_bits_that_differ_are_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
