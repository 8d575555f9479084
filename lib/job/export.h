/* Writing a part of the results for another program. Not collective. */
#ifndef SF_JOB_EXPORT_H
#define SF_JOB_EXPORT_H

#include "core/error.h"

typedef enum { SF_EXPORT_XGBOOST, SF_EXPORT_NETCDF, SF_EXPORT_C } sf_export_format;

/* `output` is whole or absent. It replaces an earlier export, and no other file. */
sf_status sf_export(sf_export_format format, const char *results, const char *output,
                    sf_error *error);

#endif
