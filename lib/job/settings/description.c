#include "job/settings/description.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/settings/sections.h"

/* The section of a stage that does not run has no effect, and nor has validation without a model.
 */
static bool shapes_results(const sf_settings *settings, const sf_setting_cursor *at)
{
    if (at->row->change == SF_FREE) return false;
    if (at->section.stage != SF_NOT_FOUND) return sf_stage_is_chosen(settings, at->section.stage);
    return strcmp(at->section.name, "validation") != 0 || sf_settings_have_model(settings);
}

static char *format_value(const sf_settings *settings, const sf_setting_cursor *at)
{
    return at->row->type->format(sf_setting_value(settings, at), &at->row->domain);
}

/* None for a stage that does not run, or whose keys are fixed. */
static sf_strings describe_entries(const sf_settings *settings, size_t stage)
{
    if (!sf_stage_is_chosen(settings, stage) || !sf_stage_entries(settings, stage))
        return (sf_strings){0};
    return sf_stage_entries(settings, stage)->describe(settings->stages[stage].values);
}

/* Frees the entries. */
static void add_entries(sf_strings *assignments, const char *section, sf_strings entries)
{
    for (size_t e = 0; e < entries.count; e++)
        sf_strings_take(assignments, sf_format("%s.%s", section, entries.items[e]));
    sf_strings_clear(&entries);
}

sf_strings sf_settings_describe(const sf_settings *settings)
{
    sf_strings assignments = {0};
    for (sf_setting_cursor at = {0}; sf_setting_next(&at);) {
        if (!shapes_results(settings, &at)) continue;
        char *value = format_value(settings, &at);
        sf_strings_take(&assignments, sf_format("%s.%s=%s", at.section.name, at.row->key, value));
        free(value);
    }
    for (size_t i = 0; i < settings->stage_count; i++)
        add_entries(&assignments, sf_offered_name(i), describe_entries(settings, i));
    add_entries(&assignments, SF_SEARCH_SECTION, sf_settings_describe_search(settings));
    const sf_definitions *definitions = &settings->selection.definitions;
    for (size_t d = 0; d < definitions->count; d++)
        sf_strings_take(&assignments,
                        sf_format(SF_COLUMNS_SECTION ".%s=%s", definitions->items[d].name,
                                  definitions->items[d].text));
    return assignments;
}

static bool may_change(const sf_settings *before, const sf_setting_cursor *at, const char *old,
                       const char *new)
{
    if (at->row->change == SF_MAY_RISE) return sf_compare_natural(old, new) <= 0;
    if (strcmp(old, new) == 0) return true;
    /* Not for a loose condition, in which 1 and 1.0 may be two texts. */
    if (at->row->type == &sf_condition_setting) return sf_expressions_are_same(old, new);
    const char *former = at->row->domain.former_default;
    assert(!former || at->section.stage != SF_NOT_FOUND);
    return former && before->stages[at->section.stage].has_former_defaults &&
           strcmp(old, former) == 0 && strcmp(new, at->row->otherwise) == 0;
}

/* The first of `list` that `other` lacks, or null. */
static const char *first_lacking(const sf_strings *list, const sf_strings *other)
{
    for (size_t i = 0; i < list->count; i++)
        if (sf_strings_find(other, list->items[i]) == SF_NOT_FOUND) return list->items[i];
    return NULL;
}

/* Frees both lists. */
static void compare_entries(const char *section, sf_strings old, sf_strings new, sf_error *error)
{
    const char *gone = first_lacking(&old, &new), *added = first_lacking(&new, &old);
    if (gone && added)
        sf_fail(error, SF_INVALID, "[%s] had '%.400s' and now has '%.400s'", section, gone, added);
    else if (gone || added)
        sf_fail(error, SF_INVALID, "[%s] '%.400s' is %s", section, gone ? gone : added,
                gone ? "gone" : "new");
    sf_strings_clear(&old);
    sf_strings_clear(&new);
}

sf_status sf_settings_compare(const sf_settings *before, const sf_settings *now, bool only_sums,
                              sf_error *error)
{
    for (sf_setting_cursor at = {0}; !error->status && sf_setting_next(&at);) {
        if (!shapes_results(now, &at) || (only_sums && at.row->change == SF_ACTS_ON_SUMS)) continue;
        char *old = format_value(before, &at), *new = format_value(now, &at);
        if (!may_change(before, &at, old, new))
            sf_fail(error, SF_INVALID, "[%s] %s was '%.400s' and is now '%.400s'", at.section.name,
                    at.row->key, old, new);
        free(old);
        free(new);
    }
    for (size_t i = 0; i < now->stage_count; i++)
        compare_entries(sf_offered_name(i), describe_entries(before, i), describe_entries(now, i),
                        error);
    compare_entries(SF_SEARCH_SECTION, sf_settings_describe_search(before),
                    sf_settings_describe_search(now), error);
    if (error->status) return error->status;
    return sf_definitions_compare(&before->selection.definitions, &now->selection.definitions,
                                  error);
}

const char *sf_settings_find_rise(const sf_settings *before, const sf_settings *now,
                                  const sf_stage_type *type)
{
    for (sf_setting_cursor at = {0}; sf_setting_next(&at);) {
        if (at.row->change != SF_MAY_RISE || strcmp(at.section.name, type->name) != 0) continue;
        assert(at.row->type == &sf_integer_setting);
        const int64_t *old = sf_setting_value(before, &at), *new = sf_setting_value(now, &at);
        if (*old < *new) return at.row->key;
    }
    return NULL;
}

sf_status sf_settings_recall(const sf_record *record, sf_settings *settings, sf_error *error)
{
    *settings = sf_settings_defaults();
    for (size_t i = 0; i < settings->stage_count; i++) {
        const sf_setting_table *table = settings->stages[i].type->section;
        if (table->has_former_defaults)
            settings->stages[i].has_former_defaults = table->has_former_defaults(record);
    }
    const sf_strings assignments = sf_record_texts(record, "run/settings", error);
    for (size_t i = 0; !error->status && i < assignments.count; i++)
        sf_settings_assign(settings, assignments.items[i], error);
    return error->status;
}
