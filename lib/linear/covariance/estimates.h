/* From centred sums of products to covariances, correlations and principal components, for a whole
 * table and for one group alike. Nothing here is collective. */
#ifndef SF_LINEAR_COVARIANCE_ESTIMATES_H
#define SF_LINEAR_COVARIANCE_ESTIMATES_H

#include "linear/covariance/settings.h"
#include "stage/stage.h"

/* The columns of the schema that the stage covers. The caller frees the list. */
size_t *sf_covariance_columns(const sf_schema *schema, size_t *count);

/* Refuses too few columns for the components, and more than `most`. */
sf_status sf_covariance_check(const sf_schema *schema, const sf_covariance_settings *settings,
                              size_t most, sf_error *error);

/* A covariance is over the total weight less 1. Weights that were scaled to add up to 1 leave only
 * their rounding of that. */
static inline bool sf_has_covariance(double weight)
{
    return weight > 1 + 1e-6;
}

typedef struct {
    double weight;
    const double *squares; /* [columns] each one's product with itself */
    double if_constant;    /* the correlation of a constant column */
} sf_product_scale;

/* Both are an sf_entry_map from products, with an sf_product_scale for the context. */
double sf_to_covariance(const void *scale, size_t row, size_t column, double product);
double sf_to_correlation(const void *scale, size_t row, size_t column, double product);

typedef struct {
    size_t kept, columns;
    double *components;         /* [kept][columns] */
    double *variances, *ratios; /* [kept] */
} sf_components;

/* `values` is [columns], and rises; `vectors` is [kept][columns], for the last of those. */
void sf_components_take(const sf_components *out, const double *values, const double *vectors);

#endif
