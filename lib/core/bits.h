/* Doubles as integers, and counter-based random numbers. Also compiled as OpenCL C. */
#ifndef SF_CORE_BITS_H
#define SF_CORE_BITS_H

#include <stdint.h>
#include <string.h>

typedef union {
    double value;
    uint64_t bits;
} sf_double_bits;

static inline uint64_t sf_bits_of(double value)
{
    return (sf_double_bits){.value = value}.bits;
}

static inline double sf_double_of(uint64_t bits)
{
    return (sf_double_bits){.bits = bits}.value;
}

/* An integer that sorts as the value does. Both zeros share a key. No number has the key 0 or its
 * complement, so 0 can stand for "none yet" in a maximum of keys or of their complements. */
static inline uint64_t sf_key_of(double value)
{
    const uint64_t bits = sf_bits_of(value + 0.0);
    return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

static inline double sf_value_of(uint64_t key)
{
    return sf_double_of(key >> 63 ? key ^ UINT64_C(1) << 63 : ~key);
}

/* SplitMix64's finaliser: a bijection in which every bit depends on every other. */
static inline uint64_t sf_mix(uint64_t x)
{
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* Number `counter` of the stream `seed`. Nest calls for more counters. Stored results depend on
 * this formula, so it never changes. */
static inline uint64_t sf_random(uint64_t seed, uint64_t counter)
{
    return sf_mix(sf_mix(seed) + (counter + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

/* The same, as a number in [0, 1). */
static inline double sf_random_uniform(uint64_t seed, uint64_t counter)
{
    return (double)(int64_t)(sf_random(seed, counter) >> 11) * 0x1p-53;
}

#endif
