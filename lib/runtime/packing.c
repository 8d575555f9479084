/* Each block of pairs has a byte for its kind; if it is partial, a bit for each pair that is not
 * zero; and then two lanes, of those pairs' first and second sums. A lane is its least sum, a byte
 * for its width, and each sum's excess over the least in so many bits. */
#include "runtime/packing.h"

#include <string.h>

#include "core/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bits are taken from the low end");

enum { BLOCK = 64 };
enum { EMPTY_BLOCK, PARTIAL_BLOCK, FULL_BLOCK };

/* A field is moved as one word, from any bit of a byte. Wider ones take whole words. */
enum { WIDEST_FIELD = 56 };

enum { LONGEST_VARINT = 10, BLOCK_HEAD = 1 + BLOCK / 8 + 2 * (LONGEST_VARINT + 1) };

size_t sf_packed_room(size_t pairs)
{
    return (pairs / BLOCK + 1) * BLOCK_HEAD + (2 * pairs + 1) * sizeof(int64_t);
}

/* Seven bits to a byte, with the sign in the lowest. */
static uint8_t *put_varint(int64_t value, uint8_t *to)
{
    uint64_t rest = (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
    for (; rest > 127; rest >>= 7) *to++ = (uint8_t)(rest | 128);
    *to++ = (uint8_t)rest;
    return to;
}

static const uint8_t *get_varint(const uint8_t *from, uint64_t *value)
{
    uint64_t bits = 0;
    unsigned shift = 0;
    do {
        bits |= (uint64_t)(*from & 127) << shift;
        shift += 7;
    } while (*from++ > 127);
    *value = bits >> 1 ^ -(bits & 1);
    return from;
}

/* `sums` is [count][2], of which it takes the first. */
static uint8_t *put_lane(const int64_t *sums, size_t count, uint8_t *restrict to)
{
    int64_t least = *sums, greatest = *sums;
    for (size_t i = 1; i < count; i++) {
        least = sums[2 * i] < least ? sums[2 * i] : least;
        greatest = sums[2 * i] > greatest ? sums[2 * i] : greatest;
    }
    const uint64_t range = (uint64_t)greatest - (uint64_t)least;
    const unsigned bits = range ? 64 - (unsigned)__builtin_clzll(range) : 0,
                   width = bits > WIDEST_FIELD ? 64 : bits;
    to = put_varint(least, to);
    *to++ = (uint8_t)width;

    uint64_t pending = 0; /* the bits of the last byte, which is not yet full */
    for (size_t i = 0, at = 0; i < count; i++, at += width) {
        pending |= ((uint64_t)sums[2 * i] - (uint64_t)least) << at % 8;
        memcpy(to + at / 8, &pending, sizeof pending);
        pending = width < 64 ? pending >> ((at % 8 + width) & ~(size_t)7) : 0;
    }
    return to + (count * width + 7) / 8;
}

static const uint8_t *add_lane(const uint8_t *from, size_t count, uint64_t *restrict sums)
{
    uint64_t least;
    from = get_varint(from, &least);
    const size_t width = *from++;
    const uint64_t mask = width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
    for (size_t i = 0, at = 0; i < count; i++, at += width) {
        uint64_t word;
        memcpy(&word, from + at / 8, sizeof word);
        sums[2 * i] += least + (word >> at % 8 & mask);
    }
    return from + (count * width + 7) / 8;
}

static uint8_t *put_block(const int64_t *values, size_t pairs, uint8_t *to)
{
    int64_t kept[2 * BLOCK];
    uint64_t present = 0;
    size_t count = 0;
    for (size_t i = 0; i < pairs; i++) {
        const uint64_t is_present = (values[2 * i] | values[2 * i + 1]) != 0;
        memcpy(kept + 2 * count, values + 2 * i, 2 * sizeof *values);
        present |= is_present << i;
        count += is_present;
    }
    *to++ = count == 0 ? EMPTY_BLOCK : count < pairs ? PARTIAL_BLOCK : FULL_BLOCK;
    if (count == 0) return to;
    if (count < pairs) {
        memcpy(to, &present, sizeof present);
        to += sizeof present;
    }
    to = put_lane(kept, count, to);
    return put_lane(kept + 1, count, to);
}

static const uint8_t *add_block(const uint8_t *from, size_t pairs, uint64_t *values)
{
    const uint8_t kind = *from++;
    if (kind == EMPTY_BLOCK) return from;
    if (kind == FULL_BLOCK) return add_lane(add_lane(from, pairs, values), pairs, values + 1);

    uint64_t present, kept[2 * BLOCK];
    memcpy(&present, from, sizeof present);
    const size_t count = (size_t)__builtin_popcountll(present);
    memset(kept, 0, 2 * count * sizeof *kept);
    from = add_lane(from + sizeof present, count, kept);
    from = add_lane(from, count, kept + 1);
    for (size_t k = 0; k < count; k++, present &= present - 1) {
        uint64_t *pair = values + 2 * (size_t)__builtin_ctzll(present);
        pair[0] += kept[2 * k];
        pair[1] += kept[2 * k + 1];
    }
    return from;
}

size_t sf_pack_pairs(const int64_t *values, size_t pairs, uint8_t *packed)
{
    uint8_t *end = packed;
    for (size_t first = 0; first < pairs; first += BLOCK)
        end = put_block(values + 2 * first, sf_min(pairs - first, BLOCK), end);
    return (size_t)(end - packed);
}

size_t sf_add_packed_pairs(const uint8_t *packed, size_t pairs, int64_t *values)
{
    const uint8_t *end = packed;
    for (size_t first = 0; first < pairs; first += BLOCK)
        end = add_block(end, sf_min(pairs - first, BLOCK), (uint64_t *)values + 2 * first);
    return (size_t)(end - packed);
}
