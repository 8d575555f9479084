/* CSV files to a folder of partitions; docs/import.md gives the rules. */
#ifndef SF_INGEST_IMPORT_H
#define SF_INGEST_IMPORT_H

#include "ingest/csv/rows.h"
#include "ingest/types/choices.h"
#include "runtime/team.h"

typedef struct {
    sf_strings paths; /* at least one; "-" is standard input */
    const char *folder;
    size_t partition_count; /* 0: chosen by size */
    const char *like;       /* a partition whose columns and types to keep, or null */
    sf_csv_rows_settings rows;
    sf_notation notation;
    sf_csv_column_choices choices;
    size_t piece_bytes; /* that a thread reads at a time, which changes no result; 0: chosen */
} sf_import_settings;

/* Collective. Reads the files twice: to decide the types, and to write. */
sf_status sf_import(const sf_team *team, const sf_import_settings *settings, sf_error *error);

#endif
