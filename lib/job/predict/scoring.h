/* How far `predict` has come, and the checkpoints that carry this over to the next attempt.
 *
 * The folder OUTPUT.ckpt/predict holds them and the draft. A checkpoint holds no predictions: it
 * says which blocks of the draft are on disk. All is collective. */
#ifndef SF_JOB_PREDICT_SCORING_H
#define SF_JOB_PREDICT_SCORING_H

#include "job/inputs/ledger.h"
#include "job/predict/gap_counts.h"
#include "job/predict/measurements.h"

typedef struct {
    sf_predictor predictor;
    sf_pacer pacer;
    sf_claim *claim;
    char *target;             /* the output, or the file that it links to */
    char *folder, *subfolder; /* OUTPUT.ckpt, and `predict` in it */

    sf_context context;
    uint64_t options_hash;
    /* Its scan is the measuring, and its first reading the scoring. */
    sf_ledger ledger;
    sf_reading reading; /* of the pass that is under way */
    sf_measurements measurements;
    sf_gap_counts *gaps;
    sf_predictions *predictions; /* null until all is measured */
    char *draft;

    /* For standard output: the folder that holds a stand-in for the target; and on rank 0 the
     * finished predictions, which outlive their file and which the caller destroys. */
    char *temporary_folder;
    sf_record *to_print;

    char *last_checkpoint;
    bool is_resumable; /* a checkpoint of this work is in the folder */
} sf_scoring;

/* Opens the predictor, claims the output, and takes over what an earlier attempt saved. Work that
 * is of other models, options or input, or that is damaged, is removed, as finished predictions
 * would be replaced. `self` must be ended whatever the outcome, and must not move. */
sf_status sf_scoring_begin(sf_scoring *self, const sf_team *team, const sf_predict_request *request,
                           sf_error *error);

/* Once all is measured. Refuses a filter that chooses no row. */
sf_status sf_scoring_start_draft(sf_scoring *self, sf_error *error);

/* Saves the blocks that the ledger holds; the counts of gaps and the sizes must be merged up to
 * them. */
sf_status sf_scoring_save(sf_scoring *self, const char *activity, sf_error *error);

/* After the last block. Makes the output of the draft, unless no row could be scored. */
sf_status sf_scoring_publish(sf_scoring *self, sf_error *error);

/* Removes the folder unless a later attempt can use it. `error` holds the ranks' common outcome. */
sf_status sf_scoring_end(sf_scoring *self, sf_error *error);

#endif
