/* The filters through which a dataset's chunks are stored. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_SOURCE_FILTERS_H
#define SF_TABLE_SOURCE_FILTERS_H

#include <hdf5.h>
#include <stdbool.h>

/* Compression that a thread can undo without HDF5. */
typedef enum { SF_NO_CODEC, SF_GZIP, SF_LZF } sf_codec;

/* Teaches HDF5 to read h5py's LZF. Later calls cost nothing. */
void sf_filters_start(void);

/* These take a dataset's creation properties. */

/* Null, or a new text that names a filter which is not installed. */
char *sf_filters_obstacle(hid_t properties);

/* The codec, if it is the only filter or follows a shuffle. */
sf_codec sf_filters_codec(hid_t properties, bool *shuffled);

#endif
