#ifndef SF_KERNELS_GENERIC_TREES_HISTOGRAM_H
#define SF_KERNELS_GENERIC_TREES_HISTOGRAM_H

#include <string.h>

#include "kernels/generic/lanes.h"

static inline void generic_enter_rows(const sf_gradient *gradients, size_t count, sf_scale scale,
                                      sf_entry *restrict entries)
{
    for (size_t r = 0; r < count; r++) entries[r] = sf_entry_of(r, gradients[r], scale);
}

static inline void generic_enter_counted(const sf_gradient *gradients, size_t count, double scale,
                                         sf_entry *restrict entries)
{
    for (size_t r = 0; r < count; r++)
        entries[r] = (uint64_t)(int64_t)(int32_t)(gradients[r].g * scale) << SF_PACKED_G_SHIFT |
                     r << SF_PACKED_H_BITS | 1;
}

static inline void stage_addresses(const uint8_t *slab, size_t row_bytes, const sf_entry *entries,
                                   size_t count, const uint8_t **restrict rows)
{
    for (size_t i = 0; i < count; i++)
        rows[i] = slab + (size_t)(sf_entry_index(entries[i]) * (uint32_t)row_bytes);
}

static inline void generic_stage_packed(const uint8_t *slab, size_t row_bytes,
                                        const sf_entry *entries, size_t count, unsigned g_shift,
                                        sf_staged_rows staged)
{
    uint64_t *restrict words = staged.words;
    stage_addresses(slab, row_bytes, entries, count, staged.rows);
    for (size_t i = 0; i < count; i++)
        words[i] = (uint64_t)((int64_t)entries[i] >> SF_PACKED_G_SHIFT) << g_shift |
                   (entries[i] & ((1 << SF_PACKED_H_BITS) - 1));
}

static inline void generic_stage_wide(const uint8_t *slab, size_t row_bytes,
                                      const sf_entry *entries, size_t count,
                                      const sf_gradient *gradients, sf_scale scale,
                                      sf_staged_rows staged)
{
    sf_pair *restrict pairs = (sf_pair *)staged.words;
    stage_addresses(slab, row_bytes, entries, count, staged.rows);
    for (size_t i = 0; i < count; i++)
        pairs[i] = sf_pair_of(gradients[sf_entry_index(entries[i])], scale);
}

static inline void generic_stage_joint(const sf_gradient *const *gradients, const sf_scale *scales,
                                       size_t count, uint64_t *restrict words)
{
    for (size_t r = 0; r < count; r++)
#pragma GCC unroll 4
        for (size_t k = 0; k < SF_JOINT_BINS; k++)
            words[SF_JOINT_BINS * r + k] = sf_entry_of(0, gradients[k][r], scales[k]);
}

/* A bin as one register, so that an update is one load, one add and one store. */
typedef uint64_t wide_bin __attribute__((vector_size(8 * SF_WIDE_BINS), may_alias));
typedef uint64_t joint_bin __attribute__((vector_size(8 * SF_JOINT_BINS), may_alias));

/* What a row adds to its bins. Only the member for their form is in use. */
typedef struct {
    joint_bin joint;
    wide_bin wide;
    uint64_t packed;
} increment;

SF_SPECIALISED void add_to_increment(sf_bin_form form, increment *sum, const uint64_t *words)
{
    if (form == SF_PACKED_BINS) sum->packed += *words;
    if (form == SF_WIDE_BINS) sum->wide += *(const wide_bin *)words;
    if (form == SF_JOINT_BINS) sum->joint += *(const joint_bin *)words;
}

SF_SPECIALISED void add_to_bin(sf_bin_form form, uint64_t *bins, size_t bin, const increment *step)
{
    if (form == SF_PACKED_BINS) bins[bin] += step->packed;
    if (form == SF_WIDE_BINS) ((wide_bin *)bins)[bin] += step->wide;
    if (form == SF_JOINT_BINS) ((joint_bin *)bins)[bin] += step->joint;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bins are taken from the low end");

SF_SPECIALISED void prefetch_row(const uint8_t *row, size_t first, size_t width)
{
    const uintptr_t start = (uintptr_t)row + first;
    /* NOLINTBEGIN(performance-no-int-to-ptr): past the last row these point nowhere */
    __builtin_prefetch((const void *)start);
    __builtin_prefetch((const void *)(start + width - 1));
    /* NOLINTEND(performance-no-int-to-ptr) */
}

/* For neighbouring lanes. Each load fetches the bins of four, which leaves the stores as the limit.
 */
SF_SPECIALISED void add_run(sf_bin_form form, sf_staged_rows staged, size_t count, size_t first,
                            size_t width, uint64_t *bins)
{
    bins += first * SF_BIN_STRIDE * form;
    /* Hides the sum from the compiler, which would else keep an offset for each lane in a register.
     */
    __asm__("" : "+r"(bins));
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = staged.rows[i] + first;
        increment step = {0};
        add_to_increment(form, &step, staged.words + i * form);
        prefetch_row(staged.rows[i + SF_ROWS_AHEAD], first, width);
        uint32_t four = 0;
#pragma GCC unroll 16
        for (size_t f = 0; f < width; f++, four >>= 8) {
            if (f % 4 == 0 && f + 4 <= width) memcpy(&four, row + f, sizeof four);
            const size_t bin = f < width / 4 * 4 ? four & 0xff : row[f];
            add_to_bin(form, bins + f * SF_BIN_STRIDE * form, bin, &step);
        }
    }
}

SF_SPECIALISED void add_any_run(sf_bin_form form, sf_staged_rows staged, size_t count, size_t first,
                                size_t width, uint64_t *bins)
{
    switch (width) {
    case 1: add_run(form, staged, count, first, 1, bins); break;
    case 2: add_run(form, staged, count, first, 2, bins); break;
    case 3: add_run(form, staged, count, first, 3, bins); break;
    case 4: add_run(form, staged, count, first, 4, bins); break;
    case 5: add_run(form, staged, count, first, 5, bins); break;
    case 6: add_run(form, staged, count, first, 6, bins); break;
    case 7: add_run(form, staged, count, first, 7, bins); break;
    case 8: add_run(form, staged, count, first, 8, bins); break;
    case 9: add_run(form, staged, count, first, 9, bins); break;
    case 10: add_run(form, staged, count, first, 10, bins); break;
    case 11: add_run(form, staged, count, first, 11, bins); break;
    case 12: add_run(form, staged, count, first, 12, bins); break;
    case 13: add_run(form, staged, count, first, 13, bins); break;
    case 14: add_run(form, staged, count, first, 14, bins); break;
    case 15: add_run(form, staged, count, first, 15, bins); break;
    default: add_run(form, staged, count, first, SF_PASS_WIDTH, bins); break;
    }
}

/* For lanes with gaps between them. */
SF_SPECIALISED void add_chosen(sf_bin_form form, sf_staged_rows staged, size_t count,
                               const uint8_t *lanes, size_t width, uint64_t *bins)
{
    size_t places[SF_PASS_WIDTH];
    uint64_t *histograms[SF_PASS_WIDTH];
    for (size_t k = 0; k < width; k++) {
        places[k] = lanes[k];
        histograms[k] = bins + places[k] * SF_BIN_STRIDE * form;
    }
    const size_t first = lanes[0], span = lanes[width - 1] + 1 - first;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = staged.rows[i];
        increment step = {0};
        add_to_increment(form, &step, staged.words + i * form);
        prefetch_row(staged.rows[i + SF_ROWS_AHEAD], first, span);
#pragma GCC unroll 16
        for (size_t k = 0; k < SF_PASS_WIDTH; k++) {
            if (k == width) break;
            add_to_bin(form, histograms[k], row[places[k]], &step);
        }
    }
}

SF_SPECIALISED void add_lanes(sf_bin_form form, sf_staged_rows staged, size_t count,
                              const uint8_t *lanes, size_t width, uint64_t *bins)
{
    if (lanes[width - 1] == lanes[0] + width - 1)
        add_any_run(form, staged, count, lanes[0], width, bins);
    else
        add_chosen(form, staged, count, lanes, width, bins);
}

static inline void generic_histogram(sf_bin_form form, sf_staged_rows staged, size_t count,
                                     const uint8_t *lanes, size_t width, uint64_t *bins)
{
    for (size_t i = 0; i < SF_ROWS_AHEAD && i < count; i++) __builtin_prefetch(staged.rows[i]);
    switch (form) {
    case SF_PACKED_BINS: add_lanes(SF_PACKED_BINS, staged, count, lanes, width, bins); break;
    case SF_WIDE_BINS: add_lanes(SF_WIDE_BINS, staged, count, lanes, width, bins); break;
    case SF_JOINT_BINS: add_lanes(SF_JOINT_BINS, staged, count, lanes, width, bins); break;
    }
}

static inline void generic_unpack(uint64_t *restrict bins, size_t count, unsigned g_shift,
                                  sf_pair *restrict sums)
{
    for (size_t bin = 0; bin < count; bin++) {
        sums[bin] = sf_pair_add(sums[bin], sf_word_unpack(bins[bin], g_shift));
        bins[bin] = 0;
    }
}

static inline void generic_accumulate(uint64_t *restrict bins, size_t count,
                                      uint64_t *restrict running)
{
    uint64_t sum = 0;
#pragma GCC unroll 8
    for (size_t bin = 0; bin < count; bin++) running[bin] = sum += bins[bin];
    memset(bins, 0, count * sizeof *bins);
}

static inline void generic_expand(const uint64_t *restrict words, size_t count, unsigned g_shift,
                                  sf_pair *restrict pairs)
{
    for (size_t k = 0; k < count; k++) pairs[k] = sf_word_unpack(words[k], g_shift);
}

static inline void generic_subtract(const uint64_t *whole, const uint64_t *part, size_t count,
                                    uint64_t *rest)
{
#pragma GCC ivdep
    for (size_t k = 0; k < count; k++) rest[k] = whole[k] - part[k];
}

#endif
