/* Where the summary of `stats` keeps what it knows of each column. */
#ifndef SF_STATS_TALLY_H
#define SF_STATS_TALLY_H

#include <stdbool.h>

enum { COUNT, MISSING, ZEROS, COUNTS_PER_COLUMN };

/* A column's sums are Σw·xᵏ for k from 0, and Σw·|x|. Centring can cancel 4 × 53 of their bits,
 * and 200 more if the weights span their whole range. */
enum { POWERS = 4, MAGNITUDE, SUMS_PER_COLUMN, SUM_BINS = 17 };

/* Whether the fourth powers of values up to this size would overflow or underflow. */
static inline bool needs_rescaling(double largest)
{
    return largest > 0x1p200 || (largest < 0x1p-150 && largest > 0);
}

#endif
