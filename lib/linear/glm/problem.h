/* What all parts of an iterated linear model share. Functions are not collective unless they
 * say so.
 *
 * A model's parameters are [outputs][columns + 1]: a coefficient for each design column, and then
 * the intercept. That is the intercept of the columns less their `centres`, so that a column far
 * from zero costs the margins no digits. */
#ifndef SF_LINEAR_GLM_PROBLEM_H
#define SF_LINEAR_GLM_PROBLEM_H

#include "linear/algebra/matrix.h"
#include "linear/frame.h"
#include "linear/glm/substitutions.h"
#include "model/linear/family.h"
#include "rows/folds.h"

/* Fits are numbered: that to all rows, and then one for each fold. */
enum { SF_WHOLE_FIT = 0 };

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    const sf_linear_terms *terms;
    sf_grid *grid;
    sf_distribution distribution;
    const sf_folds *folds; /* or null */
    sf_strings classes;    /* their names, unless the target is taken as a number */
    size_t columns, outputs, parameters;

    /* The design columns without levels, which batches hold ready. */
    size_t dense_count;
    size_t *dense;   /* [dense_count] */
    size_t *places;  /* [columns] in `dense`, or SF_NOT_FOUND */
    double *centres; /* [columns]; 0 for those with levels, and for all without an intercept */

    sf_substitutions substitutions; /* if it has any, all centres are 0 */
} sf_glm;

/* These two are collective. Its classes and its folds are for the caller to set. */
sf_glm sf_glm_create(const sf_frame *frame);
void sf_glm_free(sf_glm *glm); /* accepts {0} */

/* Takes over `classes`. */
void sf_glm_set_classes(sf_glm *glm, sf_strings classes);

static inline size_t sf_glm_intercept(const sf_glm *glm, size_t output)
{
    return output * (glm->columns + 1) + glm->columns;
}

static inline size_t sf_glm_fit_count(const sf_glm *glm)
{
    return 1 + (glm->folds ? glm->folds->count : 0);
}

static inline size_t sf_glm_part_count(const sf_glm *glm)
{
    return glm->folds ? sf_folds_parts(glm->folds) : 1;
}

static inline bool sf_glm_is_fitted_to(const sf_glm *glm, size_t fit, size_t part)
{
    return fit == SF_WHOLE_FIT || sf_fold_is_fitted_to(glm->folds, fit - 1, part);
}

/* From the columns' means, [columns]. */
void sf_glm_set_centres(sf_glm *glm, const double *means);

/* Refuses a part of the folds whose usable rows have no weight. */
sf_status sf_glm_check_part(const sf_glm *glm, double weight, sf_error *error);

/* [columns] What the design's own columns are taken about, once the substitutions are undone. */
static inline const double *sf_glm_origins(const sf_glm *glm)
{
    return glm->substitutions.count ? glm->substitutions.origins : glm->centres;
}

/* The intercept of the columns themselves, from one output's parameters without substitutions. */
double sf_glm_plain_intercept(const sf_glm *glm, const double *parameters);

const char *sf_glm_target_name(const sf_glm *glm);

/* Puts the name of a fit's fold, if it has one, before the recorded message. */
sf_status sf_glm_blame_fold(size_t fit, sf_error *error);

#endif
