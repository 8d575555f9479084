/* The types in which partitions store a column, and one type for them all. */
#ifndef SF_TABLE_COLUMNS_SURVEY_H
#define SF_TABLE_COLUMNS_SURVEY_H

#include "runtime/team.h"
#include "table/columns/schema.h"
#include "table/source/source.h"

/* What the partitions hold in one column. Starts as {0}. */
typedef struct {
    double epsilon;
    size_t widest;
    uint64_t storages; /* one bit for each sf_storage */
    unsigned notes;    /* one bit for each sf_note */
    bool is_dense;     /* in some partition */
} sf_column_survey;

/* Not collective. Adds a partition to `surveys`, [the schema's width]. Returns the bytes of it that
 * a reader keeps. */
size_t sf_survey_partition(const sf_schema *schema, const sf_source *source,
                           sf_column_survey *surveys);

/* Collective. Sets the precision, storage and size of the stored columns. */
void sf_survey_settle(const sf_team *team, sf_column_survey *surveys, sf_schema *schema);

#endif
