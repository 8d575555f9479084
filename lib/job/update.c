/* An update is a run over the new partitions that stops at their sums, and then a merge. */
#include "job/update.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/bits.h"
#include "core/log.h"
#include "core/memory.h"
#include "job/driver.h"
#include "job/merge.h"
#include "job/start.h"
#include "runtime/signals.h"
#include "store/checkpoints.h"
#include "store/files.h"
#include "table/paths.h"

typedef struct {
    sf_attempt attempt;
    sf_job *job;
    sf_record *old; /* the results, or null */
    sf_holdings held;
} updater;

static bool is_among(const sf_dictionary *set, sf_word word)
{
    return sf_dictionary_find(set, word) != SF_NOT_FOUND;
}

/* Whether an item of [input] files is the folder of a partition that is held, or a glob that takes
 * in either. */
static bool covers_held(const sf_holdings *held, const char *item)
{
    char *pattern = sf_text_copy(item);
    for (size_t end = strlen(pattern); end > 0 && pattern[end - 1] == '/';) pattern[--end] = '\0';
    bool covers = false;
    for (size_t i = 0; !covers && i < held->paths.count; i++)
        covers = fnmatch(pattern, held->paths.items[i], FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    free(pattern);
    return covers;
}

static bool holds_no_partition(char *path, const char *output)
{
    if (!sf_path_is_folder(path)) return sf_paths_are_same(path, output);
    sf_strings found = {0};
    const bool empty =
        access(path, R_OK | X_OK) == 0 &&
        sf_paths_expand(&(sf_strings){&path, 1}, output, &found, &(sf_error){0}) == SF_INVALID;
    sf_strings_clear(&found);
    return empty;
}

static int stop_unless_absent(const char *path, int cause)
{
    (void)path;
    return cause != ENOENT;
}

/* A folder that cannot be listed may hold new partitions. */
static bool stands_for_nothing(char *item, const char *output)
{
    if (sf_path_exists(item)) return holds_no_partition(item, output);
    glob_t matches;
    const int outcome = glob(item, GLOB_NOSORT | GLOB_TILDE, stop_unless_absent, &matches);
    bool empty = outcome == 0 || outcome == GLOB_NOMATCH;
    for (size_t i = 0; empty && outcome == 0 && i < matches.gl_pathc; i++)
        empty = holds_no_partition(matches.gl_pathv[i], output);
    globfree(&matches);
    return empty;
}

/* Collective. A job may still name old partitions that are gone. An item that never stood for one
 * may be a slip of the pen, and stays to be refused. */
static void forget_gone_files(updater *self)
{
    const sf_team *team = self->attempt.context.team;
    sf_strings *files = &self->job->settings.files, kept = {0};
    sf_dictionary known = {0};
    for (size_t i = 0; i < self->held.paths.count; i++)
        sf_dictionary_add(&known, sf_word_of_text(self->held.paths.items[i]));
    bool *gone = sf_alloc(files->count, sizeof *gone);
    for (size_t i = 0; team->rank == 0 && i < files->count; i++)
        gone[i] = stands_for_nothing(files->items[i], self->job->settings.output) &&
                  (is_among(&known, sf_word_of_text(files->items[i])) ||
                   covers_held(&self->held, files->items[i]));
    sf_team_broadcast(team, gone, files->count * sizeof *gone);
    for (size_t i = 0; i < files->count; i++)
        if (!gone[i]) sf_strings_add(&kept, files->items[i]);
    free(gone);
    sf_dictionary_clear(&known);
    sf_strings_clear(files);
    *files = kept;
}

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
    if (!sf_attempt_finds(&self->attempt, settings->output) ||
        sf_archive_read(self->attempt.context.team, settings->output, SF_RESULTS, &self->old,
                        error))
        return error->status;
    if (sf_holdings_add(&self->held, self->old, error) == SF_OK) {
        forget_gone_files(self);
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
        same = is_among(&names, sf_word_of_text(b->columns[c].name));
    sf_dictionary_clear(&names);
    return same;
}

/* Collective. */
static sf_status open_like_results(updater *self, sf_error *error)
{
    if (open_table(self, NULL, error) || !self->old) return error->status;
    const sf_context *context = &self->attempt.context;
    sf_schema before;
    sf_error difference = {0};
    if (!sf_schema_load(sf_record_find(self->old, "run/input/columns"), &before, error) &&
        sf_schema_compare(&before, &context->table->schema, false, &difference)) {
        sf_error again = {0};
        if (!have_same_names(&before, &context->table->schema) ||
            open_table(self, &before, &again) ||
            sf_schema_compare(&before, &context->table->schema, false, &again))
            sf_fail(error, SF_INVALID,
                    "%s cannot be updated: %s. Name the old features under [input] features, "
                    "or give the new partitions the old columns",
                    self->job->settings.output, difference.message);
    }
    sf_schema_clear(&before);
    return error->status;
}

static uint64_t state_of(const char *path, uint64_t stamp)
{
    return sf_word_of_text(path).hash + sf_mix(stamp);
}

/* What is known of each of the table's partitions before it is hashed. */
typedef enum { UNCHANGED, NEW, NEW_PATH_OR_COPY, KNOWN_PATH } verdict;

/* On rank 0, which has the locations. Only a partition with the length of another can be its copy.
 */
static void judge_partitions(const updater *self, verdict *verdicts)
{
    const sf_table *table = self->attempt.context.table;
    const sf_holdings *held = &self->held;
    sf_dictionary paths = {0}, states = {0}, lengths = {0}, shared_lengths = {0};
    for (size_t i = 0; i < held->paths.count; i++) {
        if (held->fingerprints[i].rows == 0) continue;
        sf_dictionary_add(&paths, sf_word_of_text(held->paths.items[i]));
        sf_dictionary_add(&paths, sf_word_of_text(held->locations.items[i]));
        sf_dictionary_add(
            &states, sf_word_of(&(uint64_t){state_of(held->locations.items[i], held->stamps[i])},
                                sizeof(uint64_t)));
        sf_dictionary_add(&lengths, sf_word_of(&held->fingerprints[i].rows, sizeof(sf_row)));
    }
    for (size_t i = 0; i < table->paths.count; i++) {
        const sf_partition *own = &table->partitions[i];
        const char *location = self->attempt.ledger.locations.items[i];
        const sf_word length = sf_word_of(&own->row_count, sizeof(sf_row));
        verdicts[i] =
            is_among(&states, sf_word_of(&(uint64_t){state_of(location, own->stamp.modified)},
                                         sizeof(uint64_t)))
                ? UNCHANGED
            : is_among(&paths, sf_word_of_text(own->path)) ||
                    is_among(&paths, sf_word_of_text(location))
                ? KNOWN_PATH
            : own->row_count == 0 ? UNCHANGED
                                  : NEW;
        if (verdicts[i] == NEW)
            sf_dictionary_add(is_among(&lengths, length) ? &shared_lengths : &lengths, length);
    }
    for (size_t i = 0; i < table->paths.count; i++)
        if (verdicts[i] == NEW &&
            is_among(&shared_lengths, sf_word_of(&table->partitions[i].row_count, sizeof(sf_row))))
            verdicts[i] = NEW_PATH_OR_COPY;
    sf_dictionary *sets[] = {&paths, &states, &lengths, &shared_lengths};
    for (size_t i = 0; i < SF_COUNT(sets); i++) sf_dictionary_clear(sets[i]);
}

static void list_unseen(const updater *self, const verdict *verdicts,
                        const sf_fingerprint *fingerprints, sf_strings *unseen, sf_error *error)
{
    const sf_strings *paths = &self->attempt.context.table->paths;
    sf_dictionary seen = {0};
    sf_strings copies = {0};
    for (size_t i = 0; i < self->held.paths.count; i++)
        sf_dictionary_add(&seen, sf_word_of(&self->held.fingerprints[i], sizeof *fingerprints));
    for (size_t i = 0; i < paths->count; i++) {
        const sf_word own = sf_word_of(&fingerprints[i], sizeof *fingerprints);
        if (verdicts[i] == KNOWN_PATH && !is_among(&seen, own))
            sf_fail(error, SF_INVALID,
                    "%s has other rows than %s holds from it, and rows cannot be taken out; put "
                    "new rows in new partitions, or start over with 'shardfit run --fresh'",
                    paths->items[i], self->job->settings.output);
        if (verdicts[i] == NEW) sf_strings_add(unseen, paths->items[i]);
        if (verdicts[i] != NEW_PATH_OR_COPY) continue;
        sf_strings_add(is_among(&seen, own) ? &copies : unseen, paths->items[i]);
        sf_dictionary_add(&seen, own);
    }
    char *listed = sf_strings_join(&copies, 4);
    if (copies.count && !error->status)
        sf_log("passing over files whose rows are counted already: %s", listed);
    free(listed);
    sf_strings_clear(&copies);
    sf_dictionary_clear(&seen);
}

/* Collective. Replaces the job's files by the partitions that the results have not seen. */
static sf_status choose_files(updater *self, sf_error *error)
{
    sf_attempt *attempt = &self->attempt;
    const size_t count = attempt->context.table->paths.count;
    verdict *verdicts = sf_alloc(count, sizeof *verdicts);
    if (attempt->context.team->rank == 0) judge_partitions(self, verdicts);
    sf_team_broadcast(attempt->context.team, verdicts, count * sizeof *verdicts);

    bool *doubtful = sf_alloc(count, sizeof *doubtful);
    sf_fingerprint *fingerprints = sf_alloc(count, sizeof *fingerprints);
    for (size_t i = 0; i < count; i++)
        doubtful[i] = verdicts[i] == NEW_PATH_OR_COPY || verdicts[i] == KNOWN_PATH;
    sf_strings_clear(&self->job->settings.files);
    if (sf_ledger_identify(&attempt->ledger, doubtful, &attempt->pacer, fingerprints, error) ==
        SF_OK)
        list_unseen(self, verdicts, fingerprints, &self->job->settings.files, error);
    free(fingerprints);
    free(doubtful);
    free(verdicts);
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
    attempt->sums_only = self->old != NULL;
    return sf_driver_run(attempt, error);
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
    sf_merge_parts(attempt, parts, news ? 2 : 1, error);
    sf_record_destroy(news);
    return error->status;
}

/* Collective. */
static sf_status update_results(updater *self, sf_error *error)
{
    sf_attempt *attempt = &self->attempt;
    const sf_settings *settings = attempt->settings;
    if (settings->files.count && (open_like_results(self, error) || choose_files(self, error)))
        return error->status;
    if (settings->files.count) {
        sf_log("new: %zu of %zu partitions", settings->files.count,
               attempt->context.table->paths.count);
        if (open_like_results(self, error) || fold_new_files(self, error)) return error->status;
    } else if (!wants_new_finish(self)) {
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
    if (!sf_attempt_begin(&self.attempt, team, settings, time_limit, error) &&
        !sf_start_check_output(team, &(sf_table){0}, settings->output, SF_RESULTS, error) &&
        !sf_start_claim(team, settings->output, &self.attempt.claim, error) &&
        !read_results(&self, error))
        update_results(&self, error);
    if (!error->status && team->rank == 0) (void)rmdir(folder); /* unless it holds more */
    free(folder);
    sf_attempt_end(&self.attempt);
    sf_holdings_clear(&self.held);
    sf_record_destroy(self.old);
    return error->status;
}
