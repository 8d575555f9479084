/* Arrays of Python objects, which pandas' fixed format stores as one pickle: its columns of text.
 * The caller holds the HDF5 lock. */
#ifndef SF_TABLE_FOREIGN_PANDAS_OBJECTS_H
#define SF_TABLE_FOREIGN_PANDAS_OBJECTS_H

#include "table/foreign/pandas.h"

bool sf_pandas_holds_objects(const sf_dataset *stored);

/* Its value is the list of the cells, row after row, or null. */
sf_pickle sf_pandas_read_objects(const sf_dataset *stored);

/* Takes over `stored`. The pickle is read when a cell is first wanted, and is then kept. */
sf_dataset sf_pandas_object_columns(sf_dataset stored, int64_t row_count, size_t width);

#endif
