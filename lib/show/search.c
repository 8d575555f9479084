/* The trials of a search, the best first. */
#include "show/show.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MOST_TRIALS = 30, OWN_COLUMNS = 4 };

/* Of assignments such as "trees.l2=0.5": the keys without their stage, or the values. */
static void add_settings(sf_text_grid *grid, const char *text, size_t count, bool as_heading)
{
    sf_strings items = sf_strings_split(text);
    for (size_t i = 0; i < count; i++) {
        const char *item = i < items.count ? items.items[i] : "", *sign = strchrnul(item, '=');
        const char *dot = memchr(item, '.', (size_t)(sign - item)), *key = dot ? dot + 1 : item;
        if (as_heading)
            sf_text_grid_add(grid, "%.*s", (int)(sign - key), key);
        else
            sf_text_grid_add(grid, "%s", *sign ? sign + 1 : "");
    }
    sf_strings_clear(&items);
}

/* The first of the least scores that is not yet `shown`. */
static size_t next_best(const double *scores, bool *shown, size_t count)
{
    size_t best = SF_NOT_FOUND;
    for (size_t i = 0; i < count; i++)
        if (!shown[i] && (best == SF_NOT_FOUND || scores[i] < scores[best])) best = i;
    shown[best] = true;
    return best;
}

static void show_trials(const sf_printer *out, sf_view view, sf_strings settings)
{
    const size_t count = settings.count;
    const double *scores = sf_view_doubles(view, "scores", count);
    const int64_t *rounds = sf_view_integers(view, "rounds", count),
                  *dropped = sf_view_integers(view, "dropped", count);
    const char *metric = sf_record_text(view.group, "metric", view.error);
    if (view.error->status) return;

    size_t keys = 1;
    for (const char *comma = *settings.items; (comma = strchr(comma, ',')); comma++) keys++;
    sf_text_grid grid = sf_text_grid_create(OWN_COLUMNS + keys, 1);
    sf_text_grid_add(&grid, "trial");
    sf_text_grid_add(&grid, "%s", metric);
    sf_text_grid_add_all(&grid, "at round, dropped");
    add_settings(&grid, *settings.items, keys, true);
    bool *shown = sf_alloc(count, sizeof *shown);
    for (size_t row = 0; row < sf_min(count, MOST_TRIALS); row++) {
        const size_t trial = next_best(scores, shown, count);
        sf_text_grid_add(&grid, "%zu", trial);
        sf_add_figure(&grid, scores[trial]);
        sf_text_grid_add(&grid, "%" PRId64, rounds[trial]);
        sf_text_grid_add(&grid, "%s", dropped[trial] ? "yes" : "no");
        add_settings(&grid, settings.items[trial], keys, false);
    }
    free(shown);
    sf_say(out, SF_CAPTION, "Trials");
    out->grid(out->context, &grid);
    if (count > MOST_TRIALS)
        sf_say(out, SF_PROSE, "and %zu more; 'shardfit show --csv search' writes all",
               count - MOST_TRIALS);
}

void sf_show_search(const sf_printer *out, const sf_record *results, sf_error *error)
{
    const sf_view view = sf_view_of(results, "search", error);
    const sf_strings settings = sf_record_texts(view.group, "settings", error);
    const size_t best = (size_t)sf_record_integer(view.group, "best", error);
    if (best >= settings.count) sf_record_reject("search/best", error);
    if (error->status) return;
    sf_say(out, SF_PROSE, "The model has the settings of trial %zu, the best of %zu: %s", best,
           settings.count, settings.items[best]);
    show_trials(out, view, settings);
}
