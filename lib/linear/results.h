/* Choosing among the candidate models, and writing /linear. Not collective. */
#ifndef SF_LINEAR_RESULTS_H
#define SF_LINEAR_RESULTS_H

#include "linear/fit.h"
#include "linear/frame.h"

/* The RMSE on the validation rows. */
typedef struct {
    double *candidates; /* [ridges][targets] */
    double *constants;  /* [targets] of the training mean */
} sf_validation_scores;

/* Each target keeps the ridge with the best of `scores`, or if they are null, the best by
 * generalised cross-validation. */
void sf_linear_write_results(const sf_fit *fit, const sf_frame *frame,
                             const sf_validation_scores *scores, sf_record *results);

#endif
