/* The state of an iterated linear model's task, and the phases that it goes through. */
#ifndef SF_LINEAR_GLM_TASK_H
#define SF_LINEAR_GLM_TASK_H

#include "linear/errors/scores.h"
#include "linear/glm/results.h"
#include "linear/glm/rows/feed.h"
#include "linear/glm/steps/fits.h"
#include "linear/glm/steps/gram_path.h"
#include "stage/folding.h"

/* A job skips those that it has no need of. Checkpoints store these numbers. */
typedef enum {
    SF_GLM_PREPARE,  /* the frame's bases and fills */
    SF_GLM_CLASSES,  /* of a target that is not taken as a number */
    SF_GLM_FOLDS,    /* which rows each fold has */
    SF_GLM_GRAMS,    /* the whole path of least squares, in place of the next three */
    SF_GLM_MOMENTS,  /* of the columns */
    SF_GLM_CONSTANT, /* the constant model, where the moments do not give it */
    SF_GLM_PATH,     /* Newton's steps */
    SF_GLM_CHOOSE,   /* among several penalties */
    SF_GLM_NULL,     /* the constant model again, at a negative binomial's final α */
    SF_GLM_ASSESS,
    SF_GLM_SATURATE, /* the saturated log-likelihood, where that takes the scale */
    SF_GLM_ERRORS,   /* robust or clustered */
    SF_GLM_DONE
} sf_glm_phase;

/* Each part is {0} until its phase opens. */
typedef struct {
    sf_glm_phase phase;
    int64_t passes;
    bool is_reloading; /* this pass only brings the rows back into memory */

    sf_frame frame;
    sf_glm glm;
    sf_target target;
    sf_folding *folding;
    sf_feed feed;
    sf_glm_path path;
    sf_choice choice;
    sf_gram_path *grams;
    sf_part_moments moments;
    sf_iteration *constant_fit;
    sf_fits fits;
    sf_assessment assessment;
    sf_block_sums saturated;
    sf_scores *scores;

    sf_record *data;        /* owns the three arrays below */
    double *constant;       /* [parameters] the constant model */
    double *constant_alpha; /* of a negative binomial */
    sf_likelihood_terms *likelihood;
    sf_record *results;
} sf_glm_task;

/* All are collective but for those that take rows, which threads call at once, and the first. */
typedef struct {
    bool (*is_needed)(const sf_glm_task *self);

    /* Creates its parts. Either `begin` or `restore` follows; all three are optional. A resumed job
     * opens and restores every phase up to its own. */
    sf_status (*open)(sf_glm_task *self, sf_error *error);
    sf_status (*begin)(sf_glm_task *self, sf_error *error);
    sf_status (*restore)(sf_glm_task *self, const sf_record *state, sf_error *error);
    void (*save)(const sf_glm_task *self, sf_record *state);

    /* It takes either tiles or batches. */
    sf_status (*fold_tile)(sf_glm_task *self, const sf_rows *rows, sf_error *error);
    sf_batch_fold *fold_batch;
    void (*merge)(sf_glm_task *self);

    /* After each pass. Sets `*repeats` to whether it wants another. */
    sf_status (*advance)(sf_glm_task *self, bool *repeats, sf_error *error);
} sf_glm_phase_type;

/* Up to the first pass over batches; those that find the solutions; and those that judge them. */
extern const sf_glm_phase_type sf_glm_prepare_phase, sf_glm_classes_phase, sf_glm_folds_phase;
extern const sf_glm_phase_type sf_glm_grams_phase, sf_glm_moments_phase, sf_glm_constant_phase,
    sf_glm_path_phase, sf_glm_null_phase;
extern const sf_glm_phase_type sf_glm_choose_phase, sf_glm_assess_phase, sf_glm_saturate_phase,
    sf_glm_errors_phase;

/* Null for a target that is taken as a number. */
static inline const sf_target *sf_glm_task_classes(const sf_glm_task *self)
{
    return self->target.context ? &self->target : NULL;
}

static inline size_t sf_glm_task_chosen(const sf_glm_task *self)
{
    return self->path.count > 1 ? sf_choice_index(&self->choice) : 0;
}

#endif
