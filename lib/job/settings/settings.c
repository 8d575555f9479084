#include "job/settings/settings.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/settings/where.h"
#include "model/objective.h"
#include "stage/setting.h"
#include "trees/grow/defaults.h"
#include "trees/metrics.h"

#define AT(member) offsetof(sf_settings, member)

const sf_job_stage sf_job_stages[] = {
    {&sf_stats_stage, NULL, AT(stats)},
    {&sf_quantiles_stage, NULL, AT(quantiles)},
    {&sf_covariance_stage, NULL, AT(covariance)},
    {&sf_linear_stage, &sf_linear_model_type, AT(linear)},
    {&sf_trees_stage, &sf_trees_model_type, AT(trees)},
};
const size_t sf_job_stage_count = SF_COUNT(sf_job_stages);

static const char *stage_name(size_t index)
{
    return index < sf_job_stage_count ? sf_job_stages[index].type->name : NULL;
}

static const char *incomplete_name(size_t index)
{
    return (const char *[]){[SF_INCOMPLETE_DROP] = "drop",
                            [SF_INCOMPLETE_MEAN] = "mean",
                            [SF_INCOMPLETE_ERROR] = "error",
                            NULL}[index];
}

static const char *equal_partitions_name(size_t index)
{
    return (const char *[]){
        [SF_EQUAL_REFUSE] = "refuse", [SF_EQUAL_NEW] = "new", [SF_EQUAL_MOVED] = "moved", NULL}
        [index];
}

static const char *device_name(size_t index)
{
    return (const char *[]){[SF_DEVICE_CPU] = "cpu", [SF_DEVICE_GPU] = "gpu", NULL}[index];
}

/* What a change to a setting means for a job that has begun. */
typedef enum { FIXED, MAY_RISE, AFRESH /* it acts on the sums, not on the rows */, FREE } freedom;

typedef struct {
    const char *section, *key, *otherwise;
    const sf_value_type *type;
    size_t offset;
    freedom change;
    sf_domain domain;
} setting;

/* clang-format off */
#define ANY {.choice = NULL}

static const setting table[] = {
    {"job", "stages", "", &sf_choices_setting, AT(stages), FIXED, {.choice = stage_name}},

    {"input", "files",       "",  &sf_list_setting, AT(files),                 FREE,  ANY},
    {"input", "path",        "/", &sf_text_setting, AT(selection.path),        FIXED, ANY},
    {"input", "target",      "",  &sf_list_setting, AT(selection.target),      FIXED, ANY},
    {"input", "weight",      "",  &sf_list_setting, AT(selection.weight),      FIXED, ANY},
    {"input", "id",          "",  &sf_list_setting, AT(selection.id),          FIXED, ANY},
    {"input", "features",    "*", &sf_list_setting, AT(selection.features),    FIXED, ANY},
    {"input", "exclude",     "",  &sf_list_setting, AT(selection.exclude),     FIXED, ANY},
    {"input", "categorical", "",  &sf_list_setting, AT(selection.categorical), FIXED, ANY},
    {"input", "missing",     "",  &sf_list_setting, AT(selection.missing),     FIXED, ANY},
    {"input", "equal_partitions", "refuse", &sf_choice_setting, AT(equal_partitions), FREE,
     {.choice = equal_partitions_name}},

    {"validation", "files",    "",  &sf_list_setting,    AT(validation_files), FREE, ANY},
    {"validation", "fraction", "0", &sf_number_setting,  AT(holdout.fraction), FIXED,
     {.highest = 1, .excludes_highest = true}},
    {"validation", "group",    "",  &sf_text_setting,    AT(group),            FIXED, ANY},
    {"validation", "where",    "",  &sf_text_setting,    AT(where),            FIXED, ANY},
    {"validation", "seed",     "0", &sf_integer_setting, AT(holdout.seed),     FIXED,
     {.highest = 0x1p63}},

    {"stats", "weighted", "false", &sf_boolean_setting, AT(stats.weighted), FIXED, ANY},

    {"quantiles", "probabilities", "0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99",
     &sf_numbers_setting, AT(quantiles.probabilities), FIXED, {.highest = 1}},
    {"quantiles", "method", "linear",
     &sf_choice_setting,  AT(quantiles.method),        FIXED, {.choice = sf_method_name}},
    {"quantiles", "weighted", "false",
     &sf_boolean_setting, AT(quantiles.weighted),      FIXED, ANY},

    {"covariance", "components",  "0",     &sf_integer_setting, AT(covariance.components),  AFRESH,
     {.highest = SF_MAX_MODEL_COLUMNS}},
    {"covariance", "standardize", "false", &sf_boolean_setting, AT(covariance.standardize), AFRESH,
     ANY},

    {"linear", "ridge",       "0",     &sf_numbers_setting, AT(linear.ridges),      AFRESH,
     {.highest = 1e30}},
    {"linear", "intercept",   "true",  &sf_boolean_setting, AT(linear.intercept),   FIXED,  ANY},
    {"linear", "standardize", "false", &sf_boolean_setting, AT(linear.standardize), AFRESH, ANY},
    {"linear", "incomplete",  "drop",  &sf_choice_setting,  AT(linear.incomplete),  FIXED,
     {.choice = incomplete_name}},
    {"linear", "grid",        "",      &sf_grid_setting,    AT(linear.grid),        FREE,
     {.lowest = 1, .highest = 1024}},

    {"trees", "objective",        "",    &sf_choice_setting,  AT(trees.objective),        FIXED,
     {.choice = sf_objective_name}},
    {"trees", "alpha",            "0.5", &sf_number_setting,  AT(trees.alpha),            FIXED,
     {.excludes_lowest = true, .highest = 1, .excludes_highest = true}},
    {"trees", "delta",            "1",   &sf_number_setting,  AT(trees.delta),            FIXED,
     {.lowest = 1e-100, .highest = 1e100}},
    {"trees", "power",            "1.5", &sf_number_setting,  AT(trees.power),            FIXED,
     {.lowest = 1.001, .highest = 1.999}},
    {"trees", "rounds",           "100", &sf_integer_setting, AT(trees.rounds),           MAY_RISE,
     {.lowest = 1, .highest = SF_MAX_ROUNDS}},
    {"trees", "learning_rate",    "0.1", &sf_number_setting,  AT(trees.learning_rate),    FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"trees", "max_depth",        "6",   &sf_integer_setting, AT(trees.max_depth),        FIXED,
     {.highest = SF_MAX_DEPTH}},
    {"trees", "max_leaves",       "0",   &sf_integer_setting, AT(trees.max_leaves),       FIXED,
     {.highest = SF_MAX_LEAVES}},
    {"trees", "bins",             "256", &sf_integer_setting, AT(trees.bins),             FIXED,
     {.lowest = 3, .highest = SF_MAX_BINS}},
    {"trees", "l2",               "auto", &sf_auto_setting,   AT(trees.l2),               FIXED,
     {.highest = 1e100}},
    {"trees", "l1",               "0",   &sf_number_setting,  AT(trees.l1),               FIXED,
     {.highest = 1e100}},
    {"trees", "min_child_weight", "auto", &sf_auto_setting,   AT(trees.min_child_weight), FIXED,
     {.highest = 1e100}},
    {"trees", "min_gain",         "0",   &sf_number_setting,  AT(trees.min_gain),         FIXED,
     {.highest = 1e100}},
    {"trees", "subsample",        "1",   &sf_number_setting,  AT(trees.subsample),        FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"trees", "colsample",        "1",   &sf_number_setting,  AT(trees.colsample),        FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"trees", "seed",             "0",   &sf_integer_setting, AT(trees.seed),             FIXED,
     {.highest = 0x1p63}},
    {"trees", "metrics",          "",    &sf_choices_setting, AT(trees.metrics),          FIXED,
     {.choice = sf_metric_name}},
    {"trees", "early_stopping",   "0",   &sf_integer_setting, AT(trees.early_stopping),   FIXED,
     {.highest = SF_MAX_ROUNDS}},
    {"trees", "monotone",         "",    &sf_list_setting,    AT(trees.monotone),         FIXED, ANY},
    {"trees", "device",           "cpu", &sf_choice_setting,  AT(trees.device),           FREE,
     {.choice = device_name}},

    {"output",     "file",      "",    &sf_text_setting,     AT(output),              FREE, ANY},
    {"checkpoint", "directory", "",    &sf_text_setting,     AT(checkpoint_folder),   FREE, ANY},
    {"checkpoint", "interval",  "10m", &sf_duration_setting, AT(checkpoint_interval), FREE, ANY},
};
/* clang-format on */

static void *value_of(sf_settings *settings, const setting *row)
{
    return (char *)settings + row->offset;
}

sf_settings sf_settings_defaults(void)
{
    sf_settings settings = {0};
    for (const setting *row = table; row < table + SF_COUNT(table); row++)
        row->type->parse(row->otherwise, &row->domain, value_of(&settings, row), &(sf_error){0});
    return settings;
}

void sf_settings_clear(sf_settings *settings)
{
    for (const setting *row = table; row < table + SF_COUNT(table); row++)
        if (row->type->clear) row->type->clear(value_of(settings, row));
    free(settings->selection.divider);
    *settings = (sf_settings){0};
}

sf_status sf_settings_check_section(const char *section, sf_error *error)
{
    sf_strings sections = {0};
    for (size_t i = 0; i < SF_COUNT(table); i++) sf_strings_add(&sections, table[i].section);
    for (size_t i = 0; i < sf_job_stage_count; i++) sf_strings_add(&sections, stage_name(i));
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
    for (const setting *row = table; row < table + SF_COUNT(table); row++) {
        if (strcasecmp(row->section, section) == 0) sf_strings_add(&keys, row->key);
        if (!home && strcasecmp(row->key, key) == 0) home = row->section;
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
static char *unquoted(const char *value, const setting *row)
{
    const size_t length = strlen(value);
    const bool quoted =
        length >= 2 && strchr("\"'", *value) && strchr(value + 1, *value) == value + length - 1;
    if (!quoted || (row->type == &sf_list_setting && length > 2)) return sf_text_copy(value);
    return sf_format("%.*s", (int)length - 2, value + 1);
}

sf_status sf_settings_set(sf_settings *settings, const char *section, const char *key,
                          const char *value, sf_error *error)
{
    if (sf_settings_check_section(section, error)) return error->status;
    for (const setting *row = table; row < table + SF_COUNT(table); row++) {
        if (strcasecmp(row->section, section) != 0 || strcasecmp(row->key, key) != 0) continue;
        char *text = unquoted(value, row);
        if (row->type->clear) row->type->clear(value_of(settings, row));
        row->type->parse(*text ? text : row->otherwise, &row->domain, value_of(settings, row),
                         error);
        if (row->type == &sf_list_setting && !((sf_strings *)value_of(settings, row))->count)
            row->type->parse(row->otherwise, &row->domain, value_of(settings, row), error);
        free(text);
        return sf_error_locate(error, "[%s] %s is '%.200s'", row->section, row->key, value);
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

bool sf_settings_have_model(const sf_settings *settings)
{
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (settings->stages >> i & 1 && sf_job_stages[i].model) return true;
    return false;
}

bool sf_settings_have_stage(const sf_settings *settings, const sf_stage_type *type)
{
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (settings->stages >> i & 1 && sf_job_stages[i].type == type) return true;
    return false;
}

bool sf_settings_have_validation(const sf_settings *settings)
{
    return sf_settings_have_model(settings) &&
           (settings->validation_files.count || settings->holdout.fraction > 0 || settings->where);
}

sf_status sf_settings_check_mergeable(const sf_settings *settings, sf_error *error)
{
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (settings->stages >> i & 1 && !sf_job_stages[i].type->is_mergeable)
            return sf_fail(error, SF_INVALID,
                           "%s cannot take in more rows exactly, as they need all rows at once; "
                           "give them a job of their own, for 'shardfit run'",
                           stage_name(i));
    if (sf_settings_have_validation(settings))
        return sf_fail(error, SF_INVALID,
                       "[validation] needs the old rows; remove it, or use 'shardfit run'");
    if (sf_settings_have_model(settings) && settings->linear.incomplete == SF_INCOMPLETE_MEAN)
        return sf_fail(error, SF_INVALID,
                       "[linear] incomplete = mean needs the old rows; choose drop or error, or "
                       "use 'shardfit run'");
    return SF_OK;
}

static sf_status check_weighted(const sf_settings *settings, sf_error *error)
{
    const bool stats =
        sf_settings_have_stage(settings, &sf_stats_stage) && settings->stats.weighted;
    const bool quantiles =
        sf_settings_have_stage(settings, &sf_quantiles_stage) && settings->quantiles.weighted;
    if ((stats || quantiles) && !settings->selection.weight.count)
        return sf_fail(error, SF_INVALID,
                       "[%s] weighted = true needs weights; name their column in [input] weight",
                       stats ? "stats" : "quantiles");
    if (quantiles && settings->quantiles.method != SF_METHOD_INVERTED_CDF)
        return sf_fail(error, SF_INVALID,
                       "[quantiles] method '%s' takes no weights; set method = inverted_cdf, or "
                       "weighted = false",
                       sf_method_name((size_t)settings->quantiles.method));
    return SF_OK;
}

static sf_status complete_validation(sf_settings *settings, sf_error *error)
{
    const bool by_fraction = settings->holdout.fraction > 0;
    if ((settings->validation_files.count > 0) + by_fraction + (settings->where != NULL) > 1)
        return sf_fail(error, SF_INVALID, "[validation] takes one of files, fraction and where");
    if (settings->group && !by_fraction)
        return sf_fail(error, SF_INVALID, "[validation] group needs a fraction");
    if (!sf_settings_have_model(settings))
        sf_strings_clear(&settings->validation_files);
    else if (settings->group)
        settings->selection.divider = sf_text_copy(settings->group);
    else if (settings->where)
        sf_where_parse(settings->where, &settings->holdout, &settings->selection, error);
    return error->status;
}

sf_status sf_settings_complete(sf_settings *settings, sf_error *error)
{
    if (!settings->stages)
        return sf_fail(
            error, SF_INVALID,
            "[job] stages is required: any of stats, quantiles, covariance, linear, trees");
    if (!settings->files.count) return sf_fail(error, SF_INVALID, "[input] files is required");
    if (!settings->output) return sf_fail(error, SF_INVALID, "[output] file is required");
    if (sf_settings_have_model(settings) && !settings->selection.target.count)
        return sf_fail(error, SF_INVALID, "[input] target is required for a model");
    if (check_weighted(settings, error)) return error->status;
    if (complete_validation(settings, error)) return error->status;
    sf_defaults_presume(&settings->trees, settings->selection.weight.count > 0);
    settings->trees.validation_share = settings->group ? 0 : settings->holdout.fraction;
    if (!settings->checkpoint_folder)
        settings->checkpoint_folder = sf_format("%s.ckpt", settings->output);
    return SF_OK;
}

/* The section of a stage that does not run has no effect, and nor has validation without a model.
 */
static bool shapes_results(const sf_settings *settings, const setting *row)
{
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (strcmp(row->section, stage_name(i)) == 0 && !(settings->stages >> i & 1)) return false;
    return row->change != FREE &&
           (strcmp(row->section, "validation") != 0 || sf_settings_have_model(settings));
}

static char *format_value(const sf_settings *settings, const setting *row)
{
    return row->type->format((const char *)settings + row->offset, &row->domain);
}

sf_strings sf_settings_describe(const sf_settings *settings)
{
    sf_strings assignments = {0};
    for (const setting *row = table; row < table + SF_COUNT(table); row++) {
        if (!shapes_results(settings, row)) continue;
        char *value = format_value(settings, row);
        sf_strings_take(&assignments, sf_format("%s.%s=%s", row->section, row->key, value));
        free(value);
    }
    return assignments;
}

static bool may_change(const sf_settings *before, const setting *row, const char *old,
                       const char *new)
{
    if (row->change == MAY_RISE) return sf_compare_natural(old, new) <= 0;
    if (row->type == &sf_auto_setting && before->one_may_be_auto && strcmp(old, "1") == 0 &&
        strcmp(new, row->otherwise) == 0)
        return true;
    return strcmp(old, new) == 0;
}

sf_status sf_settings_compare(const sf_settings *before, const sf_settings *now,
                              bool finished_afresh, sf_error *error)
{
    for (const setting *row = table; !error->status && row < table + SF_COUNT(table); row++) {
        if (!shapes_results(now, row) || (finished_afresh && row->change == AFRESH)) continue;
        char *old = format_value(before, row), *new = format_value(now, row);
        if (!may_change(before, row, old, new))
            sf_fail(error, SF_INVALID, "[%s] %s was '%.400s' and is now '%.400s'", row->section,
                    row->key, old, new);
        free(old);
        free(new);
    }
    return error->status;
}

sf_status sf_settings_recall(const sf_record *record, sf_settings *settings, sf_error *error)
{
    *settings = sf_settings_defaults();
    settings->one_may_be_auto = !sf_defaults_are_saved(record);
    const sf_strings assignments = sf_record_texts(record, "run/settings", error);
    for (size_t i = 0; !error->status && i < assignments.count; i++)
        sf_settings_assign(settings, assignments.items[i], error);
    return error->status;
}
