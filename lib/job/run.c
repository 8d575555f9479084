#include "job/run.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "job/driver.h"
#include "job/start.h"
#include "runtime/signals.h"
#include "store/checkpoints.h"
#include "store/files.h"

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
    if (!error->status && !is_finished(attempt))
        sf_log("adding rounds to the trees in %s", settings->output);
    return error->status;
}

/* A partition that has only moved still has its name and its rows. */
static char *signature_of(const char *path, sf_row rows)
{
    return sf_format("%s/%lld", basename(path), (long long)rows);
}

/* One that is neither where it was nor among the table's, or null. */
static const char *find_gone(const sf_holdings *held, const sf_table *table)
{
    sf_dictionary present = {0};
    for (size_t i = 0; i < table->paths.count; i++) {
        char *signature = signature_of(table->paths.items[i], table->partitions[i].row_count);
        sf_dictionary_add(&present, sf_word_of_text(signature));
        free(signature);
    }
    const char *gone = NULL;
    for (size_t i = 0; !gone && i < held->paths.count; i++) {
        char *signature = signature_of(held->paths.items[i], held->fingerprints[i].rows);
        if (held->fingerprints[i].rows > 0 &&
            sf_dictionary_find(&present, sf_word_of_text(signature)) == SF_NOT_FOUND &&
            !sf_path_exists(held->paths.items[i]) && !sf_path_exists(held->locations.items[i]))
            gone = held->paths.items[i];
        free(signature);
    }
    sf_dictionary_clear(&present);
    return gone;
}

/* Collective. Results may be all that is left of some rows. Those that are damaged hold nothing to
 * keep. */
static sf_status protect_results(const sf_attempt *attempt, sf_error *error)
{
    const char *output = attempt->settings->output;
    if (attempt->context.team->rank == 0 && sf_path_exists(output)) {
        sf_record *results;
        sf_holdings held = {0};
        sf_error own = {0};
        if (sf_archive_read(NULL, output, SF_RESULTS, &results, &own) == SF_OK)
            sf_holdings_add(&held, results, &own);
        const char *gone = find_gone(&held, attempt->context.table);
        if (own.status == SF_FAILED) *error = own;
        if (gone)
            sf_fail(error, SF_INVALID,
                    "%s holds the rows of %s, which is gone, so it is never replaced; add new "
                    "partitions with 'shardfit update', or choose another output",
                    output, gone);
        sf_holdings_clear(&held);
        sf_record_destroy(results);
    }
    return sf_team_agree(attempt->context.team, error);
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
    return sf_driver_run(attempt, error) ? error->status : sf_attempt_publish(attempt, error);
}

sf_status sf_job_run(const sf_team *team, const sf_job *job, sf_run_options options,
                     sf_error *error)
{
    sf_attempt attempt;
    sf_signals_catch();
    if (!sf_attempt_begin(&attempt, team, &job->settings, options.time_limit, error) &&
        !sf_attempt_open(&attempt, error) &&
        !sf_start_claim(team, job->settings.output, &attempt.claim, error))
        attempt_job(&attempt, job, options.fresh, error);
    sf_attempt_end(&attempt);
    return error->status;
}
