#include "linear/covariance/estimates.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

size_t *sf_covariance_columns(const sf_schema *schema, size_t *count)
{
    size_t *columns = sf_numeric_columns(schema, count);
    while (*count > 0 && columns[*count - 1] >= schema->feature_count) --*count;
    return columns;
}

sf_status sf_covariance_check(const sf_schema *schema, const sf_covariance_settings *settings,
                              size_t most, sf_error *error)
{
    size_t count;
    free(sf_covariance_columns(schema, &count));
    if (count == 0 || count > most)
        return sf_fail(error, SF_INVALID,
                       "covariance takes from 1 to %zu numeric features, and the job has %zu; see "
                       "[input] features",
                       most, count);
    if ((size_t)settings->components > count)
        return sf_fail(error, SF_INVALID,
                       "[covariance] components is %" PRId64
                       ", and there are only %zu numeric features",
                       settings->components, count);
    return SF_OK;
}

double sf_to_covariance(const void *scale, size_t row, size_t column, double product)
{
    const sf_product_scale *by = scale;
    return (row == column ? by->squares[row] : product) / (by->weight - 1);
}

double sf_to_correlation(const void *scale, size_t row, size_t column, double product)
{
    const sf_product_scale *by = scale;
    const double *squares = by->squares;
    if (squares[row] == 0 || squares[column] == 0) return by->if_constant;
    if (row == column) return 1;
    return fmax(fmin(product / sqrt(squares[row]) / sqrt(squares[column]), 1), -1);
}

/* Makes the entry of the greatest magnitude positive; of several that rounding could swap, the
 * first. */
static void copy_with_sign(const double *vector, size_t count, double *component)
{
    double greatest = 0;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) greatest = fmax(greatest, fabs(vector[i]));
    while (fabs(vector[first]) < greatest * (1 - 1e-9)) first++;
    for (size_t i = 0; i < count; i++)
        component[i] = (vector[first] < 0 ? -vector[i] : vector[i]) + 0.0;
}

void sf_components_take(const sf_components *out, const double *values, const double *vectors)
{
    const size_t count = out->columns;
    double total = 0;
    for (size_t i = 0; i < count; i++) total += fmax(values[i], 0);
    for (size_t k = 0; k < out->kept; k++) {
        copy_with_sign(vectors + (out->kept - 1 - k) * count, count, out->components + k * count);
        out->variances[k] = fmax(values[count - 1 - k], 0);
        out->ratios[k] = out->variances[k] / total;
    }
}
