/* Writing the trees of a results file for another program. Not collective. */
#ifndef SF_JOB_EXPORT_H
#define SF_JOB_EXPORT_H

#include "core/error.h"

/* `output` is whole or absent. It replaces an earlier export, and no other file. */
sf_status sf_export_xgboost(const char *results, const char *output, sf_error *error);

#endif
