/* What the two passes of an import share: the files, their pieces and the columns. */
#ifndef SF_INGEST_PASSES_INPUT_H
#define SF_INGEST_PASSES_INPUT_H

#include "core/log.h"
#include "ingest/names.h"
#include "ingest/types/column.h"
#include "runtime/team.h"

/* The rows of a file from the byte `start` up to the first place at or after `limit` where a
 * reading may stop. A file that is not plain is a single piece. */
typedef struct {
    size_t file;
    uint64_t start, limit;
    uint64_t line, row_count; /* once it is surveyed; `line` is that of `start` */
} sf_piece;

#define SF_NO_LIMIT UINT64_MAX

/* What the survey has to tell about a file. */
typedef struct {
    bool has_header, is_hashed; /* its header has been read, and starts with # */
    bool is_read;
    sf_csv_lines lines;
} sf_file_findings;

typedef struct {
    const sf_team *team;
    sf_kernels kernels;
    sf_csv_file *files;
    sf_file_findings *findings; /* [file_count] */
    size_t file_count;
    size_t first_file, end_file; /* those that this rank surveys */
    sf_piece *pieces;            /* in the order of the rows */
    size_t piece_count;
    sf_column_names names;
    sf_csv_column *columns; /* one for each name */
    sf_notation notation;
    sf_progress progress;
} sf_import_input;

#endif
