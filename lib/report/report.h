/* Results as one page of plots, which needs no script and no other file. Not collective. */
#ifndef SF_REPORT_REPORT_H
#define SF_REPORT_REPORT_H

#include "core/error.h"

/* `source` is a results file or a checkpoint folder. The page is whole or absent, and replaces only
 * an earlier report or an empty file. */
sf_status sf_report_write(const char *source, const char *output, sf_error *error);

#endif
