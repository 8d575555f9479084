#include "job/attempt.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "job/plan.h"
#include "job/settings/description.h"
#include "job/setup.h"
#include "store/checkpoints.h"
#include "store/disk/files.h"

sf_status sf_attempt_begin(sf_attempt *attempt, const sf_team *team, const sf_settings *settings,
                           double time_limit, sf_error *error)
{
    *attempt = (sf_attempt){
        .settings = settings,
        .context = {.team = team,
                    .kernels = &attempt->kernels,
                    .has_validation = sf_settings_have_validation(settings)},
        .pacer = sf_pacer_create(team->start_time, time_limit, settings->checkpoint_interval),
        .phases = sf_phases_create(team),
    };
    sf_phases_enter(attempt->phases, "open");
    sf_pacer_watch(&attempt->pacer, team, &attempt->claim);
    return sf_setup_kernels(team, &attempt->kernels, error);
}

static void close_table(sf_attempt *attempt)
{
    sf_ledger_free(&attempt->ledger);
    sf_table_close(attempt->context.table);
    attempt->context.table = NULL;
}

void sf_attempt_end(sf_attempt *attempt)
{
    sf_pacer_unwatch(&attempt->pacer);
    sf_claim_release(attempt->claim);
    sf_record_destroy(attempt->record);
    close_table(attempt);
    sf_phases_destroy(attempt->phases);
    free(attempt->last_checkpoint);
}

sf_status sf_attempt_open(sf_attempt *attempt, sf_error *error)
{
    sf_context *context = &attempt->context;
    close_table(attempt);
    if (sf_setup_table(context->team, attempt->settings, &context->table, error))
        return error->status;
    if (sf_setup_check_stages(context, attempt->settings, error)) return error->status;
    attempt->ledger = sf_ledger_create(context, attempt->settings);
    return sf_setup_check_outputs(context->team, context->table, attempt->settings, error);
}

/* A job that began in format 1 keeps the features and the held-out rows that it had there. */
static sf_status recall_split(sf_attempt *attempt, const sf_record *earlier, sf_error *error)
{
    const sf_selection *selection = &attempt->settings->selection;
    const bool older =
        (selection->group || selection->holdout.text) &&
        sf_schema_splits_as_in_format_1(sf_record_find(earlier, "run/input/columns"));
    if (older == selection->splits_as_in_format_1) return SF_OK;
    if (older && selection->group)
        sf_log("the earlier work is of format 1, and keeps its own features");
    attempt->amended = *attempt->settings;
    attempt->amended.selection.splits_as_in_format_1 = older;
    attempt->settings = &attempt->amended;
    return sf_attempt_open(attempt, error);
}

/* Turns the results of the tasks whose settings have risen back into their states. */
static void reopen_tasks(sf_attempt *attempt, const sf_settings *before, sf_record *earlier)
{
    sf_plan plan = sf_plan_create(attempt->settings, &attempt->context.table->schema);
    for (const sf_task *task = plan.tasks; task < plan.tasks + plan.count; task++) {
        const sf_record *results = sf_record_find(earlier, task->group);
        const char *key = sf_settings_find_rise(before, attempt->settings, task->type);
        if (!results || !key) continue;
        sf_record_put_copy(sf_record_group(earlier, "state"), task->group, results);
        sf_record_remove(earlier, task->group);
        snprintf(attempt->addition, sizeof attempt->addition, "%s to the %s", key, task->group);
    }
    sf_plan_clear(&plan);
}

sf_status sf_attempt_adopt(sf_attempt *attempt, sf_record *earlier, sf_error *error)
{
    sf_settings before;
    sf_ledger ledger = {0};
    sf_settings_recall(earlier, &before, error);
    if (!error->status) sf_settings_compare(&before, attempt->settings, false, error);
    if (!error->status) recall_split(attempt, earlier, error);
    if (!error->status) {
        ledger = sf_ledger_create(&attempt->context, attempt->settings);
        sf_ledger_resume(&ledger, earlier, &attempt->pacer, error);
    }
    if (!error->status) {
        reopen_tasks(attempt, &before, earlier);
        sf_ledger_free(&attempt->ledger);
        attempt->ledger = ledger;
        attempt->record = earlier;
    } else {
        sf_ledger_free(&ledger);
        sf_record_destroy(earlier);
    }
    sf_settings_clear(&before);
    return error->status;
}

void sf_attempt_describe(sf_attempt *attempt, const char *job_text)
{
    if (!attempt->record) attempt->record = sf_record_create();
    sf_record *run = sf_record_group(attempt->record, "run");
    const sf_record *restarts = sf_record_find(run, "restarts");
    const bool resumed = restarts && restarts->kind == SF_INTEGERS && restarts->count == 1 &&
                         *restarts->integers < INT64_MAX;
    sf_record_put_integer(run, "restarts", resumed ? *restarts->integers + 1 : 0);
    sf_record_put_text(run, "job", job_text);
    sf_strings settings = sf_settings_describe(attempt->settings);
    sf_record_put_texts(run, "settings", &settings);
    sf_strings_clear(&settings);
    sf_record_remove(run, "phases");
    sf_record_remove(run, "rank_bytes");
    sf_setup_describe(attempt->context.team, &attempt->kernels, run);
    sf_phases_enter(attempt->phases, SF_OTHER_PHASE);
}

sf_status sf_attempt_publish(sf_attempt *attempt, sf_error *error)
{
    sf_pacer_unwatch(&attempt->pacer);
    const sf_team *team = attempt->context.team;
    const sf_settings *settings = attempt->settings;
    sf_phases_save(attempt->phases, sf_record_group(attempt->record, "run"));
    sf_record_put_double(attempt->record, "run/seconds", sf_clock() - team->start_time);
    sf_archive_publish(team, attempt->claim, settings->output, SF_RESULTS, attempt->record, error);
    if (!error->status && team->rank == 0 && settings->checkpoint_folder)
        sf_checkpoints_remove(settings->checkpoint_folder, error);
    if (sf_team_agree(team, error) == SF_OK)
        sf_log("wrote %s in %.1f s", settings->output, sf_clock() - team->start_time);
    return error->status;
}

bool sf_attempt_finds(const sf_attempt *attempt, const char *path)
{
    bool found = attempt->context.team->rank == 0 && sf_path_exists(path);
    sf_team_broadcast(attempt->context.team, &found, sizeof found);
    return found;
}
