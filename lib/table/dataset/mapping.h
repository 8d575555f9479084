/* One source of a virtual dataset, and the cells that it gives. The caller holds the HDF5 lock,
 * except for sf_mapping_load. */
#ifndef SF_TABLE_DATASET_MAPPING_H
#define SF_TABLE_DATASET_MAPPING_H

#include "table/dataset/elements.h"

/* The selection `from` in a source gives the selection `to` in the virtual dataset. */
typedef struct {
    char *file, *path;
    uint64_t stamp; /* of the file */
    hid_t from, to;
    int64_t first_row, last_row; /* of `to` */
    int64_t source_row;          /* the first of `from` */
    bool has_whole_rows;

    sf_dataset *source; /* while threads read it, and perhaps until its last row was read */
    size_t readers;
} sf_mapping;

void sf_mapping_clear(sf_mapping *map);

/* Opens the source, and refuses one that does not fit. Clear it whatever the outcome. */
sf_dataset sf_mapping_describe(const sf_dataset *dataset, const sf_mapping *map, sf_error *error);

/* Names the source before the recorded message, if there is one. */
sf_status sf_mapping_blame(const sf_dataset *dataset, const sf_mapping *map, sf_error *error);

/* Has HDF5 read the source's part of a box of the virtual dataset, as sf_dataset_fetch_box does. */
sf_status sf_mapping_fetch(const sf_dataset *dataset, const sf_mapping *map, const sf_box *box,
                           char *elements, sf_error *error);

/* The same as sf_elements_load does, on any thread. False on failure, and also with no failure if
 * only sf_mapping_fetch can do it. */
bool sf_mapping_load(const sf_dataset *dataset, sf_mapping *map, const sf_box *box,
                     sf_window_workspace *workspace, sf_texts *texts, char *elements,
                     sf_error *error);

#endif
