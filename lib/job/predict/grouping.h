/* The groups of a results file, for the models that it holds one of for each group. */
#ifndef SF_JOB_PREDICT_GROUPING_H
#define SF_JOB_PREDICT_GROUPING_H

#include "groups/index.h"
#include "runtime/team.h"

/* Starts as {0}, which stands for no groups. */
typedef struct {
    sf_group_index *index;
    size_t count;
    uint64_t hash; /* of the keys */
} sf_grouping;

/* Collective. Of a stage's results under /groups, keeps only texts and the `members` that are
 * listed, as in "mean, pca", and gives every rank the whole of those. */
sf_status sf_grouping_fetch(const sf_team *team, sf_record *results, const char *stage,
                            const char *members, sf_error *error);

/* Not collective. Refuses a table whose keys cannot be those of the groups. */
sf_status sf_grouping_open(sf_grouping *self, const sf_record *results, const sf_schema *schema,
                           sf_error *error);
void sf_grouping_close(sf_grouping *self);

#endif
