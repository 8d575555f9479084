/* An update is a run over the new partitions that stops at their sums, and then a merge. */
#include "job/update.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/log.h"
#include "job/executor/executor.h"
#include "job/inputs/arrivals.h"
#include "job/merge.h"
#include "job/settings/description.h"
#include "job/setup.h"
#include "runtime/signals.h"
#include "store/checkpoints.h"

typedef struct {
    sf_attempt attempt;
    sf_job *job;
    sf_record *old; /* the results, or null */
    sf_inventory held;
    bool has_ruling; /* see sf_arrivals */
} updater;

/* Settings that only choose columns may change, as when new partitions bring one more, so long as
 * there are partitions to show that the columns stay the same. */
static sf_status check_results(const updater *self, sf_error *error)
{
    sf_settings before, now = self->job->settings;
    if (sf_settings_recall(self->old, &before, error) == SF_OK) {
        if (now.files.count) {
            now.selection.features = before.selection.features;
            now.selection.exclude = before.selection.exclude;
        }
        sf_merge_check_part(self->old, &now, error);
    }
    sf_settings_clear(&before);
    return error->status;
}

/* Collective. */
static sf_status read_results(updater *self, sf_error *error)
{
    const sf_settings *settings = &self->job->settings;
    if (!sf_attempt_finds(&self->attempt, settings->output)) return error->status;
    if (sf_archive_read(self->attempt.context.team, settings->output, SF_RESULTS, &self->old,
                        error))
        return error->status;
    if (sf_inventory_load_held(&self->held, self->old, error) == SF_OK) {
        sf_arrivals_forget_gone(self->attempt.context.team, &self->held, settings->output,
                                &self->job->settings.files);
        check_results(self, error);
    }
    return sf_error_locate(error, "%s cannot be updated", settings->output);
}

/* Collective. Opens the table. With `pinned`, its features come in that order, whatever their order
 * in the first partition. */
static sf_status open_table(updater *self, const sf_schema *pinned, sf_error *error)
{
    sf_strings *features = &self->job->settings.selection.features;
    const sf_strings asked = *features;
    if (!pinned) return sf_attempt_open(&self->attempt, error);
    *features = (sf_strings){0};
    for (size_t f = 0; f < pinned->feature_count; f++)
        sf_strings_add(features, pinned->columns[f].name);
    sf_attempt_open(&self->attempt, error);
    sf_strings_clear(features);
    *features = asked;
    return error->status;
}

/* In any order. */
static bool have_same_names(const sf_schema *a, const sf_schema *b)
{
    sf_dictionary names = {0};
    for (size_t c = 0; c < a->count; c++)
        sf_dictionary_add(&names, sf_word_of_text(a->columns[c].name));
    bool same = a->count == b->count;
    for (size_t c = 0; same && c < b->count; c++)
        same = sf_dictionary_find(&names, sf_word_of_text(b->columns[c].name)) != SF_NOT_FOUND;
    sf_dictionary_clear(&names);
    return same;
}

/* Collective. Whether the table has the columns `before`, if need be once they are put in order. */
static bool has_columns(updater *self, const sf_schema *before, sf_error *difference)
{
    const sf_context *context = &self->attempt.context;
    if (sf_schema_compare(before, &context->table->schema, false, difference) == SF_OK) return true;
    if (!have_same_names(before, &context->table->schema)) return false;
    sf_error again = {0};
    if (open_table(self, before, &again)) return false;
    return sf_schema_compare(before, &context->table->schema, false, &again) == SF_OK;
}

/* Collective. */
static sf_status open_like_results(updater *self, sf_error *error)
{
    const sf_record *columns = sf_record_find(self->old, "run/input/columns");
    self->job->settings.selection.earlier_columns = columns;
    if (open_table(self, NULL, error) || !self->old) return error->status;
    sf_schema before;
    sf_error difference = {0};
    sf_schema_load(columns, &before, error);
    if (!error->status && !has_columns(self, &before, &difference))
        sf_fail(error, SF_INVALID,
                "%s cannot be updated: %s. Name the old features under [input] features, or give "
                "the new partitions the old columns",
                self->job->settings.output, difference.message);
    sf_schema_clear(&before);
    return error->status;
}

/* Collective. Replaces the job's files by the partitions that the results have not seen. */
static sf_status choose_files(updater *self, sf_error *error)
{
    sf_arrivals arrivals;
    sf_arrivals_find(&self->attempt, &self->held, &arrivals, error);
    sf_strings_clear(&self->job->settings.files);
    self->job->settings.files = arrivals.paths;
    self->has_ruling = arrivals.has_ruling;
    return error->status;
}

/* Collective. A checkpoint holds nothing that the partitions do not, so one that does not fit, as
 * when more have arrived since, is simply passed over. */
static sf_status fold_new_files(updater *self, sf_error *error)
{
    sf_attempt *attempt = &self->attempt;
    sf_record *earlier;
    sf_checkpoints_load(attempt->context.team, attempt->settings->checkpoint_folder, &earlier,
                        &attempt->last_checkpoint, error);
    if (earlier && sf_attempt_adopt(attempt, earlier, error) == SF_OK)
        sf_log("resuming from %s (%s)", attempt->last_checkpoint,
               sf_record_text(attempt->record, "state/activity", error));
    if (error->status == SF_INVALID) {
        sf_log("starting this update again, as its checkpoint does not fit: %s", error->message);
        *error = (sf_error){0};
    }
    if (error->status) return error->status;
    sf_attempt_describe(attempt, self->job->text);
    return sf_execute(attempt, (sf_execution_mode){.sums_only = self->old != NULL}, error);
}

/* Whether a setting that acts on the sums is not what it was. */
static bool wants_new_finish(const updater *self)
{
    sf_settings before;
    sf_error difference = {0};
    if (sf_settings_recall(self->old, &before, &difference) == SF_OK)
        sf_settings_compare(&before, &self->job->settings, false, &difference);
    sf_settings_clear(&before);
    return difference.status != SF_OK;
}

/* Collective. */
static sf_status merge_with_results(updater *self, sf_error *error)
{
    sf_attempt *attempt = &self->attempt;
    sf_record *news = attempt->record;
    attempt->record = NULL;
    sf_attempt_describe(attempt, self->job->text);
    const sf_part parts[] = {{attempt->settings->output, self->old}, {"the new partitions", news}};
    const size_t old_count = self->held.count;
    if (!news || sf_inventory_load_held(&self->held, news, error) == SF_OK) {
        sf_inventory_log_equals(&self->held, old_count);
        sf_merge_parts(attempt, (sf_part_list){parts, news ? 2 : 1}, &self->held, error);
    }
    sf_record_destroy(news);
    return error->status;
}

/* Collective. */
static sf_status update_results(updater *self, sf_error *error)
{
    sf_attempt *attempt = &self->attempt;
    const sf_settings *settings = attempt->settings;
    if (settings->files.count) {
        if (open_like_results(self, error)) return error->status;
        if (choose_files(self, error)) return error->status;
    }
    if (settings->files.count) {
        sf_log("new: %zu of %zu partitions", settings->files.count,
               attempt->context.table->paths.count);
        if (open_like_results(self, error)) return error->status;
        if (fold_new_files(self, error)) return error->status;
    } else if (!self->has_ruling && !wants_new_finish(self)) {
        sf_log("nothing is new: %s holds every partition", settings->output);
        if (attempt->context.team->rank == 0)
            sf_checkpoints_remove(settings->checkpoint_folder, error);
        return sf_team_agree(attempt->context.team, error);
    }
    if (self->old && merge_with_results(self, error)) return error->status;
    return sf_attempt_publish(attempt, error);
}

sf_status sf_job_update(const sf_team *team, sf_job *job, double time_limit, sf_error *error)
{
    sf_settings *settings = &job->settings;
    if (sf_settings_check_mergeable(settings, error)) return error->status;
    /* Apart from those of a run, which an update must neither resume nor remove. */
    char *folder = settings->checkpoint_folder;
    settings->checkpoint_folder = sf_format("%s/update", folder);

    updater self = {.job = job};
    sf_signals_catch();
    sf_attempt_begin(&self.attempt, team, settings, time_limit, error);
    if (!error->status)
        sf_setup_check_output(team, &(sf_table){0}, settings->output, SF_RESULTS, error);
    if (!error->status) sf_setup_claim(team, settings->output, &self.attempt.claim, error);
    if (!error->status) read_results(&self, error);
    if (!error->status) update_results(&self, error);
    if (!error->status && team->rank == 0) (void)rmdir(folder); /* unless it holds more */
    free(folder);
    sf_attempt_end(&self.attempt);
    sf_inventory_clear(&self.held);
    sf_record_destroy(self.old);
    return error->status;
}
