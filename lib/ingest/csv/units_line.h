/* Tells a commented line of units from a commented line of names. */
#ifndef SF_INGEST_CSV_UNITS_LINE_H
#define SF_INGEST_CSV_UNITS_LINE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether there are cells, and each is in brackets, is a common unit, or is a dash or empty for a
 * column that has none. The first may start with #. */
bool sf_cells_give_units(const char *const *cells, size_t count);

#endif
