/* Counting groups exactly is slow when they are very many. This tells far sooner that they are too
 * many, by a sketch of the keys' hashes. */
#ifndef SF_STAGE_KEYED_KEY_ESTIMATE_H
#define SF_STAGE_KEYED_KEY_ESTIMATE_H

#include "stage/stage.h"

/* Collective. Whether so many columns of the schema from `first` surely form over `limit` groups.
 * It reads only for as long as most keys are new, so false says nothing. A failure to read is left
 * for the pass that follows to report. */
bool sf_keys_surely_exceed(const sf_context *context, size_t first, size_t key_count, size_t limit);

#endif
