/* The kernel sets that this CPU runs, and seeded input for them. */
#ifndef SF_TESTS_KERNEL_SETS_H
#define SF_TESTS_KERNEL_SETS_H

#include "kernels/kernels.h"

/* The portable set comes first. */
extern sf_kernels sets[];
extern size_t set_count;

/* A group's set-up. */
int find_sets(void **state);

/* Within ±4; one in `gap` is NaN, and one is 0. The caller frees these two. */
double *random_values(uint64_t seed, size_t count, size_t gap);
uint8_t *random_bytes(uint64_t seed, size_t count);

sf_bin_set random_set(uint64_t seed);

#endif
