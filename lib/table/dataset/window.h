/* A thread's view of some consecutive rows of a dataset, in the dataset's memory type.
 * These functions take the HDF5 lock themselves, and do the heavy work outside it. */
#ifndef SF_TABLE_DATASET_WINDOW_H
#define SF_TABLE_DATASET_WINDOW_H

#include "table/dataset/elements.h"

/* Starts as {0}, and serves one dataset until it is cleared. */
typedef struct {
    const sf_dataset *dataset;
    sf_work_buffer rows;
    sf_texts texts;
    int64_t first;
    size_t count;
    void *cursor; /* of the assembler's view */
} sf_window;

/* Returns row `first` and those after it, and lowers `*count` if fewer are at hand. They stay valid
 * until the next call with this workspace. Returns null on failure. */
const char *sf_window_read(sf_window *window, const sf_dataset *dataset,
                           sf_window_workspace *workspace, int64_t first, size_t *count,
                           sf_error *error);

/* Whether the dataset lies in its file as one plain array of rows. */
static inline bool sf_dataset_is_plain(const sf_dataset *dataset)
{
    return dataset->access == SF_ACCESS_DIRECT && !dataset->transposed &&
           dataset->conversion.step_count == 0;
}

/* For a plain dataset: reads `count` rows to the caller's memory, and returns that; or null. */
const char *sf_window_read_to(const sf_dataset *dataset, sf_window_workspace *workspace,
                              int64_t first, size_t count, void *rows, sf_error *error);

/* The memory that a window on the dataset keeps. */
size_t sf_window_bytes(const sf_dataset *dataset);

/* The places in its file that a window reads in turns. */
size_t sf_window_lanes(const sf_dataset *dataset);

void sf_window_clear(sf_window *window);

#endif
