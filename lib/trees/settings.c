#include "trees/settings.h"

#include <math.h>

#include "core/memory.h"
#include "model/metrics.h"
#include "model/trees/tree.h"

static const char *device_name(size_t index)
{
    return (const char *[]){[SF_DEVICE_CPU] = "cpu", [SF_DEVICE_GPU] = "gpu", NULL}[index];
}

#define AT(member) offsetof(sf_tree_settings, member)

/* clang-format off */
static const sf_setting rows[] = {
    {"objective",        "",     &sf_choice_setting,  AT(objective),        SF_FIXED,
     {.choice = sf_objective_name}},
    {"alpha",            "0.5",  &sf_number_setting,  AT(alpha),            SF_FIXED,
     {.excludes_lowest = true, .highest = 1, .excludes_highest = true}},
    {"delta",            "1",    &sf_number_setting,  AT(delta),            SF_FIXED,
     {.lowest = 1e-100, .highest = 1e100}},
    {"power",            "1.5",  &sf_number_setting,  AT(power),            SF_FIXED,
     {.lowest = 1.001, .highest = 1.999}},
    {"rounds",           "100",  &sf_integer_setting, AT(rounds),           SF_MAY_RISE,
     {.lowest = 1, .highest = SF_MAX_ROUNDS}},
    {"learning_rate",    "0.1",  &sf_number_setting,  AT(learning_rate),    SF_FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"max_depth",        "6",    &sf_integer_setting, AT(max_depth),        SF_FIXED,
     {.highest = SF_MAX_DEPTH}},
    {"max_leaves",       "0",    &sf_integer_setting, AT(max_leaves),       SF_FIXED,
     {.highest = SF_MAX_LEAVES}},
    {"bins",             "256",  &sf_integer_setting, AT(bins),             SF_FIXED,
     {.lowest = 3, .highest = SF_MAX_BINS}},
    {"l2",               "auto", &sf_auto_setting,    AT(l2),               SF_FIXED,
     {.highest = 1e100, .former_default = "1"}},
    {"l1",               "0",    &sf_number_setting,  AT(l1),               SF_FIXED,
     {.highest = 1e100}},
    {"min_child_weight", "auto", &sf_auto_setting,    AT(min_child_weight), SF_FIXED,
     {.highest = 1e100, .former_default = "1"}},
    {"min_gain",         "0",    &sf_number_setting,  AT(min_gain),         SF_FIXED,
     {.highest = 1e100}},
    {"subsample",        "1",    &sf_number_setting,  AT(subsample),        SF_FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"colsample",        "1",    &sf_number_setting,  AT(colsample),        SF_FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"seed",             "0",    &sf_integer_setting, AT(seed),             SF_FIXED,
     {.highest = 0x1p63}},
    {"metrics",          "",     &sf_choices_setting, AT(metrics),          SF_FIXED,
     {.choice = sf_metric_name}},
    {"early_stopping",   "0",    &sf_integer_setting, AT(early_stopping),   SF_FIXED,
     {.highest = SF_MAX_ROUNDS}},
    {"monotone",         "",     &sf_list_setting,    AT(monotone),         SF_FIXED,
     SF_ANY},
    {"device",           "cpu",  &sf_choice_setting,  AT(device),           SF_FREE,
     {.choice = device_name}},
};
/* clang-format on */

/* `auto` becomes 1 if no rows could make it less, so that both spellings are one job. */
static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    if (sf_check_unsigned("trees", job, error)) return error->status;
    sf_tree_settings *settings = values;
    settings->validation_share = job.validation_share;
    settings->folds = job.folds;
    settings->fold_seed = job.seed;
    const bool counts =
        settings->objective >= 0 && sf_objectives[settings->objective].target == SF_COUNTS;
    if (job.has_weights || counts) return SF_OK;
    if (isnan(settings->l2)) settings->l2 = 1;
    if (isnan(settings->min_child_weight)) settings->min_child_weight = 1;
    return SF_OK;
}

/* Trees of format 1 do not record the values that they were grown with. Before the first tree, in
 * any format, neither default has had an effect. */
static bool has_former_defaults(const sf_record *record)
{
    return !sf_record_find(record, "trees/l2") && !sf_record_find(record, "state/trees/l2");
}

const sf_setting_table sf_trees_section = {
    .rows = rows,
    .count = SF_COUNT(rows),
    .size = sizeof(sf_tree_settings),
    .complete = complete,
    .has_former_defaults = has_former_defaults,
};
