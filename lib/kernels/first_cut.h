/* Buckets that divide the sizes of values evenly on a logarithmic scale, mirrored for negative
 * values. See quantiles/grouped/first_cut.h. */
#ifndef SF_KERNELS_FIRST_CUT_H
#define SF_KERNELS_FIRST_CUT_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t least_size; /* the bits of a double */
    int64_t shift;
    int64_t buckets, negatives; /* the second are those of them for negative values */
} sf_first_cut;

/* It never falls as the value rises. */
static inline size_t sf_first_cut_bucket(sf_first_cut cut, uint64_t key)
{
    const int64_t negative = ~(int64_t)key >> 63, last = cut.buckets - 1;
    const uint64_t size = (key ^ (uint64_t)negative) & INT64_MAX;
    const uint64_t above = size > cut.least_size ? size - cut.least_size : 0;
    const int64_t bucket = cut.negatives + ((int64_t)(above >> cut.shift) ^ negative);
    const int64_t raised = bucket > 0 ? bucket : 0;
    return (size_t)(raised < last ? raised : last);
}

#endif
