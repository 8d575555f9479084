#include "core/sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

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

void sf_sums_add_each(sf_sums *sums, const double *values)
{
    const sf_sums own = *sums; /* which the bins cannot alias */
    for (size_t index = 0; index < own.count; index++) {
        if (values[index] == 0) continue;
        const sf_parts parts = sf_parts_of(values[index], 0);
        int64_t *words = words_of(&own, index);
        if (parts.top + TOP_BIAS > words[0]) sf_sums_raise(sums, index, parts.top + TOP_BIAS);
        /* A part that is dropped adds 0 to the top, since no branch could be foreseen. */
        const size_t first = (size_t)(words[0] - parts.top - TOP_BIAS) + 1;
        for (size_t i = 0; i < SF_COUNT(parts.part); i++) {
            const size_t is_kept = -(size_t)(first + i <= own.bins);
            words[(first + i) & is_kept] += parts.part[i] & (int64_t)is_kept;
        }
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
