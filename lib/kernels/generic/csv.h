/* Cutting CSV text into cells. Each instruction set brings its own way to
 * look at many bytes at once, and shares the logic here. */
#ifndef SF_KERNELS_GENERIC_CSV_H
#define SF_KERNELS_GENERIC_CSV_H

#include <endian.h>
#include <string.h>

#include "kernels/csv_types.h"

enum { CSV_BLOCK = 64 };

/* Bit i stands for byte i of a block. Blanks include control characters and all that is not ASCII.
 */
typedef struct {
    uint64_t separators, quotes, feeds, returns, blanks;
} csv_bits;

typedef csv_bits csv_classifier(const char *block, char separator, char quote);

/* Writes base + i for each bit i, and returns the place after the last. It may write beyond. */
typedef uint32_t *csv_lister(uint64_t bits, uint32_t base, uint32_t *places);

static inline uint64_t load_bytes(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The bits whose previous byte has its bit set. `before` holds those of the block before. */
static inline uint64_t bits_after(uint64_t bits, uint64_t before)
{
    return bits << 1 | before >> 63;
}

static inline uint64_t running_parity(uint64_t bits)
{
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

static inline uint32_t *list_few_bits(uint64_t bits, uint32_t base, uint32_t *places)
{
    /* Most blocks have one or none, and which of the two cannot be predicted. */
    *places = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    places += bits != 0;
    while (bits &= bits - 1) *places++ = base + (uint32_t)__builtin_ctzll(bits);
    return places;
}

/* Cuts the whole blocks at the start that have no quote, blank or carriage return, as in most
 * tables of numbers all do. Returns their bytes. */
static inline __attribute__((always_inline)) size_t
cut_bare_cells(const char *text, size_t length, char separator, char quote, uint32_t **cell_end,
               uint32_t **row_end, csv_classifier *classify, csv_lister *list)
{
    size_t base = 0;
    for (; base + CSV_BLOCK <= length; base += CSV_BLOCK) {
        const csv_bits bits = classify(text + base, separator, quote);
        const uint64_t ends = bits.separators | bits.feeds;
        if (bits.quotes | (bits.blanks & ~ends)) break;
        *cell_end = list(ends, (uint32_t)base, *cell_end);
        *row_end = list_few_bits(bits.feeds, (uint32_t)base, *row_end);
    }
    return base;
}

static inline __attribute__((always_inline)) void
cut_cells_with(const char *text, size_t length, char separator, char quote, sf_csv_marks *marks,
               csv_classifier *classify, csv_lister *list)
{
    uint32_t *cell_end = marks->cell_ends, *row_end = marks->row_ends, *breaks = marks->breaks;
    uint64_t last_edges = UINT64_MAX, last_blanks = 0, last_returns = 0, last_closing = 0;
    uint64_t inside = 0, odd = 0, untrimmed = 0, doubled = 0, any_quotes = 0;
    size_t base =
        cut_bare_cells(text, length, separator, quote, &cell_end, &row_end, classify, list);
    if (base > 0 && text[base - 1] != separator && text[base - 1] != '\n') last_edges = 0;
    for (; base < length && !odd; base += CSV_BLOCK) {
        const csv_bits bits = classify(text + base, separator, quote);
        const uint64_t held = UINT64_MAX >> (base + CSV_BLOCK > length ? base - length : 0) % 64;
        const uint64_t edges = bits.separators | bits.feeds | bits.returns;
        const uint64_t blanks = bits.blanks & ~edges, quotes = bits.quotes & held;
        const uint64_t after_edge = bits_after(edges, last_edges);
        odd = bits_after(bits.returns, last_returns) & ~bits.feeds;
        untrimmed |= (blanks & after_edge) | (edges & bits_after(blanks, last_blanks)) | quotes;

        inside = 0 - (inside >> 63);
        if (any_quotes |= quotes) { /* whether one block has any cannot be predicted */
            inside ^= running_parity(quotes);
            const uint64_t opening = quotes & inside, closing = quotes & ~inside;
            const uint64_t after_closing = bits_after(closing, last_closing);
            odd |= (opening & ~(after_edge | after_closing)) | (after_closing & ~(edges | quotes));
            doubled |= opening & after_closing;
            breaks = list_few_bits(bits.feeds & inside & held, (uint32_t)base, breaks);
            last_closing = closing;
        }
        odd &= held;
        const uint64_t kept = held & ~inside & ((odd & (0 - odd)) - 1);
        cell_end = list((bits.separators | bits.feeds) & kept, (uint32_t)base, cell_end);
        row_end = list_few_bits(bits.feeds & kept, (uint32_t)base, row_end);
        last_edges = edges, last_blanks = blanks, last_returns = bits.returns;
    }
    marks->cell_count = (size_t)(cell_end - marks->cell_ends);
    marks->row_count = (size_t)(row_end - marks->row_ends);
    marks->break_count = (size_t)(breaks - marks->breaks);
    marks->is_cut_short = odd;
    marks->may_need_trimming = untrimmed;
    marks->has_doubled_quotes = doubled;
}

/* Of bytes that are 0 or 1. */
static inline uint64_t pack_flags(const uint8_t *flags, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i += 8)
        bits |= (load_bytes(flags + i) * UINT64_C(0x0102040810204080) >> 56) << i;
    return bits;
}

static inline uint64_t bytes_between(const char *block, size_t count, char lowest, char highest)
{
    uint8_t flags[CSV_BLOCK];
    for (size_t i = 0; i < count; i++)
        flags[i] = (uint8_t)(block[i] - lowest) <= (uint8_t)(highest - lowest);
    return pack_flags(flags, count);
}

static inline csv_bits generic_classify(const char *block, char separator, char quote)
{
    return (csv_bits){
        bytes_between(block, CSV_BLOCK, separator, separator),
        bytes_between(block, CSV_BLOCK, quote, quote), bytes_between(block, CSV_BLOCK, '\n', '\n'),
        bytes_between(block, CSV_BLOCK, '\r', '\r'), ~bytes_between(block, CSV_BLOCK, '!', '\x7f')};
}

static inline void generic_cut_cells(const char *text, size_t length, char separator, char quote,
                                     sf_csv_marks *marks)
{
    cut_cells_with(text, length, separator, quote, marks, generic_classify, list_few_bits);
}

#endif
