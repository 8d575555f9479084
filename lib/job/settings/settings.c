#include "job/settings/settings.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/settings/where.h"
#include "job/stages.h"

/* Of the stages that a user can ask for; null past the last. */
static const sf_stage_type *offered_stage(size_t index)
{
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (sf_job_stages[i].type->section && index-- == 0) return sf_job_stages[i].type;
    return NULL;
}

static size_t offered_count(void)
{
    size_t count = 0;
    while (offered_stage(count)) count++;
    return count;
}

static const char *stage_name(size_t index)
{
    const sf_stage_type *type = offered_stage(index);
    return type ? type->name : NULL;
}

static const char *equal_partitions_name(size_t index)
{
    return (const char *[]){
        [SF_EQUAL_REFUSE] = "refuse", [SF_EQUAL_NEW] = "new", [SF_EQUAL_MOVED] = "moved", NULL}
        [index];
}

#define AT(member) offsetof(sf_settings, member)

/* clang-format off */
static const sf_setting job_rows[] = {
    {"stages", "", &sf_choices_setting, AT(chosen), SF_FIXED, {.choice = stage_name}},
};

static const sf_setting input_rows[] = {
    {"files",            "",       &sf_list_setting,   AT(files),                 SF_FREE,
     SF_ANY},
    {"path",             "/",      &sf_text_setting,   AT(selection.path),        SF_FIXED,
     SF_ANY},
    {"target",           "",       &sf_list_setting,   AT(selection.target),      SF_FIXED,
     SF_ANY},
    {"weight",           "",       &sf_list_setting,   AT(selection.weight),      SF_FIXED,
     SF_ANY},
    {"id",               "",       &sf_list_setting,   AT(selection.id),          SF_FIXED,
     SF_ANY},
    {"features",         "*",      &sf_list_setting,   AT(selection.features),    SF_FIXED,
     SF_ANY},
    {"exclude",          "",       &sf_list_setting,   AT(selection.exclude),     SF_FIXED,
     SF_ANY},
    {"categorical",      "",       &sf_list_setting,   AT(selection.categorical), SF_FIXED,
     SF_ANY},
    {"missing",          "",       &sf_list_setting,   AT(selection.missing),     SF_FIXED,
     SF_ANY},
    {"equal_partitions", "refuse", &sf_choice_setting, AT(equal_partitions),      SF_FREE,
     {.choice = equal_partitions_name}},
};

static const sf_setting validation_rows[] = {
    {"files",    "",  &sf_list_setting,    AT(validation_files), SF_FREE,  SF_ANY},
    {"fraction", "0", &sf_number_setting,  AT(holdout.fraction), SF_FIXED,
     {.highest = 1, .excludes_highest = true}},
    {"group",    "",  &sf_text_setting,    AT(group),            SF_FIXED, SF_ANY},
    {"where",    "",  &sf_text_setting,    AT(where),            SF_FIXED, SF_ANY},
    {"seed",     "0", &sf_integer_setting, AT(holdout.seed),     SF_FIXED, {.highest = 0x1p63}},
};

static const sf_setting output_rows[] = {
    {"file", "", &sf_text_setting, AT(output), SF_FREE, SF_ANY},
};

static const sf_setting checkpoint_rows[] = {
    {"directory", "",    &sf_text_setting,     AT(checkpoint_folder),   SF_FREE, SF_ANY},
    {"interval",  "10m", &sf_duration_setting, AT(checkpoint_interval), SF_FREE, SF_ANY},
};
/* clang-format on */

typedef struct {
    const char *name;
    const sf_setting *rows;
    size_t count;
    size_t stage; /* its place among the offered stages, or SF_NOT_FOUND for the job's own */
} job_section;

/* The sections of the stages come after the first so many of these. */
enum { LEADING_SECTIONS = 3 };
static const job_section own_sections[] = {
    {"job", job_rows, SF_COUNT(job_rows), SF_NOT_FOUND},
    {"input", input_rows, SF_COUNT(input_rows), SF_NOT_FOUND},
    {"validation", validation_rows, SF_COUNT(validation_rows), SF_NOT_FOUND},
    {"output", output_rows, SF_COUNT(output_rows), SF_NOT_FOUND},
    {"checkpoint", checkpoint_rows, SF_COUNT(checkpoint_rows), SF_NOT_FOUND},
};

/* Past the last, it has no name. */
static job_section section_at(size_t index)
{
    if (index < LEADING_SECTIONS) return own_sections[index];
    const size_t stage = index - LEADING_SECTIONS;
    const sf_stage_type *type = offered_stage(stage);
    if (type) return (job_section){type->name, type->section->rows, type->section->count, stage};
    index -= offered_count();
    return index < SF_COUNT(own_sections) ? own_sections[index] : (job_section){0};
}

/* Walks over all rows of all sections. Starts as {0}. */
typedef struct {
    job_section section;
    const sf_setting *row;
    size_t next_section, next_row;
} cursor;

static bool next_setting(cursor *at)
{
    while (at->next_row == at->section.count) {
        at->section = section_at(at->next_section++);
        at->next_row = 0;
        if (!at->section.name) return false;
    }
    at->row = &at->section.rows[at->next_row++];
    return true;
}

static void *value_of(const sf_settings *settings, const cursor *at)
{
    const size_t stage = at->section.stage;
    const void *values = stage == SF_NOT_FOUND ? settings : settings->stages[stage].values;
    return (char *)values + at->row->offset;
}

sf_settings sf_settings_defaults(void)
{
    sf_settings settings = {.stage_count = offered_count()};
    assert(settings.stage_count <= CHAR_BIT * sizeof settings.chosen);
    settings.stages = sf_alloc(settings.stage_count, sizeof *settings.stages);
    for (size_t i = 0; i < settings.stage_count; i++) {
        const sf_stage_type *type = offered_stage(i);
        settings.stages[i] =
            (sf_stage_settings){.type = type, .values = sf_alloc(1, type->section->size)};
    }
    for (cursor at = {0}; next_setting(&at);) {
        sf_error error = {0};
        at.row->type->parse(at.row->otherwise, &at.row->domain, value_of(&settings, &at), &error);
        assert(error.status == SF_OK);
    }
    return settings;
}

void sf_settings_clear(sf_settings *settings)
{
    if (!settings->stages) return;
    for (cursor at = {0}; next_setting(&at);)
        if (at.row->type->clear) at.row->type->clear(value_of(settings, &at));
    for (size_t i = 0; i < settings->stage_count; i++) free(settings->stages[i].values);
    free(settings->stages);
    free(settings->selection.divider);
    *settings = (sf_settings){0};
}

sf_status sf_settings_check_section(const char *section, sf_error *error)
{
    sf_strings sections = {0};
    for (size_t i = 0; section_at(i).name; i++) sf_strings_add(&sections, section_at(i).name);
    const char *nearest = sf_strings_nearest(&sections, section);
    if (!nearest)
        sf_fail(error, SF_INVALID, "there is no section [%s]", section);
    else if (strcasecmp(nearest, section) != 0)
        sf_fail(error, SF_INVALID, "there is no section [%s]; the nearest is [%s]", section,
                nearest);
    sf_strings_clear(&sections);
    return error->status;
}

static sf_status refuse_key(const char *section, const char *key, sf_error *error)
{
    sf_strings keys = {0};
    const char *home = NULL;
    for (cursor at = {0}; next_setting(&at);) {
        if (strcasecmp(at.section.name, section) == 0) sf_strings_add(&keys, at.row->key);
        if (!home && strcasecmp(at.row->key, key) == 0) home = at.section.name;
    }
    char *listed = sf_strings_join(&keys, SIZE_MAX);
    if (keys.count)
        sf_fail(error, SF_INVALID, "[%s] has no key '%s'%s%s%s%s; its keys are %s", section, key,
                home ? " (but [" : "", home ? home : "", home ? "] has)" : "",
                sf_suggest(&keys, key).text, listed);
    else
        sf_fail(error, SF_INVALID, "[%s] has no key '%s'; it takes none", section, key);
    free(listed);
    sf_strings_clear(&keys);
    return error->status;
}

/* Quotes around a whole value are dropped. In a list of names they belong to its one item. */
static char *unquoted(const char *value, const sf_setting *row)
{
    const size_t length = strlen(value);
    const bool quoted =
        length >= 2 && strchr("\"'", *value) && strchr(value + 1, *value) == value + length - 1;
    if (!quoted || (row->type == &sf_list_setting && length > 2)) return sf_text_copy(value);
    return sf_format("%.*s", (int)length - 2, value + 1);
}

static void replace_value(const sf_setting *row, const char *typed, void *value, sf_error *error)
{
    char *text = unquoted(typed, row);
    if (row->type->clear) row->type->clear(value);
    row->type->parse(*text ? text : row->otherwise, &row->domain, value, error);
    if (row->type == &sf_list_setting && !((sf_strings *)value)->count)
        row->type->parse(row->otherwise, &row->domain, value, error);
    free(text);
}

sf_status sf_settings_set(sf_settings *settings, const char *section, const char *key,
                          const char *value, sf_error *error)
{
    if (sf_settings_check_section(section, error)) return error->status;
    for (cursor at = {0}; next_setting(&at);) {
        if (strcasecmp(at.section.name, section) != 0 || strcasecmp(at.row->key, key) != 0)
            continue;
        replace_value(at.row, value, value_of(settings, &at), error);
        return sf_error_locate(error, "[%s] %s is '%.200s'", at.section.name, at.row->key, value);
    }
    return refuse_key(section, key, error);
}

sf_status sf_settings_assign(sf_settings *settings, const char *assignment, sf_error *error)
{
    char *section = sf_text_copy(assignment), *value = strchr(section, '='),
         *key = strchr(section, '.');
    if (!value || !key || key > value) {
        sf_fail(error, SF_INVALID, "'%s' is not of the form SECTION.KEY=VALUE", assignment);
    } else {
        *key++ = *value++ = '\0';
        sf_settings_set(settings, sf_text_trim(section), sf_text_trim(key), sf_text_trim(value),
                        error);
    }
    free(section);
    return error->status;
}

static bool is_chosen(const sf_settings *settings, size_t stage)
{
    return settings->chosen >> stage & 1;
}

const void *sf_settings_of(const sf_settings *settings, const sf_stage_type *type)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (is_chosen(settings, i) && settings->stages[i].type == type)
            return settings->stages[i].values;
    return NULL;
}

bool sf_settings_have_model(const sf_settings *settings)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (is_chosen(settings, i) && settings->stages[i].type->is_model) return true;
    return false;
}

bool sf_settings_have_validation(const sf_settings *settings)
{
    return sf_settings_have_model(settings) &&
           (settings->validation_files.count || settings->holdout.fraction > 0 || settings->where);
}

sf_status sf_settings_check_mergeable(const sf_settings *settings, sf_error *error)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (is_chosen(settings, i) && !settings->stages[i].type->is_mergeable)
            return sf_fail(error, SF_INVALID,
                           "%s cannot be updated or merged, as that stage needs all rows at once; "
                           "give it a job of its own, for 'shardfit run'",
                           stage_name(i));
    if (sf_settings_have_validation(settings))
        return sf_fail(error, SF_INVALID,
                       "[validation] needs the old rows, which update and merge do not read; "
                       "remove it, or use 'shardfit run'");
    for (size_t i = 0; i < settings->stage_count; i++) {
        const sf_setting_table *table = settings->stages[i].type->section;
        if (!is_chosen(settings, i) || !table->check_mergeable) continue;
        if (table->check_mergeable(settings->stages[i].values, error)) return error->status;
    }
    return SF_OK;
}

static sf_status complete_stages(const sf_settings *settings, sf_error *error)
{
    const sf_job_facts job = {.has_weights = settings->selection.weight.count > 0,
                              .validation_share = settings->group ? 0 : settings->holdout.fraction};
    for (size_t i = 0; !error->status && i < settings->stage_count; i++) {
        const sf_setting_table *table = settings->stages[i].type->section;
        if (is_chosen(settings, i) && table->complete)
            table->complete(settings->stages[i].values, job, error);
    }
    return error->status;
}

static sf_status complete_validation(sf_settings *settings, sf_error *error)
{
    const bool by_fraction = settings->holdout.fraction > 0;
    if ((settings->validation_files.count > 0) + by_fraction + (settings->where != NULL) > 1)
        return sf_fail(error, SF_INVALID, "[validation] takes one of files, fraction and where");
    if (settings->group && !by_fraction)
        return sf_fail(error, SF_INVALID,
                       "[validation] group needs a fraction; add one, such as fraction = 0.2");
    if (!sf_settings_have_model(settings))
        sf_strings_clear(&settings->validation_files);
    else if (settings->group)
        settings->selection.divider = sf_text_copy(settings->group);
    else if (settings->where)
        sf_where_parse(settings->where, &settings->holdout, &settings->selection, error);
    return error->status;
}

static sf_status require_stages(sf_error *error)
{
    char *all =
        sf_choices_setting.format(&(unsigned){UINT_MAX}, &(sf_domain){.choice = stage_name});
    sf_fail(error, SF_INVALID, "[job] stages is required: any of %s", all);
    free(all);
    return error->status;
}

sf_status sf_settings_complete(sf_settings *settings, sf_error *error)
{
    if (!settings->chosen) return require_stages(error);
    if (!settings->files.count) return sf_fail(error, SF_INVALID, "[input] files is required");
    if (!settings->output) return sf_fail(error, SF_INVALID, "[output] file is required");
    if (sf_settings_have_model(settings) && !settings->selection.target.count)
        return sf_fail(error, SF_INVALID, "[input] target is required for a model");
    if (complete_stages(settings, error)) return error->status;
    if (complete_validation(settings, error)) return error->status;
    if (!settings->checkpoint_folder)
        settings->checkpoint_folder = sf_format("%s.ckpt", settings->output);
    return SF_OK;
}

/* The section of a stage that does not run has no effect, and nor has validation without a model.
 */
static bool shapes_results(const sf_settings *settings, const cursor *at)
{
    if (at->row->change == SF_FREE) return false;
    if (at->section.stage != SF_NOT_FOUND) return is_chosen(settings, at->section.stage);
    return at->section.rows != validation_rows || sf_settings_have_model(settings);
}

static char *format_value(const sf_settings *settings, const cursor *at)
{
    return at->row->type->format(value_of(settings, at), &at->row->domain);
}

sf_strings sf_settings_describe(const sf_settings *settings)
{
    sf_strings assignments = {0};
    for (cursor at = {0}; next_setting(&at);) {
        if (!shapes_results(settings, &at)) continue;
        char *value = format_value(settings, &at);
        sf_strings_take(&assignments, sf_format("%s.%s=%s", at.section.name, at.row->key, value));
        free(value);
    }
    return assignments;
}

static bool may_change(const sf_settings *before, const cursor *at, const char *old,
                       const char *new)
{
    if (at->row->change == SF_MAY_RISE) return sf_compare_natural(old, new) <= 0;
    if (strcmp(old, new) == 0) return true;
    const char *former = at->row->domain.former_default;
    assert(!former || at->section.stage != SF_NOT_FOUND);
    return former && before->stages[at->section.stage].has_former_defaults &&
           strcmp(old, former) == 0 && strcmp(new, at->row->otherwise) == 0;
}

sf_status sf_settings_compare(const sf_settings *before, const sf_settings *now, bool only_sums,
                              sf_error *error)
{
    for (cursor at = {0}; !error->status && next_setting(&at);) {
        if (!shapes_results(now, &at) || (only_sums && at.row->change == SF_ACTS_ON_SUMS)) continue;
        char *old = format_value(before, &at), *new = format_value(now, &at);
        if (!may_change(before, &at, old, new))
            sf_fail(error, SF_INVALID, "[%s] %s was '%.400s' and is now '%.400s'", at.section.name,
                    at.row->key, old, new);
        free(old);
        free(new);
    }
    return error->status;
}

const char *sf_settings_find_rise(const sf_settings *before, const sf_settings *now,
                                  const sf_stage_type *type)
{
    for (cursor at = {0}; next_setting(&at);) {
        if (at.row->change != SF_MAY_RISE || strcmp(at.section.name, type->name) != 0) continue;
        assert(at.row->type == &sf_integer_setting);
        const int64_t *old = value_of(before, &at), *new = value_of(now, &at);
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
