/* From the keys of a tile's rows to their groups. The keys are neighbouring columns of the schema
 * that have `is_key`. Not collective. */
#ifndef SF_GROUPS_INDEX_H
#define SF_GROUPS_INDEX_H

#include "groups/groups.h"
#include "rows/tile.h"

typedef struct sf_group_index sf_group_index;

/* For groups whose keys are the columns from `first`. It borrows the schema, but not the groups. */
sf_group_index *sf_group_index_create(const sf_groups *groups, const sf_schema *schema,
                                      size_t first);

/* Accepts null. */
void sf_group_index_destroy(sf_group_index *index);

/* Fills `groups`, [rows], with SF_NO_GROUP where a row's keys are those of none. Threads may call
 * this at once. */
void sf_group_index_find(const sf_group_index *index, const sf_tile *tile, sf_group *groups);

/* Finds the groups of the rows that one thread sees. */
typedef struct sf_group_census sf_group_census;

sf_group_census *sf_group_census_create(const sf_schema *schema, size_t first, size_t key_count);

/* Accepts null. */
void sf_group_census_destroy(sf_group_census *census);

/* Returns how many groups it then holds. */
size_t sf_group_census_add(sf_group_census *census, const sf_tile *tile);

/* Hands over its groups, and is then empty again. */
sf_groups sf_group_census_take(sf_group_census *census);

#endif
