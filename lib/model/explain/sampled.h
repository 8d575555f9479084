/* What results keep of a sample of rows, for `report`, under /run/sample. Not collective.
 *
 * A model's *points* are rows of a target, a weight and the predictions, without any feature. The
 * trees also keep some rows of features, without their targets. */
#ifndef SF_MODEL_EXPLAIN_SAMPLED_H
#define SF_MODEL_EXPLAIN_SAMPLED_H

#include "rows/levels.h"
#include "rows/tile.h"

#define SF_SAMPLE_PATH "run/sample"

/* The doubles of a point. A class is its number. Later outputs than the most are left out. */
enum { SF_POINT_TARGET, SF_POINT_WEIGHT, SF_POINT_PREDICTIONS, SF_MOST_POINT_OUTPUTS = 8 };

/* Of either kind; see sampler.h. */
enum { SF_MOST_POINTS = 2048 };

/* Rows as a model takes them: the features, and then any offset. */
typedef struct {
    const sf_levels *levels;
    size_t count, columns;
    size_t width; /* from one row to the next */
    const double *values;
} sf_feature_rows;

/* At most SF_MAX_TILE_ROWS of them from `first`, to be freed by sf_tile_free(tile, 0). A number
 * that is no level of its column becomes missing. */
sf_tile sf_feature_rows_tile(const sf_feature_rows *rows, size_t first, size_t count);

/* How many of the rows can take so many steps each in about a second; see sf_model_type. */
size_t sf_feature_rows_affordable(const sf_feature_rows *rows, size_t most, size_t steps);

#endif
