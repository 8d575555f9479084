/* The setting [validation] where. Not collective. */
#ifndef SF_JOB_SETTINGS_WHERE_H
#define SF_JOB_SETTINGS_WHERE_H

#include "rows/holdout.h"

/* From text such as "month >= 11" to the holdout's comparison, and the selection's divider and
 * boundary. */
sf_status sf_where_parse(const char *text, sf_holdout *holdout, sf_selection *selection,
                         sf_error *error);

#endif
