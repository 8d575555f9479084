/* The settings that hold expressions. Their syntax is checked as they are read, and their names
 * once the table is open. Nothing here is collective. */
#ifndef SF_JOB_SETTINGS_EXPRESSIONS_H
#define SF_JOB_SETTINGS_EXPRESSIONS_H

#include "stage/setting.h"
#include "table/columns/selection.h"

/* Its keys are the names of derived columns, and so in their own letter case. */
#define SF_COLUMNS_SECTION "columns"

enum { SF_MAX_DEFINITIONS = 1000 };

/* An sf_expression. The second may also be a loose comparison, so any text passes here. */
extern const sf_value_type sf_condition_setting, sf_loose_condition_setting;

static inline bool sf_is_condition_setting(const sf_setting *row)
{
    return row->type == &sf_condition_setting || row->type == &sf_loose_condition_setting;
}

/* Whether two texts differ only in spelling. */
bool sf_expressions_are_same(const char *a, const char *b);

/* The definition of the column that a key names, or null. */
sf_expression *sf_definitions_find(const sf_definitions *definitions, const char *key);

/* Replaces a definition where it stands, or appends it. An empty text removes it. */
sf_status sf_definitions_set(sf_definitions *definitions, const char *key, const char *text,
                             sf_error *error);

/* Refuses, naming it, the first definition by which `now` differs from `before`. */
sf_status sf_definitions_compare(const sf_definitions *before, const sf_definitions *now,
                                 sf_error *error);

/* Those that the columns `names` need, in order, each as "NAME = EXPRESSION". */
sf_strings sf_definitions_needed(const sf_definitions *definitions, const sf_strings *names);

/* Whether the filter or a definition calls `random`. */
bool sf_selection_is_random(const sf_selection *selection);

void sf_definitions_clear(sf_definitions *definitions);

#endif
