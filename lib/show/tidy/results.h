/* The tidy tables that results hold. Nothing here is collective. */
#ifndef SF_SHOW_TIDY_RESULTS_H
#define SF_SHOW_TIDY_RESULTS_H

#include "show/tidy/table.h"

/* The table at a path such as "linear" or "groups/stats". Any other group or dataset gives a plain
 * one. Under "groups", the first axis is the groups', and their keys label it. `results` must
 * outlive the table, which is to be cleared whatever the outcome. */
sf_status sf_tidy_of_results(const sf_record *results, const char *path, sf_tidy *table,
                             sf_error *error);

/* The paths of the tables that have a form of their own in these results. The caller clears it. */
sf_strings sf_tidy_paths(const sf_record *results);

#endif
