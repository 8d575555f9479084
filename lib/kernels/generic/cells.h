/* From rows to the cells of a histogram with bins that the user chose. */
#ifndef SF_KERNELS_GENERIC_CELLS_H
#define SF_KERNELS_GENERIC_CELLS_H

#include "kernels/kernels.h"

/* Arithmetic finds the nearest edge, and comparing with that edge undoes any rounding. */
static inline void generic_regular_bins(const double *values, size_t count, double low, double high,
                                        double bins, int32_t *places)
{
    const double width = (high - low) / bins, scale = 1 / width;
#pragma omp simd
    for (size_t r = 0; r < count; r++) {
        const double x = values[r], place = (x - low) * scale;
        const double raised = place > 0 ? place : 0, clamped = raised < bins ? raised : bins;
        const double nearest = (clamped + 0x1p52) - 0x1p52;
        const double edge = nearest < bins ? nearest * width + low : high;
        places[r] = (int32_t)(nearest + (x >= edge ? 1 : 0));
    }
}

static inline void generic_index_cells(const double *values, const int32_t *places, size_t count,
                                       int32_t extent, int32_t *indices)
{
#pragma omp simd
    for (size_t r = 0; r < count; r++) {
        const int32_t lacks_value = (int32_t)(isnan(values[r]) ? -1.0 : 0.0);
        indices[r] = (indices[r] * extent + places[r]) | lacks_value | indices[r] >> 31;
    }
}

/* The bits of sizes are in their order, with NaN after all. */
static inline sf_size_range generic_size_range(const double *values, size_t count)
{
    int64_t below_least = INT64_MAX, greatest = 0;
#pragma omp simd reduction(min : below_least) reduction(max : greatest)
    for (size_t r = 0; r < count; r++) {
        const int64_t size = (int64_t)(sf_bits_of(values[r]) & INT64_MAX);
        const int64_t below = (size - 1) & INT64_MAX;
        below_least = below < below_least ? below : below_least;
        greatest = size > greatest ? size : greatest;
    }
    return (sf_size_range){greatest ? sf_double_of((uint64_t)below_least + 1) : 0,
                           sf_double_of((uint64_t)greatest)};
}

/* The bits of a term from bit `lowest` up, under a mask and with the term's sign. */
static inline int64_t digit_of_term(double term, int64_t lowest, uint64_t mask)
{
    const uint64_t bits = sf_bits_of(term), leading = UINT64_C(1) << 52;
    const uint64_t mantissa = (bits & (leading - 1)) | leading;
    const uint64_t up = (bits >> 52 & 0x7ff) - (uint64_t)(1075 + lowest), down = -up;
    const uint64_t moved =
        (up < 64 ? mantissa << (up & 63) : 0) | (down < 64 ? mantissa >> (down & 63) : 0);
    const int64_t negative = (int64_t)bits >> 63;
    return ((int64_t)(moved & mask) ^ negative) - negative;
}

static inline bool generic_add_digits(sf_weighted_cells cells, const int32_t *indices,
                                      const double *weights, size_t count, const sf_digit_cut *cut)
{
    uint64_t seen = 0;
    for (size_t r = 0; r < count; r++) {
        int64_t *words = sf_weighted_cell(cells, indices[r]);
        const double terms[] = {1, weights[r], weights[r] * weights[r]};
        for (size_t w = 0; w < SF_CUT_WORDS; w++) {
            words[w] += digit_of_term(terms[cut->powers[w]], cut->lowest[w], cut->masks[w]);
            seen |= (uint64_t)words[w] + SF_FULL_DIGIT;
        }
    }
    return seen >= 2 * SF_FULL_DIGIT;
}

#endif
