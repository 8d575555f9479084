/* What `predict` is asked to do. */
#ifndef SF_JOB_PREDICT_REQUEST_H
#define SF_JOB_PREDICT_REQUEST_H

#include "core/text.h"

typedef enum { SF_TO_HDF5_FILE, SF_TO_CSV_FILE, SF_TO_STANDARD_OUTPUT } sf_destination;

typedef struct {
    const char *results, *output;
    sf_destination destination;
    sf_strings files, keep;
    sf_strings dimensions; /* of a cube, or none for those that the model was fitted to */
    const char *path;      /* of the table, or null for the job's */
    const char *where;     /* chooses the rows to score; null for all */
    bool shap;
    double interval;   /* the level of the bounds to add, or 0 for none */
    double time_limit; /* seconds from the start of the team; may be infinite */
    double checkpoint_interval;
} sf_predict_request;

#endif
