/* Tells the user what an import made of each file's lines and of each column, and names the option
 * that overrules whatever the cells left in doubt. */
#ifndef SF_INGEST_DECISIONS_H
#define SF_INGEST_DECISIONS_H

#include "ingest/csv/rows.h"
#include "ingest/types/column.h"

/* What lies above the table, and what the header is like. */
void sf_log_header(const sf_csv_file *input, bool is_hashed);

/* The lines that were no ordinary rows. */
void sf_log_lines(const sf_csv_file *file, const sf_csv_lines *lines, size_t column_count);

/* The type and the missing cells of every decided column. `first` is the table's first file. */
void sf_log_columns(const sf_csv_column *columns, size_t count, const sf_notation *notation,
                    const sf_csv_file *first);

#endif
