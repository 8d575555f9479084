/* What a keyed task supplies: the arithmetic on a state of one size for each group.
 *
 * For one window of groups after another: each state is started; every pass folds the rows of the
 * open groups, and then advances those; and when none is open, each is finished into its rows of
 * the results. In `update` and `merge`, the parts' kept rows are absorbed in the place of the
 * passes.
 *
 * A state is a frame, which no pass changes, and then sums, which are empty if they are all 0.
 * Results are the same on any layout if `fold` and `combine` do not depend on the order.
 *
 * A task may have the rows of small groups held as they are. Only `finish` then sees such a group.
 */
#ifndef SF_STAGE_KEYED_ARITHMETIC_H
#define SF_STAGE_KEYED_ARITHMETIC_H

#include "stage/keyed/router.h"
#include "stage/keyed/shared_array.h"
#include "stage/keyed/states.h"
#include "stage/stage.h"

/* Sizes are in 8-byte words. */
typedef struct {
    size_t frame_words, sum_words;
    size_t kept_words; /* of what a group keeps for `update` and `merge` */
    size_t width;      /* and the next, as in sf_route_plan */
    bool by_blocks;
    const sf_row_form *outputs; /* borrowed */
    size_t output_count;
    size_t tally_count;     /* of things to count over all groups, for the log */
    int64_t most_held_rows; /* or fewer, if they would take more room than a state */

    /* `finish` may wait until the results are written, so that they never fill memory. It then has
     * no tallies, must set every word of its rows, and cannot use the context. */
    bool finishes_late;
} sf_keyed_shape;

/* Where `finish` writes for the first of some groups; the rows of the others follow. All start as
 * zeros, but for the tallies, which it adds to. */
typedef struct {
    void *const *outputs; /* [output_count] */
    uint64_t *kept;       /* null if nothing is kept */
    size_t kept_stride;
    int64_t *tallies;
} sf_keyed_results;

/* The group that a function is called for, and the thread that calls it. */
typedef struct {
    size_t group, thread;
    void *state;
    sf_held_rows held;
} sf_keyed_group;

enum { SF_FINISHED_AT_ONCE = 64 };

/* `self` is the task's own. Threads call these at once, but for the last four. None is collective.
 */
typedef struct {
    /* Optional; the state is all 0 before. */
    void (*start)(void *self, sf_keyed_group group);

    /* Points `columns`, [width], at the values that go with a tile's rows, and may set a row's
     * entry in `groups` to SF_NO_GROUP. `pass` counts the window's passes from 0. */
    sf_status (*select)(void *self, size_t pass, const sf_rows *rows, sf_group *groups,
                        const double **columns, sf_error *error);

    /* A row's state is at `states` + sf_batch_state_start. */
    void (*fold)(void *self, size_t pass, const sf_batch *batch, uint64_t *states);

    /* Adds the sums of one whole state to those of another with the same frame. */
    void (*combine)(void *self, size_t pass, void *into, const void *from);

    /* After a pass. It may change the whole state, and returns whether the group stays open. */
    bool (*advance)(void *self, size_t pass, sf_keyed_group group);

    /* Adds what a part kept for the group. The parts come in turn, each after its `restore`. */
    void (*absorb)(void *self, sf_keyed_group group, const void *kept);

    /* A task has one of the two. The second takes up to SF_FINISHED_AT_ONCE neighbouring groups. */
    void (*finish)(void *self, sf_keyed_group group, sf_keyed_results results);
    void (*finish_many)(void *self, const sf_keyed_group *groups, size_t count,
                        sf_keyed_results results);

    /* Both optional, for what stands once. For kept sums, the second may change `*kept_words` to
     * those of that part. */
    void (*save)(const void *self, sf_state_kind kind, sf_record *state);
    sf_status (*restore)(void *self, const sf_saved_state *saved, size_t *kept_words,
                         sf_error *error);

    /* Both optional. The first writes what stands once in the results, and logs. */
    void (*write)(const void *self, const int64_t *tallies, sf_record *results);
    void (*destroy)(void *self);
} sf_keyed_arithmetic;

#endif
