/* However features are laid out in lanes and slots, their histograms are those of a plain count. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "support/kernel_sets.h"
#include "trees/cpu/slabs.h"

enum { SHARDS = 5, ROWS = 4001, MOST_FEATURES = 70 };

/* One row in `rarity` has any bin, and the others the bin `usual`. */
typedef struct {
    size_t bins, rarity, usual;
    bool has_missing;
} kind;

typedef struct {
    sf_feature_bins features[MOST_FEATURES];
    sf_shard shards[SHARDS];
    sf_slabs slabs;
} table;

/* The kinds take turns. In one row of `crowding`, every feature may have an unusual bin. */
static table create_table(const kind *kinds, size_t kind_count, size_t features, size_t crowding)
{
    table self = {0};
    for (size_t f = 0; f < features; f++) self.features[f].bin_count = kinds[f % kind_count].bins;
    for (size_t s = 0; s < SHARDS; s++) {
        sf_shard *shard = &self.shards[s];
        *shard = (sf_shard){.count = ROWS, .stride = sf_bin_stride(ROWS)};
        shard->columns = sf_alloc(features, shard->stride);
        for (size_t cell = 0; cell < features * ROWS; cell++) {
            const size_t f = cell / ROWS, r = cell % ROWS;
            const kind own = kinds[f % kind_count];
            const uint64_t draw = sf_random(s, cell);
            const bool takes_any_bin = draw % own.rarity == 0 || r % crowding == crowding - 1;
            const size_t lowest = !own.has_missing || s < SHARDS - 1;
            shard->columns[f * shard->stride + r] =
                (uint8_t)(takes_any_bin ? lowest + (draw >> 32) % (own.bins - lowest) : own.usual);
        }
    }
    self.slabs = sf_slabs_plan(&(sf_binning){.count = features, .features = self.features},
                               &(sf_shard_list){self.shards, SHARDS}, 2);
    return self;
}

static void add_rows(const sf_kernels *set, const sf_slab *slab, const bool *features,
                     sf_staged_rows staged, sf_bin_form form, uint64_t *bins)
{
    const sf_slab_choice choice = sf_slab_choose(slab, features);
    for (size_t first = 0; first < choice.lane_count; first += SF_PASS_WIDTH)
        set->histogram(form, staged, ROWS, choice.lanes + first,
                       sf_min(choice.lane_count - first, SF_PASS_WIDTH), bins);
    if (choice.has_slots) set->sparse(form, staged, ROWS, slab->lanes, slab->slots, bins);
}

/* Takes each row out of its bins again, which must leave nothing but waste, and the bins of
 * features that were not chosen. */
static void check_slab(const sf_kernels *set, const sf_slab *slab, const sf_shard *shard,
                       const uint8_t *encoded, sf_bin_form form, const bool *features)
{
    static const uint8_t *rows[ROWS + SF_ROWS_AHEAD];
    static _Alignas(32) uint64_t values[SF_JOINT_BINS * ROWS];
    const size_t words = form;
    for (size_t i = 0; i < ROWS * words; i++) values[i] = sf_random(1, i);
    for (size_t r = 0; r < ROWS; r++)
        rows[r] = encoded + slab->offset * shard->stride + r * slab->row_bytes;
    uint64_t *bins = sf_alloc_aligned(SF_SLAB_BINS * words, sizeof *bins);
    add_rows(set, slab, features, (sf_staged_rows){rows, values}, form, bins);
    sf_slab_unfold(slab, bins, form);
    for (size_t f = 0; f < slab->width; f++) {
        uint64_t *own = bins + slab->bin_offsets[f] * words;
        const uint8_t *column = sf_shard_column(shard, slab->first + f);
        for (size_t r = 0; r < ROWS; r++)
            for (size_t w = 0; w < words; w++) own[column[r] * words + w] -= values[r * words + w];
        if (features && !features[slab->first + f])
            memset(own, 0, SF_MAX_BINS * words * sizeof *own);
    }
    uint64_t left = 0;
    for (size_t i = 0; i < SF_FIRST_WASTE_BIN * words; i++) left |= bins[i];
    for (size_t w = 0; w < words; w++) left |= bins[SF_TOTAL_BIN * words + w];
    assert_int_equal(left, 0);
    free(bins);
}

/* Returns its first slab. */
static sf_slab check_table(const kind *kinds, size_t kind_count, size_t features, size_t crowding)
{
    const table self = create_table(kinds, kind_count, features, crowding);
    const sf_shard *shard = &self.shards[SHARDS - 1];
    sf_arena arena = {0};
    const uint8_t *encoded = sf_slabs_encode(&self.slabs, shard, &arena);
    assert_true(arena.used <= sf_slabs_most_bytes(features) * shard->stride);
    static const sf_bin_form forms[] = {SF_PACKED_BINS, SF_WIDE_BINS, SF_JOINT_BINS};
    bool chosen[MOST_FEATURES];
    for (size_t f = 0; f < features; f++) chosen[f] = sf_random(features, f) % 3 > 0;
    for (size_t s = 0; s < self.slabs.count; s++)
        for (size_t i = 0; i < set_count * SF_COUNT(forms) * 2; i++)
            check_slab(&sets[i / 2 % set_count], &self.slabs.items[s], shard, encoded,
                       forms[i / 2 / set_count], i % 2 ? chosen : NULL);
    const sf_slab first = *self.slabs.items;
    sf_arena_clear(&arena);
    for (size_t s = 0; s < SHARDS; s++) free(self.shards[s].columns);
    free(self.slabs.items);
    return first;
}

static void features_with_few_bins_share_lanes(void **state)
{
    (void)state;
    assert_int_equal(check_table(&(kind){3, 1, 1, false}, 1, 32, SIZE_MAX).lanes, 4);
    assert_int_equal(check_table(&(kind){3, 1, 1, true}, 1, 32, SIZE_MAX).lanes, 7);
    assert_int_equal(check_table(&(kind){17, 1, 1, false}, 1, 32, SIZE_MAX).lanes, 16);
    assert_int_equal(check_table(&(kind){17, 1, 1, true}, 1, 32, SIZE_MAX).lanes, 32);
    assert_int_equal(check_table(&(kind){2, 1, 1, false}, 1, 32, SIZE_MAX).lanes, 1);
}

static void features_with_a_usual_bin_go_to_the_slots(void **state)
{
    (void)state;
    for (size_t rarity = 8; rarity < 2000; rarity = rarity * 3 / 2) {
        const kind kinds[] = {
            {256, rarity, 0, true}, {200, rarity, 77, false}, {40, rarity, 39, true}};
        const sf_slab slab = check_table(kinds, SF_COUNT(kinds), 64, 100);
        assert_int_equal(slab.lanes, 0);
        assert_in_range(slab.slots, 2, 12);
    }
}

static void features_that_are_unusual_together_keep_their_lanes(void **state)
{
    (void)state;
    assert_int_equal(check_table(&(kind){256, 100, 1, false}, 1, 16, 8).lanes, 16);
}

static void any_mixture_keeps_its_sums(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        kind kinds[5];
        for (size_t k = 0; k < SF_COUNT(kinds); k++) {
            const uint64_t draw = sf_random(seed, k);
            const size_t bins = 2 + (draw >> 8) % (draw & 1 ? 255 : 9);
            kinds[k] = (kind){bins, draw & 6 ? 30 : 1, 1 + (draw >> 32) % (bins - 1), draw & 8};
        }
        check_table(kinds, SF_COUNT(kinds), 1 + seed * 7 % MOST_FEATURES, 300);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_with_few_bins_share_lanes),
        cmocka_unit_test(features_with_a_usual_bin_go_to_the_slots),
        cmocka_unit_test(features_that_are_unusual_together_keep_their_lanes),
        cmocka_unit_test(any_mixture_keeps_its_sums),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
