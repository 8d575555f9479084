/* Scoring partitions with the models of a results file. */
#ifndef SF_JOB_PREDICT_PREDICT_H
#define SF_JOB_PREDICT_PREDICT_H

#include "core/text.h"
#include "runtime/team.h"

typedef struct {
    const char *results, *output;
    sf_strings files, keep;
    const char *path; /* of the table, or null for the job's */
    bool shap;
    double time_limit; /* seconds from the start of the team; may be infinite */
    double checkpoint_interval;
} sf_predict_request;

/* Collective. SF_STOPPED after a signal or at the time limit: the same request then carries on. */
sf_status sf_predict(const sf_team *team, const sf_predict_request *request, sf_error *error);

#endif
