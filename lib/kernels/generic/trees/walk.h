#ifndef SF_KERNELS_GENERIC_TREES_WALK_H
#define SF_KERNELS_GENERIC_TREES_WALK_H

#include <string.h>

#include "kernels/generic/lanes.h"

static inline void compare_each(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                                size_t count, sf_row_mask *masks)
{
    /* Offset by 128, since most processors compare only signed bytes. */
    int8_t bins[SF_MASK_RUNS][SF_LABEL_RUN];
    for (size_t k = 0; k < SF_MASK_RUNS; k++)
        for (size_t j = 0; j < SF_LABEL_RUN; j++)
            bins[k][j] = (int8_t)((uint8_t)(sf_bin_column_run(column, k)[j] - shift) - 128);
    for (size_t i = 0; i < count; i++) {
        const int8_t limit = (int8_t)(limits[i] - 128);
        for (size_t j = 0; j < SF_LABEL_RUN; j++) {
            uint8_t byte = 0;
            for (size_t k = 0; k < SF_MASK_RUNS; k++)
                byte |= (uint8_t)(-(bins[k][j] > limit) & 1 << k);
            masks[i].bytes[j] = byte;
        }
    }
}

/* The part of a mask that fills a register. Compilers leave a whole one in memory. */
typedef uint64_t mask_part __attribute__((vector_size(SF_VECTOR_BYTES), may_alias));

enum { MASK_PARTS = sizeof(sf_row_mask) / sizeof(mask_part), LABEL_BITS = 8 };

static inline mask_part *part_at(const void *masks, size_t offset)
{
    return (mask_part *)((const char *)masks + offset);
}

typedef void compare_kernel(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                            size_t count, sf_row_mask *masks);

/* `compare_bins`, from a kernel that compares the bins with each limit. For many limits, it
 * compares only their two hexadecimal digits with the sixteen that there are. */
SF_SPECIALISED void compare_by_digits(compare_kernel *each, sf_bin_column column, uint8_t shift,
                                      const uint8_t *limits, size_t count, sf_row_mask *masks)
{
    enum { DIGITS = 16, FEWEST_LIMITS = 56 };
    if (count < FEWEST_LIMITS) {
        each(column, shift, limits, count, masks);
        return;
    }
    _Alignas(sf_row_mask) uint8_t lows[SF_MASK_ROWS], digits[DIGITS], lasts[DIGITS];
    for (size_t k = 0; k < SF_MASK_RUNS; k++)
        for (size_t j = 0; j < SF_LABEL_RUN; j++)
            lows[k * SF_LABEL_RUN + j] =
                (uint8_t)(sf_bin_column_run(column, k)[j] - shift) % DIGITS;
    for (size_t d = 0; d < DIGITS; d++) {
        digits[d] = (uint8_t)d;
        lasts[d] = (uint8_t)(DIGITS * d + DIGITS - 1);
    }
    sf_row_mask low_above[DIGITS], high_at_least[DIGITS + 1];
    memset(high_at_least, 0xff, sizeof *high_at_least);
    each((sf_bin_column){lows, SF_MASK_ROWS}, 0, digits, DIGITS, low_above);
    each(column, shift, lasts, DIGITS, high_at_least + 1);
    for (size_t i = 0; i < count; i++) {
        const mask_part *low = part_at(low_above + limits[i] % DIGITS, 0),
                        *high = part_at(high_at_least + limits[i] / DIGITS, 0);
        for (size_t p = 0; p < MASK_PARTS; p++)
            part_at(masks + i, 0)[p] = (high[p] & low[p]) | high[MASK_PARTS + p];
    }
}

static inline void generic_compare_bins(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                                        size_t count, sf_row_mask *masks)
{
    compare_by_digits(compare_each, column, shift, limits, count, masks);
}

static inline void generic_look_up_bins(sf_bin_column column, const sf_bin_set *sets, size_t count,
                                        sf_row_mask *masks)
{
    memset(masks, 0, count * sizeof *masks);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k * SF_LABEL_RUN < column.count; k++)
            for (size_t j = 0; j < SF_LABEL_RUN; j++)
                masks[i].bytes[j] |=
                    (uint8_t)(!sf_bin_set_has(&sets[i], column.bins[k * SF_LABEL_RUN + j]) << k);
}

/* One of the three stages of a transposition of the 8 × 8 bits at each byte's place. */
SF_SPECIALISED void swap_bits(mask_part planes[LABEL_BITS], size_t distance, uint64_t lower)
{
#pragma GCC unroll 8
    for (size_t k = 0; k < LABEL_BITS; k++) {
        if (k & distance) continue;
        const mask_part change = (planes[k] >> distance ^ planes[k + distance]) & lower;
        planes[k] ^= change << distance;
        planes[k + distance] ^= change;
    }
}

/* Bit b of a label says whether it reaches an odd number of the multiples of 2^b. This takes part p
 * of those masks to a byte for each row. Seven empty masks follow the last. */
static inline void decode_labels(mask_part at_least[][MASK_PARTS], size_t step_count, size_t p,
                                 sf_labels *labels)
{
    mask_part(*low)[MASK_PARTS] = (void *)labels->low, *high = (void *)&labels->high;
    /* First the odd multiples. The last three bits have most, and share a loop. */
    mask_part planes[LABEL_BITS] = {0};
    for (size_t i = 0; i <= step_count; i += 8) {
        mask_part(*eight)[MASK_PARTS] = at_least + i;
        planes[0] ^= (eight[1][p] ^ eight[3][p]) ^ (eight[5][p] ^ eight[7][p]);
        planes[1] ^= eight[2][p] ^ eight[6][p];
        planes[2] ^= eight[4][p];
    }
#pragma GCC unroll 8
    for (size_t b = 3; b < LABEL_BITS; b++)
        for (size_t i = (size_t)1 << b; i <= step_count; i += (size_t)2 << b)
            planes[b] ^= at_least[i][p];
    mask_part above = high[p] = at_least[step_count < 256 ? step_count + 1 : 256][p];
    for (size_t b = LABEL_BITS; b-- > 0;) above = planes[b] ^= above;

    swap_bits(planes, 4, UINT64_C(0x0f0f0f0f0f0f0f0f));
    swap_bits(planes, 2, UINT64_C(0x3333333333333333));
    swap_bits(planes, 1, UINT64_C(0x5555555555555555));
    for (size_t k = 0; k < SF_MASK_RUNS; k++) low[k][p] = planes[k];
}

/* at_least[i] has the rows whose label is i or more. A row that is not below a split has the same
 * bit in the masks of both its ends, so one choice between those two gives that of its middle. */
static inline void generic_label(const sf_step *steps, size_t step_count,
                                 const sf_row_mask *conditions, sf_labels *labels)
{
    _Alignas(sf_row_mask) mask_part at_least[SF_MAX_STEPS + 8][MASK_PARTS];
    memset(at_least, 0xff, sizeof *at_least);
#pragma GCC unroll 8
    for (size_t i = 1; i < 8; i++) memset(at_least + step_count + i, 0, sizeof *at_least);
#pragma GCC unroll 4
    for (size_t i = 0; i < step_count; i++) {
        const sf_step step = steps[i];
        const mask_part *begin = part_at(at_least, (uint16_t)step),
                        *end = part_at(at_least, (uint16_t)(step >> 32)),
                        *right = part_at(conditions + (step >> SF_STEP_CONDITION_SHIFT), 0);
        mask_part *middle = part_at(at_least, (uint32_t)step >> 16);
        for (size_t p = 0; p < MASK_PARTS; p++) middle[p] = (begin[p] & right[p]) | end[p];
    }
    for (size_t p = 0; p < MASK_PARTS; p++) decode_labels(at_least, step_count, p, labels);
}

static inline void generic_widen_labels(const sf_labels *restrict labels, int32_t *restrict numbers)
{
    int32_t high[SF_LABEL_RUN];
    for (size_t j = 0; j < SF_LABEL_RUN; j++) high[j] = labels->high.bytes[j] << 8;
#pragma GCC unroll 8
    for (size_t k = 0; k < SF_MASK_RUNS; k++)
        for (size_t j = 0; j < SF_LABEL_RUN; j++)
            numbers[k * SF_LABEL_RUN + j] =
                labels->low[k * SF_LABEL_RUN + j] | (high[j] >> k & 256);
}

#endif
