/* From the tiles of a pass to batches, which it keeps in memory if they fit. Functions are not
 * collective unless they say so. */
#ifndef SF_LINEAR_GLM_ROWS_FEED_H
#define SF_LINEAR_GLM_ROWS_FEED_H

#include "linear/glm/rows/cache.h"
#include "model/target.h"

/* The targets of a tile's rows, as the family takes them: `labels` is [rows]. `classes` is null for
 * a target that is taken as a number. Refuses one that the family does not take. */
sf_status sf_label_rows(const sf_glm *glm, const sf_target *classes, const sf_rows *rows,
                        double *labels, sf_error *error);

typedef struct {
    const sf_glm *glm;
    const sf_frame *frame;
    const sf_target *classes;
    struct sf_feed_lane *lanes; /* [threads] */
    sf_summary coverage;        /* of the rows that are held out */
    sf_batch_cache *cache;      /* or null */
    bool is_in_memory, may_fit;
} sf_feed;

/* The spare memory, on all ranks, in which the rows would be kept if no column had to be computed.
 */
double sf_feed_room(const sf_table *table);

sf_feed sf_feed_create(const sf_glm *glm, const sf_frame *frame, const sf_target *classes);
void sf_feed_free(sf_feed *feed); /* accepts {0} */

/* Threads call it at once. */
typedef void sf_batch_fold(void *context, const sf_glm_batch *batch, sf_workspace *space);

typedef struct {
    bool takes_training, takes_held_out;
    bool is_first; /* the frame counts the training rows */
    sf_batch_fold *fold;
    void (*flush)(void *context); /* as for sf_batch_visitor */
    void *context;
} sf_feed_plan;

/* Around a pass whose training batches are to be kept. The second is collective. */
void sf_feed_start_keeping(sf_feed *feed);
void sf_feed_end_pass(sf_feed *feed);

/* Threads may call this at once. */
sf_status sf_feed_read(const sf_feed *feed, const sf_feed_plan *plan, const sf_rows *rows,
                       sf_error *error);

/* Collective. In place of a pass over the training rows, once they are in memory. */
void sf_feed_replay(const sf_feed *feed, const sf_feed_plan *plan);

/* After a pass that took the held-out rows, with their coverage merged: refuses if none could be
 * scored, and else writes their account into `group` unless that is null. Empties the coverage. */
sf_status sf_feed_account(sf_feed *feed, sf_record *group, sf_error *error);

#endif
