/* Transposing waits for the second-level cache, so digests that are taken meanwhile cost little. */
#include <immintrin.h>

#include "kernels/generic/transpose.h"
#include "kernels/sets.h"

/* As digest_of_cell. */
static inline __m512i digest_eight(__m512d x, __m512i keys)
{
    const __m512d plain =
        _mm512_mask_mov_pd(x, _mm512_cmp_pd_mask(x, x, _CMP_UNORD_Q), _mm512_set1_pd(NAN));
    const __m512i words = _mm512_xor_si512(_mm512_castpd_si512(plain), keys);
    const __m512i swapped = _mm512_rol_epi64(words, 32);
    return _mm512_add_epi64(_mm512_mul_epu32(words, swapped), swapped);
}

uint64_t sf_digest_avx512(const double *values, const uint64_t *keys, size_t count)
{
    __m512i sums = _mm512_setzero_si512();
    size_t r = 0;
    for (; r + SF_LANES <= count; r += SF_LANES)
        sums = _mm512_add_epi64(
            sums, digest_eight(_mm512_loadu_pd(values + r), _mm512_loadu_si512(keys + r)));
    uint64_t lanes[SF_LANES], sum = generic_digest(values + r, keys + r, count - r);
    _mm512_storeu_si512(lanes, sums);
    for (size_t lane = 0; lane < SF_LANES; lane++) sum += lanes[lane];
    return sum;
}

SF_SPECIALISED __m512d load_eight(sf_storage storage, __mmask8 lanes, const void *cells)
{
    switch (storage) {
    case SF_INT8:
        return _mm512_cvtepi64_pd(_mm512_cvtepi8_epi64(_mm_maskz_loadu_epi8(lanes, cells)));
    case SF_UINT8:
        return _mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_maskz_loadu_epi8(lanes, cells)));
    case SF_INT16:
        return _mm512_cvtepi64_pd(_mm512_cvtepi16_epi64(_mm_maskz_loadu_epi16(lanes, cells)));
    case SF_UINT16:
        return _mm512_cvtepi64_pd(_mm512_cvtepu16_epi64(_mm_maskz_loadu_epi16(lanes, cells)));
    case SF_INT32: return _mm512_cvtepi32_pd(_mm256_maskz_loadu_epi32(lanes, cells));
    case SF_UINT32: return _mm512_cvtepu32_pd(_mm256_maskz_loadu_epi32(lanes, cells));
    case SF_INT64: return _mm512_cvtepi64_pd(_mm512_maskz_loadu_epi64(lanes, cells));
    case SF_UINT64: return _mm512_cvtepu64_pd(_mm512_maskz_loadu_epi64(lanes, cells));
    case SF_FLOAT32: return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(lanes, cells));
    default: return _mm512_maskz_loadu_pd(lanes, cells);
    }
}

static inline void transpose_square(__m512d square[SF_LANES])
{
    __m512d pairs[SF_LANES], fours[SF_LANES];
    for (size_t i = 0; i < SF_LANES; i += 2) {
        pairs[i] = _mm512_unpacklo_pd(square[i], square[i + 1]);
        pairs[i + 1] = _mm512_unpackhi_pd(square[i], square[i + 1]);
    }
    for (size_t k = 0; k < 4; k++) {
        const size_t i = k / 2 * 4 + k % 2;
        fours[i] = _mm512_shuffle_f64x2(pairs[i], pairs[i + 2], 0x88);
        fours[i + 2] = _mm512_shuffle_f64x2(pairs[i], pairs[i + 2], 0xdd);
    }
    for (size_t i = 0; i < 4; i++) {
        square[i] = _mm512_shuffle_f64x2(fours[i], fours[i + 4], 0x88);
        square[i + 4] = _mm512_shuffle_f64x2(fours[i], fours[i + 4], 0xdd);
    }
}

/* Up to eight columns from `first`, for a multiple of eight rows. A lane digests a column. */
SF_SPECIALISED void transpose_band(sf_storage storage, sf_row_major from, size_t first,
                                   sf_column_major to)
{
    const size_t width = from.columns - first < SF_LANES ? from.columns - first : SF_LANES;
    const __mmask8 lanes = (__mmask8)((1U << width) - 1);
    const char *cells = from.cells + first * sf_storage_size(storage);
    double *values = to.values + first * to.stride;
    __m512i digests = _mm512_setzero_si512();
    for (size_t r = 0; r < from.rows; r += SF_LANES) {
        __m512d square[SF_LANES];
#pragma GCC unroll 8
        for (size_t i = 0; i < SF_LANES; i++, cells += from.row_bytes)
            square[i] = load_eight(storage, lanes, cells);
        if (to.keys)
#pragma GCC unroll 8
            for (size_t i = 0; i < SF_LANES; i++)
                digests = _mm512_add_epi64(
                    digests, digest_eight(square[i], _mm512_set1_epi64((int64_t)to.keys[r + i])));
        transpose_square(square);
#pragma GCC unroll 8
        for (size_t i = 0; i < SF_LANES; i++)
            if (i < width) _mm512_storeu_pd(values + i * to.stride + r, square[i]);
    }
    if (to.keys) _mm512_mask_storeu_epi64(to.digests + first, lanes, digests);
}

static void transpose_bands(sf_row_major from, sf_column_major to)
{
    for (size_t c = 0; c < from.columns; c += SF_LANES) {
        switch (from.storage) {
        case SF_INT8: transpose_band(SF_INT8, from, c, to); break;
        case SF_UINT8: transpose_band(SF_UINT8, from, c, to); break;
        case SF_INT16: transpose_band(SF_INT16, from, c, to); break;
        case SF_UINT16: transpose_band(SF_UINT16, from, c, to); break;
        case SF_INT32: transpose_band(SF_INT32, from, c, to); break;
        case SF_UINT32: transpose_band(SF_UINT32, from, c, to); break;
        case SF_INT64: transpose_band(SF_INT64, from, c, to); break;
        case SF_UINT64: transpose_band(SF_UINT64, from, c, to); break;
        case SF_FLOAT32: transpose_band(SF_FLOAT32, from, c, to); break;
        default: transpose_band(SF_FLOAT64, from, c, to); break;
        }
    }
}

/* A single column, and the rows past the last square, go to the generic code. */
void sf_transpose_avx512(sf_row_major from, sf_column_major to)
{
    sf_row_major squares = from;
    squares.rows = from.columns > 1 ? from.rows / SF_LANES * SF_LANES : 0;
    transpose_bands(squares, to);
    const size_t done = squares.rows;
    if (done == from.rows) return;
    transpose_from(from, done, 0, to);
    for (size_t c = 0; to.keys && c < from.columns; c++)
        to.digests[c] +=
            sf_digest_avx512(to.values + c * to.stride + done, to.keys + done, from.rows - done);
}
