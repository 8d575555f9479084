#ifndef SF_KERNELS_GENERIC_KEYS_H
#define SF_KERNELS_GENERIC_KEYS_H

#include <float.h>
#include <math.h>

#include "core/bits.h"
#include "kernels/kernels.h"

static inline void generic_bucket_keys(const double *values, size_t count, int shift,
                                       uint64_t *keys, uint64_t *buckets)
{
    const uint64_t slices = (UINT64_MAX >> shift) + 1;
#pragma omp simd
    for (size_t r = 0; r < count; r++) {
        const double x = values[r];
        const uint64_t key = keys[r] = sf_key_of(x);
        const uint64_t outside = x < 0 ? 0 : x > 0 ? slices + 1 : slices + 2;
        buckets[r] = fabs(x) <= DBL_MAX ? 1 + (key >> shift) : outside;
    }
}

static inline void generic_cut_buckets(const double *values, size_t count, sf_first_cut cut,
                                       double *buckets)
{
#pragma omp simd
    for (size_t r = 0; r < count; r++) {
        const uint64_t bucket = sf_first_cut_bucket(cut, sf_key_of(values[r]));
        buckets[r] = sf_double_of(isnan(values[r]) ? (uint64_t)cut.buckets : bucket);
    }
}

static inline void generic_count_fine_bins(const double *values, size_t count, uint32_t *counts)
{
    enum { RUN = 256 };
    for (size_t first = 0; first < count; first += RUN) {
        const size_t length = count - first < RUN ? count - first : RUN;
        uint64_t fine_bins[RUN];
#pragma omp simd
        for (size_t r = 0; r < length; r++) fine_bins[r] = sf_fine_bin_of(values[first + r]);
#pragma GCC unroll 8
        for (size_t r = 0; r < length; r++) counts[fine_bins[r]]++;
    }
}

static inline size_t sift_from(const double *values, size_t first, size_t count, sf_sieve sieve,
                               uint32_t *rows)
{
    size_t kept = 0;
    for (size_t r = first; r < count; r++) {
        const uint64_t key = sf_key_of(values[r]), hole = key >> sieve.shift & (sieve.holes - 1);
        rows[kept] = (uint32_t)r;
        kept += (sieve.open[hole / 64] >> hole % 64 & 1) | (key - sieve.band < sieve.band_keys);
    }
    return kept;
}

static inline size_t generic_sift(const double *values, size_t count, sf_sieve sieve,
                                  uint32_t *rows)
{
    return sift_from(values, 0, count, sieve, rows);
}

static inline void generic_even_bins(const double *values, size_t count, double first, double width,
                                     int32_t inner, int32_t *bins)
{
    const double scale = 1 / width, origin = first - 1, last = inner + 1;
#pragma omp simd
    for (size_t r = 0; r < count; r++) {
        const double x = values[r], place = x * scale - origin;
        const double raised = place > 1 ? place : 1, clamped = raised < last ? raised : last;
        const double nearest = (clamped + 0x1p52) - 0x1p52;
        /* The edge of that bin is exact, so comparing with it undoes any rounding. */
        const double bin = nearest - (x < (origin + nearest) * width ? 1 : 0);
        bins[r] = (int32_t)(bin + (isnan(x) ? last : 0));
    }
}

static inline sf_min_max generic_find_classes(const double *values, size_t padded,
                                              const sf_classes *classes, int32_t *buckets,
                                              uint8_t *mask)
{
    generic_even_bins(values, padded, classes->first, classes->width, classes->inner, buckets);
    memset(mask, 0, padded / SF_LANES);
    sf_min_max all = {INFINITY, -INFINITY};
    for (size_t r = 0; r < padded; r++) {
        const double x = values[r];
        uint32_t slot = 0;
        for (uint32_t reach = (classes->count + 1) / 2; reach > 0; reach /= 2)
            slot += reach & -(uint32_t) !(x < classes->splitters[slot + reach - 1]);
        buckets[r] += (int32_t)slot;
        mask[r / SF_LANES] |= (uint8_t)((classes->marked >> slot & 1) << r % SF_LANES);
        all.min = x < all.min ? x : all.min;
        all.max = x > all.max ? x : all.max;
    }
    return all;
}

#endif
