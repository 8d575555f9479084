/* What the files of a keyed task share. */
#ifndef SF_STAGE_KEYED_TASK_STATE_H
#define SF_STAGE_KEYED_TASK_STATE_H

#include <omp.h>

#include "stage/keyed/arithmetic.h"
#include "stage/keyed/replicas.h"

/* The groups that were last finished for a task that does so late. */
typedef struct {
    size_t first, count, capacity;
    uint64_t **rows; /* [outputs + 1] */
} sf_late_rows;

/* The number of a pass that a checkpoint of other states was taken in. It folds nothing, and the
 * window then starts again. */
enum { SF_VOID_PASS = INT32_MAX };

typedef struct {
    /* Arrays whose rows are still to be made keep the task alive, but not its context. */
    sf_row_source source;
    sf_late_rows late;
    const sf_team *team;
    bool keeps_sums;

    const sf_context *context;
    const sf_keyed_arithmetic *arithmetic;
    void *self;
    sf_keyed_shape shape;

    /* The groups before the window are finished. The array after the outputs holds the kept rows,
     * and is null if there are none. */
    sf_shared_array **arrays;
    size_t *row_words; /* of each */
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

/* For the thread that calls it. */
static inline sf_keyed_group sf_keyed_task_group(const sf_keyed_task *task, size_t slot)
{
    return (sf_keyed_group){task->window.own_first + slot, (size_t)omp_get_thread_num(),
                            task->states.words + sf_owned_state_start(&task->states, slot),
                            sf_owned_held_rows(&task->states, slot)};
}

/* Not collective. Makes way for the window from `first`, which ends by `end`, with states of zeros.
 */
void sf_keyed_task_move_window(sf_keyed_task *task, size_t first, size_t end);

/* Collective. Once the frames are right. */
void sf_keyed_task_prepare_pass(sf_keyed_task *task);

/* Collective. Adds the rows of the window's groups to the arrays, `step` groups at a time. */
sf_status sf_keyed_task_finish_now(sf_keyed_task *task, size_t step, sf_error *error);

/* Not collective. Has the arrays make the rows of the last window when they need them. */
void sf_keyed_task_finish_late(sf_keyed_task *task);

#endif
