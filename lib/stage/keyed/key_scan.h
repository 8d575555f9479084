/* Finds the groups that some key columns form, in one pass. Every rank ends up with all of them. */
#ifndef SF_STAGE_KEYED_KEY_SCAN_H
#define SF_STAGE_KEYED_KEY_SCAN_H

#include "stage/stage.h"

typedef struct sf_key_scan sf_key_scan;

/* For so many columns of the schema from `first`. `setting`, such as "[groups] by", is borrowed,
 * for messages. */
sf_key_scan *sf_key_scan_create(const sf_context *context, size_t first, size_t key_count,
                                const char *setting);

/* Accepts null. */
void sf_key_scan_destroy(sf_key_scan *scan);

/* Collective. Refuses far too many groups, in a small part of the time that folding would take. */
sf_status sf_key_scan_foresee(const sf_key_scan *scan, sf_error *error);

/* Threads may call this at once. It refuses too many groups as soon as it has seen them. */
sf_status sf_key_scan_fold(sf_key_scan *scan, const sf_rows *rows, sf_error *error);

/* Collective. Gathers what was folded. */
void sf_key_scan_merge(sf_key_scan *scan);

/* Collective. Refuses too many groups, once those of all ranks are together. */
sf_status sf_key_scan_check(const sf_key_scan *scan, sf_error *error);

/* What has been merged and restored. */
const sf_groups *sf_key_scan_groups(const sf_key_scan *scan);

/* As sf_groups_save does. Restoring adds to what it has. */
void sf_key_scan_save(const sf_key_scan *scan, sf_record *group);
sf_status sf_key_scan_restore(sf_key_scan *scan, const sf_record *group, sf_error *error);

/* Collective. The groups of all ranks, or some more than SF_MAX_GROUPS of them. Takes over `own`.
 */
sf_groups sf_groups_of_team(const sf_team *team, sf_groups own);

#endif
