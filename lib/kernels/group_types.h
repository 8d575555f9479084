/* What the kernel of grouped statistics works on. */
#ifndef SF_KERNELS_GROUP_TYPES_H
#define SF_KERNELS_GROUP_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* So many columns are summed side by side, each in a lane of its own. A sum has no more terms than
 * a lane of the ungrouped kernel. */
enum { SF_STRIP_WIDTH = 4, SF_STRIP_SUMS = 6, SF_STRIP_TERMS = 256 };

/* Of some rows of one group. With d = (x + its remainder)·scale − origin − origin_low, the sums are
 * Σw·dᵏ for k from 0 to 4, and Σw·|x|·scale. Without weights, the first is not kept. */
typedef struct {
    double scale[SF_STRIP_WIDTH], origin[SF_STRIP_WIDTH], origin_low[SF_STRIP_WIDTH];
    double sums[SF_STRIP_SUMS][SF_STRIP_WIDTH];
    double min[SF_STRIP_WIDTH], max[SF_STRIP_WIDTH];
    uint64_t missing[SF_STRIP_WIDTH], zeros[SF_STRIP_WIDTH], remainders[SF_STRIP_WIDTH];
} sf_strip_sums;

/* Row r starts at values[r · stride]. SF_STRIP_WIDTH values can be read from its `first`. */
typedef struct {
    const double *values;
    size_t count, stride;
    const uint16_t *groups; /* [count] */
    size_t first, width;
    const size_t *remainders; /* [width] their places in a row, or 0 for none; or null */
    size_t weight;            /* its place in a row, or SIZE_MAX */
} sf_strip_rows;

#endif
