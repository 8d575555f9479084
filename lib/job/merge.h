/* Results from the sums that separate jobs kept, without their rows. All of it is collective. */
#ifndef SF_JOB_MERGE_H
#define SF_JOB_MERGE_H

#include "job/attempt.h"
#include "job/executor/parts.h"

/* Refuses, without naming them, results that kept no sums, or not those of a job with `settings`.
 */
sf_status sf_merge_check_part(const sf_record *results, const sf_settings *settings,
                              sf_error *error);

/* Fills the attempt's record, which describes the run already, from parts that passed that check.
 * The attempt's table gives way to one that stands for `held`, all their partitions. */
sf_status sf_merge_parts(sf_attempt *attempt, sf_part_list parts, const sf_inventory *held,
                         sf_error *error);

/* The command. `assignments` may change the settings that act only on the sums. */
sf_status sf_merge_files(const sf_team *team, const sf_strings *paths,
                         const sf_strings *assignments, const char *output, sf_error *error);

#endif
