/* One stage's finished models, as they score the rows that they were not fitted to: a model for
 * each fold, or the one model for validation rows. Functions are collective only if they say so. */
#ifndef SF_JOB_HELD_OUT_MODELS_H
#define SF_JOB_HELD_OUT_MODELS_H

#include "job/settings/settings.h"
#include "job/stages.h"
#include "model/target.h"
#include "stage/folding.h"

/* The fold of a row that no model scores. */
enum { SF_NO_FOLD = -1 };

typedef struct {
    const sf_context *context;
    const sf_model_type *type;
    const char *name;
    const sf_record *results;
    size_t count, outputs;
    sf_record *fold_results; /* [count] with folds */
    void **loaded;           /* [count] */

    sf_folding *folding; /* or null; it needs its passes before any row is scored */
    sf_target classes;   /* if the folds spread named classes; else {0} */
    int64_t *dealt;      /* [threads][classes] see sf_folds_assign */
} sf_held_out_models;

/* Collective. `results` are the stage's, and `context` has the levels; both outlive the models,
 * which must be closed whatever the outcome. */
sf_status sf_held_out_models_open(sf_held_out_models *self, const sf_context *context,
                                  const sf_settings *settings, const sf_job_stage *stage,
                                  const sf_record *results, sf_error *error);
void sf_held_out_models_close(sf_held_out_models *self);

/* Threads may call these two at once. The first is for the passes of the folding. */
sf_status sf_held_out_models_tally(const sf_held_out_models *self, const sf_rows *rows,
                                   sf_error *error);

/* For the rows of the tile before any filter, sets `folds`, and `predictions`, [rows][outputs]. A
 * row that no model scores gets SF_NO_FOLD and NaN. */
sf_status sf_held_out_models_predict(const sf_held_out_models *self, const sf_rows *rows,
                                     int64_t *folds, double *predictions, sf_error *error);

#endif
