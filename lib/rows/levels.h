/* The levels of the categorical columns, as the group /levels holds them. Not collective. */
#ifndef SF_ROWS_LEVELS_H
#define SF_ROWS_LEVELS_H

#include "store/record.h"
#include "table/columns/schema.h"

/* Covers the features and then the targets. Column c has the levels from starts[c] up to
 * starts[c + 1] in `names` and `counts`, sorted; a level's number counts from its column's start.
 */
typedef struct {
    sf_strings columns; /* borrowed from the record, like the four below */
    sf_strings kinds;   /* see sf_column_kind_name */
    sf_strings names;
    const int64_t *starts;
    size_t feature_count;
    const int64_t *counts;       /* of training rows */
    sf_dictionary *dictionaries; /* for the reader */
} sf_levels;

/* Writes the group. `sorted` and `counts` have an entry for each column of the schema. */
void sf_levels_save(const sf_schema *schema, const sf_dictionary *sorted, int64_t *const *counts,
                    sf_record *group);

/* `group` must outlive `levels`, which must be cleared whatever the outcome. */
sf_status sf_levels_load(const sf_record *group, sf_levels *levels, sf_error *error);

/* Readies the dictionaries for a table with these columns, whose kinds must be those of the levels.
 * Call it once. */
void sf_levels_match(sf_levels *levels, const sf_schema *schema);

/* Both of the above, for levels that must be those of the schema's columns. */
sf_status sf_levels_load_for(const sf_schema *schema, const sf_record *group, sf_levels *levels,
                             sf_error *error);
void sf_levels_clear(sf_levels *levels);

static inline size_t sf_levels_feature_count(const sf_levels *levels)
{
    return levels->feature_count;
}

bool sf_levels_apply_to(const sf_levels *levels, size_t column);
bool sf_levels_are_text(const sf_levels *levels, size_t column);

static inline size_t sf_levels_count(const sf_levels *levels, size_t column)
{
    return (size_t)(levels->starts[column + 1] - levels->starts[column]);
}

static inline const char *sf_levels_name(const sf_levels *levels, size_t column, size_t level)
{
    return levels->names.items[(size_t)levels->starts[column] + level];
}

#endif
