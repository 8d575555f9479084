#include <immintrin.h>
#include <string.h>

#include "kernels/avx/compress.h"
#include "kernels/sets.h"

/* Each store is of a whole group, of which the next overwrites the rest. */
enum { GROUP = 4 };

/* For each choice among four rows, the chosen ones, in 16 bits each. */
static const uint64_t fronts[1 << GROUP] = {
    0, 0,       1,       0x10000,     2,       0x20000,     0x20001,     0x200010000,
    3, 0x30000, 0x30001, 0x300010000, 0x30002, 0x300020000, 0x300020001, 0x3000200010000};

size_t sf_choose_avx2(const double *conditions, size_t padded, uint8_t *mask, uint16_t *rows)
{
    size_t count = 0;
    for (size_t first = 0; first < padded; first += SF_LANES) {
        unsigned both = 0;
        for (size_t half = 0; half < SF_LANES; half += GROUP) {
            const unsigned bits = (unsigned)_mm256_movemask_pd(_mm256_cmp_pd(
                _mm256_loadu_pd(conditions + first + half), _mm256_setzero_pd(), _CMP_GT_OQ));
            const uint64_t numbers = fronts[bits] + (first + half) * UINT64_C(0x1000100010001);
            memcpy(rows + count, &numbers, sizeof numbers);
            count += (size_t)__builtin_popcount(bits);
            both |= bits << half;
        }
        mask[first / SF_LANES] = (uint8_t)both;
    }
    return count;
}

void sf_compress_avx2(const double *values, const uint8_t *mask, size_t padded, double *chosen)
{
    for (size_t first = 0; first < padded; first += SF_LANES) {
        const unsigned both = mask[first / SF_LANES];
        for (size_t half = 0; half < SF_LANES; half += GROUP)
            chosen += append_four(_mm256_loadu_si256((const void *)(values + first + half)),
                                  both >> half & 15, chosen);
    }
}
