#include "kernels/avx/digits.h"
#include "kernels/sets.h"

enum { FEW_BITS = 4 };

static inline csv_bits classify(const char *block, char separator, char quote)
{
    const __m512i bytes = _mm512_loadu_si512(block);
    return (csv_bits){_mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(separator)),
                      _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(quote)),
                      _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\n')),
                      _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\r')),
                      _mm512_cmple_epi8_mask(bytes, _mm512_set1_epi8(' '))};
}

static inline uint32_t *list_bits(uint64_t bits, uint32_t base, uint32_t *places)
{
    const int count = __builtin_popcountll(bits);
    if (count <= FEW_BITS) {
        for (size_t i = 0; i < FEW_BITS; i++, bits &= bits - 1)
            places[i] = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
        return places + count;
    }
    __m512i numbers =
        _mm512_add_epi32(_mm512_set1_epi32((int)base),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (unsigned shift = 0; shift < CSV_BLOCK; shift += 16) {
        const __mmask16 part = (__mmask16)(bits >> shift);
        _mm512_storeu_si512(places, _mm512_mask_compress_epi32(numbers, part, numbers));
        places += __builtin_popcount(part);
        numbers = _mm512_add_epi32(numbers, _mm512_set1_epi32(16));
    }
    return places;
}

void sf_cut_cells_avx512(const char *text, size_t length, char separator, char quote,
                         sf_csv_marks *marks)
{
    cut_cells_with(text, length, separator, quote, marks, classify, list_bits);
}

/* As generic_read_integers, for eight cells that each start at the lowest byte of a word. */
static inline __m512i read_eight(__m512i words, __m512i lengths, __m512i *forms)
{
    const __m512i zero = _mm512_setzero_si512(), one = _mm512_set1_epi64(1);
    const __m512i low_byte = _mm512_set1_epi64(0xff), longest = _mm512_set1_epi64(SF_SHORT_INTEGER);
    const __mmask8 negative =
        _mm512_cmpeq_epi64_mask(_mm512_and_si512(words, low_byte), _mm512_set1_epi64('-'));
    const __m512i counts = _mm512_mask_sub_epi64(lengths, negative, lengths, one);
    __m512i leading = _mm512_sub_epi8(words, _mm512_set1_epi8('0'));
    leading = _mm512_mask_srli_epi64(leading, negative, leading, 8);
    const __m512i digits =
        _mm512_sllv_epi64(leading, _mm512_slli_epi64(_mm512_sub_epi64(longest, counts), 3));
    const __m512i others = _mm512_subs_epu8(digits, _mm512_set1_epi8(9));
    const __mmask8 zero_first = _mm512_testn_epi64_mask(leading, low_byte);

    __mmask8 is_read = _mm512_cmple_epu64_mask(lengths, longest);
    is_read = _mm512_mask_cmpgt_epi64_mask(is_read, counts, zero);
    is_read = _mm512_mask_testn_epi64_mask(is_read, others, others);
    __m512i form = _mm512_set1_epi64(SF_FORM_NUMBER);
    form = _mm512_mask_or_epi64(form, _mm512_mask_cmpgt_epi64_mask(zero_first, counts, one), form,
                                _mm512_set1_epi64(SF_FORM_PADDED));
    form = _mm512_mask_or_epi64(form, negative, form, _mm512_set1_epi64(SF_FORM_NEGATIVE));
    *forms = _mm512_maskz_mov_epi64(_kandn_mask8(_kand_mask8(zero_first, negative), is_read), form);

    const __m512i twos = _mm512_maddubs_epi16(digits, _mm512_set1_epi16(1 << 8 | 10));
    const __m512i fours = _mm512_madd_epi16(twos, _mm512_set1_epi32(1 << 16 | 100));
    const __m512i sizes = _mm512_add_epi64(_mm512_mul_epu32(fours, _mm512_set1_epi64(10000)),
                                           _mm512_srli_epi64(fours, 32));
    return _mm512_mask_sub_epi64(sizes, negative, zero, sizes);
}

void sf_read_integers_avx512(sf_spans cells, uint8_t *forms, int64_t *values)
{
    for (size_t i = 0; i < cells.count; i++)
        values[i] = (int64_t)load_bytes(cells.text + cells.starts[i]);
    for (size_t i = 0; i < cells.count; i += 8) {
        const __mmask8 held = (__mmask8)(cells.count - i < 8 ? (1 << (cells.count - i)) - 1 : 0xff);
        const __m512i lengths =
            _mm512_cvtepu32_epi64(_mm256_maskz_loadu_epi32(held, cells.lengths + i));
        __m512i found;
        const __m512i read =
            read_eight(_mm512_maskz_loadu_epi64(held, values + i), lengths, &found);
        _mm512_mask_storeu_epi64(values + i, held, read);
        _mm_mask_storeu_epi8(forms + i, held, _mm512_cvtepi64_epi8(found));
    }
}

void sf_read_decimals_avx512(sf_spans cells, char mark, sf_decimals numbers)
{
    read_decimals_with(cells, mark, numbers, classify_digits, read_digits);
}
