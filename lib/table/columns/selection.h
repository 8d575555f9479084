/* The columns and rows that the user asked for. */
#ifndef SF_TABLE_COLUMNS_SELECTION_H
#define SF_TABLE_COLUMNS_SELECTION_H

#include "core/text.h"

/* As the user wrote it. All is null where there is none. */
typedef struct {
    char *name; /* of the column that it defines; null for a condition */
    char *text;
    char *origin; /* for messages, such as "late.ini, line 5"; or null */
} sf_expression;

typedef struct {
    sf_expression *items; /* each may use those before it */
    size_t count;
} sf_definitions;

/* A column that a stage reads by its exact name, whether or not it is a feature. All is borrowed.
 */
typedef struct {
    const char *name;
    const char *role;  /* for messages, such as "[histograms] mass" */
    bool as_key;       /* see sf_column; otherwise as numbers, even if it is categorical */
    bool bars_feature; /* unless [input] features has its exact name */
} sf_named_column;

typedef struct {
    sf_named_column *items;
    size_t count;
} sf_named_columns;

/* Lists hold names or globs; a column's exact name is never a glob. */
typedef struct {
    char *path;
    sf_strings dimensions; /* of a cube; without any, the table chooses */
    sf_strings target, weight, id, features, exclude, categorical, missing;
    char *offset;            /* an exact name, or null */
    bool signed_weights;     /* `stats` and least squares take negative weights */
    sf_strings term_columns; /* the exact names that [linear] terms use */
    sf_strings by;           /* the keys of the groups */
    sf_named_columns named;  /* the settings own the list */
    bool has_no_features;    /* no stage would read them */
    sf_definitions definitions;
    sf_expression filter; /* chooses the rows that stages see */

    /* Borrowed, and at most one is set: the condition that holds a row out for validation, or the
     * exact name of the column whose groups are held out whole. */
    sf_expression holdout;
    const char *group;
    bool group_is_order; /* it puts the folds in order instead, and may well be a feature */

    /* For a job that began in format 1. There, a glob takes the group for a feature too, a bare
     * word is always text, and a date is seconds since 1970 whatever the column's units. */
    bool splits_as_in_format_1;

    /* For predictions: `features` and `categorical` are a model's exact names, ids and `keep` are
     * copied, and other settings may name columns that these files lack. */
    bool predicting;
    sf_strings keep; /* borrowed */

    /* Borrowed, or null: the saved schema of results that these rows are scored by or added to. */
    const sf_record *earlier_columns;
} sf_selection;

static inline bool sf_selection_has_expressions(const sf_selection *selection)
{
    return selection->definitions.count > 0 || selection->filter.text || selection->holdout.text;
}

#endif
