/* The cells of each histogram, or the fullest of many. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "show/excerpt.h"
#include "show/tidy/forms.h"

enum { MOST_HISTOGRAMS = 20, MOST_CELLS = 132, FULLEST_CELLS = 20 };

static void show_histogram(const sf_printer *out, const sf_record *group, const sf_tidy *table,
                           sf_error *error)
{
    const sf_record *counts = sf_tidy_find(table, "count")->values.array;
    const size_t cells = sf_tidy_rows(table);
    const bool picks = cells > MOST_CELLS && table->axis_count > 1;
    size_t fullest[FULLEST_CELLS] = {0};
    if (picks) sf_greatest_counts(counts->integers, cells, fullest, FULLEST_CELLS);
    uint64_t rows = 0;
    for (size_t cell = 0; cell < cells; cell++) rows += (uint64_t)counts->integers[cell];

    sf_say(out, SF_CAPTION, picks ? "The fullest cells of %s" : "%s", group->name);
    const sf_excerpt excerpt = {table, .most_rows = picks ? FULLEST_CELLS : MOST_CELLS,
                                .rows = picks ? fullest : NULL};
    const bool is_whole = sf_show_excerpt(out, &excerpt, error);
    sf_say(out, SF_PROSE, "%" PRIu64 " rows are counted, and %" PRId64 " lack a value", rows,
           sf_record_integer(group, "missing", error));
    if (!is_whole)
        sf_say(out, SF_PROSE, "'shardfit show --csv histograms/%s' writes all %zu cells",
               group->name, cells);
}

void sf_show_histograms(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_record *all = sf_record_find(results, "histograms");
    const size_t count = all->kind == SF_GROUP ? all->count : 0;
    for (size_t i = 0; !error->status && i < sf_min(count, MOST_HISTOGRAMS); i++) {
        sf_tidy table = sf_tidy_create();
        if (sf_tidy_histogram(&table, all->members[i], error) == SF_OK)
            show_histogram(out, all->members[i], &table, error);
        sf_tidy_clear(&table);
    }
    if (count > MOST_HISTOGRAMS)
        sf_say(out, SF_PROSE, "These are the first %d of %zu histograms", MOST_HISTOGRAMS, count);
}
