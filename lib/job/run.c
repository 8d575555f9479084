#include "job/run.h"

#include <stdlib.h>

#include "core/log.h"
#include "job/budget.h"
#include "job/driver.h"
#include "job/start.h"
#include "runtime/signals.h"
#include "store/checkpoints.h"
#include "store/files.h"

sf_status sf_job_recorded_settings(const sf_record *record, sf_settings *settings, sf_error *error)
{
    *settings = sf_settings_defaults();
    const sf_strings assignments = sf_record_texts(record, "run/settings", error);
    for (size_t i = 0; !error->status && i < assignments.count; i++)
        sf_settings_assign(settings, assignments.items[i], error);
    return error->status;
}

/* Collective. */
static bool exists(const sf_team *team, const char *path)
{
    bool found = team->rank == 0 && sf_path_exists(path);
    sf_team_broadcast(team, &found, sizeof found);
    return found;
}

/* Collective. Takes over an earlier record if it is of this job and this input, and else frees it.
 * Trees that are to gain rounds turn back into a stage's state. */
static sf_status adopt(sf_attempt *attempt, sf_record *earlier, const char *path, sf_error *error)
{
    sf_settings before;
    sf_ledger ledger = sf_ledger_create(&attempt->context, attempt->ledger.has_model);
    if (!sf_job_recorded_settings(earlier, &before, error) &&
        !sf_settings_compare(&before, attempt->settings, error) &&
        !sf_ledger_resume(&ledger, sf_record_find(earlier, "run/input"), &attempt->pacer, error)) {
        const sf_record *trees = sf_record_find(earlier, sf_trees_stage.name);
        if (trees && before.trees.rounds < attempt->settings->trees.rounds) {
            sf_record_put_copy(sf_record_group(earlier, "state"), sf_trees_stage.name, trees);
            sf_record_remove(earlier, sf_trees_stage.name);
        }
        sf_ledger_free(&attempt->ledger);
        attempt->ledger = ledger;
        attempt->record = earlier;
    } else {
        sf_ledger_free(&ledger);
        sf_record_destroy(earlier);
    }
    sf_settings_clear(&before);
    if (error->status != SF_INVALID) return error->status;
    const sf_error cause = *error;
    *error = (sf_error){0};
    return sf_fail(error, SF_INVALID,
                   "%s is from another job: %s. Undo the change, choose another output, or start "
                   "over with --fresh",
                   path, cause.message);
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
    if ((error->status && error->status != SF_INVALID) || !exists(team, settings->output))
        return error->status;

    sf_error own = {0};
    if (sf_archive_read(team, settings->output, SF_RESULTS, &earlier, &own) == SF_OK)
        adopt(attempt, earlier, settings->output, &own);
    if (is_finished(attempt) || !error->status) *error = own;
    if (!error->status && !is_finished(attempt))
        sf_log("adding rounds to the trees in %s", settings->output);
    return error->status;
}

/* Collective. */
static void describe_run(const sf_attempt *attempt, const sf_job *job)
{
    sf_record *run = sf_record_group(attempt->record, "run");
    const sf_record *restarts = sf_record_find(run, "restarts");
    const bool resumed = restarts && restarts->kind == SF_INTEGERS && restarts->count == 1;
    sf_record_put_integer(run, "restarts", resumed ? *restarts->integers + 1 : 0);
    sf_record_put_text(run, "job", job->text);
    sf_strings settings = sf_settings_describe(&job->settings);
    sf_record_put_texts(run, "settings", &settings);
    sf_strings_clear(&settings);
    sf_start_describe(attempt->context.team, attempt->context.kernels, run);
}

/* Collective. The checkpoints go only once the results are on disk. */
static sf_status publish(const sf_attempt *attempt, sf_error *error)
{
    const sf_team *team = attempt->context.team;
    const sf_settings *settings = attempt->settings;
    sf_record_put_double(attempt->record, "run/seconds", sf_clock() - team->start_time);
    if (team->rank == 0 &&
        sf_archive_write(settings->output, SF_RESULTS, attempt->record, error) == SF_OK)
        sf_checkpoints_remove(settings->checkpoint_folder, error);
    if (sf_team_agree(team, error) == SF_OK)
        sf_log("wrote %s in %.1f s", settings->output, sf_clock() - team->start_time);
    return error->status;
}

/* Collective. */
static sf_status attempt_job(sf_attempt *attempt, const sf_job *job, bool fresh, sf_error *error)
{
    const sf_team *team = attempt->context.team;
    const sf_settings *settings = attempt->settings;
    if (fresh)
        attempt->supersedes =
            exists(team, settings->output) || exists(team, settings->checkpoint_folder);
    else if (find_earlier_work(attempt, error))
        return error->status;
    if (is_finished(attempt)) {
        sf_log("this job is finished: its results are in %s", settings->output);
        return SF_OK;
    }

    if (!attempt->record) attempt->record = sf_record_create();
    describe_run(attempt, job);
    /* A folder that cannot be written should show now, and not at the first checkpoint. */
    if (team->rank == 0) sf_checkpoints_check(settings->checkpoint_folder, error);
    if (sf_team_agree(team, error) || sf_budget_check(&attempt->context, settings, error) ||
        sf_driver_run(attempt, error))
        return error->status;
    return publish(attempt, error);
}

sf_status sf_job_run(const sf_team *team, const sf_job *job, sf_run_options options,
                     sf_error *error)
{
    const sf_settings *settings = &job->settings;
    sf_kernels kernels;
    sf_claim *claim = NULL;
    sf_attempt attempt = {
        .settings = settings,
        .context = {.team = team,
                    .kernels = &kernels,
                    .has_validation =
                        settings->validation_files.count || settings->holdout.fraction > 0},
    };
    sf_signals_catch();
    if (!sf_start_kernels(team, &kernels, error) &&
        !sf_start_table(team, settings, &attempt.context.table, error) &&
        !sf_start_check_output(team, attempt.context.table, settings->output, SF_RESULTS, error) &&
        !sf_start_claim(team, settings->output, &claim, error)) {
        attempt.ledger = sf_ledger_create(&attempt.context, sf_settings_have_model(settings));
        attempt.pacer =
            sf_pacer_create(team->start_time, options.time_limit, settings->checkpoint_interval);
        attempt_job(&attempt, job, options.fresh, error);
    }
    sf_claim_release(claim);
    sf_record_destroy(attempt.record);
    sf_ledger_free(&attempt.ledger);
    sf_table_close(attempt.context.table);
    free(attempt.last_checkpoint);
    return error->status;
}
