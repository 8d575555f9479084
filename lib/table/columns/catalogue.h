/* The columns that a job can name: those of one partition, and then the derived ones. Each has an
 * index. Not collective. */
#ifndef SF_TABLE_COLUMNS_CATALOGUE_H
#define SF_TABLE_COLUMNS_CATALOGUE_H

#include "table/columns/derivation.h"

/* A derived column hides a stored one of its name. */
typedef struct {
    const sf_source *source;
    const sf_derivation *derivation; /* or null */
} sf_catalogue;

typedef struct {
    size_t *items, count;
} sf_index_list;

typedef enum { SF_GLOBS, SF_GLOBS_IF_PRESENT, SF_EXACT_NAMES } sf_matching;

void sf_index_list_append(sf_index_list *list, size_t index);

size_t sf_catalogue_count(const sf_catalogue *catalogue);
const char *sf_catalogue_name(const sf_catalogue *catalogue, size_t index);

/* Null for a stored column. */
const sf_derived_column *sf_catalogue_derived(const sf_catalogue *catalogue, size_t index);

/* The index of the column of that name in any Unicode form, or SF_NOT_FOUND. */
size_t sf_catalogue_find(const sf_catalogue *catalogue, const char *name);

/* False for a hidden column, and for a derived one with an obstacle. */
bool sf_catalogue_is_present(const sf_catalogue *catalogue, size_t index);

/* The column of that name, or else the present ones that the glob matches. It matches variables
 * that are set aside only if it matches nothing else. The caller frees the items. */
sf_index_list sf_catalogue_match(const sf_catalogue *catalogue, const char *pattern,
                                 sf_matching how);

/* Records that nothing matches the pattern, which the setting `role` has. */
sf_status sf_catalogue_refuse(const sf_catalogue *catalogue, const char *pattern, const char *role,
                              sf_error *error);

#endif
