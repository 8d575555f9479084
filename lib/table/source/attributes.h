/* Single values from the attributes of an object. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_SOURCE_ATTRIBUTES_H
#define SF_TABLE_SOURCE_ATTRIBUTES_H

#include <hdf5.h>
#include <stdbool.h>

/* The first text of an attribute, or else an empty one. The caller frees it. */
char *sf_attribute_text(hid_t object, const char *name);
bool sf_attribute_starts(hid_t object, const char *name, const char *start);

/* The bytes of each number in an attribute of floats, or else 0. */
size_t sf_attribute_float_size(hid_t object, const char *name);

/* The first number of an attribute, or else `otherwise`. */
double sf_attribute_number(hid_t object, const char *name, double otherwise);

#endif
