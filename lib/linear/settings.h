/* The section [linear] of a job file. */
#ifndef SF_LINEAR_SETTINGS_H
#define SF_LINEAR_SETTINGS_H

#include "stage/setting.h"

/* ScaLAPACK counts a rank's entries in 32 bits, and one rank may hold two matrices' worth. */
enum { SF_MAX_MODEL_COLUMNS = 32000 };

typedef enum { SF_INCOMPLETE_DROP, SF_INCOMPLETE_MEAN, SF_INCOMPLETE_ERROR } sf_incomplete;

/* {0, 0} leaves the choice to the stage. */
typedef struct {
    int64_t rows, columns;
} sf_grid_shape;

typedef struct {
    sf_strings terms;
    sf_numbers ridges;
    bool intercept, standardize;
    int incomplete; /* an sf_incomplete */
    sf_grid_shape grid;
} sf_linear_settings;

extern const sf_setting_table sf_linear_section;

#endif
