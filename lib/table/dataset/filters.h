/* The filters through which a dataset's chunks are stored. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_DATASET_FILTERS_H
#define SF_TABLE_DATASET_FILTERS_H

#include <hdf5.h>

#include "table/storage/codecs.h"

/* Teaches HDF5 our codecs, for the reads that go through it. Later calls cost nothing. */
void sf_filters_start(void);

/* These take a dataset's creation properties. */

/* Null, or a new text that names a filter which is not installed. */
char *sf_filters_obstacle(hid_t properties);

/* False if only HDF5 can undo the filters. */
bool sf_filters_describe(hid_t properties, sf_pipeline *pipeline);

#endif
