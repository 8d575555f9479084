#include "kernels/avx/digits.h"
#include "kernels/sets.h"

static inline uint64_t bytes_equal(__m256i low, __m256i high, char byte)
{
    const __m256i wanted = _mm256_set1_epi8(byte);
    return bits_of(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)bits_of(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

static inline csv_bits classify(const char *block, char separator, char quote)
{
    const __m256i low = load(block), high = load(block + 32), visible = _mm256_set1_epi8('!');
    return (csv_bits){bytes_equal(low, high, separator), bytes_equal(low, high, quote),
                      bytes_equal(low, high, '\n'), bytes_equal(low, high, '\r'),
                      bits_of(_mm256_cmpgt_epi8(visible, low)) |
                          (uint64_t)bits_of(_mm256_cmpgt_epi8(visible, high)) << 32};
}

/* Eight at a time, whether or not there are so many, since their number cannot be predicted. */
static inline uint32_t *list_bits(uint64_t bits, uint32_t base, uint32_t *places)
{
    uint32_t *end = places + __builtin_popcountll(bits);
    do {
        for (size_t i = 0; i < 8; i++, bits &= bits - 1)
            *places++ = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (bits);
    return end;
}

void sf_cut_cells_avx2(const char *text, size_t length, char separator, char quote,
                       sf_csv_marks *marks)
{
    cut_cells_with(text, length, separator, quote, marks, classify, list_bits);
}

void sf_read_decimals_avx2(sf_spans cells, char mark, sf_decimals numbers)
{
    read_decimals_with(cells, mark, numbers, classify_digits, read_digits);
}
