#include "core/sums.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

__extension__ typedef unsigned __int128 word_pair;

/* Keeps every stored top above 0, which marks an empty sum. */
enum { TOP_BIAS = 1024 };

static int64_t *words_of(const sf_sums *sums, size_t index)
{
    return sums->words + index * (1 + sums->bins);
}

sf_sums sf_sums_create(size_t count, size_t bins)
{
    return (sf_sums){count, bins, sf_alloc(count * (1 + bins), sizeof(int64_t))};
}

void sf_sums_free(sf_sums *sums)
{
    free(sums->words);
    *sums = (sf_sums){0};
}

size_t sf_sums_word_count(const sf_sums *sums)
{
    return sums->count * (1 + sums->bins);
}

void sf_sums_reset(sf_sums *sums)
{
    memset(sums->words, 0, sf_sums_word_count(sums) * sizeof *sums->words);
}

bool sf_sums_are_sound(const sf_sums *sums)
{
    const int64_t fullest = INT64_MAX / 2;
    for (size_t index = 0; index < sums->count; index++) {
        const int64_t *words = words_of(sums, index);
        if (words[0] < 0 || words[0] / 2 >= TOP_BIAS) return false;
        for (size_t i = 1; i <= sums->bins; i++)
            if (words[i] < -fullest || words[i] > fullest) return false;
    }
    return true;
}

int64_t sf_sums_top(const sf_sums *sums, size_t index)
{
    return *words_of(sums, index);
}

void sf_sums_raise(sf_sums *sums, size_t index, int64_t top)
{
    int64_t *words = words_of(sums, index), *bins = words + 1;
    if (top <= words[0]) return;
    const size_t rise = (size_t)(top - words[0]);
    for (size_t i = sums->bins; i-- > 0;) bins[i] = i >= rise ? bins[i - rise] : 0;
    words[0] = top;
}

static inline void add_parts(sf_sums *sums, size_t index, const int64_t *parts, size_t count,
                             int64_t top)
{
    int64_t *words = words_of(sums, index);
    if (top > words[0]) sf_sums_raise(sums, index, top);
    const size_t offset = (size_t)(words[0] - top);
    for (size_t i = 0; i < count && offset + i < sums->bins; i++) words[1 + offset + i] += parts[i];
}

void sf_sums_add(sf_sums *sums, size_t index, double value)
{
    if (value == 0) return;
    const sf_parts parts = sf_parts_of(value, 0);
    add_parts(sums, index, parts.part, SF_COUNT(parts.part), parts.top + TOP_BIAS);
}

/* A term that needs no higher bin is shifted across the four that there are, without a branch. */
void sf_sums_add_each(sf_sums *sums, const double *values)
{
    assert(sums->bins == 4);
    int64_t *words = sums->words;
    for (size_t index = 0, count = sums->count; index < count; index++, words += 5) {
        const uint64_t bits = sf_bits_of(values[index]), biased = bits >> 52 & 0x7ff;
        const uint64_t gap = (uint64_t)(words[0] - TOP_BIAS + 1) * SF_DIGIT_BITS + 1022 - biased;
        if (gap >= 128 || biased == 0) {
            sf_sums_add(sums, index, values[index]);
            continue;
        }
        const word_pair digits = (word_pair)(bits << 11 | UINT64_C(1) << 63) << 64 >> gap;
        const uint64_t upper = (uint64_t)(digits >> 64), lower = (uint64_t)digits;
        const int64_t sign = (int64_t)bits >> 63 | 1;
        words[1] += sign * (int64_t)(upper >> SF_DIGIT_BITS);
        words[2] += sign * (int64_t)(upper & UINT32_MAX);
        words[3] += sign * (int64_t)(lower >> SF_DIGIT_BITS);
        words[4] += sign * (int64_t)(lower & UINT32_MAX);
    }
}

void sf_sums_add_wide(sf_sums *sums, size_t index, sf_wide value)
{
    if (value.count == 0) return;
    int64_t parts[SF_WIDE_DIGITS] = {0};
    for (int i = 0; i < value.count; i++) parts[i] = value.digit[i];
    add_parts(sums, index, parts, SF_WIDE_DIGITS, value.top + TOP_BIAS);
}

void sf_sums_add_product(sf_sums *sums, size_t index, double a, double b)
{
    const double product = a * b;
    if (product == 0) return;
    sf_sums_add(sums, index, product);
    sf_sums_add(sums, index, fma(a, b, -product));
}

void sf_sums_merge_one(sf_sums *into, size_t index, const sf_sums *from, size_t from_index)
{
    const int64_t *words = words_of(from, from_index);
    if (words[0] > 0) add_parts(into, index, words + 1, from->bins, words[0]);
}

void sf_sums_merge(sf_sums *into, const sf_sums *from)
{
    for (size_t index = 0; index < from->count; index++)
        sf_sums_merge_one(into, index, from, index);
}

int sf_sums_last_exponent(const sf_sums *sums, size_t index)
{
    return SF_DIGIT_BITS *
           ((int)(uint16_t)sf_sums_top(sums, index) - TOP_BIAS + 1 - (int)sums->bins);
}

sf_wide sf_sums_get(const sf_sums *sums, size_t index)
{
    const int64_t *words = words_of(sums, index);
    return sf_wide_of_parts(words + 1, (int)sums->bins, (int)(words[0] - TOP_BIAS));
}
