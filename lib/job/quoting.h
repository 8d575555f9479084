/* Names and paths as items of a job file's lists. Not collective. */
#ifndef SF_JOB_QUOTING_H
#define SF_JOB_QUOTING_H

/* The name as it is, or in quotes. One that no line can hold, as it has a line break or what would
 * start a remark, becomes a glob that matches it. The caller frees it. */
char *sf_quote_item(const char *name);

#endif
