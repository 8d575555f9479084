/* Pairs of sums, such as the bins of a histogram, in as few bytes as keep every bit. Pairs of zeros
 * are left out, and the others take the bits in which their neighbours differ. The bytes are for
 * the ranks of one job, and are never stored. Nothing here is collective. */
#ifndef SF_RUNTIME_PACKING_H
#define SF_RUNTIME_PACKING_H

#include <stddef.h>
#include <stdint.h>

/* The size of a buffer for either function, with the room that they touch past the last byte. */
size_t sf_packed_room(size_t pairs);

/* `values` is [pairs][2]. Returns the bytes that it wrote. */
size_t sf_pack_pairs(const int64_t *values, size_t pairs, uint8_t *packed);

/* Adds them to `values`, with wrapping. Returns the bytes that it read. */
size_t sf_add_packed_pairs(const uint8_t *packed, size_t pairs, int64_t *values);

#endif
