/* What the kernels of grouped statistics in fixed point work on. A cell is one column of one group.
 *
 * A cell's frame turns a value x into d = (x − origin) / 2^exponent, which must be less than 1 in
 * size. Each power of d is found to twice a double's precision, and cut into two limbs: integers
 * that count 2⁻⁵¹ and 2⁻¹⁰². Limbs add up to the same bits in any order. */
#ifndef SF_KERNELS_LIMB_TYPES_H
#define SF_KERNELS_LIMB_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The sums are Σdᵏ for k from 1, and then Σ|d|. */
enum { SF_POWERS = 4, SF_LIMB_SUMS = SF_POWERS + 1, SF_LIMB_BITS = 51 };

/* A limb has room for so many terms before its carry must be taken. */
enum { SF_LIMB_TERMS = 2048 };

/* The most values in a call, the states beyond those that are fetched, and the cells in a block. */
enum { SF_LIMB_BATCH = 128, SF_LIMB_LOOKAHEAD = 24, SF_CELL_BLOCK = 64 };

/* Runs that are so long on average are summed in registers. */
enum { SF_SHORTEST_LIMB_RUN = 8 };

/* A value is coarse if d is a multiple of this, so that its limbs are exact. */
#define SF_COARSE_UNIT 0x1p-25

/* Starts as {0}. The last four words are maxima. */
typedef struct {
    uint64_t limbs[SF_LIMB_SUMS][2]; /* signed */
    uint64_t count, zeros;
    uint64_t extremes[2]; /* the sf_key_of the greatest, and its complement for the least */
    uint64_t fine, with_remainder; /* 1 if any value was not coarse, or had a remainder */
} sf_limb_sums;

/* Value r goes to the sf_limb_sums at states[r] + offset, unless it is NaN. All states are valid,
 * also those past the count. */
typedef struct {
    double values[SF_LIMB_BATCH], remainders[SF_LIMB_BATCH];
    double origins[SF_LIMB_BATCH];
    int64_t exponents[SF_LIMB_BATCH];
    char *states[SF_LIMB_BATCH + SF_LIMB_LOOKAHEAD];
    size_t count, offset;
    bool has_remainders;
    bool has_one_frame; /* that of the first value is that of all */

    /* Where long runs of values share a state, and so a frame; or else there are none. */
    size_t run_count, run_ends[SF_LIMB_BATCH / SF_SHORTEST_LIMB_RUN];
} sf_limb_terms;

/* Cells that have all their rows. A carry counts units of d. */
typedef struct {
    sf_limb_sums sums[SF_CELL_BLOCK];
    int64_t carries[SF_LIMB_SUMS][SF_CELL_BLOCK];
    double origins[SF_CELL_BLOCK];
    int64_t exponents[SF_CELL_BLOCK], rows[SF_CELL_BLOCK];
} sf_limb_block;

/* The moments of some cells, side by side. All from `sum` on are of the values over 2^e, for the e
 * that frexp gives for the largest. */
typedef struct {
    int64_t count[SF_CELL_BLOCK], missing[SF_CELL_BLOCK], zeros[SF_CELL_BLOCK];
    double min[SF_CELL_BLOCK], max[SF_CELL_BLOCK];
    double weight[2][SF_CELL_BLOCK], sum[2][SF_CELL_BLOCK]; /* high and low parts */
    double magnitude[SF_CELL_BLOCK], squares[SF_CELL_BLOCK], mean[SF_CELL_BLOCK];

    /* Σw·(x − c)ᵏ for k from 2, about the centre of sf_group_moments and about the mean. */
    double central[SF_POWERS - 1][SF_CELL_BLOCK], about_mean[SF_POWERS - 1][SF_CELL_BLOCK];
} sf_moment_block;

/* What `stats` makes of those, if a cell has some values and all are finite. */
typedef struct {
    double sum[SF_CELL_BLOCK], mean[SF_CELL_BLOCK], variance[SF_CELL_BLOCK], std[SF_CELL_BLOCK];
    double norm_l1[SF_CELL_BLOCK], norm_l2[SF_CELL_BLOCK];
    double skewness[SF_CELL_BLOCK], kurtosis[SF_CELL_BLOCK];
} sf_figure_block;

#endif
