/* The clusters of [linear] cluster, or the levels of one column of [linear] absorb: the groups that
 * some keys form in one pass, and then the group of each row. */
#ifndef SF_LINEAR_ERRORS_KEY_SET_H
#define SF_LINEAR_ERRORS_KEY_SET_H

#include "stage/keyed/key_scan.h"

typedef struct {
    const sf_context *context;
    size_t first;      /* of its columns in the schema */
    sf_key_scan *scan; /* for the caller to fold, merge, save and restore */

    /* Null until it is settled. */
    const sf_groups *groups;
    sf_group_index *index;
} sf_key_set;

/* Not collective. The keys are neighbours in the schema. `setting` is borrowed, for messages. */
sf_key_set sf_key_set_create(const sf_context *context, sf_strings names, const char *setting);
void sf_key_set_free(sf_key_set *set); /* accepts {0} */

/* Collective. Once the scan has seen all rows. Refuses too many groups. */
sf_status sf_key_set_settle(sf_key_set *set, sf_error *error);

/* Threads may call this at once. Lists in `groups` those of the rows whose `marks` are not 0, and
 * refuses a row that the scan did not see. */
sf_status sf_key_set_find(const sf_key_set *set, const sf_tile *tile, const double *marks,
                          sf_group *groups, sf_error *error);

#endif
