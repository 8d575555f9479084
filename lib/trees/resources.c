#include "trees/resources.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "model/metrics.h"
#include "model/score_sketch.h"
#include "model/target.h"
#include "trees/bins/sketch.h"
#include "trees/bins/statistics.h"
#include "trees/choose/preset.h"
#include "trees/choose/replica.h"
#include "trees/choose/selection.h"
#include "trees/choose/views.h"
#include "trees/gpu/gpu.h"
#include "trees/grow/multi_grower.h"
#include "trees/grow/refit.h"

/* The most of a rank's `rows` that the finished model is scored on. */
static double scored_rows(const sf_context *context, const sf_tree_settings *settings, double rows)
{
    const sf_row in_files = sf_chosen_count(context->chosen, context->table, SF_VALIDATION);
    if (in_files > 0 && settings->folds == 0) return fmin(rows, (double)in_files);
    return settings->validation_share > 0 ? settings->validation_share * rows : rows;
}

/* Early stopping and a search keep the margins of all folds, which else take turns. A fold's rows
 * lie in two pieces of each shard, whose gradients are as far apart as those of the whole. */
static double folds_bytes(const sf_tree_settings *settings, double rows, size_t outputs,
                          size_t statistics)
{
    if (!sf_model_selection_is_needed(settings)) return 0;
    const bool all_wait = settings->early_stopping > 0 || settings->preset != SF_NO_PRESET ||
                          sf_search_is_wanted(&settings->search);
    const size_t views = all_wait ? sf_max(settings->folds, 1) : 1;
    return rows * (double)(SF_PART_ROW_BYTES + views * (outputs * sizeof(double) + statistics) +
                           (outputs - 1) * sizeof(sf_gradient));
}

/* The most that any trial needs. A limit of 0 is none, so either end of a range may be the worst.
 */
static double grower_bytes(size_t features, const sf_tree_settings *settings, size_t ranks,
                           double blocks)
{
    double bytes = 0;
    for (size_t corner = 0; corner < 4; corner++) {
        sf_tree_settings trial = sf_tree_settings_corner(settings, corner & 1);
        trial.max_leaves = sf_tree_settings_corner(settings, corner & 2).max_leaves;
        bytes = fmax(bytes, sf_grower_bytes(features, &trial, ranks, blocks));
    }
    return bytes;
}

double sf_trees_memory(const sf_context *context, const void *own_settings, size_t ranks)
{
    const sf_tree_settings *settings = own_settings;
    const sf_table *table = context->table;
    const sf_objective *objective = sf_target_objective(context, settings->objective);
    const size_t classes =
        sf_max(context->levels ? sf_levels_count(context->levels, table->schema.target) : 0, 2);
    const size_t count = sf_max(
        sf_tree_outputs(objective, sf_min(classes, SF_MAX_CLASSES), settings), context->outputs);
    const double own_rows = sf_chosen_on_a_rank(context->chosen, table, ranks);
    const size_t teams =
        sf_search_is_wanted(&settings->search)
            ? sf_replica_team_count(context, settings, own_rows * (double)ranks, count, ranks)
            : 1;
    /* A team's copy of the rows lies beside the rank's own, and twice while it is sent. */
    const double rows = (double)teams * own_rows, held = teams > 1 ? own_rows + 2 * rows : rows;
    const size_t team_ranks = ranks / teams;
    const double blocks = ceil((double)table->blocks[SF_VALIDATION].end / (double)team_ranks);
    const sf_binning_size binning = sf_binning_estimate(
        context, (size_t)settings->bins, sf_level_statistics_count(objective, count), rows);
    const double grower = grower_bytes(binning.count, settings, team_ranks, blocks),
                 forks = sf_multi_grower_bytes(context->team->threads, rows,
                                               binning.count * (size_t)settings->bins, grower);
    const double growing = sf_cpu_backend_bytes(context, rows, binning.count, count) +
                           (sf_objective_refits(objective) ? SF_REFIT_ROW_BYTES * rows : 0) +
                           grower + (count > 1 && team_ranks == 1 ? forks : 0);
    const double scoring =
        sf_score_sketch_bytes(1, context->team->threads) +
        sf_metrics_bytes(settings->metrics, scored_rows(context, settings, rows));
    return fmax(
        sf_sketch_bytes(context),
        sf_shards_bytes(context, held, binning.width, count) +
            binning.model_bytes * (double)(1 + settings->folds) +
            folds_bytes(settings, rows, count, binning.count - table->schema.feature_count) +
            fmax(binning.fitting_bytes, fmax(growing, scoring)));
}

/* The room is judged from the schema, as if every bin were used and there were two classes. The
 * back end checks again when it has the rows. */
sf_status sf_trees_check_machine(const sf_context *context, const void *own_settings,
                                 sf_error *error)
{
    const sf_tree_settings *settings = own_settings;
    const sf_table *table = context->table;
    const size_t ranks = context->team->size, features = table->schema.feature_count,
                 bins = features * (size_t)settings->bins;
    const size_t input = (size_t)sf_chosen_count(context->chosen, table, SF_INPUT),
                 rows = (input + (size_t)sf_chosen_count(context->chosen, table, SF_VALIDATION)) /
                        ranks;
    const sf_backend_plan needs = sf_grower_count_needs(bins, settings);
    const sf_gpu_extent extent = {
        .rows = rows,
        .training_rows = input / ranks,
        .shards = rows / table->block_rows,
        .features = features,
        .outputs = sf_tree_outputs(sf_target_objective(context, settings->objective), 2, settings),
        .bins = bins,
        .own_bins = bins / ranks,
        .own_features = features / ranks,
        .stores = needs.stores,
        .batch = needs.batch,
        .has_weights = table->schema.weight != SF_NOT_FOUND};
    sf_gpu *gpu;
    sf_gpu_take(context->team, settings->device == SF_DEVICE_GPU, &gpu, error);
    if (gpu && !error->status && sf_gpu_check_room(gpu, &extent, error) == SF_OK)
        sf_log("trees: rank 0 has %s%s%s, with %zu rank%s on it", gpu->card.name,
               *gpu->card.address ? " at " : "", gpu->card.address, gpu->sharers,
               gpu->sharers == 1 ? "" : "s");
    sf_gpu_close(gpu);
    return sf_team_agree(context->team, error);
}

static bool has_features_with_levels(const sf_schema *schema)
{
    for (size_t f = 0; f < schema->feature_count; f++)
        if (schema->columns[f].has_levels) return true;
    return false;
}

static void explain_search(const sf_search_space *space)
{
    printf("A search tries %zu choices of these settings, and keeps the best:\n",
           (size_t)space->trials);
    for (size_t d = 0; d < space->count; d++) {
        char *values = sf_dimension_spell(&space->dimensions[d]);
        printf("  %s.%s = %s\n", space->stage, space->dimensions[d].row->key, values);
        free(values);
    }
}

static void explain_sampling(const sf_tree_settings *settings)
{
    if (settings->sampling != SF_SAMPLE_BY_GRADIENT) return;
    const double least = sf_tree_settings_corner(settings, false).subsample,
                 most = sf_tree_settings_corner(settings, true).subsample;
    if (least == 1)
        puts("Each tree takes all rows, since sampling = gradient needs a subsample below 1");
    else
        printf("Each tree draws %s%g%% of the rows by the size of their gradients, and reweights "
               "them\n",
               least < most ? "up to " : "", 100 * most);
}

void sf_trees_explain(const sf_context *context, const void *own_settings)
{
    const sf_tree_settings *settings = own_settings;
    const bool stops = settings->early_stopping > 0;
    const bool searches = sf_search_is_wanted(&settings->search);
    if (searches) explain_search(&settings->search);
    const bool has_preset = settings->preset != SF_NO_PRESET;
    if (has_preset)
        printf("The preset chooses what the job leaves out, by up to %d pilot fits that %s score\n",
               SF_MOST_PILOTS,
               settings->preset_folds ? "folds of its own"
               : settings->folds      ? "the folds"
                                      : "the validation rows");
    printf("The trees grow for %s%zu rounds\n", stops || searches || has_preset ? "up to " : "",
           (size_t)sf_tree_settings_corner(settings, true).rounds);
    explain_sampling(settings);
    if (sf_several_alphas(settings))
        printf("Each round has a tree for each of %zu quantiles, which are predicted in order\n",
               settings->alphas.count);
    if (has_features_with_levels(&context->table->schema))
        printf("They order the levels of any feature that has %zu or more by statistics of the "
               "target\n",
               (size_t)settings->bins);
    if (settings->folds == 0) return;
    printf("They are scored by %zu folds%s, and then fitted to all rows\n", settings->folds,
           stops ? ", whose mean chooses the rounds" : "");
    if (context->has_validation) puts("The validation files are a test set, and choose nothing");
}
