/* The data frames of an AnnData file, such as obs and var. The caller holds the HDF5 lock.
 *
 * Since anndata 0.7 a data frame is a group, whose attributes name its index and its columns.
 * Before that it was a compound whose first field is the index. */
#ifndef SF_TABLE_FOREIGN_DATA_FRAME_H
#define SF_TABLE_FOREIGN_DATA_FRAME_H

#include "table/foreign/conventions.h"

/* Whether `link` leads to one, in either form. */
bool sf_data_frame_exists(hid_t location, const char *link);

/* Adds its columns. The index is set aside, unless it is a column too. */
sf_status sf_data_frame_lay_out(hid_t location, const char *link, sf_layout *layout,
                                sf_error *error);

/* The index, as a dataset whose first member it is. */
sf_dataset sf_data_frame_index(hid_t location, const char *link);

/* Names the columns of a matrix after the first member of `names`, or gives it an obstacle. */
void sf_matrix_name_columns(sf_dataset *matrix, const sf_dataset *names);

#endif
