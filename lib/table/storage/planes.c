#include "table/storage/planes.h"

#include <stdint.h>
#include <string.h>

#include "core/memory.h"

enum { STRIP = 256 };

static inline void interleave(const char *planes, size_t plane_bytes, size_t count, size_t size,
                              char *restrict elements)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            elements[i * size + byte] = planes[byte * plane_bytes + i];
}

/* Elements of any size, such as compounds, eight planes at a time. */
static void interleave_strip(const char *planes, size_t plane_bytes, size_t count, size_t size,
                             char *restrict elements)
{
    size_t byte = 0;
    for (; byte + 8 <= size; byte += 8) {
        char words[STRIP * 8];
        interleave(planes + byte * plane_bytes, plane_bytes, count, 8, words);
        for (size_t i = 0; i < count; i++) memcpy(elements + i * size + byte, words + i * 8, 8);
    }
    for (; byte < size; byte++)
        for (size_t i = 0; i < count; i++)
            elements[i * size + byte] = planes[byte * plane_bytes + i];
}

void sf_join_byte_planes(const char *planes, size_t count, size_t size, char *elements)
{
    switch (size) { /* with a constant size the loop vectorises */
    case 1: memcpy(elements, planes, count); break;
    case 2: interleave(planes, count, count, 2, elements); break;
    case 4: interleave(planes, count, count, 4, elements); break;
    case 8: interleave(planes, count, count, 8, elements); break;
    default:
        for (size_t i = 0; i < count; i += STRIP)
            interleave_strip(planes + i, count, sf_min(STRIP, count - i), size,
                             elements + i * size);
    }
}

/* Exchanges bit j of byte i with bit i of byte j, in squares of 2, 4 and 8 bits a side. */
static inline uint64_t transpose_bits(uint64_t word)
{
    uint64_t moved = (word ^ word >> 7) & UINT64_C(0x00aa00aa00aa00aa);
    word ^= moved ^ moved << 7;
    moved = (word ^ word >> 14) & UINT64_C(0x0000cccc0000cccc);
    word ^= moved ^ moved << 14;
    moved = (word ^ word >> 28) & UINT64_C(0x00000000f0f0f0f0);
    return word ^ moved ^ moved << 28;
}

void sf_join_bit_planes(const char *bits, size_t count, size_t size, char *planes)
{
    for (size_t byte = 0; byte < size; byte++)
        sf_join_byte_planes(bits + byte * count, count / 8, 8, planes + byte * count);
    for (size_t i = 0; i < count * size / 8; i++) {
        uint64_t word;
        memcpy(&word, planes + 8 * i, sizeof word);
        word = transpose_bits(word);
        memcpy(planes + 8 * i, &word, sizeof word);
    }
}
