/* The attributes in which a dataset gives its units, its calendar and its dimensions. The caller
 * holds the HDF5 lock. */
#ifndef SF_TABLE_SOURCE_ANNOTATIONS_H
#define SF_TABLE_SOURCE_ANNOTATIONS_H

#include "core/dictionary.h"
#include "table/columns/meaning.h"
#include "table/dataset/dataset.h"

/* The dimension scales met so far, as HDF5 searches a whole file to name one. Starts as {0}. */
typedef struct {
    sf_dictionary references;
    sf_strings paths;
} sf_scales;

void sf_scales_clear(sf_scales *scales);

/* The path of the first scale that is attached to a dimension, or null. */
const char *sf_dimension_scale(const sf_dataset *dataset, int dimension, sf_scales *scales);

/* The name of a dimension, or null. The caller frees it. */
char *sf_dimension_name(const sf_dataset *dataset, int dimension, sf_scales *scales);

/* What the dataset says of itself. The caller clears it. */
sf_meaning sf_annotations_read(const sf_dataset *dataset, sf_scales *scales);

/* The same, for its units and its calendar alone. */
sf_meaning sf_annotations_read_units(const sf_dataset *dataset);

#endif
