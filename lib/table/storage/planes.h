/* Undoes the shuffles that put like bytes or bits of many elements together, to compress better. */
#ifndef SF_TABLE_STORAGE_PLANES_H
#define SF_TABLE_STORAGE_PLANES_H

#include <stddef.h>

/* From planes[size][count] to elements[count][size]. */
void sf_join_byte_planes(const char *planes, size_t count, size_t size, char *elements);

/* From bits[size][8][count / 8], with the lowest bit and the first element first, to
 * planes[size][count]. `count` is a multiple of 8. */
void sf_join_bit_planes(const char *bits, size_t count, size_t size, char *planes);

#endif
