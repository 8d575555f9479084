#include "job/predict/scoring.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "job/predict/csv_output.h"
#include "job/setup.h"
#include "store/checkpoints.h"
#include "store/disk/drafts.h"
#include "store/disk/files.h"

static void create_work(sf_scoring *self)
{
    self->ledger = sf_ledger_create(&self->context, &self->predictor.settings);
    self->measurements = sf_measurements_create(self->predictor.table);
    self->gaps = sf_gap_counts_create(&self->predictor);
}

static void free_work(sf_scoring *self)
{
    sf_predictions_destroy(self->predictions);
    sf_gap_counts_destroy(self->gaps);
    sf_measurements_free(&self->measurements);
    sf_ledger_free(&self->ledger);
    free(self->draft);
    free(self->last_checkpoint);
    self->predictions = NULL;
    self->gaps = NULL;
    self->draft = self->last_checkpoint = NULL;
}

/* The path that the drafts of a format are named after, for the caller to free. */
static char *draft_stem(const sf_scoring *self, const char *format)
{
    return sf_format("%s/%s", self->subfolder, format);
}

/* On rank 0. */
static sf_status remove_drafts(const sf_scoring *self, sf_error *error)
{
    char *stem = draft_stem(self, "predictions"), *csv_stem = draft_stem(self, "csv");
    if (sf_claim_check(self->claim, error) == SF_OK) sf_drafts_remove(stem, error);
    if (!error->status) sf_drafts_remove(csv_stem, error);
    free(csv_stem);
    free(stem);
    return error->status;
}

/* On rank 0. */
static sf_status remove_work(const sf_scoring *self, sf_error *error)
{
    return remove_drafts(self, error) ? error->status
                                      : sf_checkpoints_remove(self->subfolder, error);
}

/* Collective. Settles the form of the predictions, and names this attempt's draft. */
static void plan_draft(sf_scoring *self)
{
    const sf_predictor *predictor = &self->predictor;
    sf_measurements_settle(&self->measurements);
    self->predictions = sf_predictions_create(
        predictor->team, (sf_predictions_plan){.name = predictor->request->output,
                                               .table = predictor->table,
                                               .outputs = predictor->shapes,
                                               .output_count = predictor->shape_count,
                                               .heap_starts = self->measurements.heap_starts,
                                               .block_starts = self->measurements.block_starts,
                                               .counts = sf_gap_counts_totals(self->gaps)});
    char *stem = draft_stem(self, "predictions");
    self->draft = sf_draft_name(stem);
    sf_team_broadcast_new(predictor->team, (void **)&self->draft,
                          &(size_t){strlen(self->draft) + 1});
    free(stem);
}

sf_status sf_scoring_start_draft(sf_scoring *self, sf_error *error)
{
    const sf_team *team = self->predictor.team;
    plan_draft(self);
    if (sf_measurements_rows(&self->measurements) == 0) {
        self->is_resumable = false;
        return sf_fail(error, SF_INVALID,
                       "--where is '%.400s', and it chooses none of the %" PRId64 " rows",
                       self->predictor.request->where, self->predictor.table->rows[SF_INPUT].end);
    }
    if (team->rank == 0 && remove_drafts(self, error) == SF_OK)
        sf_folder_create(self->subfolder, error);
    if (sf_team_agree(team, error)) return error->status;
    sf_record *description = sf_predictor_describe(&self->predictor);
    sf_predictions_start(self->predictions, self->draft, description, error);
    sf_record_destroy(description);
    return error->status;
}

sf_status sf_scoring_save(sf_scoring *self, const char *activity, sf_error *error)
{
    const sf_team *team = self->predictor.team;
    sf_record *record = sf_record_create(), *state = sf_record_group(record, "state");
    sf_ledger_save(&self->ledger, sf_record_group(record, "run/input"));
    sf_record_put_text(state, "activity", activity);
    sf_record_put_integer(state, "models", (int64_t)sf_predictor_hash_models(&self->predictor));
    sf_record_put_integer(state, "options", (int64_t)self->options_hash);
    sf_measurements_save(&self->measurements, sf_record_group(state, "text"));
    sf_record_put_copy(state, "counts", sf_gap_counts_totals(self->gaps));
    if (self->predictions)
        sf_predictions_save(self->predictions, sf_record_group(state, "draft"), error);
    if (!error->status)
        sf_checkpoints_add(team, self->claim, self->subfolder, record, &self->last_checkpoint,
                           error);
    if (!error->status) self->is_resumable = true;
    sf_record_destroy(record);
    return error->status;
}

/* On rank 0. Under its new name, the draft is out of reach of an attempt that was taken for dead.
 */
static sf_status inherit_draft(const sf_scoring *self, sf_error *error)
{
    char *stem = draft_stem(self, "predictions");
    sf_strings drafts = {0};
    sf_claim_check(self->claim, error);
    sf_drafts_list(stem, &drafts, error);
    if (drafts.count == 0) sf_fail(error, SF_INVALID, "its draft is gone");
    if (!error->status && rename(*drafts.items, self->draft))
        sf_fail(error, SF_FAILED, "cannot rename %s: %s", *drafts.items, strerror(errno));
    if (!error->status) sf_path_sync(self->subfolder, error);
    sf_strings_clear(&drafts);
    free(stem);
    return error->status;
}

/* Collective. */
static sf_status resume_draft(sf_scoring *self, const sf_record *state, sf_error *error)
{
    const sf_team *team = self->predictor.team;
    plan_draft(self);
    if (team->rank == 0) inherit_draft(self, error);
    if (sf_team_agree(team, error)) return error->status;
    sf_predictions_resume(self->predictions, self->draft, state,
                          &self->ledger.blocks[SF_FIRST_READING], error);
    for (bool checked = false; !error->status && !checked;) {
        if (sf_predictions_check(self->predictions, &checked, error) || checked) break;
        sf_pacer_poll(&self->pacer, team, "the saved predictions", error);
    }
    return error->status;
}

/* Collective. SF_INVALID says why the checkpoint is of no use. */
static sf_status adopt(sf_scoring *self, const sf_record *checkpoint, sf_error *error)
{
    const sf_record *state = sf_record_find(checkpoint, "state");
    if ((uint64_t)sf_record_integer(state, "models", error) !=
        sf_predictor_hash_models(&self->predictor))
        return sf_fail(error, SF_INVALID, "the model has changed since that work began");
    if ((uint64_t)sf_record_integer(state, "options", error) != self->options_hash)
        return sf_fail(error, SF_INVALID,
                       "the options, which include the columns to copy, have changed");
    if (sf_ledger_resume(&self->ledger, checkpoint, &self->pacer, error)) return error->status;
    sf_measurements_restore(&self->measurements, sf_record_find(state, "text"), error);
    sf_gap_counts_restore(self->gaps, sf_record_find(state, "counts"), error);
    const sf_record *draft = sf_record_find(state, "draft");
    if (!error->status && draft) resume_draft(self, draft, error);
    const char *activity = sf_record_text(state, "activity", error);
    if (!error->status) sf_log("resuming from %s (%s)", self->last_checkpoint, activity);
    return error->status;
}

/* Collective. */
static sf_status find_earlier_work(sf_scoring *self, sf_error *error)
{
    const sf_team *team = self->predictor.team;
    sf_record *checkpoint;
    sf_error own = {0};
    sf_checkpoints_load(team, self->subfolder, &checkpoint, &self->last_checkpoint, &own);
    const bool is_readable = checkpoint != NULL;
    if (checkpoint) adopt(self, checkpoint, &own);
    sf_record_destroy(checkpoint);
    if (own.status != SF_INVALID) {
        self->is_resumable = is_readable || own.status;
        *error = own;
        return error->status;
    }

    sf_log("starting over, since the work in %s cannot be used: %s", self->subfolder,
           is_readable ? own.message : "no checkpoint can be read");
    free_work(self);
    create_work(self);
    if (team->rank == 0) remove_work(self, error);
    return sf_team_agree(team, error);
}

/* Collective. */
static sf_status name_files(sf_scoring *self, const sf_team *team,
                            const sf_predict_request *request, sf_error *error)
{
    if (request->destination != SF_TO_STANDARD_OUTPUT)
        self->target = sf_path_follow(request->output);
    else if (sf_csv_output_make_folder(team, &self->temporary_folder, error) == SF_OK)
        self->target = sf_format("%s/output", self->temporary_folder);
    else
        return error->status;
    self->folder = sf_format("%s.ckpt", self->target);
    self->subfolder = sf_format("%s/predict", self->folder);
    return SF_OK;
}

/* Collective. */
static sf_status check_output(const sf_predictor *predictor, sf_error *error)
{
    const sf_predict_request *request = predictor->request;
    if (request->destination == SF_TO_STANDARD_OUTPUT) return SF_OK;
    if (request->destination == SF_TO_CSV_FILE) return sf_csv_output_check(predictor, error);
    return sf_setup_check_output(predictor->team, predictor->table, request->output, SF_PREDICTIONS,
                                 error);
}

sf_status sf_scoring_begin(sf_scoring *self, const sf_team *team, const sf_predict_request *request,
                           sf_error *error)
{
    *self = (sf_scoring){.predictor.team = team,
                         .pacer = sf_pacer_create(team->start_time, request->time_limit,
                                                  request->checkpoint_interval)};
    if (name_files(self, team, request, error)) return error->status;
    /* A job that is abandoned would leave its temporary folder behind. */
    if (!self->temporary_folder) sf_pacer_watch(&self->pacer, team, &self->claim);
    sf_predictor *predictor = &self->predictor;
    if (sf_predictor_open(predictor, team, request, self->folder, error)) return error->status;
    if (check_output(predictor, error)) return error->status;
    if (team->rank == 0) sf_checkpoints_check(self->subfolder, error);
    if (sf_team_agree(team, error)) return error->status;
    const char *claimed = self->temporary_folder ? self->target : request->output;
    if (sf_setup_claim(team, claimed, &self->claim, error)) return error->status;

    self->context =
        (sf_context){.team = team, .kernels = &predictor->kernels, .table = predictor->table};
    self->options_hash = sf_predictor_hash_options(predictor);
    create_work(self);
    return find_earlier_work(self, error);
}

/* Collective. Spells the draft into a second one, which becomes the output. */
static sf_status publish_csv(sf_scoring *self, sf_error *error)
{
    const sf_team *team = self->predictor.team;
    char *stem = draft_stem(self, "csv"), *text = sf_draft_name(stem);
    if (team->rank == 0) sf_drafts_remove(stem, error);
    sf_csv_output_write(team, self->draft, text, self->predictor.request->output, error);
    sf_pacer_unwatch(&self->pacer);
    if (team->rank == 0 && !error->status) sf_claim_publish(self->claim, text, self->target, error);
    if (team->rank == 0 && error->status) sf_draft_remove(text);
    free(text);
    free(stem);
    return error->status;
}

sf_status sf_scoring_publish(sf_scoring *self, sf_error *error)
{
    const sf_predictor *predictor = &self->predictor;
    const sf_destination destination = predictor->request->destination;
    const sf_row rows = sf_measurements_rows(&self->measurements);
    /* Spelling may take long, and all that it needs is in a checkpoint. */
    if (destination != SF_TO_CSV_FILE) sf_pacer_unwatch(&self->pacer);
    if (sf_gap_counts_report(self->gaps, rows, error)) {
        self->is_resumable = false;
        return error->status;
    }
    if (sf_predictions_finish(self->predictions, error)) return error->status;
    if (destination == SF_TO_CSV_FILE)
        publish_csv(self, error);
    else if (predictor->team->rank == 0 && destination == SF_TO_HDF5_FILE)
        sf_claim_publish(self->claim, self->draft, self->target, error);
    else if (predictor->team->rank == 0)
        sf_archive_read(NULL, self->draft, SF_PREDICTIONS, &self->to_print, error);
    if (sf_team_agree(predictor->team, error)) return error->status;
    self->is_resumable = false;
    if (destination != SF_TO_STANDARD_OUTPUT)
        sf_log("wrote %" PRId64 " rows to %s", rows, predictor->request->output);
    return SF_OK;
}

/* On rank 0. */
static void tidy_up(const sf_scoring *self, sf_error *error)
{
    sf_error lost = {0};
    if (error->status && sf_claim_check(self->claim, &lost) == SF_INVALID) {
        if (self->draft && !self->is_resumable) sf_draft_remove(self->draft);
        *error = lost;
    } else if (!self->is_resumable) {
        sf_error own = {0};
        if (remove_work(self, &own)) sf_fail(error, own.status, "%s", own.message);
    }
    /* Each stays if it holds anything. */
    (void)rmdir(self->subfolder);
    (void)rmdir(self->folder);
}

sf_status sf_scoring_end(sf_scoring *self, sf_error *error)
{
    const sf_team *team = self->predictor.team;
    sf_pacer_unwatch(&self->pacer);
    /* NFS keeps a removed file under another name for as long as it is open. */
    sf_predictions_destroy(self->predictions);
    self->predictions = NULL;
    sf_team_agree(team, error);
    if (self->claim) tidy_up(self, error);
    sf_claim_release(self->claim);
    if (self->temporary_folder && team->rank == 0) (void)rmdir(self->temporary_folder);
    free_work(self);
    sf_predictor_close(&self->predictor);
    free(self->subfolder);
    free(self->folder);
    free(self->target);
    free(self->temporary_folder);
    return sf_team_agree(team, error);
}
