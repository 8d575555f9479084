/* A sample sort gives each rank an equal run of the scores, and the pairs are counted in integers.
 */
#include "model/auc.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"
#include "core/wide.h"

/* Returns how many are left once equal keys are joined. */
static size_t sort_and_join(sf_ranked_row *rows, size_t count)
{
    uint64_t *spare = sf_resize(NULL, count, sizeof *rows);
    sf_sort_by_key((uint64_t *)rows, spare, count, sizeof *rows / sizeof *spare);
    free(spare);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || rows[i].key != rows[kept - 1].key)
            rows[kept++] = rows[i];
        else
            for (size_t class = 0; class < 2; class ++)
                rows[kept - 1].weights[class] += rows[i].weights[class];
    }
    return kept;
}

static size_t count_below(const sf_ranked_row *rows, size_t count, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (rows[middle].key < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* [ranks + 1] Where to cut the sorted rows, at keys that are settled bit by bit. */
static size_t *cut_evenly(const sf_team *team, const sf_ranked_row *rows, size_t count)
{
    int64_t total = (int64_t)count, *below = sf_alloc(team->size, sizeof *below);
    uint64_t *keys = sf_alloc(team->size, sizeof *keys);
    sf_team_sum(team, &total, 1);
    for (uint64_t bit = UINT64_C(1) << 63; bit > 0; bit /= 2) {
        for (size_t rank = 0; rank < team->size; rank++)
            below[rank] = (int64_t)count_below(rows, count, keys[rank] | bit);
        sf_team_sum(team, below, team->size);
        for (size_t rank = 0; rank < team->size; rank++)
            if ((size_t)below[rank] * team->size <= (size_t)total * rank) keys[rank] |= bit;
    }
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts);
    for (size_t rank = 0; rank <= team->size; rank++)
        starts[rank] = rank < team->size ? count_below(rows, count, keys[rank]) : count;
    free(keys);
    free(below);
    return starts;
}

/* Of all ranks; `before` gets the negatives of the lower ones. */
static void sum_classes(const sf_team *team, const sf_ranked_row *rows, size_t count,
                        int64_t totals[2], int64_t *before)
{
    int64_t(*shares)[2] = sf_alloc(team->size, sizeof *shares);
    for (size_t i = 0; i < count; i++)
        for (size_t class = 0; class < 2; class ++)
            shares[team->rank][class] += rows[i].weights[class];
    sf_team_sum(team, *shares, 2 * team->size);
    for (size_t rank = 0; rank < team->size; rank++) {
        if (rank == team->rank) *before = totals[0];
        for (size_t class = 0; class < 2; class ++) totals[class] += shares[rank][class];
    }
    free(shares);
}

double sf_auc(const sf_team *team, sf_ranked_row *rows, size_t count)
{
    count = sort_and_join(rows, count);
    if (team->size > 1) {
        size_t *starts = cut_evenly(team, rows, count);
        sf_ranked_row *own = sf_team_exchange(team, rows, sizeof *rows, starts, &count);
        free(starts);
        free(rows);
        rows = own;
        count = sort_and_join(rows, count);
    }

    int64_t totals[2] = {0}, negatives = 0;
    sum_classes(team, rows, count, totals, &negatives);
    unsigned __int128 twice_ordered = 0;
    for (size_t i = 0; i < count; negatives += rows[i++].weights[0])
        twice_ordered += (unsigned __int128)(uint64_t)rows[i].weights[1] *
                         (uint64_t)(2 * negatives + rows[i].weights[0]);
    free(rows);

    int64_t digits[4];
    for (int i = 0; i < 4; i++) digits[i] = (uint32_t)(twice_ordered >> SF_DIGIT_BITS * (3 - i));
    sf_team_sum(team, digits, 4);
    return sf_wide_ratio(
        sf_wide_of_parts(digits, 4, 3),
        sf_wide_multiply(sf_wide_of_integer(2 * totals[0]), sf_wide_of_integer(totals[1])));
}
