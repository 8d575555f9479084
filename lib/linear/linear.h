/* /linear: weighted least squares and ridge regression. */
#ifndef SF_LINEAR_LINEAR_H
#define SF_LINEAR_LINEAR_H

#include "stage/stage.h"

/* Every rank holds the whole Gram matrix, which sets this limit. */
enum { SF_MAX_MODEL_COLUMNS = 8192 };

typedef enum { SF_INCOMPLETE_DROP, SF_INCOMPLETE_MEAN, SF_INCOMPLETE_ERROR } sf_incomplete;

/* {0, 0} leaves the choice to the stage. */
typedef struct {
    int64_t rows, columns;
} sf_grid_shape;

typedef struct {
    double ridge;
    bool intercept, standardize;
    int incomplete; /* an sf_incomplete */
    sf_grid_shape grid;
} sf_linear_settings;

extern const sf_stage_type sf_linear_stage;
extern const sf_model_type sf_linear_model_type;

#endif
