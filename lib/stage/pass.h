/* One pass over some blocks of a table, shared out among ranks and threads.
 *
 * A pass runs in slices of at most about half a second. Between two slices no block is half folded,
 * and all ranks are together: that is a safe point. */
#ifndef SF_STAGE_PASS_H
#define SF_STAGE_PASS_H

#include "rows/view.h"

/* Threads call this at once, each with its own `error`. */
typedef sf_status sf_fold(void *context, const sf_rows *rows, sf_error *error);

typedef struct sf_pass sf_pass;

/* How far a pass has come at the end of a slice. */
typedef struct {
    sf_pass *pass;
    const char *activity; /* such as "reading for stats: 40%" */
    bool is_last;
} sf_slice;

/* Collective. A failure ends the pass. Whoever saves a part of a pass calls sf_table_verify first.
 */
typedef sf_status sf_safe_point(void *context, const sf_slice *slice, sf_error *error);

typedef struct {
    const char *label;         /* for the log's lines of progress */
    sf_read_plan reading;      /* if it learns, the pass provides the dictionaries */
    bool short_slices;         /* of one block for each thread */
    size_t most_slice_blocks;  /* for each thread, or 0 for any number */
    const sf_holdout *holdout; /* null unless rows are to be weighed */

    sf_fold *fold;                /* null to read only */
    void (*flush)(void *context); /* collective, optional: work that `fold` put off in a slice */
    sf_safe_point *safe_point;    /* after each slice */
    void *context;
} sf_pass_plan;

/* Not collective; every rank gives the same `blocks`. Progress counts from the `done_count` blocks
 * that an earlier attempt folded. */
sf_pass *sf_pass_create(const sf_team *team, sf_table *table, const sf_kernels *kernels,
                        sf_pass_plan plan, const sf_ranges *blocks, int64_t done_count);

/* Not collective. Accepts null. */
void sf_pass_destroy(sf_pass *pass);

/* Collective. Folds all the blocks, and refuses a table that has changed meanwhile. */
sf_status sf_pass_run(sf_pass *pass, sf_error *error);

/* Collective. Adds the blocks that any rank has folded to `done`. */
void sf_pass_collect(sf_pass *pass, sf_ranges *done);

#endif
