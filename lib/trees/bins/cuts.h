/* Where to cut one numeric feature into bins. */
#ifndef SF_TREES_BINS_CUTS_H
#define SF_TREES_BINS_CUTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both lists hold keys (see sf_key_of), with 0 for none. `sample` is drawn from the rows.
 * `distinct` lists values once each, and makes up for rare ones that the sample missed; it holds
 * all values unless it is full, and its count is 0 if the sample does.
 *
 * Writes up to bin_count − 1 rising cuts, and returns how many. With no more values than bins, each
 * value gets a bin. Else each dominant value gets one, and the others share the rest evenly. Which
 * rows a cut parts depends only on the order and the counts of the values. */
size_t sf_cuts_choose(const uint64_t *sample, size_t sample_count, const uint64_t *distinct,
                      size_t distinct_count, size_t bin_count, double *cuts);

/* A cut lies halfway between two values if no row can lie between them. Where some values are
 * unknown it is the higher of the two, since the side of a row in between would depend on the
 * feature's scale. */
static inline bool sf_cuts_are_values(const uint64_t *distinct, size_t distinct_count)
{
    return distinct_count > 0 && distinct[distinct_count - 1] != 0;
}

#endif
