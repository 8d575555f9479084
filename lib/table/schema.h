/* The columns that a job uses, and in which role. Nothing here is collective. */
#ifndef SF_TABLE_SCHEMA_H
#define SF_TABLE_SCHEMA_H

#include "store/record.h"
#include "table/meaning.h"
#include "table/source/source.h"

/* What the user asked for. Lists hold names or globs; a column's exact name is never a glob. */
typedef struct {
    char *path;
    sf_strings target, weight, id, features, exclude, categorical, missing;
    char *divider; /* the exact name of a column that decides which rows are for validation */
    long double boundary; /* that the divider is compared with, or 0 */
    bool compares;        /* else the divider is the [validation] group */
    /* For a job that began in format 1, where a glob takes the group for a feature too. */
    bool group_as_in_format_1;
    sf_strings keep; /* borrowed */
    /* For predictions: `features` and `categorical` are a model's exact names, ids and `keep` are
     * copied, and other settings may name columns that these files lack. */
    bool predicting;
} sf_selection;

typedef struct {
    char *name;
    sf_meaning meaning;   /* all that any partition says */
    long double boundary; /* a divider's integers are rounded onto this only if they equal it */
    sf_kind kind;
    bool has_levels; /* text, or numbers that are to be treated as levels */
    bool is_copied;  /* it goes to the predictions as it is stored */
    bool is_divider; /* it may also be there in another role. Text reads as sf_text_number. */
    bool is_group;   /* a divider that is hashed, unless that is as in format 1 */
    bool is_format_1_group;   /* whose cells are hashed as they are stored */
    bool stays_packed;        /* for a model of format 1, where that format left it so */
    bool has_alike_levels;    /* and the log has pointed them out */
    bool composes_missing;    /* some of its missing texts can be written in other ways */
    sf_strings missing_texts; /* composed */
    double *missing_numbers;
    size_t missing_number_count;

    /* Over all partitions: the coarsest precision, and a type that holds every value. The size of
     * text is that of the widest fixed cell, and 0 if some partition has no fixed width. */
    double epsilon;
    sf_storage storage;
    size_t size;
} sf_column;

typedef struct {
    sf_column *columns; /* the features, the targets, the weight, and a divider or copies */
    size_t count, feature_count, target_count;
    size_t target, weight; /* the first target's index and the weight's, or SF_NOT_FOUND */
} sf_schema;

/* A hash that a double holds exactly. */
static inline double sf_text_number(sf_word word)
{
    return (double)(word.hash >> 11);
}

static inline bool sf_schema_has_divider(const sf_schema *schema)
{
    return schema->count > 0 && schema->columns[schema->count - 1].is_divider;
}

/* Applies the selection to one partition. Clear the schema afterwards, whatever the outcome. */
sf_status sf_schema_select(const sf_source *source, const sf_selection *selection,
                           sf_schema *schema, sf_error *error);

/* Gives the columns of a loaded schema the values that the `items` of [input] missing list. */
void sf_schema_add_missing(sf_schema *schema, const sf_strings *items);

void sf_schema_clear(sf_schema *schema);

/* Names, kinds, meanings, precisions and roles: all that stages need of a table that is gone. Clear
 * a loaded schema afterwards, whatever the outcome. */
void sf_schema_save(const sf_schema *schema, sf_record *group);
sf_status sf_schema_load(const sf_record *group, sf_schema *schema, sf_error *error);

/* Of a job that has a [validation] group: whether it began in format 1. */
bool sf_schema_has_format_1_group(const sf_record *group);

/* Refuses, naming the column, unless both have the same columns in the same roles, and their
 * meanings agree. Booleans may stand for numbers unless it is `exact`. */
sf_status sf_schema_compare(const sf_schema *before, const sf_schema *now, bool exact,
                            sf_error *error);

/* Makes `schema` also cover the partitions of `other`, which has the same columns. */
void sf_schema_widen(sf_schema *schema, const sf_schema *other);

/* Refuses features that mean something else than those that a model was fitted to, which `group`
 * holds. Numeric levels take the model's precision if that is the coarser. */
sf_status sf_schema_match_model(sf_schema *schema, const sf_record *group, sf_error *error);

/* "number", "boolean", "text", or "category" for numbers as levels. */
const char *sf_column_kind_name(const sf_column *column);

#endif
