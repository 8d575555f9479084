/* Virtual datasets. HDF5 reads a source that it cannot open as fill values, and keeps every other
 * one open, so the sources are found and read here, one at a time. The caller holds the HDF5 lock.
 */
#ifndef SF_TABLE_VIRTUAL_H
#define SF_TABLE_VIRTUAL_H

#include "table/dataset.h"

/* Gives the dataset an assembler, and adds the files of its sources to its stamp. */
void sf_virtual_describe(sf_dataset *dataset, hid_t creation_properties);

#endif
