/* From a sample of rows to the summaries that the results keep; see model/explain/sampled.h. Not
 * collective.
 */
#ifndef SF_JOB_SAMPLE_KEEPING_H
#define SF_JOB_SAMPLE_KEEPING_H

#include "job/stages.h"
#include "model/explain/sampler.h"

static inline bool sf_stage_is_sampled(const sf_job_stage *stage)
{
    return stage->model && stage->type->is_model;
}

/* The sample's values are the features, and any offset. If it has no rows, `context` is null. A
 * model that cannot score it is logged, since no plot is worth the failure of a finished job. */
void sf_sample_keep(const sf_context *context, const sf_sample *sample, sf_record *results);

#endif
