/* The stages that work from a Gram matrix. */
#ifndef SF_LINEAR_LINEAR_H
#define SF_LINEAR_LINEAR_H

#include "stage/stage.h"

/* ScaLAPACK counts a rank's entries in 32 bits, and one rank may hold two matrices' worth. */
enum { SF_MAX_MODEL_COLUMNS = 32000 };

typedef enum { SF_INCOMPLETE_DROP, SF_INCOMPLETE_MEAN, SF_INCOMPLETE_ERROR } sf_incomplete;

/* {0, 0} leaves the choice to the stage. */
typedef struct {
    int64_t rows, columns;
} sf_grid_shape;

typedef struct {
    sf_numbers ridges;
    bool intercept, standardize;
    int incomplete; /* an sf_incomplete */
    sf_grid_shape grid;
} sf_linear_settings;

/* /linear: weighted least squares and ridge regression. */
extern const sf_stage_type sf_linear_stage;
extern const sf_model_type sf_linear_model_type;

typedef struct {
    int64_t components;
    bool standardize;
} sf_covariance_settings;

/* /covariance: covariance, correlation and principal components of the numeric features. */
extern const sf_stage_type sf_covariance_stage;

#endif
