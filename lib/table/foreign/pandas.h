/* What pandas' two formats share. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_FOREIGN_PANDAS_H
#define SF_TABLE_FOREIGN_PANDAS_H

#include "table/foreign/conventions.h"
#include "table/foreign/pickle.h"

/* A file can repeat a long text at the cost of a byte or two. */
enum { SF_LONGEST_LABEL = 1024 };

/* The pickle in an attribute. Its value is null if there is none. */
sf_pickle sf_pandas_attribute(hid_t object, const char *name);

/* A label as a name; the parts of a tuple are joined by _. Null if it is none that Python's plain
 * types make. The caller frees it. */
char *sf_pandas_label(const sf_python *label);

/* These add labels, and return false unless they added all. */
bool sf_pandas_add_labels(const sf_python *list, sf_strings *labels);
bool sf_pandas_add_cells(const sf_dataset *dataset, const sf_member *member, sf_strings *labels);

/* Applies the NumPy type that pandas noted for a member. */
void sf_pandas_apply_type(sf_member *member, const char *type);

/* Whether the fixed-width text of a table is UTF-8. */
bool sf_pandas_is_utf8(hid_t group);

#endif
