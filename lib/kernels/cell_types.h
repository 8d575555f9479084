/* What the kernels know of the cells of a weighted histogram; see histograms/cells.h. */
#ifndef SF_KERNELS_CELL_TYPES_H
#define SF_KERNELS_CELL_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* A kernel fills so many words of a cell at a time: one line of the cache. */
enum { SF_CUT_WORDS = 8 };

/* A word of this size wants its carry taken. */
#define SF_FULL_DIGIT (UINT64_C(1) << 61)

/* For each of those words: it sums the bits from 2^lowest up, under a mask, of the weight to a
 * power from 0 to 2. */
typedef struct {
    int64_t powers[SF_CUT_WORDS], lowest[SF_CUT_WORDS];
    uint64_t masks[SF_CUT_WORDS];
} sf_digit_cut;

/* Cell −1 lies before `words`, and takes the rows that are in no other. */
typedef struct {
    int64_t *words;
    ptrdiff_t stride;
} sf_weighted_cells;

static inline int64_t *sf_weighted_cell(sf_weighted_cells cells, int32_t index)
{
    return cells.words + index * cells.stride;
}

/* Of the values that are not 0; both are 0 without any. The greatest is NaN if a value is. */
typedef struct {
    double least, greatest;
} sf_size_range;

#endif
