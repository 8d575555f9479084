/* Integers of several 64-bit words, with the lowest first. */
#ifndef SF_CORE_WORDS_H
#define SF_CORE_WORDS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

__extension__ typedef unsigned __int128 sf_word_pair;

static inline void sf_words_multiply(uint64_t a, uint64_t b, uint64_t product[2])
{
    const sf_word_pair both = (sf_word_pair)a * b;
    product[0] = (uint64_t)both;
    product[1] = (uint64_t)(both >> 64);
}

/* Modulo 2^(64·count). GCC makes no chain of carries out of plain C, and
 * takes three times as long. */
static inline __attribute__((always_inline)) void sf_words_add(uint64_t *sum, const uint64_t *term,
                                                               size_t count)
{
#ifdef __x86_64__
    unsigned char carry = 0;
#pragma GCC unroll 5
    for (size_t i = 0; i < count; i++) {
        unsigned long long word;
        carry = _addcarry_u64(carry, sum[i], term[i], &word);
        sum[i] = word;
    }
#else
    sf_word_pair carry = 0;
    for (size_t i = 0; i < count; i++, carry >>= 64) {
        carry += (sf_word_pair)sum[i] + term[i];
        sum[i] = (uint64_t)carry;
    }
#endif
}

#endif
