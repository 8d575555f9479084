/* The id columns of the rows whose held-out predictions are written. A job's own table lacks them,
 * so its files are opened again as `predict` would open them, to be read in passes of their own. */
#ifndef SF_JOB_HELD_OUT_IDS_H
#define SF_JOB_HELD_OUT_IDS_H

#include "job/predict/measurements.h"

typedef struct {
    sf_selection selection; /* borrows all but the features */
    sf_table *table;        /* one section of the job's, in the same blocks, with ids as copies */
    sf_measurements measurements;
    bool *wanted; /* [columns] */
} sf_held_out_ids;

/* Collective. Close them whatever the outcome, and do not move them. */
sf_status sf_held_out_ids_open(sf_held_out_ids *self, const sf_team *team, const sf_table *job,
                               sf_section section, sf_error *error);

/* Not collective. Accepts {0}. */
void sf_held_out_ids_close(sf_held_out_ids *self);

#endif
