#include "histograms/settings.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static void remove_at(sf_histogram_settings *settings, size_t at)
{
    sf_histogram_definition_clear(&settings->items[at]);
    memmove(settings->items + at, settings->items + at + 1,
            (--settings->count - at) * sizeof *settings->items);
}

static void insert_at(sf_histogram_settings *settings, size_t at, sf_histogram_definition item)
{
    settings->items = sf_resize(settings->items, settings->count + 1, sizeof item);
    memmove(settings->items + at + 1, settings->items + at, (settings->count++ - at) * sizeof item);
    settings->items[at] = item;
}

/* An empty text removes a histogram. */
static sf_status set(void *values, const char *name, const char *text, sf_error *error)
{
    sf_histogram_settings *settings = values;
    size_t at = settings->count;
    while (at > 0 && strcmp(settings->items[at - 1].name, name) >= 0) at--;
    if (at < settings->count && strcmp(settings->items[at].name, name) == 0) {
        remove_at(settings, at);
        if (!*text) return SF_OK;
    }
    if (settings->count == SF_MAX_HISTOGRAMS)
        return sf_fail(error, SF_INVALID, "a job has at most %d histograms", SF_MAX_HISTOGRAMS);
    sf_histogram_definition item;
    if (sf_histogram_definition_parse(name, text, &item, error))
        sf_histogram_definition_clear(&item);
    else
        insert_at(settings, at, item);
    return error->status;
}

static sf_strings describe(const void *values)
{
    const sf_histogram_settings *settings = values;
    sf_strings lines = {0};
    for (size_t h = 0; h < settings->count; h++) {
        char *axes = sf_histogram_definition_spell(&settings->items[h]);
        sf_strings_take(&lines, sf_format("%s=%s", settings->items[h].name, axes));
        free(axes);
    }
    return lines;
}

static void clear(void *values)
{
    sf_histogram_settings *settings = values;
    for (size_t h = 0; h < settings->count; h++) sf_histogram_definition_clear(&settings->items[h]);
    free(settings->items);
}

static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    (void)job;
    if (((const sf_histogram_settings *)values)->count > 0) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "[histograms] defines none; add a line such as mass = regular(m, 100, 0, 200)");
}

const sf_setting_table sf_histograms_section = {
    .size = sizeof(sf_histogram_settings),
    .entries = &(const sf_entry_rules){set, describe, clear},
    .complete = complete,
};
