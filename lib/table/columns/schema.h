/* The columns that a job uses, and in which role. Nothing here is collective. */
#ifndef SF_TABLE_COLUMNS_SCHEMA_H
#define SF_TABLE_COLUMNS_SCHEMA_H

#include "core/dictionary.h"
#include "store/record.h"
#include "table/columns/meaning.h"
#include "table/dataset/cells.h"
#include "table/dataset/coding.h"

typedef struct {
    char *name;
    sf_meaning meaning; /* all that any partition says */
    sf_kind kind;
    bool has_levels; /* text, or numbers that are to be treated as levels */
    bool is_copied;  /* it goes to the predictions as it is stored */
    bool is_derived;
    bool is_sparse; /* a numeric feature that is the very cells of sparse matrices; see sf_tile */
    bool is_key;    /* its values tell rows apart, and may be many; it has no levels. See sf_tile */
    bool is_named;  /* a stage asked for it; see sf_named_column */
    size_t origin;  /* of a derived column that stages see: the column of its formula */
    bool is_holdout, is_filter; /* the conditions of [validation] where and [input] where */
    bool is_plain_comparison;   /* of a column with a value, which loses no row and no digit */
    bool is_group;              /* of [validation]; it may also be there in another role */
    bool splits_as_in_format_1; /* see sf_selection; a group is hashed as it is stored */
    bool stays_packed;          /* for a model of format 1, where that format left it so */
    bool has_alike_levels;      /* and the log has pointed them out */
    bool composes_missing;      /* some of its missing texts can be written in other ways */
    sf_strings missing_texts;   /* composed */
    double *missing_numbers;
    size_t missing_number_count;
    sf_exact_markers exact_missing;

    /* Over all partitions: the coarsest precision, and a type that holds every value. The size of
     * text is that of the widest fixed cell, and 0 if some partition has no fixed width. */
    double epsilon;
    sf_storage storage;
    bool has_wide_integers; /* some partition stores it in integers of 64 bits */
    size_t size;
} sf_column;

/* Stages see the first `count` columns: the features, the targets, the weight, the offset, the keys
 * of [groups], the named columns, and then the group, the holdout or the copies. After them come
 * the working columns, which only the reader sees: the stored sources of all formulas, and then the
 * formulas that are needed, with the filter last. */
typedef struct {
    sf_column *columns;
    size_t count, feature_count, target_count;
    size_t target, weight;    /* the first target's index and the weight's, or SF_NOT_FOUND */
    size_t offset;            /* of what models add to their margins, likewise */
    size_t term_column_count; /* of features, the last, that only [linear] terms ask for */
    size_t first_key, key_count;
    size_t source_count, formula_count;
    sf_strings dimensions; /* of a cube, whose cells are the rows */
} sf_schema;

static inline size_t sf_schema_first_formula(const sf_schema *schema)
{
    return schema->count + schema->source_count;
}

/* Of a table for predictions, in which only the features and the keys come before the copies. */
static inline size_t sf_schema_first_copy(const sf_schema *schema)
{
    return schema->feature_count + schema->key_count;
}

/* With the working columns. */
static inline size_t sf_schema_width(const sf_schema *schema)
{
    return sf_schema_first_formula(schema) + schema->formula_count;
}

static inline bool sf_schema_has_filter(const sf_schema *schema)
{
    return schema->formula_count > 0 && schema->columns[sf_schema_width(schema) - 1].is_filter;
}

/* Whether it is there only to tell the rows for validation from the others. */
static inline bool sf_column_splits_rows(const sf_column *column)
{
    return column->is_group || column->is_holdout;
}

/* Whether it is a feature, a target, the weight or the offset. */
static inline bool sf_column_is_variable(const sf_column *column)
{
    return !sf_column_splits_rows(column) && !column->is_key && !column->is_named;
}

/* Whether it can hold integers that doubles cannot, so that a tile may have remainders for it. */
bool sf_column_may_round(const sf_column *column);

/* The index of a column that the selection names in that way, or SF_NOT_FOUND. */
size_t sf_schema_find_named(const sf_schema *schema, const char *name, bool as_key);

/* The index of the column of that name among `count` from `first`, or SF_NOT_FOUND. */
size_t sf_schema_find(const sf_schema *schema, size_t first, size_t count, const char *name);

void sf_schema_clear(sf_schema *schema);

/* Names, kinds, meanings, precisions and roles: all that stages need of a table that is gone. Clear
 * a loaded schema afterwards, whatever the outcome. */
void sf_schema_save(const sf_schema *schema, sf_record *group);
sf_status sf_schema_load(const sf_record *group, sf_schema *schema, sf_error *error);

/* Borrowed from a saved schema, which may be null. */
sf_strings sf_schema_saved_dimensions(const sf_record *group);

/* Likewise, the names of its columns. */
sf_strings sf_schema_saved_names(const sf_record *group);

/* Of a job that has a [validation] group or where: whether it began in format 1. */
bool sf_schema_splits_as_in_format_1(const sf_record *group);

/* Refuses, naming the column, unless both have the same columns in the same roles, and their
 * meanings agree. Booleans may stand for numbers unless it is `exact`. */
sf_status sf_schema_compare(const sf_schema *before, const sf_schema *now, bool exact,
                            sf_error *error);

/* Gives the sources of formulas the units and the precision that they have in the saved schema
 * `group`, as if its partitions were among these. Accepts null. */
sf_status sf_schema_inherit_sources(sf_schema *schema, const sf_record *group, sf_error *error);

/* Makes `schema` also cover the partitions of `other`, which has the same columns. */
void sf_schema_widen(sf_schema *schema, const sf_schema *other);

/* Refuses features and sources that mean something else than those that a model was fitted to,
 * which `group` holds. Numeric levels take the model's precision if that is the coarser. */
sf_status sf_schema_match_model(sf_schema *schema, const sf_record *group, sf_error *error);

/* "number", "boolean", "text", or "category" for numbers as levels. */
const char *sf_column_kind_name(const sf_column *column);

#endif
