/* A sample of rows as `run` holds it. Results keep only summaries of it, under /run/sample, since
 * they are handed on to people who may not see the table. Not collective.
 *
 * A model's *points* are rows of a target, a weight and the predictions, without any feature. */
#ifndef SF_MODEL_EXPLAIN_SAMPLED_H
#define SF_MODEL_EXPLAIN_SAMPLED_H

#include "rows/levels.h"
#include "rows/tile.h"

#define SF_SAMPLE_PATH "run/sample"

/* The doubles of a point. A class is its number. Later outputs than the most are left out. */
enum { SF_POINT_TARGET, SF_POINT_WEIGHT, SF_POINT_PREDICTIONS, SF_MOST_POINT_OUTPUTS = 8 };

/* Of either kind; see sampler.h. */
enum { SF_MOST_POINTS = 2048 };

/* No mean that is kept is of fewer rows. */
enum { SF_FEWEST_SUMMED_ROWS = 8 };

/* Work is reckoned in the steps of sf_model_type. */
enum { SF_STEPS_IN_SECOND = 1 << 30 };

/* Rows as a model takes them: the features, and then any offset. */
typedef struct {
    const sf_levels *levels;
    size_t count, columns;
    size_t width; /* from one row to the next */
    const double *values;
    size_t steps; /* that one summary of them may take */
} sf_feature_rows;

/* At most SF_MAX_TILE_ROWS of them from `first`, to be freed by sf_tile_free(tile, 0). A number
 * that is no level of its column becomes missing. */
sf_tile sf_feature_rows_tile(const sf_feature_rows *rows, size_t first, size_t count);

/* How many of the rows can take so many `steps` each; but `fewest` can in any case. */
size_t sf_feature_rows_affordable(const sf_feature_rows *rows, size_t fewest, size_t most,
                                  size_t steps);

/* The output that stands for a model's prediction of a number: the middle quantile, or the first.
 * `model` is its results. */
size_t sf_central_output(const sf_record *model, size_t outputs);

/* Whether it predicts the chances of classes. */
bool sf_predicts_classes(const sf_record *model);

#endif
