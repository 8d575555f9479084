#ifndef SF_KERNELS_GENERIC_TRANSPOSE_H
#define SF_KERNELS_GENERIC_TRANSPOSE_H

#include "kernels/generic/digest.h"
#include "kernels/generic/lanes.h"

SF_SPECIALISED void transpose_cells(sf_storage storage, sf_row_major from, double *restrict values,
                                    size_t stride)
{
    const size_t size = sf_storage_size(storage);
    if (from.row_bytes == size && from.columns == 1) {
        for (size_t r = 0; r < from.rows; r++)
            values[r] = sf_number_at(storage, from.cells + r * size);
        return;
    }
    /* A few rows at a time, so that each cache line is fetched once. */
    for (size_t first = 0; first < from.rows; first += SF_LANES) {
        const size_t end = first + SF_LANES < from.rows ? first + SF_LANES : from.rows;
        for (size_t c = 0; c < from.columns; c++)
            for (size_t r = first; r < end; r++)
                values[c * stride + r] =
                    sf_number_at(storage, from.cells + r * from.row_bytes + c * size);
    }
}

/* The cells from row `r` and column `c` on. */
static inline void transpose_from(sf_row_major from, size_t r, size_t c, sf_column_major to)
{
    from.cells += r * from.row_bytes + c * sf_storage_size(from.storage);
    from.rows -= r;
    from.columns -= c;
    double *values = to.values + c * to.stride + r;
    switch (from.storage) {
    case SF_INT8: transpose_cells(SF_INT8, from, values, to.stride); break;
    case SF_UINT8: transpose_cells(SF_UINT8, from, values, to.stride); break;
    case SF_INT16: transpose_cells(SF_INT16, from, values, to.stride); break;
    case SF_UINT16: transpose_cells(SF_UINT16, from, values, to.stride); break;
    case SF_INT32: transpose_cells(SF_INT32, from, values, to.stride); break;
    case SF_UINT32: transpose_cells(SF_UINT32, from, values, to.stride); break;
    case SF_INT64: transpose_cells(SF_INT64, from, values, to.stride); break;
    case SF_UINT64: transpose_cells(SF_UINT64, from, values, to.stride); break;
    case SF_FLOAT32: transpose_cells(SF_FLOAT32, from, values, to.stride); break;
    default: transpose_cells(SF_FLOAT64, from, values, to.stride); break;
    }
}

static inline void generic_transpose(sf_row_major from, sf_column_major to)
{
    transpose_from(from, 0, 0, to);
    for (size_t c = 0; to.keys && c < from.columns; c++)
        to.digests[c] = generic_digest(to.values + c * to.stride, to.keys, from.rows);
}

#endif
