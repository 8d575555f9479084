#include <immintrin.h>

#include "kernels/generic/transpose.h"
#include "kernels/sets.h"

SF_SPECIALISED __m256d load_four(sf_storage storage, const void *cells)
{
    switch (storage) {
    case SF_INT8: return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_loadu_si32(cells)));
    case SF_UINT8: return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(cells)));
    case SF_INT16: return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadu_si64(cells)));
    case SF_UINT16: return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadu_si64(cells)));
    case SF_INT32: return _mm256_cvtepi32_pd(_mm_loadu_si128(cells));
    case SF_FLOAT32: return _mm256_cvtps_pd(_mm_loadu_ps(cells));
    default: return _mm256_loadu_pd(cells);
    }
}

SF_SPECIALISED void transpose_square(sf_storage storage, const char *cells, size_t row_bytes,
                                     double *values, size_t stride)
{
    const __m256d a = load_four(storage, cells), b = load_four(storage, cells + row_bytes);
    const __m256d c = load_four(storage, cells + 2 * row_bytes);
    const __m256d d = load_four(storage, cells + 3 * row_bytes);
    const __m256d ab_even = _mm256_unpacklo_pd(a, b), ab_odd = _mm256_unpackhi_pd(a, b);
    const __m256d cd_even = _mm256_unpacklo_pd(c, d), cd_odd = _mm256_unpackhi_pd(c, d);
    _mm256_storeu_pd(values, _mm256_permute2f128_pd(ab_even, cd_even, 0x20));
    _mm256_storeu_pd(values + stride, _mm256_permute2f128_pd(ab_odd, cd_odd, 0x20));
    _mm256_storeu_pd(values + 2 * stride, _mm256_permute2f128_pd(ab_even, cd_even, 0x31));
    _mm256_storeu_pd(values + 3 * stride, _mm256_permute2f128_pd(ab_odd, cd_odd, 0x31));
}

/* Eight rows at a time fill a whole cache line of each column. The edges go to the generic code. */
SF_SPECIALISED void transpose_squares(sf_storage storage, sf_row_major from, sf_column_major to)
{
    const size_t rows = from.rows / 8 * 8, columns = from.columns / 4 * 4;
    const size_t size = sf_storage_size(storage);
    for (size_t r = 0; r < rows; r += 8)
        for (size_t c = 0; c < columns; c += 4)
            for (size_t half = r; half < r + 8; half += 4)
                transpose_square(storage, from.cells + half * from.row_bytes + c * size,
                                 from.row_bytes, to.values + c * to.stride + half, to.stride);
    if (columns < from.columns) transpose_from(from, 0, columns, to);
    from.columns = columns;
    if (rows < from.rows) transpose_from(from, rows, 0, to);
}

void sf_transpose_avx2(sf_row_major from, sf_column_major to)
{
    switch (from.storage) {
    case SF_INT8: transpose_squares(SF_INT8, from, to); break;
    case SF_UINT8: transpose_squares(SF_UINT8, from, to); break;
    case SF_INT16: transpose_squares(SF_INT16, from, to); break;
    case SF_UINT16: transpose_squares(SF_UINT16, from, to); break;
    case SF_INT32: transpose_squares(SF_INT32, from, to); break;
    case SF_FLOAT32: transpose_squares(SF_FLOAT32, from, to); break;
    case SF_FLOAT64: transpose_squares(SF_FLOAT64, from, to); break;
    default: transpose_from(from, 0, 0, to); break; /* which AVX2 cannot convert */
    }
    for (size_t c = 0; to.keys && c < from.columns; c++)
        to.digests[c] = sf_digest_avx2(to.values + c * to.stride, to.keys, from.rows);
}
