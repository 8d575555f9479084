/* How the `find_classes` kernel puts values into buckets: by even bins, and by a few splitters. */
#ifndef SF_KERNELS_CLASSES_H
#define SF_KERNELS_CLASSES_H

#include <stddef.h>
#include <stdint.h>

enum { SF_FEW_SPLITTERS = 15, SF_MOST_SPLITTERS = 31 };

/* A value's slot is the number of splitters that are at most that value. Its bucket is its slot
 * plus its bin, so buckets rise with the values, and each lies within one slot and one bin. */
typedef struct {
    double first, width; /* as for `even_bins`, with finite edges and `first` within ±2⁵⁰ */
    int32_t inner;

    uint32_t count;                      /* one of the two numbers above */
    double splitters[SF_MOST_SPLITTERS]; /* in rising order; the last of `count` is +∞ */
    uint32_t marked;                     /* a bit for each slot, but not for the last */
} sf_classes;

/* Of the values that are not NaN; +∞ and −∞ without any. Either zero may stand for both. */
typedef struct {
    double min, max;
} sf_min_max;

#endif
