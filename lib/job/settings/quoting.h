/* Names and paths as items of a job file's lists. Not collective. */
#ifndef SF_JOB_SETTINGS_QUOTING_H
#define SF_JOB_SETTINGS_QUOTING_H

#include <stdbool.h>

/* Whether a job file can hold the text as it is, at least in quotes. */
bool sf_fits_a_line(const char *name);

/* The name as it is, or in quotes. One that no line can hold, as it has a line break or what would
 * start a remark, becomes a glob that matches it. The caller frees it. */
char *sf_quote_item(const char *name);

#endif
