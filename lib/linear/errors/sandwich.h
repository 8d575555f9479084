/* The covariance of a model's coefficients, H⁻¹·meat·H⁻¹, and the tests that follow from it, by the
 * conventions of fixest. Nothing here is collective. */
#ifndef SF_LINEAR_ERRORS_SANDWICH_H
#define SF_LINEAR_ERRORS_SANDWICH_H

#include "linear/errors/cluster_sums.h"
#include "linear/glm/substitutions.h"
#include "linear/settings.h"
#include "model/linear/terms.h"

/* Every rank holds several square matrices of this order. */
enum { SF_MAX_SANDWICH_ORDER = 4096 };

/* Parameters are [outputs][design.count + 1], with the intercept last, and matrices are square. */
typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    const sf_linear_terms *terms;
    sf_distribution distribution;
    size_t outputs;
    const double *centres; /* [design.count] that the columns were taken about; or null */
    const sf_substitutions *substitutions; /* that the columns then went through; or null */
    const bool *is_determined;

    const double *hessian; /* at a dispersion of 1 */
    const double *robust;  /* Σ s·sᵀ over the rows' scores; null for classical errors */
    const sf_cluster_sums *clusters; /* null unless the errors are clustered */
    double dispersion;               /* for classical errors */

    double rows;
    double parameters; /* K in the corrections for small samples */
} sf_sandwich;

double sf_sandwich_bytes(size_t order);

/* Adds the tests to `results`, which hold the coefficients, in place of any that they have. Refuses
 * a way with only one cluster. */
sf_status sf_sandwich_write(const sf_sandwich *sandwich, sf_record *results, sf_error *error);

/* Prints what `shardfit check` has to say of the errors. */
void sf_sandwich_explain(const sf_linear_settings *settings);

#endif
