/* The frames with which the groups' cells start: guesses from the table's first block. */
#ifndef SF_STATS_GROUPED_FIRST_FRAMES_H
#define SF_STATS_GROUPED_FIRST_FRAMES_H

#include "stage/stage.h"
#include "stats/grouped/cells.h"

typedef struct {
    size_t own_count;   /* of the groups that have their own; the others share those that follow */
    size_t group_words; /* of the frames of all columns */
    uint64_t *words;    /* [own_count + 1][group_words], for the caller to free */
} sf_first_frames;

/* Collective. For these `columns` of the schema. It sets `frames` whatever the outcome. */
sf_status sf_first_frames_guess(const sf_context *context, const sf_cell_arithmetic *cells,
                                const size_t *columns, size_t count, sf_first_frames *frames,
                                sf_error *error);

/* Not collective. Those of all columns. */
const void *sf_first_frames_of(const sf_first_frames *frames, size_t group);

#endif
