/* The cells of an array in the order of a cube's rows, with each chunk decoded once.
 *
 * A band is the shortest run of cells in that order which cuts no chunk: one map if the chunks are
 * maps, and the whole array if they run along all of the first axis. The threads that need a band
 * decode it together and share it, and it goes when the last one leaves. A band that does not fit
 * the allowance is kept in a temporary file. Not collective; threads may read at once. */
#ifndef SF_TABLE_CUBE_BANDS_H
#define SF_TABLE_CUBE_BANDS_H

#include "table/cube/array.h"

typedef struct sf_bands sf_bands;

/* A thread's place among them. Starts as {0}. */
typedef struct {
    struct sf_band *band;
    const char *cells; /* from the cell `first` on */
    size_t first, count;
    char *excerpt; /* of a band that is in a file */
} sf_band_cursor;

/* The array must outlive them. Rows come back to its cells along the axes from `repeated_axis` on,
 * so a band spans those if that saves work. `allowance` is the bytes for each thread. */
sf_bands *sf_bands_create(const sf_array *array, size_t repeated_axis, size_t allowance);

/* After all cursors have left. */
void sf_bands_destroy(sf_bands *bands);

/* An estimate of the memory for each thread. */
size_t sf_bands_bytes(const sf_bands *bands);

/* Moves the cursor to cells that include `cell`. The caller does not hold the HDF5 lock. */
sf_status sf_bands_seek(sf_bands *bands, sf_band_cursor *cursor, size_t cell,
                        sf_window_workspace *workspace, sf_error *error);
void sf_bands_leave(sf_bands *bands, sf_band_cursor *cursor);

#endif
