/* The penalties that a job tries, and each fit's solution at each. Nothing here is collective. */
#ifndef SF_LINEAR_GLM_STEPS_PATH_H
#define SF_LINEAR_GLM_STEPS_PATH_H

#include "linear/glm/rows/moments.h"

/* Arrays of `count` are in the job's order. */
typedef struct {
    const sf_glm *glm;
    size_t count;
    size_t *order; /* [count] from the strongest penalty to the weakest, as they are solved */

    sf_record *data;   /* owns the arrays below, so that they are saved as one */
    double *strengths; /* [count] the values of lambda, or of the ridge */
    double *solutions; /* [fits][count][parameters] */
    double *deviances; /* [count] of the fit to all rows, like the next two */
    double *alphas;    /* [count] of a negative binomial */
    double *steps;     /* [count] */
} sf_glm_path;

sf_glm_path sf_glm_path_create(const sf_glm *glm);
void sf_glm_path_free(sf_glm_path *path); /* accepts {0} */

static inline double *sf_glm_solution(const sf_glm_path *path, size_t fit, size_t index)
{
    return path->solutions + (fit * path->count + index) * path->glm->parameters;
}

/* For `lambda = auto`: sets the strengths, from the gradient of the log-likelihood at the constant
 * model of all `rows`. */
void sf_glm_path_spread(sf_glm_path *path, const sf_fit_moments *moments, const double *gradient,
                        int64_t rows);

/* Whether the first solution of the fit to all rows is known to be the constant model, where
 * rounding might leave it a coefficient that should be 0. */
bool sf_glm_path_starts_constant(const sf_glm_path *path);

/* What is added to half the deviance: Σ l1·|parameter| + l2·parameter² / 2. Arrays are
 * [parameters]. An infinite l1 keeps a parameter where it is. */
typedef struct {
    double *l1, *l2;
} sf_penalty;

sf_penalty sf_penalty_create(const sf_glm *glm);
void sf_penalty_free(sf_penalty *penalty); /* accepts {0} */

/* For a fit with these moments, at a value of lambda or of the ridge. */
void sf_penalty_set(sf_penalty *penalty, const sf_glm *glm, const sf_fit_moments *moments,
                    double strength);

double sf_penalty_value(const sf_penalty *penalty, const double *parameters, size_t count);

#endif
