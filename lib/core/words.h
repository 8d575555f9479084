/* Integers of several 64-bit words, with the lowest first. */
#ifndef SF_CORE_WORDS_H
#define SF_CORE_WORDS_H

#include <stdbool.h>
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

/* Returns the low word of a·b + *carry, and leaves the high one in `carry`. */
static inline uint64_t sf_words_multiply_add(uint64_t a, uint64_t b, uint64_t *carry)
{
    uint64_t product[2];
    sf_words_multiply(a, b, product);
    const bool overflows = __builtin_add_overflow(product[0], *carry, &product[0]);
    *carry = product[1] + overflows;
    return product[0];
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

/* The same for a sum in memory, of 2 to 5 words. GCC would wrap each addition in three moves. */
static inline __attribute__((always_inline)) void
/* NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes it */
sf_words_accumulate(uint64_t *sum, const uint64_t *term, size_t count)
{
#ifdef __x86_64__
    if (count == 2)
        __asm__("addq %2, %0; adcq %3, %1"
                : "+m"(sum[0]), "+m"(sum[1])
                : "re"(term[0]), "re"(term[1]));
    else if (count == 3)
        __asm__("addq %3, %0; adcq %4, %1; adcq %5, %2"
                : "+m"(sum[0]), "+m"(sum[1]), "+m"(sum[2])
                : "re"(term[0]), "re"(term[1]), "re"(term[2]));
    else if (count == 4)
        __asm__("addq %4, %0; adcq %5, %1; adcq %6, %2; adcq %7, %3"
                : "+m"(sum[0]), "+m"(sum[1]), "+m"(sum[2]), "+m"(sum[3])
                : "re"(term[0]), "re"(term[1]), "re"(term[2]), "re"(term[3]));
    else
        __asm__("addq %5, %0; adcq %6, %1; adcq %7, %2; adcq %8, %3; adcq %9, %4"
                : "+m"(sum[0]), "+m"(sum[1]), "+m"(sum[2]), "+m"(sum[3]), "+m"(sum[4])
                : "re"(term[0]), "re"(term[1]), "re"(term[2]), "re"(term[3]), "re"(term[4]));
#else
    sf_words_add(sum, term, count);
#endif
}

#endif
