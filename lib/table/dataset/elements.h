/* Reads any box of a dataset of any rank and storage, on any thread.
 * These functions take the HDF5 lock themselves, and read, decode and convert outside it. */
#ifndef SF_TABLE_DATASET_ELEMENTS_H
#define SF_TABLE_DATASET_ELEMENTS_H

#include "table/dataset/dataset.h"

/* Buffers that all reads of one thread share. Starts as {0}. */
struct sf_window_workspace {
    const sf_kernels *kernels; /* or null for portable code */
    sf_requester requester;
    sf_decoder decoder;
    sf_work_buffer packed, chunk, stored; /* of this module */
    sf_work_buffer mapped;                /* of virtual datasets */
    sf_work_buffer direct, columns;       /* of windows */
};

void sf_window_workspace_clear(sf_window_workspace *workspace);

/* Fills `elements` with a box that lies within the dataset's shape, in its memory type. Cells of
 * variable-length text point into `texts`, which may be null for a dataset that has none.
 *
 * No chunk is kept: each filtered chunk that the box touches is decoded whole, once in each call.
 * The message of a failure names the dataset, and the caller names the file. */
sf_status sf_elements_read(const sf_dataset *dataset, const sf_box *box,
                           sf_window_workspace *workspace, sf_texts *texts, void *elements,
                           sf_error *error);

/* The same, with a message that gives only the cause. */
sf_status sf_elements_load(const sf_dataset *dataset, const sf_box *box,
                           sf_window_workspace *workspace, sf_texts *texts, void *elements,
                           sf_error *error);

/* Moves the texts that HDF5 allocated for `count` elements to `texts`. The caller holds the lock.
 */
void sf_elements_adopt_texts(const sf_dataset *dataset, char *elements, size_t count,
                             sf_texts *texts);

#endif
