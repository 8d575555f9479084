/* The results of groups: for each column or target, a table with the groups as its rows. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "show/excerpt.h"
#include "show/tidy/results.h"

enum { MOST_ROWS = 36, MOST_TABLES = 12 };

typedef struct {
    const char *path, *caption, *measures;
    size_t spread_axis;
} part;

static const part parts[] = {
    {"groups/stats", "Statistics of", "count, missing, weight, mean, std, min, max", 0},
    {"groups/quantiles", "Quantiles of", "quantile", 2},
    {"groups/covariance", "Correlations of", "correlation", 2},
    {"groups/covariance/pca", "Loadings of component", "loading", 2},
    {"groups/linear", "Coefficients for",
     "coefficient, std_error, p_value, confidence_low, confidence_high", 0},
    {"groups/linear/fit", "The fits for",
     "rows_used, rows_dropped, r2, rmse, deviance, validation_rmse, reason", 0},
};

static void show_part(const sf_printer *out, const sf_tidy *table, const part *self,
                      sf_error *error)
{
    const size_t count = table->extents.at[1];
    bool is_whole = count <= MOST_TABLES;
    for (size_t place = 0; place < sf_min(count, MOST_TABLES); place++) {
        char *name = sf_tidy_label(table, sf_tidy_labels_of(table, 1), &(sf_places){{0, place}});
        sf_say(out, SF_CAPTION, "%s %s", self->caption, name);
        free(name);
        const sf_excerpt excerpt = {table, self->measures,        1, self->spread_axis,
                                    place, .most_rows = MOST_ROWS};
        is_whole = sf_show_excerpt(out, &excerpt, error) && is_whole;
    }
    if (!is_whole)
        sf_say(out, SF_PROSE, "This is shortened; 'shardfit show --csv %s' writes all %zu rows",
               self->path, sf_tidy_rows(table));
}

/* Of the groups that a stage gave no numbers. */
static void warn_of_reasons(const sf_printer *out, const sf_record *groups, const char *stage,
                            sf_error *error)
{
    const sf_record *group = sf_record_find(groups, stage),
                    *reasons = sf_record_find(group, "reason");
    if (!reasons || reasons->rank != 1 || sf_record_element_kind(reasons) != SF_INTEGERS) return;
    const sf_strings words = sf_record_texts(group, "reason_names", error);
    size_t *counts = sf_alloc(words.count, sizeof *counts);
    for (size_t first = 0; !error->status && first < reasons->count;) {
        sf_record *codes = sf_record_rows(reasons, first, sf_bulk_step(reasons, first), error);
        for (size_t g = 0; g < codes->count; g++)
            if ((uint64_t)codes->integers[g] < words.count) counts[codes->integers[g]]++;
        first += codes->count;
        sf_record_destroy(codes);
    }
    for (size_t code = 1; code < words.count; code++)
        if (counts[code])
            sf_say(out, SF_WARNING, "%s lacks results for %zu of %zu groups: %s", stage,
                   counts[code], reasons->count, words.items[code]);
    free(counts);
}

static void show_sizes(const sf_printer *out, const sf_record *groups, sf_error *error)
{
    const sf_strings keys = sf_record_texts(groups, "by", error);
    const sf_record *rows = sf_record_get(groups, "rows", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!rows) return;
    double least = INFINITY, most = 0;
    for (size_t g = 0; g < rows->count; g++) {
        least = fmin(least, (double)rows->integers[g]);
        most = fmax(most, (double)rows->integers[g]);
    }
    char *listed = sf_strings_join(&keys, SIZE_MAX);
    sf_say(out, SF_PROSE, "%zu group%s by %s, of %.0f to %.0f rows", rows->count,
           rows->count == 1 ? "" : "s", listed, fmin(least, most), most);
    free(listed);
}

void sf_show_groups(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_record *groups = sf_record_find(results, "groups");
    sf_strings present = sf_tidy_paths(results);
    show_sizes(out, groups, error);
    for (const part *each = parts; !error->status && each < parts + SF_COUNT(parts); each++) {
        if (sf_strings_find(&present, each->path) == SF_NOT_FOUND) continue;
        sf_tidy table;
        if (sf_tidy_of_results(results, each->path, &table, error) == SF_OK && sf_tidy_rows(&table))
            show_part(out, &table, each, error);
        sf_tidy_clear(&table);
    }
    warn_of_reasons(out, groups, "covariance", error);
    warn_of_reasons(out, groups, "linear", error);
    sf_strings_clear(&present);
}
