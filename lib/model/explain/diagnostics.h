/* How a model's predictions compare with the targets, summed up from its points. Not collective. */
#ifndef SF_MODEL_EXPLAIN_DIAGNOSTICS_H
#define SF_MODEL_EXPLAIN_DIAGNOSTICS_H

#include "model/explain/sampled.h"

/* The rows of an array "bins", whose columns are bins of rising predictions. The outcome is the
 * residual, or for a class whether the target is that class. */
enum { SF_BIN_PREDICTION, SF_BIN_OUTCOME, SF_BIN_DEVIATION, SF_BIN_FIELDS };

/* Adds to `group` what docs/formats.md lists under "The sample", unless the points are too few.
 * `model` is the results of the model, and `points` is [count][SF_POINT_PREDICTIONS + outputs]. */
void sf_diagnostics_write(const sf_record *model, const double *points, size_t count,
                          size_t outputs, sf_record *group);

#endif
