#include "trees/settings.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "model/metrics.h"
#include "model/trees/tree.h"
#include "trees/preset_keys.h"

static const char *device_name(size_t index)
{
    return (const char *[]){[SF_DEVICE_CPU] = "cpu", [SF_DEVICE_GPU] = "gpu", NULL}[index];
}

static const char *sampling_name(size_t index)
{
    return (const char *[]){
        [SF_SAMPLE_UNIFORMLY] = "uniform", [SF_SAMPLE_BY_GRADIENT] = "gradient", NULL}[index];
}

static const char *preset_name(size_t index)
{
    return (const char *[]){[SF_PRESET_ACCURATE] = "accurate", NULL}[index];
}

static const char *preset_key_name(size_t index)
{
    return (const char *[]){[SF_LEFT_ROUNDS] = "rounds",
                            [SF_LEFT_LEARNING_RATE] = "learning_rate",
                            [SF_LEFT_MAX_DEPTH] = "max_depth",
                            [SF_LEFT_L2] = "l2",
                            [SF_LEFT_MIN_CHILD_WEIGHT] = "min_child_weight",
                            [SF_LEFT_RANDOM_CUTS] = "random_cuts",
                            NULL}[index];
}

#define AT(member) offsetof(sf_tree_settings, member)

/* clang-format off */
static const sf_setting rows[] = {
    {"objective",        "",     &sf_choice_setting,  AT(objective),        SF_FIXED,
     {.choice = sf_objective_name}},
    {"alpha",            "0.5",  &sf_numbers_setting, AT(alphas),           SF_FIXED,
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
    {"smoothing",        "auto", &sf_auto_setting,    AT(smoothing),        SF_FIXED,
     {.highest = 1e100}},
    {"subsample",        "1",    &sf_number_setting,  AT(subsample),        SF_FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"sampling",      "uniform", &sf_choice_setting,  AT(sampling),         SF_FIXED,
     {.choice = sampling_name}},
    {"colsample",        "1",    &sf_number_setting,  AT(colsample),        SF_FIXED,
     {.excludes_lowest = true, .highest = 1}},
    {"random_cuts",      "0",    &sf_integer_setting, AT(random_cuts),      SF_FIXED,
     {.highest = SF_MAX_BINS}},
    {"seed",             "0",    &sf_integer_setting, AT(seed),             SF_FIXED,
     {.highest = 0x1p63}},
    {"metrics",          "",     &sf_choices_setting, AT(metrics),          SF_FIXED,
     {.choice = sf_metric_name}},
    {"early_stopping",   "0",    &sf_integer_setting, AT(early_stopping),   SF_FIXED,
     {.highest = SF_MAX_ROUNDS}},
    {"monotone",         "",     &sf_list_setting,    AT(monotone),         SF_FIXED,
     SF_ANY},
    {"preset",           "",     &sf_choice_setting,  AT(preset),           SF_FIXED,
     {.choice = preset_name}},
    {"left_to_preset",   "",     &sf_choices_setting, AT(left_to_preset),   SF_FIXED,
     {.choice = preset_key_name}},
    {"device",           "cpu",  &sf_choice_setting,  AT(device),           SF_FREE,
     {.choice = device_name}},
};
/* clang-format on */

_Static_assert((int)SF_MAX_NUMBERS <= (int)SF_MAX_CLASSES, "each alpha can have an output");

/* Several alphas can only mean quantiles. */
static sf_status complete_alphas(sf_tree_settings *settings, sf_error *error)
{
    const double *alphas = sf_several_alphas(settings);
    if (!alphas) return SF_OK;
    if (settings->objective < 0) settings->objective = SF_LOSS_QUANTILE;
    if (settings->objective != SF_LOSS_QUANTILE)
        return sf_fail(error, SF_INVALID,
                       "[trees] alpha lists several quantiles, and the objective is %s; remove one "
                       "of the two settings",
                       sf_objectives[settings->objective].name);
    for (size_t k = 1; k < settings->alphas.count; k++)
        if (alphas[k] <= alphas[k - 1])
            return sf_fail(error, SF_INVALID,
                           "[trees] alpha has %g after %g; list the quantiles in rising order, and "
                           "each once",
                           alphas[k], alphas[k - 1]);
    return SF_OK;
}

static const sf_search_target search_target = {
    "trees", &sf_trees_section,
    "rounds, learning_rate, max_depth, max_leaves, l2, l1, min_child_weight, min_gain, subsample, "
    "sampling, colsample, random_cuts, smoothing, seed"};

static sf_status set_search(void *values, const char *key, const char *text, sf_error *error)
{
    return sf_search_set(&((sf_tree_settings *)values)->search, &search_target, key, text, error);
}

static sf_strings describe_search(const void *values)
{
    return sf_search_describe(&((const sf_tree_settings *)values)->search);
}

static void clear_search(void *values)
{
    sf_search_clear(&((sf_tree_settings *)values)->search);
}

/* It covers what the job leaves out. Settings that are compared with sums of hessians stay `auto`
 * where the scale of those is unknown. */
static void add_built_in_space(sf_tree_settings *settings, sf_job_facts job, bool knows_scale)
{
    static const struct {
        const char *name, *range;
        bool needs_scale;
    } space[] = {{"trees.learning_rate", "0.02 .. 0.2", false},
                 {"trees.max_depth", "3 .. 12", false},
                 {"trees.l2", "0.1 .. 30", true},
                 {"trees.min_child_weight", "0.1 .. 30", true},
                 {"trees.subsample", "0.5 .. 1", false},
                 {"trees.colsample", "0.3 .. 1", false}};
    enum { ROUNDS = 3000, EARLY_STOPPING = 40 };
    for (size_t i = 0; i < SF_COUNT(space); i++)
        if (!sf_setting_is_given(&sf_trees_section, job, strchr(space[i].name, '.') + 1) &&
            (knows_scale || !space[i].needs_scale))
            set_search(settings, space[i].name, space[i].range, &(sf_error){0});
    if (!sf_setting_is_given(&sf_trees_section, job, "rounds")) settings->rounds = ROUNDS;
    if (!sf_setting_is_given(&sf_trees_section, job, "early_stopping"))
        settings->early_stopping = EARLY_STOPPING;
}

static sf_status complete_search(sf_tree_settings *settings, sf_job_facts job, bool knows_scale,
                                 sf_error *error)
{
    if (!sf_search_is_wanted(&settings->search)) return SF_OK;
    if (job.folds == 0 && !job.holds_rows_out)
        return sf_fail(error, SF_INVALID,
                       "[search] needs rows to score its trials on; add [validation], such as "
                       "folds = 5");
    if (settings->search.count == 0) add_built_in_space(settings, job, knows_scale);
    if (settings->search.count == 0)
        return sf_fail(error, SF_INVALID,
                       "[trees] sets all that [search] would vary; remove some of that, or give "
                       "[search] a line such as trees.max_depth = 4, 6, 8");
    return sf_search_complete(&settings->search, error);
}

/* Notes what a job with a preset leaves out, and sets that to the most that may be chosen. */
static sf_status complete_preset(sf_tree_settings *settings, sf_job_facts job, sf_error *error)
{
    const bool is_listed = settings->left_to_preset != 0;
    if (settings->preset == SF_NO_PRESET)
        return is_listed ? sf_fail(error, SF_INVALID, "[trees] left_to_preset needs a preset")
                         : SF_OK;
    if (sf_search_is_wanted(&settings->search))
        return sf_fail(error, SF_INVALID,
                       "[trees] preset and [search] would both choose the settings; remove "
                       "[search] to let the preset choose, or remove the preset to search");
    for (size_t key = 0; !is_listed && preset_key_name(key); key++)
        if (!sf_setting_is_given(&sf_trees_section, job, preset_key_name(key)))
            settings->left_to_preset |= 1U << key;
    const unsigned left = settings->left_to_preset;
    if (sf_is_left_to_preset(left, SF_LEFT_ROUNDS))
        settings->rounds =
            sf_is_left_to_preset(left, SF_LEFT_LEARNING_RATE) ? SF_PRESET_ROUNDS : SF_MAX_ROUNDS;
    if (sf_is_left_to_preset(left, SF_LEFT_MAX_DEPTH)) settings->max_depth = SF_PRESET_DEPTH;
    if (sf_is_left_to_preset(left, SF_LEFT_RANDOM_CUTS)) settings->random_cuts = SF_MAX_BINS;
    if (job.folds == 0 && !job.holds_rows_out) settings->preset_folds = SF_PRESET_FOLDS;
    return SF_OK;
}

/* `auto` becomes 1 if no rows could make it less, so that both spellings are one job. */
static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    if (sf_check_unsigned("trees", job, error)) return error->status;
    sf_tree_settings *settings = values;
    if (complete_alphas(settings, error)) return error->status;
    for (sf_loss loss = 0; sf_objective_name(loss); loss++)
        if (sf_parameter_key(loss) &&
            sf_setting_is_given(&sf_trees_section, job, sf_parameter_key(loss)))
            settings->given_parameters |= 1U << loss;
    settings->validation_share = job.validation_share;
    settings->folds = job.folds;
    settings->fold_seed = job.seed;
    const bool counts =
        settings->objective >= 0 && sf_objectives[settings->objective].target == SF_COUNTS;
    if (complete_preset(settings, job, error)) return error->status;
    if (complete_search(settings, job, !job.has_weights && !counts, error)) return error->status;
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
    .search = &(const sf_entry_rules){set_search, describe_search, clear_search},
    .complete = complete,
    .has_former_defaults = has_former_defaults,
};
