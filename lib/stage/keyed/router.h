/* Takes each row of a pass to the one thread, on one rank, that may change its group's state.
 *
 * Rows wait in boxes until the end of a slice, so a task that routes must ask for the flush, and
 * for slices of at most sf_router_slice_blocks. Groups may be replicated instead: every thread then
 * has a state of its own for them, and their rows stay where they were read. */
#ifndef SF_STAGE_KEYED_ROUTER_H
#define SF_STAGE_KEYED_ROUTER_H

#include "rows/view.h"
#include "stage/keyed/batch.h"
#include "stage/keyed/ownership.h"

typedef struct {
    const sf_ownership *ownership; /* borrowed, like the list below */
    size_t width;                  /* values in a row */

    const sf_group *replicated; /* rising, and within the window */
    size_t replicated_count;

    /* A batch then has rows of one block only, in their order, and of each of its groups all that
     * the block has. So a plain sum over a group's rows in a batch is the same on any layout. */
    bool by_blocks;

    void (*deliver)(void *context, const sf_batch *batch); /* threads call it at once */
    void *context;
} sf_route_plan;

typedef struct sf_router sf_router;

/* Not collective. All ranks give the same plan. */
sf_router *sf_router_create(const sf_team *team, const sf_table *table, sf_route_plan plan);

/* Not collective. Accepts null. */
void sf_router_destroy(sf_router *router);

/* For sf_next, and an estimate of a rank's boxes. */
size_t sf_router_slice_blocks(const sf_team *team, const sf_table *table, size_t width);
double sf_router_bytes(const sf_team *team, const sf_table *table, size_t width);

/* Threads call this at once, for every tile. `groups` is [rows], and `columns` [width][rows]. Rows
 * of SF_NO_GROUP, and of groups outside the window, go nowhere. */
void sf_router_post(sf_router *router, const sf_rows *rows, const sf_group *groups,
                    const double *const *columns);

/* Collective. Delivers all that was posted. */
void sf_router_flush(sf_router *router);

#endif
