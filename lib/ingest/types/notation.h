/* Settles a table's decimal mark and order of dates from the cells that fit only one. */
#ifndef SF_INGEST_TYPES_NOTATION_H
#define SF_INGEST_TYPES_NOTATION_H

#include "ingest/types/column.h"

/* Among the files of a table. */
typedef struct {
    bool semicolons, others;
} sf_separators;

/* Fills in what `notation` leaves open. Cells that contradict each other, or that nothing settles,
 * are SF_INVALID. With no sign to the contrary 1.234 has a decimal point, unless semicolons
 * separate the cells, as they do where the mark is a comma. */
sf_status sf_notation_settle(sf_notation *notation, const sf_csv_column *columns, size_t count,
                             sf_separators seen, sf_error *error);

#endif
