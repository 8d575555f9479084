/* Why a group has no model, or no covariance. Nothing here is collective. */
#ifndef SF_LINEAR_GROUPED_REASONS_H
#define SF_LINEAR_GROUPED_REASONS_H

#include <math.h>

#include "store/record.h"

/* Results store these numbers. */
typedef enum {
    SF_NO_REASON,
    SF_TOO_FEW_ROWS,
    SF_TOO_LITTLE_WEIGHT,
    SF_CONSTANT_COLUMN,
    SF_DEPENDENT_COLUMN,
    SF_EXTREME_VALUES,
    SF_ROUNDED_INTEGERS,
    SF_TOO_FEW_DIGITS,
    SF_INDEFINITE,
    SF_DEGENERATE_TARGET,
    SF_SEPARATED,
    SF_NOT_CONVERGED,
    SF_REASON_COUNT
} sf_reason;

static inline void sf_fill_with_nan(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) values[i] = NAN;
}

/* Writes the names of the reasons, and logs how many groups have each. `counts` is
 * [SF_REASON_COUNT], and `lacking` what those groups lack, such as "linear model". */
void sf_reasons_write(const int64_t *counts, const char *lacking, sf_record *results);

#endif
