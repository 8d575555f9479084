/* From a Gram matrix of the design to a candidate model for each ridge and target.
 *
 * A Gram matrix squares the condition, so each ridge is judged by how much it magnifies rounding:
 * its solutions are good as they are; or rough, and want a pass to polish them; or the rows must
 * first be factored by a second Gram pass. Functions are collective unless they say otherwise. */
#ifndef SF_LINEAR_FIT_H
#define SF_LINEAR_FIT_H

#include "core/sums.h"
#include "linear/gram/gram.h"
#include "linear/settings.h"
#include "linear/solve/projection.h"
#include "model/linear/predictor.h"

/* F design columns, T targets, L ridges. */
typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    const sf_linear_terms *terms;
    size_t columns, targets, ridges;

    sf_record *data; /* owns the arrays below, so that they are saved as one */
    double *weight, *rounding;
    double *means, *centres;     /* [F + T]; the second is 0 without an intercept */
    double *lengths, *factors;   /* [F + T] about the centres; their inverses, or 0 if left out */
    double *variances;           /* [F + T] about the means */
    double *tolerances;          /* [F] */
    double *coefficients;        /* [L][T][F] */
    double *intercepts;          /* [L][T] */
    double *residuals;           /* [L][T] Σw·(y − ŷ)² */
    double *conditions, *digits; /* [L] */
    double *freedoms;            /* [L] the effective number of coefficients */
    int64_t *ranks;              /* [L] */
    int64_t *rough;              /* [L] */
    int64_t *dependent;          /* [L][F] */
    /* [F + 1] For the ridge 0: the diagonal of (XᵀWX)⁻¹, the intercept's last. That is infinite if
     * other columns make a constant. The first is NaN if no standard error can be trusted. */
    double *inverse;

    /* [T][F + 1] Null unless weights are signed. See signed_errors.h; these are its square roots.
     */
    double *sandwich;

    sf_matrix *preconditioner; /* while a second Gram pass is wanted */
    sf_matrix *rows;           /* the triangular factor that it gave */

    /* With keyed blocks. The first stands for both of those. The second is the factor of the last
     * rough ridge, which saves its polish another. */
    sf_projection *projection;
    struct sf_factored_system *kept;
} sf_fit;

/* These two are not collective. */
sf_fit sf_fit_create(const sf_context *context, const sf_linear_settings *settings,
                     const sf_linear_terms *terms);
void sf_fit_free(sf_fit *fit); /* accepts {0} */

/* The terms' roles are set. Solves for every ridge, or else leaves a preconditioner or a
 * projection. Where the rows are gone, it takes rough solutions as they are, or refuses. */
sf_status sf_fit_first(sf_fit *fit, const sf_gram *gram, sf_error *error);

/* Solves for the ridges that are left, from the Gram matrix of the preconditioned rows. */
void sf_fit_second(sf_fit *fit, const sf_gram *second);

/* Not collective. The ridges whose solutions are rough. */
size_t sf_fit_rough_count(const sf_fit *fit);

/* Corrects the rough solutions from their residuals r. For each of them, and each target, `sums`
 * holds Σw·r·x for the F columns, Σw·r and Σw·r². */
void sf_fit_polish(sf_fit *fit, const sf_gram *gram, const sf_sums *sums);

void sf_fit_save(const sf_fit *fit, sf_record *state);
sf_status sf_fit_restore(sf_fit *fit, const sf_gram *gram, const sf_record *state, sf_error *error);

#endif
