#include "job/settings/sections.h"

#include <strings.h>

#include "core/memory.h"
#include "job/stages.h"
#include "rows/folds.h"

const sf_stage_type *sf_offered_stage(size_t index)
{
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (sf_job_stages[i].type->section && index-- == 0) return sf_job_stages[i].type;
    return NULL;
}

size_t sf_offered_count(void)
{
    size_t count = 0;
    while (sf_offered_stage(count)) count++;
    return count;
}

const char *sf_offered_name(size_t index)
{
    const sf_stage_type *type = sf_offered_stage(index);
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
    {"stages", "", &sf_choices_setting, AT(chosen), SF_FIXED, {.choice = sf_offered_name}},
};

static const sf_setting input_rows[] = {
    {"files",            "",       &sf_list_setting,   AT(files),                 SF_FREE,
     SF_ANY},
    {"path",             "/",      &sf_text_setting,   AT(selection.path),        SF_FIXED,
     SF_ANY},
    {"dimensions",       "",       &sf_list_setting,   AT(selection.dimensions),  SF_FIXED,
     SF_ANY},
    {"target",           "",       &sf_list_setting,   AT(selection.target),      SF_FIXED,
     SF_ANY},
    {"weight",           "",       &sf_list_setting,   AT(selection.weight),      SF_FIXED,
     SF_ANY},
    {"offset",           "",       &sf_text_setting,   AT(selection.offset),      SF_FIXED,
     SF_ANY},
    {"signed_weights",   "false",  &sf_boolean_setting, AT(selection.signed_weights), SF_FIXED,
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
    {"where",            "",       &sf_condition_setting, AT(selection.filter),   SF_FIXED,
     SF_ANY},
    {"equal_partitions", "refuse", &sf_choice_setting, AT(equal_partitions),      SF_FREE,
     {.choice = equal_partitions_name}},
};

static const sf_setting validation_rows[] = {
    {"files",    "",  &sf_list_setting,    AT(validation_files), SF_FREE,  SF_ANY},
    {"fraction", "0", &sf_number_setting,  AT(holdout.fraction), SF_FIXED,
     {.highest = 1, .excludes_highest = true}},
    {"group",    "",  &sf_text_setting,    AT(group),            SF_FIXED, SF_ANY},
    {"where",    "",  &sf_loose_condition_setting, AT(where),    SF_FIXED, SF_ANY},
    {"seed",     "0", &sf_integer_setting, AT(holdout.seed),     SF_FIXED, {.highest = 0x1p63}},
    {"folds",    "0", &sf_integer_setting, AT(folds),            SF_FIXED,
     {.highest = SF_MAX_FOLDS}},
    {"order",    "",  &sf_text_setting,    AT(order),            SF_FIXED, SF_ANY},
};

static const sf_setting groups_rows[] = {
    {"by",     "", &sf_list_setting,    AT(selection.by), SF_FIXED, SF_ANY},
    {"stages", "", &sf_choices_setting, AT(grouped),      SF_FIXED, {.choice = sf_offered_name}},
    {"memory", "", &sf_size_setting,    AT(group_memory), SF_FREE,  SF_ANY},
};

static const sf_setting output_rows[] = {
    {"file",        "", &sf_text_setting, AT(output),      SF_FREE, SF_ANY},
    {"predictions", "", &sf_text_setting, AT(predictions), SF_FREE, SF_ANY},
};

static const sf_setting checkpoint_rows[] = {
    {"directory", "",    &sf_text_setting,     AT(checkpoint_folder),   SF_FREE, SF_ANY},
    {"interval",  "10m", &sf_duration_setting, AT(checkpoint_interval), SF_FREE, SF_ANY},
};
/* clang-format on */

/* The sections of the stages come after the first so many of these. */
enum { LEADING_SECTIONS = 3 };
static const sf_job_section own_sections[] = {
    {"job", job_rows, SF_COUNT(job_rows), SF_NOT_FOUND},
    {"input", input_rows, SF_COUNT(input_rows), SF_NOT_FOUND},
    {"validation", validation_rows, SF_COUNT(validation_rows), SF_NOT_FOUND},
    {"groups", groups_rows, SF_COUNT(groups_rows), SF_NOT_FOUND},
    {"output", output_rows, SF_COUNT(output_rows), SF_NOT_FOUND},
    {"checkpoint", checkpoint_rows, SF_COUNT(checkpoint_rows), SF_NOT_FOUND},
};

sf_job_section sf_job_section_at(size_t index)
{
    if (index < LEADING_SECTIONS) return own_sections[index];
    const size_t stage = index - LEADING_SECTIONS;
    const sf_stage_type *type = sf_offered_stage(stage);
    if (type) return (sf_job_section){type->name, type->section->rows, type->section->count, stage};
    index -= sf_offered_count();
    return index < SF_COUNT(own_sections) ? own_sections[index] : (sf_job_section){0};
}

bool sf_setting_next(sf_setting_cursor *at)
{
    while (at->next_row == at->section.count) {
        at->section = sf_job_section_at(at->next_section++);
        at->next_row = 0;
        if (!at->section.name) return false;
    }
    at->row = &at->section.rows[at->next_row++];
    return true;
}

sf_setting_cursor sf_setting_find(const char *section, const char *key)
{
    for (sf_setting_cursor at = {0}; sf_setting_next(&at);)
        if (strcasecmp(at.section.name, section) == 0 && strcasecmp(at.row->key, key) == 0)
            return at;
    return (sf_setting_cursor){0};
}

void *sf_setting_value(const sf_settings *settings, const sf_setting_cursor *at)
{
    const size_t stage = at->section.stage;
    const void *values = stage == SF_NOT_FOUND ? settings : settings->stages[stage].values;
    return (char *)values + at->row->offset;
}

const sf_entry_rules *sf_stage_entries(const sf_settings *settings, size_t stage)
{
    return settings->stages[stage].type->section->entries;
}

bool sf_stage_is_chosen(const sf_settings *settings, size_t stage)
{
    return settings->chosen >> stage & 1;
}
