/* Which groups are small, and have their values gathered, and which are large, and are narrowed.
 * Not collective, but all ranks get the same answers. The quantiles do not depend on the division.
 */
#ifndef SF_QUANTILES_GROUPED_DIVISION_H
#define SF_QUANTILES_GROUPED_DIVISION_H

#include "groups/numbering.h"
#include "quantiles/grouped/problem.h"

typedef struct {
    int64_t most_rows; /* of a small group */
    size_t buckets;    /* for a column of a large one */
    size_t small_count;
    double small_rows;
    sf_groups large;        /* their count and rows */
    sf_numbering numbering; /* from a large group to its place among those */
} sf_division;

/* For grouped tasks that may take `budget` bytes on all ranks together. */
int64_t sf_division_choose(const sf_quantile_problem *problem, const sf_groups *groups,
                           double budget);

/* Whether that could have been its answer, under any budget. */
bool sf_division_is_offered(const sf_quantile_problem *problem, int64_t most_rows);

sf_division sf_division_create(const sf_quantile_problem *problem, const sf_groups *groups,
                               int64_t most_rows);

/* For `count` groups of equal size, and `rows` in all. Its large groups have only their count. */
sf_division sf_division_presume(const sf_quantile_problem *problem, size_t count, double rows);

/* Accepts {0}. */
void sf_division_clear(sf_division *division);

/* Sets `places`, [count], for the rows of large groups, and gives those SF_NO_GROUP in `groups`.
 * The other rows get SF_NO_GROUP in `places`. */
void sf_division_split(const sf_division *division, size_t count, sf_group *groups,
                       sf_group *places);

/* Collective. Puts at `path` the array `small`, which has a row for every group, with the rows of
 * `large` in the places of the large groups. */
void sf_division_join(const sf_division *division, const sf_record *small, const sf_record *large,
                      sf_record *group, const char *path);

#endif
