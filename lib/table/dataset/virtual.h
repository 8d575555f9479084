/* Virtual datasets. HDF5 reads a source that it cannot open as fill values, and keeps every other
 * one open, so the sources are found and read here, a few at a time. The caller holds the HDF5
 * lock.
 */
#ifndef SF_TABLE_DATASET_VIRTUAL_H
#define SF_TABLE_DATASET_VIRTUAL_H

#include "core/ranges.h"
#include "table/columns/meaning.h"
#include "table/dataset/dataset.h"

/* Gives the dataset an assembler, and adds the files of its sources to its stamp. */
void sf_virtual_find_sources(sf_dataset *dataset);

/* Applies what the attributes of a dataset say of it. */
typedef void sf_amender(sf_dataset *dataset);

/* HDF5 maps cells and not attributes. This gives a virtual dataset the packing and the missing
 * values of its first source, beside those that it declares itself; sf_dataset_check then refuses a
 * source that is coded otherwise. `amend` reads the attributes of each source. Any other dataset
 * stays as it is. */
void sf_virtual_inherit(sf_dataset *dataset, sf_amender *amend);

/* Within `rows`, chunks begin at `origin` and at every `chunk_rows` after it. */
typedef struct {
    sf_range rows;
    int64_t origin;
} sf_chunk_grid;

/* Changes `grid` to that of the source which gives the row, if it gives as many rows as a chunk
 * has. It needs no lock. */
void sf_virtual_find_grid(const sf_dataset *dataset, int64_t row, sf_chunk_grid *grid);

/* After sf_dataset_check, adds what the sources say of their meaning, if there are any. */
void sf_virtual_adopt_meaning(const sf_dataset *dataset, sf_meaning *meaning);

#endif
