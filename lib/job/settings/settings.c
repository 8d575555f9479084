#include "job/settings/settings.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/settings/groups.h"
#include "job/settings/sections.h"

/* The stage whose values hold the section [search]. */
static size_t searched_stage(const sf_settings *settings)
{
    size_t stage = 0;
    while (stage < settings->stage_count && !settings->stages[stage].type->section->search) stage++;
    return stage < settings->stage_count ? stage : SF_NOT_FOUND;
}

sf_settings sf_settings_defaults(void)
{
    sf_settings settings = {.stage_count = sf_offered_count()};
    assert(settings.stage_count <= CHAR_BIT * sizeof settings.chosen);
    settings.stages = sf_alloc(settings.stage_count, sizeof *settings.stages);
    for (size_t i = 0; i < settings.stage_count; i++) {
        const sf_stage_type *type = sf_offered_stage(i);
        settings.stages[i] =
            (sf_stage_settings){.type = type, .values = sf_alloc(1, type->section->size)};
    }
    for (sf_setting_cursor at = {0}; sf_setting_next(&at);) {
        sf_error error = {0};
        at.row->type->parse(at.row->otherwise, &at.row->domain, sf_setting_value(&settings, &at),
                            &error);
        assert(error.status == SF_OK);
    }
    return settings;
}

void sf_settings_clear(sf_settings *settings)
{
    if (!settings->stages) return;
    for (sf_setting_cursor at = {0}; sf_setting_next(&at);)
        if (at.row->type->clear) at.row->type->clear(sf_setting_value(settings, &at));
    sf_strings_clear(&settings->selection.term_columns);
    free(settings->selection.named.items);
    for (size_t i = 0; i < settings->stage_count; i++) {
        if (sf_stage_entries(settings, i))
            sf_stage_entries(settings, i)->clear(settings->stages[i].values);
        const sf_entry_rules *search = settings->stages[i].type->section->search;
        if (search) search->clear(settings->stages[i].values);
        free(settings->stages[i].values);
    }
    free(settings->stages);
    sf_definitions_clear(&settings->selection.definitions);
    *settings = (sf_settings){0};
}

sf_status sf_settings_check_section(const char *section, sf_error *error)
{
    sf_strings sections = {0};
    for (size_t i = 0; sf_job_section_at(i).name; i++)
        sf_strings_add(&sections, sf_job_section_at(i).name);
    sf_strings_add(&sections, SF_COLUMNS_SECTION);
    sf_strings_add(&sections, SF_SEARCH_SECTION);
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
    for (sf_setting_cursor at = {0}; sf_setting_next(&at);) {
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

static void note_given(sf_settings *settings, const sf_setting_cursor *at, bool is_given)
{
    if (at->section.stage == SF_NOT_FOUND) return;
    uint64_t *given = &settings->stages[at->section.stage].given;
    assert(at->section.count <= CHAR_BIT * sizeof *given);
    const uint64_t bit = (uint64_t)1 << (at->row - at->section.rows);
    *given = is_given ? *given | bit : *given & ~bit;
}

sf_status sf_settings_set(sf_settings *settings, const char *section, const char *key,
                          const char *value, sf_error *error)
{
    if (sf_settings_check_section(section, error)) return error->status;
    if (strcasecmp(section, SF_COLUMNS_SECTION) == 0)
        return sf_definitions_set(&settings->selection.definitions, key, value, error);
    for (size_t i = 0; i < settings->stage_count; i++) {
        if (!sf_stage_entries(settings, i) || strcasecmp(section, sf_offered_name(i)) != 0)
            continue;
        sf_stage_entries(settings, i)->set(settings->stages[i].values, key, value, error);
        return sf_error_locate(error, "[%s] %.200s", sf_offered_name(i), key);
    }
    if (strcasecmp(section, SF_SEARCH_SECTION) == 0 && searched_stage(settings) != SF_NOT_FOUND) {
        const sf_stage_settings *stage = &settings->stages[searched_stage(settings)];
        stage->type->section->search->set(stage->values, key, value, error);
        return sf_error_locate(error, "[search] %.200s is '%.200s'", key, value);
    }
    const sf_setting_cursor at = sf_setting_find(section, key);
    if (!at.row) return refuse_key(section, key, error);
    note_given(settings, &at, *value);
    replace_value(at.row, value, sf_setting_value(settings, &at), error);
    if (sf_is_condition_setting(at.row)) /* the message shows the value, with a caret */
        return sf_error_locate(error, "[%s] %s", at.section.name, at.row->key);
    return sf_error_locate(error, "[%s] %s is '%.200s'", at.section.name, at.row->key, value);
}

bool sf_settings_take_expression(const char *section, const char *key)
{
    const sf_setting_cursor at = sf_setting_find(section, key);
    return at.row ? sf_is_condition_setting(at.row) : strcasecmp(section, SF_COLUMNS_SECTION) == 0;
}

void sf_settings_note_origin(sf_settings *settings, const char *section, const char *key,
                             const char *origin)
{
    if (!sf_settings_take_expression(section, key)) return;
    const sf_setting_cursor at = sf_setting_find(section, key);
    sf_expression *expression = at.row ? sf_setting_value(settings, &at)
                                       : sf_definitions_find(&settings->selection.definitions, key);
    if (!expression) return;
    free(expression->origin);
    expression->origin = sf_text_copy(origin);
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

const void *sf_settings_of(const sf_settings *settings, const sf_stage_type *type)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (sf_stage_is_chosen(settings, i) && settings->stages[i].type == type)
            return settings->stages[i].values;
    return NULL;
}

bool sf_settings_have_model(const sf_settings *settings)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (sf_stage_is_chosen(settings, i) && settings->stages[i].type->is_model) return true;
    return false;
}

bool sf_settings_have_validation(const sf_settings *settings)
{
    return sf_settings_have_model(settings) &&
           (settings->validation_files.count || settings->holdout.fraction > 0 ||
            settings->where.text);
}

sf_status sf_settings_check_mergeable(const sf_settings *settings, sf_error *error)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (sf_stage_is_chosen(settings, i) && !settings->stages[i].type->is_mergeable)
            return sf_fail(error, SF_INVALID,
                           "%s cannot be updated or merged, as that stage needs all rows at once; "
                           "give it a job of its own, for 'shardfit run'",
                           sf_offered_name(i));
    if (sf_settings_have_validation(settings) ||
        (settings->folds > 0 && sf_settings_have_model(settings)))
        return sf_fail(error, SF_INVALID,
                       "[validation] needs the old rows, which update and merge do not read; "
                       "remove it, or use 'shardfit run'");
    if (sf_selection_is_random(&settings->selection))
        return sf_fail(
            error, SF_INVALID,
            "random() draws by a row's number in the whole table, which separate jobs do "
            "not know; do without it, or use 'shardfit run'");
    for (size_t i = 0; i < settings->stage_count; i++) {
        const sf_setting_table *table = settings->stages[i].type->section;
        if (!sf_stage_is_chosen(settings, i) || !table->check_mergeable) continue;
        if (table->check_mergeable(settings->stages[i].values, error)) return error->status;
    }
    return SF_OK;
}

static sf_status complete_stages(sf_settings *settings, sf_error *error)
{
    sf_job_facts job = {.has_weights = settings->selection.weight.count > 0,
                        .has_signed_weights = settings->selection.signed_weights,
                        .validation_share = settings->group ? 0 : settings->holdout.fraction,
                        .holds_rows_out = sf_settings_have_validation(settings),
                        .folds = (size_t)settings->folds,
                        .seed = settings->holdout.seed};
    for (size_t i = 0; !error->status && i < settings->stage_count; i++) {
        const sf_setting_table *table = settings->stages[i].type->section;
        job.given = settings->stages[i].given;
        if (sf_stage_is_chosen(settings, i) && table->complete)
            table->complete(settings->stages[i].values, job, error);
        if (!sf_stage_is_chosen(settings, i) || !table->term_columns) continue;
        sf_strings_clear(&settings->selection.term_columns);
        settings->selection.term_columns = table->term_columns(settings->stages[i].values);
    }
    return error->status;
}

static void select_for_stages(sf_settings *settings)
{
    sf_selection *selection = &settings->selection;
    selection->has_no_features = true;
    /* The models name theirs first, so that the two ways of clusters are neighbours in the schema.
     */
    for (size_t i = settings->stage_count; i-- > 0;) {
        const sf_stage_type *type = settings->stages[i].type;
        if (!sf_stage_is_chosen(settings, i)) continue;
        if (type->name_columns) type->name_columns(settings->stages[i].values, &selection->named);
        selection->has_no_features &= type->ignores_features;
    }
}

static sf_status complete_validation(sf_settings *settings, sf_error *error)
{
    const bool by_fraction = settings->holdout.fraction > 0;
    const bool by_folds = settings->folds > 0;
    const bool by_files = settings->validation_files.count > 0;
    if ((by_files || by_folds) + by_fraction + (settings->where.text != NULL) > 1)
        return sf_fail(error, SF_INVALID,
                       "[validation] takes one of files, fraction, where and folds, or folds with "
                       "files for a test set");
    if (settings->folds == 1)
        return sf_fail(error, SF_INVALID, "[validation] folds is 1, and it takes at least 2");
    if (settings->group && settings->order)
        return sf_fail(error, SF_INVALID, "[validation] takes group or order, and not both");
    if (settings->group && !by_fraction && !by_folds)
        return sf_fail(
            error, SF_INVALID,
            "[validation] group needs a fraction or folds; add one, such as fraction = 0.2");
    if (settings->order && !by_folds)
        return sf_fail(error, SF_INVALID,
                       "[validation] order needs folds; add them, such as folds = 5");
    if (sf_settings_have_model(settings)) {
        settings->selection.group = settings->order ? settings->order : settings->group;
        settings->selection.group_is_order = settings->order != NULL;
        settings->selection.holdout = settings->where;
    } else {
        sf_strings_clear(&settings->validation_files);
    }
    return SF_OK;
}

sf_strings sf_settings_describe_search(const sf_settings *settings)
{
    const size_t i = searched_stage(settings);
    if (i == SF_NOT_FOUND || !sf_settings_have_model(settings)) return (sf_strings){0};
    return settings->stages[i].type->section->search->describe(settings->stages[i].values);
}

static sf_status check_search(const sf_settings *settings, sf_error *error)
{
    sf_strings lines = sf_settings_describe_search(settings);
    if (lines.count > 0 && !sf_stage_is_chosen(settings, searched_stage(settings)))
        sf_fail(error, SF_INVALID,
                "[search] is for %s, which this job does not run; a linear model tries each value "
                "that [linear] lambda or ridge lists",
                sf_offered_name(searched_stage(settings)));
    sf_strings_clear(&lines);
    return error->status;
}

static sf_status check_predictions(const sf_settings *settings, sf_error *error)
{
    if (!settings->predictions) return SF_OK;
    if (!sf_settings_have_model(settings) ||
        (!sf_settings_have_validation(settings) && settings->folds == 0))
        return sf_fail(error, SF_INVALID,
                       "[output] predictions is for rows that a model was not fitted to, so it "
                       "needs linear or trees, and [validation]; for other rows, use 'shardfit "
                       "predict'");
    for (size_t i = 0; settings->selection.by.count && i < settings->stage_count; i++) {
        const sf_stage_type *type = settings->stages[i].type;
        if (sf_stage_is_chosen(settings, i) && type->is_model && sf_settings_group(settings, type))
            return sf_fail(error, SF_INVALID,
                           "[output] predictions is not for a model of each group; use 'shardfit "
                           "predict'");
    }
    return SF_OK;
}

static sf_status require_stages(sf_error *error)
{
    char *all =
        sf_choices_setting.format(&(unsigned){UINT_MAX}, &(sf_domain){.choice = sf_offered_name});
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
    if (settings->selection.signed_weights && !settings->selection.weight.count)
        return sf_fail(error, SF_INVALID,
                       "[input] signed_weights needs weights; name their column in [input] weight");
    if (complete_stages(settings, error)) return error->status;
    if (sf_settings_check_groups(settings, error)) return error->status;
    if (complete_validation(settings, error)) return error->status;
    if (check_search(settings, error)) return error->status;
    if (check_predictions(settings, error)) return error->status;
    select_for_stages(settings);
    if (!settings->checkpoint_folder)
        settings->checkpoint_folder = sf_format("%s.ckpt", settings->output);
    return SF_OK;
}
