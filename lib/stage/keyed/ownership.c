#include "stage/keyed/ownership.h"

#include <stdlib.h>

#include "core/memory.h"

static double cost_of(const sf_groups *groups, size_t group, sf_group_cost cost)
{
    const int64_t rows = groups->rows[group];
    return cost.bytes + (rows <= cost.most_rows ? cost.row_bytes * (double)rows : cost.large_bytes);
}

sf_ownership sf_ownership_create(const sf_team *team, const sf_groups *groups, size_t first,
                                 size_t end, sf_group_cost cost, double budget)
{
    sf_ownership window = {
        .first = first, .end = first, .starts = sf_alloc(team->size + 1, sizeof(size_t))};
    const double ranks = (double)team->size;
    double total = 0;
    for (; window.end < end; window.end++) {
        const double more = total + cost_of(groups, window.end, cost);
        if (more > budget * ranks && window.end > first) break;
        total = more;
    }
    double before = 0;
    for (size_t rank = 0, group = first; rank < team->size; rank++) {
        while (group < window.end && before < total * (double)rank / ranks)
            before += cost_of(groups, group++, cost);
        window.starts[rank] = group;
    }
    window.starts[team->size] = window.end;
    window.own_first = window.starts[team->rank];
    window.own_count = window.starts[team->rank + 1] - window.own_first;
    return window;
}

void sf_ownership_clear(sf_ownership *ownership)
{
    free(ownership->starts);
    *ownership = (sf_ownership){0};
}
