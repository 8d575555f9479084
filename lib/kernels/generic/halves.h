#ifndef SF_KERNELS_GENERIC_HALVES_H
#define SF_KERNELS_GENERIC_HALVES_H

#include <stdint.h>
#include <string.h>

/* Without arithmetic on subnormal numbers, which is slow. */
static inline void generic_widen_halves(const char *halves, size_t count, char *restrict singles)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, halves + i * sizeof half, sizeof half);
        const int32_t magnitude = half & 0x7fff;
        const float small = (float)magnitude * 0x1p-24F;
        uint32_t bits;
        memcpy(&bits, &small, sizeof bits);
        bits = magnitude >= 0x400 ? ((uint32_t)magnitude << 13) + ((127 - 15) << 23) : bits;
        bits |= magnitude >= 0x7c00 ? 0x7f800000 : 0;
        bits |= magnitude > 0x7c00 ? 0x007fffff : 0;
        bits |= (uint32_t)(half & 0x8000) << 16;
        memcpy(singles + i * sizeof bits, &bits, sizeof bits);
    }
}

#endif
