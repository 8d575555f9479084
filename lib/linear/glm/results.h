/* Writing /linear for an iterated model. Not collective. */
#ifndef SF_LINEAR_GLM_RESULTS_H
#define SF_LINEAR_GLM_RESULTS_H

#include "linear/glm/assessment.h"
#include "linear/glm/choice.h"
#include "linear/glm/steps/stepper.h"

typedef struct {
    const sf_assessment *assessment; /* with its sums merged */
    const sf_choice *choice;         /* null if there was only one penalty */
    const sf_precision *precision;   /* null if there is a penalty */
    int64_t rows;
} sf_glm_outcome;

/* What the log-likelihood is made of, but for the saturated model's. */
typedef struct {
    double scale, deviance;
    double parameters; /* for the AIC; NaN if there is none */
} sf_likelihood_terms;

/* All but the scores and the likelihood. Also logs what the user should know. */
sf_likelihood_terms sf_glm_write_results(sf_glm_outcome outcome, sf_record *results);

/* `saturated` is at the terms' scale. */
void sf_glm_write_likelihood(sf_likelihood_terms terms, double saturated, sf_record *results);

#endif
