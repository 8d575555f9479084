/* The first and the last rows of a file of predictions, and what it counted. */
#include <inttypes.h>
#include <string.h>

#include "show/excerpt.h"
#include "show/tidy/predictions.h"

enum { MOST_ROWS = 15 };

static void show_counts(const sf_printer *out, const sf_record *predictions, sf_error *error)
{
    const sf_record *counts = sf_record_find(predictions, "counts");
    if (!counts || counts->kind != SF_GROUP) return;
    const sf_strings features = sf_record_texts(counts, "features", error);
    for (size_t i = 0; i < counts->count; i++) {
        const sf_record *count = counts->members[i];
        if (count->kind != SF_INTEGERS || count->rank > 0 || !*count->integers) continue;
        const char *suffix = strstr(count->name, "_nan_rows");
        if (suffix)
            sf_say(out, SF_WARNING, "%" PRId64 " rows have no prediction of the %.*s model",
                   *count->integers, (int)(suffix - count->name), count->name);
        else if (strcmp(count->name, "unknown_groups") == 0)
            sf_say(out, SF_WARNING, "%" PRId64 " rows have keys that no group has",
                   *count->integers);
    }
    const sf_record *unseen = sf_record_find(counts, "unseen_levels");
    if (!unseen || unseen->kind != SF_INTEGERS || unseen->count != features.count) return;
    for (size_t f = 0; f < features.count; f++)
        if (unseen->integers[f])
            sf_say(out, SF_WARNING, "%" PRId64 " rows have a level of %s that training never saw",
                   unseen->integers[f], features.items[f]);
}

void sf_show_predictions(const sf_printer *out, const sf_record *predictions, sf_error *error)
{
    sf_tidy table;
    if (sf_tidy_of_predictions(predictions, SF_PREDICTIONS_TABLE, &table, error) == SF_OK) {
        const sf_record *where = sf_record_find(predictions, "run/where");
        const bool is_chosen = where && where->kind == SF_TEXTS;
        sf_say(out, SF_PROSE, "%zu rows were scored%s%s", sf_tidy_rows(&table),
               is_chosen ? " where " : "", is_chosen ? *where->texts : "");
        if (!sf_show_excerpt(out, &(sf_excerpt){&table, .most_rows = MOST_ROWS}, error))
            sf_say(out, SF_PROSE, "This is shortened; 'shardfit show --csv %s' writes all",
                   SF_PREDICTIONS_TABLE);
        show_counts(out, predictions, error);
    }
    sf_tidy_clear(&table);
}
