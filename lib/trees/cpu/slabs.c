/* Which features of a slab share lanes, and which go to its slots. */
#include "trees/cpu/slabs.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* A usual bin is sought among about so many rows. */
enum { SAMPLE_ROWS = 2048 };

/* Unfolding a shared lane costs the same for any node, so it has a bin for so many rows at most. */
enum { ROWS_PER_SHARED_BIN = 64 };

/* A feature may go to the slots if at most one row in this many is not in its usual bin. */
enum { UNUSUAL_RARITY = 6 };

/* In updates of a lane: a pass over the slots, beside the slots themselves, and following a list.
 */
enum { PASS_COST = 2, LIST_COST = 80 };

static size_t slab_count(size_t features)
{
    return (features + SF_SLAB_WIDTH - 1) / SF_SLAB_WIDTH;
}

/* Slabs are of nearly equal width. */
static size_t slab_start(size_t features, size_t slab)
{
    return features * slab / slab_count(features);
}

/* A row is padded where a little makes it fit cache lines. */
static size_t padded_row(size_t bytes)
{
    size_t aligned = 1;
    while (aligned < bytes) aligned *= 2;
    return 5 * aligned <= 6 * bytes ? aligned : bytes;
}

size_t sf_slabs_most_bytes(size_t features)
{
    size_t bytes = 0;
    for (size_t s = 0; s < slab_count(features); s++)
        bytes += padded_row(slab_start(features, s + 1) - slab_start(features, s));
    return bytes;
}

static sf_slab_member measure_member(const sf_binning *binning, const sf_shard_list *shards,
                                     size_t feature)
{
    const size_t bins = binning->features[feature].bin_count;
    bool has_missing = 2 * (bins - 1) > SF_MAX_BINS; /* or too many bins for it to matter */
    for (const sf_shard *shard = shards->items;
         !has_missing && shard < shards->items + shards->count; shard++)
        has_missing = memchr(sf_shard_column(shard, feature), 0, shard->count) != NULL;
    return (sf_slab_member){
        .feature = feature, .lowest = !has_missing, .radix = bins - !has_missing};
}

static int compare_radices(const void *a, const void *b)
{
    const sf_slab_member *x = a, *y = b;
    if (x->radix != y->radix) return x->radix > y->radix ? -1 : 1;
    return x->feature < y->feature ? -1 : 1;
}

/* Each feature, from the widest, joins the first lane that has room. */
static void share_lanes(sf_slab *slab, size_t most_bins)
{
    size_t sizes[SF_SLAB_WIDTH], member_counts[SF_SLAB_WIDTH] = {0}, lanes = 0;
    qsort(slab->members, slab->width, sizeof *slab->members, compare_radices);
    for (sf_slab_member *member = slab->members; member < slab->members + slab->width; member++) {
        size_t lane = 0;
        while (lane < lanes && sizes[lane] * member->radix > most_bins) lane++;
        if (lane == lanes) sizes[lanes++] = 1;
        member->lane = lane;
        member->place = sizes[lane];
        sizes[lane] *= member->radix;
        member_counts[lane]++;
    }
    for (sf_slab_member *member = slab->members; member < slab->members + slab->width; member++)
        member->storage = member_counts[member->lane] > 1 ? SF_SHARED_LANE : SF_OWN_LANE;
    slab->lanes = lanes;
}

/* Evenly spaced runs of rows. Returns how many rows they are. */
static size_t sample_column(const sf_shard_list *shards, size_t feature, uint8_t bins[SAMPLE_ROWS])
{
    enum { RUNS = 32 };
    size_t count = 0;
    for (size_t run = 0; shards->count > 0 && run < RUNS; run++) {
        const sf_shard *shard = &shards->items[run * shards->count / RUNS];
        const size_t first = run * shard->count / RUNS,
                     rows = sf_min(shard->count - first, SAMPLE_ROWS / RUNS);
        memcpy(bins + count, sf_shard_column(shard, feature) + first, rows);
        count += rows;
    }
    return count;
}

/* Returns whether few rows are in any other. */
static bool find_usual_bin(sf_slab_member *member, const sf_shard_list *shards)
{
    uint8_t bins[SAMPLE_ROWS];
    const size_t rows = sample_column(shards, member->feature, bins);
    size_t counts[SF_MAX_BINS] = {0};
    for (size_t r = 0; r < rows; r++) counts[bins[r]]++;
    for (size_t bin = 0; bin < SF_MAX_BINS; bin++)
        if (counts[bin] > counts[member->usual]) member->usual = (uint8_t)bin;
    return (rows - counts[member->usual]) * UNUSUAL_RARITY <= rows;
}

/* rows[k] = the rows with k unusual bins. All are counted, since a sample could not bound the
 * memory. */
static void count_by_unusual(const sf_slab *slab, const sf_shard_list *shards, size_t threads,
                             size_t rows[SF_SLAB_WIDTH + 1])
{
#pragma omp parallel for num_threads(threads) reduction(+ : rows[:SF_SLAB_WIDTH + 1])
    for (size_t s = 0; s < shards->count; s++) {
        uint8_t unusual[SF_MAX_BLOCK_ROWS];
        sf_slab_count_unusual(slab, &shards->items[s], unusual);
        for (size_t r = 0; r < shards->items[s].count; r++) rows[unusual[r]]++;
    }
}

/* The number of slots that best replaces `replaced` of a slab's lanes; or 0 if none is both faster
 * and no larger. */
static size_t choose_slots(const sf_slab *slab, size_t replaced, const size_t *rows)
{
    size_t all = 0, best = 0;
    for (size_t unusual = 0; unusual <= replaced; unusual++) all += rows[unusual];
    for (size_t slots = 2, least = replaced * all; slots < replaced; slots++) {
        size_t cost = (PASS_COST + slots) * all,
               bytes = padded_row(slab->lanes - replaced + slots * sizeof(uint16_t)) * all;
        for (size_t unusual = slots + 1; unusual <= replaced; unusual++) {
            cost += (LIST_COST + unusual) * rows[unusual];
            bytes += sf_overflow_list_bytes(slots, unusual) * rows[unusual];
        }
        if (cost < least && bytes <= padded_row(slab->width) * all) least = cost, best = slots;
    }
    return best;
}

static void try_slots(sf_slab *slab, const sf_shard_list *shards, size_t threads)
{
    sf_slab trial = *slab;
    size_t replaced = 0, rows[SF_SLAB_WIDTH + 1] = {0};
    for (sf_slab_member *member = trial.members; member < trial.members + trial.width; member++) {
        if (member->storage != SF_OWN_LANE || !find_usual_bin(member, shards)) continue;
        member->storage = SF_IN_SLOTS;
        replaced++;
    }
    if (replaced <= PASS_COST + 2) return;
    count_by_unusual(&trial, shards, threads, rows);
    trial.slots = choose_slots(slab, replaced, rows);
    trial.lanes -= replaced;
    if (trial.slots) *slab = trial;
}

/* Closes the gaps that the slots left among the lanes, and gives each feature its bin offset. */
static void assign_offsets(sf_slab *slab)
{
    size_t renumbered[SF_SLAB_WIDTH] = {0}, sizes[SF_SLAB_WIDTH] = {0}, lanes = 0,
           next_histogram = slab->lanes;
    for (sf_slab_member *member = slab->members; member < slab->members + slab->width; member++) {
        if (member->storage != SF_IN_SLOTS) {
            if (!renumbered[member->lane]) renumbered[member->lane] = ++lanes;
            member->lane = renumbered[member->lane] - 1;
            sizes[member->lane] = member->place * member->radix;
        }
        slab->bin_offsets[member->feature - slab->first] =
            SF_BIN_STRIDE * (member->storage == SF_OWN_LANE ? member->lane : next_histogram++);
    }
    for (size_t lane = 0; lane < lanes; lane++) slab->lane_bins += sizes[lane];
    slab->row_bytes = padded_row(lanes + slab->slots * sizeof(uint16_t));
}

sf_slabs sf_slabs_plan(const sf_binning *binning, const sf_shard_list *shards, size_t threads)
{
    size_t rows = 0;
    for (size_t s = 0; s < shards->count; s++) rows += shards->items[s].count;
    sf_slabs slabs = {.count = slab_count(binning->count)};
    slabs.items = sf_alloc(slabs.count, sizeof *slabs.items);
    for (size_t s = 0; s < slabs.count; s++) {
        sf_slab *slab = &slabs.items[s];
        slab->first = slab_start(binning->count, s);
        slab->width = slab_start(binning->count, s + 1) - slab->first;
        for (size_t f = 0; f < slab->width; f++)
            slab->members[f] = measure_member(binning, shards, slab->first + f);
        share_lanes(slab, sf_min(rows / ROWS_PER_SHARED_BIN, SF_MAX_BINS));
        try_slots(slab, shards, threads);
        assign_offsets(slab);
        slab->offset = slabs.row_bytes;
        slabs.row_bytes += slab->row_bytes;
    }
    return slabs;
}

sf_slab_choice sf_slab_choose(const sf_slab *slab, const bool *features)
{
    sf_slab_choice choice = {0};
    bool is_used[SF_SLAB_WIDTH] = {0};
    for (const sf_slab_member *member = slab->members; member < slab->members + slab->width;
         member++) {
        if (features && !features[member->feature]) continue;
        if (member->storage == SF_IN_SLOTS)
            choice.has_slots = true;
        else
            is_used[member->lane] = true;
    }
    for (size_t lane = 0; lane < slab->lanes; lane++)
        if (is_used[lane]) choice.lanes[choice.lane_count++] = (uint8_t)lane;
    return choice;
}
