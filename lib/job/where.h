/* The setting [validation] where. Not collective. */
#ifndef SF_JOB_WHERE_H
#define SF_JOB_WHERE_H

#include "stage/holdout.h"

/* From text such as "month >= 11" to the holdout's comparison, and the name of its `column`, which
 * the caller frees. */
sf_status sf_where_parse(const char *text, sf_holdout *holdout, char **column, sf_error *error);

#endif
