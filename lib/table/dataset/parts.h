/* Datasets that are made of several of a file's. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_DATASET_PARTS_H
#define SF_TABLE_DATASET_PARTS_H

#include "table/dataset/dataset.h"

/* Whether each of its rows is one plain cell that can be read. */
bool sf_dataset_is_vector(const sf_dataset *dataset);

/* Gives `whole` the files, the stamp and any obstacle of a part. */
void sf_dataset_adopt_part(sf_dataset *whole, const sf_dataset *part);

/* The cells of `values`, which are missing where `mask` is true. Takes over both. */
sf_dataset sf_dataset_with_mask(const char *name, sf_dataset values, sf_dataset mask);

#endif
