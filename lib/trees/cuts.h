/* Where to cut one numeric feature into bins. */
#ifndef SF_TREES_CUTS_H
#define SF_TREES_CUTS_H

#include <stddef.h>
#include <stdint.h>

/* Both lists hold keys (see sf_key_of), with 0 for none. `sample` is drawn from the rows;
 * `distinct` lists values once each, and makes up for rare ones that the sample missed.
 *
 * Writes up to bin_count − 1 rising cuts, and returns how many. With no more values than bins, each
 * value gets a bin. Else each dominant value gets one, and the others share the rest evenly. */
size_t sf_cuts_choose(const uint64_t *sample, size_t sample_count, const uint64_t *distinct,
                      size_t distinct_count, size_t bin_count, double *cuts);

#endif
