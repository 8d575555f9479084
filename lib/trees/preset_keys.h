/* What [trees] and its preset agree on: the settings that can be left to it, and its limits. */
#ifndef SF_TREES_PRESET_KEYS_H
#define SF_TREES_PRESET_KEYS_H

#include <stdbool.h>

/* The bits of `left_to_preset`. */
typedef enum {
    SF_LEFT_ROUNDS,
    SF_LEFT_LEARNING_RATE,
    SF_LEFT_MAX_DEPTH,
    SF_LEFT_L2,
    SF_LEFT_MIN_CHILD_WEIGHT,
    SF_LEFT_RANDOM_CUTS
} sf_preset_key;

/* Results depend on these. The folds are those of a job without [validation]. */
enum { SF_PRESET_ROUNDS = 600, SF_PRESET_DEPTH = 9, SF_PRESET_FOLDS = 5 };

static inline bool sf_is_left_to_preset(unsigned left_to_preset, sf_preset_key key)
{
    return (left_to_preset >> key & 1) != 0;
}

#endif
