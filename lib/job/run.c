#include "job/run.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "job/executor/executor.h"
#include "job/held_out/held_out.h"
#include "job/settings/description.h"
#include "job/setup.h"
#include "rows/program.h"
#include "runtime/signals.h"
#include "store/checkpoints.h"
#include "store/disk/files.h"

/* Collective. */
static sf_status adopt(sf_attempt *attempt, sf_record *earlier, const char *path, sf_error *error)
{
    const bool updatable =
        sf_record_find(earlier, SF_KEPT_PATH) && !sf_record_find(earlier, "state");
    sf_error cause = {0};
    if (sf_attempt_adopt(attempt, earlier, &cause) != SF_INVALID) {
        *error = cause;
        return error->status;
    }
    return sf_fail(error, SF_INVALID,
                   "%s is from another job: %s. Undo the change, choose another output, %sor start "
                   "over with --fresh",
                   path, cause.message, updatable ? "add partitions with 'shardfit update', " : "");
}

static bool is_finished(const sf_attempt *attempt)
{
    return attempt->record && !sf_record_find(attempt->record, "state");
}

/* Collective. A checkpoint is newer than the results beside it, so it comes first. But if it is not
 * of this job, or none is usable, the results may still be. */
static sf_status find_earlier_work(sf_attempt *attempt, sf_error *error)
{
    const sf_team *team = attempt->context.team;
    const sf_settings *settings = attempt->settings;
    sf_record *earlier;
    sf_checkpoints_load(team, settings->checkpoint_folder, &earlier, &attempt->last_checkpoint,
                        error);
    if (earlier && adopt(attempt, earlier, attempt->last_checkpoint, error) == SF_OK) {
        sf_log("resuming from %s (%s)", attempt->last_checkpoint,
               sf_record_text(attempt->record, "state/activity", error));
        return error->status;
    }
    if ((error->status && error->status != SF_INVALID) ||
        !sf_attempt_finds(attempt, settings->output))
        return error->status;

    sf_error own = {0};
    if (sf_archive_read(team, settings->output, SF_RESULTS, &earlier, &own) == SF_OK)
        adopt(attempt, earlier, settings->output, &own);
    if (is_finished(attempt) || !error->status) *error = own;
    if (!error->status && *attempt->addition)
        sf_log("adding %s in %s", attempt->addition, settings->output);
    return error->status;
}

static bool is_absent(const sf_inventory_entry *entry)
{
    return !sf_path_exists(entry->path) && !sf_path_exists(entry->location);
}

/* Collective. The partitions of the table that are as long as a held one that is absent. */
static sf_strings find_candidates(const sf_team *team, const sf_table *table,
                                  const sf_inventory *held)
{
    sf_dictionary lengths = {0};
    for (size_t i = 0; team->rank == 0 && i < held->count; i++) {
        const sf_row *rows = &held->entries[i].fingerprint.rows;
        if (*rows > 0 && is_absent(&held->entries[i]))
            sf_dictionary_add(&lengths, sf_word_of(rows, sizeof *rows));
    }
    bool *as_long = sf_alloc(table->input_count, sizeof *as_long);
    for (size_t i = 0; i < table->input_count; i++)
        as_long[i] = sf_dictionary_find(&lengths, sf_word_of(&table->partitions[i].row_count,
                                                             sizeof(sf_row))) != SF_NOT_FOUND;
    sf_team_broadcast(team, as_long, table->input_count * sizeof *as_long);
    sf_strings paths = {0};
    for (size_t i = 0; i < table->input_count; i++)
        if (as_long[i]) sf_strings_add(&paths, table->paths.items[i]);
    free(as_long);
    sf_dictionary_clear(&lengths);
    return paths;
}

/* The settings by which the job that wrote `results` would read `files`. */
static sf_status recall_reading(const sf_record *results, const sf_strings *files,
                                sf_settings *settings, sf_error *error)
{
    sf_schema schema = {0};
    sf_settings_recall(results, settings, error);
    if (!error->status)
        sf_schema_load(sf_record_find(results, "run/input/columns"), &schema, error);
    if (!error->status) {
        sf_strings_clear(&settings->selection.exclude);
        sf_strings_clear(&settings->selection.features);
        for (size_t f = 0; f < schema.feature_count; f++)
            sf_strings_add(&settings->selection.features, schema.columns[f].name);
        settings->selection.earlier_columns = sf_record_find(results, "run/input/columns");
        sf_strings_extend(&settings->files, files);
        settings->output = sf_text_copy("");
        sf_settings_complete(settings, error);
    }
    sf_schema_clear(&schema);
    return error->status;
}

/* Collective. Lists `files`, with the fingerprints that they have for the job that wrote `results`,
 * whose columns may not be this job's. */
static sf_status identify_as_before(sf_attempt *attempt, const sf_record *results,
                                    const sf_strings *files, sf_inventory *found, sf_error *error)
{
    sf_settings settings;
    sf_context context = {.team = attempt->context.team, .kernels = attempt->context.kernels};
    if (recall_reading(results, files, &settings, error) == SF_OK)
        sf_rows_open(context.team, (sf_table_files){.files = &settings.files}, &settings.selection,
                     &context.table, error);
    if (!error->status) {
        sf_ledger ledger = sf_ledger_create(&context, &settings);
        bool *all = sf_alloc(files->count, sizeof *all);
        for (size_t i = 0; i < files->count; i++) all[i] = true;
        *found = sf_ledger_inventory(&ledger);
        sf_ledger_identify(&ledger, all, &attempt->pacer, found, error);
        free(all);
        sf_ledger_free(&ledger);
    }
    sf_table_close(context.table);
    sf_settings_clear(&settings);
    return error->status;
}

/* On rank 0. A file that is held in its own right cannot stand in for an absent one too. */
static void refuse_gone(const sf_inventory *held, const sf_inventory *found, const char *output,
                        sf_error *error)
{
    sf_pairing *pairings = sf_inventory_pair(held, found);
    bool *unpaired = sf_inventory_unpaired(held, pairings, found->count);
    for (size_t i = 0; !error->status && i < held->count; i++)
        if (unpaired[i] && is_absent(&held->entries[i]))
            sf_fail(error, SF_INVALID,
                    "%s holds the rows of %s, which is gone, so it is never replaced; add new "
                    "partitions with 'shardfit update', or choose another output",
                    output, held->entries[i].path);
    free(unpaired);
    free(pairings);
}

/* Collective. Results may be all that is left of some rows. Those that are damaged hold nothing to
 * keep. Only its hash shows that a partition has moved: a day's often has the name and length of
 * the last. */
static sf_status protect_results(sf_attempt *attempt, sf_error *error)
{
    const sf_team *team = attempt->context.team;
    const char *output = attempt->settings->output;
    if (!sf_attempt_finds(attempt, output)) return SF_OK;
    sf_record *results;
    sf_inventory held = {0}, found = {0};
    sf_error own = {0};
    sf_archive_read(team, output, SF_RESULTS, &results, &own);
    if (!own.status) sf_inventory_load_held(&held, results, &own);
    if (!own.status) {
        sf_strings candidates = find_candidates(team, attempt->context.table, &held);
        if (candidates.count) identify_as_before(attempt, results, &candidates, &found, &own);
        sf_strings_clear(&candidates);
        if (own.status != SF_FAILED && own.status != SF_STOPPED && team->rank == 0)
            refuse_gone(&held, &found, output, error);
    }
    if (own.status == SF_FAILED || own.status == SF_STOPPED) *error = own;
    sf_inventory_clear(&found);
    sf_inventory_clear(&held);
    sf_record_destroy(results);
    return sf_team_agree(team, error);
}

/* Collective. */
static sf_status attempt_job(sf_attempt *attempt, const sf_job *job, bool fresh, sf_error *error)
{
    const sf_settings *settings = attempt->settings;
    sf_error earlier = {0};
    if (fresh)
        attempt->supersedes = sf_attempt_finds(attempt, settings->output) ||
                              sf_attempt_finds(attempt, settings->checkpoint_folder);
    else
        find_earlier_work(attempt, &earlier);
    if (is_finished(attempt)) {
        sf_log("this job is finished: its results are in %s", settings->output);
        return SF_OK;
    }
    /* This refusal comes first, as the other would recommend --fresh in vain. */
    const bool would_replace = earlier.status == SF_INVALID || (!earlier.status && fresh);
    if (would_replace && protect_results(attempt, error)) return error->status;
    *error = earlier;
    if (error->status) return error->status;

    sf_attempt_describe(attempt, job->text);
    if (sf_execute(attempt, (sf_execution_mode){0}, error)) return error->status;
    return sf_attempt_publish(attempt, error);
}

sf_status sf_job_run(const sf_team *team, const sf_job *job, sf_run_options options,
                     sf_error *error)
{
    sf_attempt attempt;
    sf_signals_catch();
    sf_attempt_begin(&attempt, team, &job->settings, options.time_limit, error);
    attempt.pacer.must_start_over = options.fresh;
    if (!error->status) sf_attempt_open(&attempt, error);
    if (!error->status) sf_setup_claim(team, job->settings.output, &attempt.claim, error);
    if (!error->status) attempt_job(&attempt, job, options.fresh, error);
    if (!error->status && job->settings.predictions) sf_held_out_write(&attempt, error);
    sf_attempt_end(&attempt);
    return error->status;
}
