/* What every command that reads a table does first. All of it is collective. */
#ifndef SF_JOB_SETUP_H
#define SF_JOB_SETUP_H

#include "job/settings/settings.h"
#include "store/archive.h"
#include "store/disk/claim.h"

/* Chooses this rank's kernels, and opens the log with the layout. */
sf_status sf_setup_kernels(const sf_team *team, sf_kernels *kernels, sf_error *error);

/* Opens the table of a job, and logs its size. */
sf_status sf_setup_table(const sf_team *team, const sf_settings *settings, sf_table **table,
                         sf_error *error);

/* Not collective. Has each stage check its settings against the table. */
sf_status sf_setup_check_stages(const sf_context *context, const sf_settings *settings,
                                sf_error *error);

/* Refuses an output that is one of the table's files, that exists with other content, or whose name
 * stands for another format than HDF5. */
sf_status sf_setup_check_output(const sf_team *team, const sf_table *table, const char *path,
                                sf_content content, sf_error *error);

/* The same for all that a run writes. */
sf_status sf_setup_check_outputs(const sf_team *team, const sf_table *table,
                                 const sf_settings *settings, sf_error *error);

/* Creates the output's folder and claims the path. Rank 0 holds the claim; the others get null. */
sf_status sf_setup_claim(const sf_team *team, const char *path, sf_claim **claim, sf_error *error);

/* Notes in /run where and since when the command runs, as rank 0 sees it. */
void sf_setup_describe(const sf_team *team, const sf_kernels *kernels, sf_record *run);

#endif
