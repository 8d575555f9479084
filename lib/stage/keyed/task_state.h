/* What the two files of a keyed task share. */
#ifndef SF_STAGE_KEYED_TASK_STATE_H
#define SF_STAGE_KEYED_TASK_STATE_H

#include "stage/keyed/arithmetic.h"
#include "stage/keyed/replicas.h"

typedef struct {
    const sf_context *context;
    const sf_keyed_arithmetic *arithmetic;
    void *self;
    sf_keyed_shape shape;

    /* The groups before the window are finished. The array after the outputs holds the kept rows,
     * and is null if there are none. */
    sf_shared_array **arrays;
    int64_t *tallies;
    bool is_finished;

    sf_ownership window;
    sf_owned_states states;
    size_t pass;
    uint64_t *open; /* a bit for each group of the window, on every rank */

    /* For the pass. */
    sf_replicas replicas;
    sf_router *router;
    const double ***columns; /* [threads][width] */
} sf_keyed_task;

/* Each kept row ends with a checksum, since the checksum of a record leaves out bulk arrays. */
static inline sf_row_form sf_kept_form(size_t kept_words)
{
    return (sf_row_form){"sums", SF_INTEGERS, 1, {kept_words + 1}};
}

static inline uint64_t sf_kept_checksum(const uint64_t *kept, size_t kept_words, size_t group)
{
    return sf_word_of(kept, kept_words * sizeof *kept).hash + sf_mix(group);
}

static inline size_t sf_open_words(size_t groups)
{
    return (groups + 63) / 64;
}

/* Not collective. Makes way for the window from `first`, which ends by `end`, with states of zeros.
 */
void sf_keyed_task_move_window(sf_keyed_task *task, size_t first, size_t end);

/* Collective. Once the frames are right. */
void sf_keyed_task_prepare_pass(sf_keyed_task *task);

#endif
