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

/* Codes hold places in a list of categories, and −1 for none, so this makes them an enum; or else
 * gives them an obstacle, and returns false. `list` is null for no categories, and `item` is null
 * if it has no member that could hold them. */
bool sf_pandas_read_categories(const sf_dataset *list, const sf_member *item, sf_member *codes);

/* Returns the names that the categories had, for the caller to give them new ones. */
sf_strings sf_pandas_set_names_aside(sf_member *field);

/* For categories that have been named as doubles: 0.10000000149011612 for 0.1. */
void sf_pandas_name_float32(sf_member *field);

/* Applies the NumPy type that pandas noted for a member. */
void sf_pandas_apply_type(sf_member *member, const char *type);

/* Whether the fixed-width text of a table is UTF-8. */
bool sf_pandas_is_utf8(hid_t group);

#endif
