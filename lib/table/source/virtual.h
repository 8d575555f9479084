/* Virtual datasets. HDF5 reads a source that it cannot open as fill values, and keeps every other
 * one open, so the sources are found and read here, one at a time. The caller holds the HDF5 lock.
 */
#ifndef SF_TABLE_SOURCE_VIRTUAL_H
#define SF_TABLE_SOURCE_VIRTUAL_H

#include "table/meaning.h"
#include "table/source/dataset.h"

/* Gives the dataset an assembler, and adds the files of its sources to its stamp. */
void sf_virtual_find_sources(sf_dataset *dataset);

/* Applies what the attributes of a dataset say of it. */
typedef void sf_amender(sf_dataset *dataset);

/* HDF5 maps cells and not attributes. This gives a virtual dataset the packing and the missing
 * values of its first source, beside those that it declares itself; sf_dataset_check then refuses a
 * source that is coded otherwise. `amend` reads the attributes of each source. Any other dataset
 * stays as it is. */
void sf_virtual_inherit(sf_dataset *dataset, sf_amender *amend);

/* After sf_dataset_check, adds what the sources say of their meaning, if there are any. */
void sf_virtual_adopt_meaning(const sf_dataset *dataset, sf_meaning *meaning);

#endif
