/* One pass over some blocks of a table, shared out among ranks and threads.
 *
 * A pass runs in slices of at most about half a second. Between two slices no block is half folded,
 * and all ranks are together: that is a safe point. */
#ifndef SF_STAGE_PASS_H
#define SF_STAGE_PASS_H

#include "rows/view.h"

/* Threads call this at once, each with its own `error`. */
typedef sf_status sf_fold(void *context, const sf_rows *rows, sf_error *error);

typedef struct {
    sf_read_plan reading;      /* if it learns, the pass provides the dictionaries */
    bool short_slices;         /* of one block for each thread */
    const sf_holdout *holdout; /* null unless rows are to be weighed */
    sf_fold *fold;             /* null to read only */
    void *context;
} sf_pass_plan;

typedef struct sf_pass sf_pass;

/* Not collective; every rank gives the same `blocks`. */
sf_pass *sf_pass_create(const sf_team *team, sf_table *table, const sf_kernels *kernels,
                        sf_pass_plan plan, const sf_ranges *blocks);

/* Not collective. Accepts null. */
void sf_pass_destroy(sf_pass *pass);

/* Collective. Folds one slice. After the last, refuses a table that has changed meanwhile; whoever
 * saves a part of a pass calls sf_table_verify first. */
sf_status sf_pass_work(sf_pass *pass, sf_error *error);

/* Not collective. Blocks not yet folded, on all ranks. */
int64_t sf_pass_remaining(const sf_pass *pass);

/* Collective. Adds the blocks that any rank has folded to `done`. */
void sf_pass_collect(sf_pass *pass, sf_ranges *done);

#endif
