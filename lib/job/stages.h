/* The one table of stages. Nothing else in this folder knows a stage by name. */
#ifndef SF_JOB_STAGES_H
#define SF_JOB_STAGES_H

#include "model/predictor.h"
#include "stage/stage.h"

typedef struct {
    const sf_stage_type *type;
    const sf_model_type *model; /* how `predict` loads its results, or null */
} sf_job_stage;

/* In the order in which they run and their settings are recorded. A helper comes before the stages
 * that need it. */
extern const sf_job_stage sf_job_stages[];
extern const size_t sf_job_stage_count;

#endif
