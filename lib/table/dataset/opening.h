/* Opens a dataset of any storage, so that its rows can be fetched. The caller holds the HDF5 lock.
 */
#ifndef SF_TABLE_DATASET_OPENING_H
#define SF_TABLE_DATASET_OPENING_H

#include "table/dataset/dataset.h"

/* Takes over `id`. What makes the dataset unreadable is left in `obstacle`, since that matters only
 * if the job wants its columns. */
sf_dataset sf_dataset_describe(hid_t id, const char *name);

/* The same for what `link` leads to in `group`, which is an obstacle if it is no dataset. */
sf_dataset sf_dataset_open(hid_t group, const char *link, const char *name);

/* As those two, for a dataset of any rank. Read it in boxes, unless it has 1 or 2 dimensions. */
sf_dataset sf_dataset_describe_array(hid_t id, const char *name);
sf_dataset sf_dataset_open_array(hid_t group, const char *link, const char *name);

/* Makes any number of dimensions but 1 and 2 the obstacle, in place of any other. */
void sf_dataset_require_rows(sf_dataset *dataset);

#endif
