/* Scoring partitions with the models of a results file. */
#ifndef SF_JOB_PREDICT_PREDICT_H
#define SF_JOB_PREDICT_PREDICT_H

#include "job/predict/request.h"
#include "runtime/team.h"

/* Collective. SF_STOPPED after a signal or at the time limit: the same request then carries on. */
sf_status sf_predict(const sf_team *team, const sf_predict_request *request, sf_error *error);

#endif
