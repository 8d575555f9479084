/* Decides, at each safe point, whether to take a checkpoint and whether to stop. */
#ifndef SF_JOB_PACER_H
#define SF_JOB_PACER_H

#include "runtime/team.h"

typedef struct {
    double start_time, time_limit, interval; /* seconds; the limit may be infinite */
    double last_safe_point, last_checkpoint;
    double longest_step, longest_checkpoint;
} sf_pacer;

typedef struct {
    bool checkpoint, stop;
    int signal;       /* why to stop; 0 for the time limit */
    bool out_of_time; /* the allocation ends, as the next one will too */
} sf_verdict;

/* Not collective. `start_time` is by sf_clock. */
sf_pacer sf_pacer_create(double start_time, double time_limit, double interval);

/* Not collective. Whether, at `now`, there is no longer time for one more step and a checkpoint. */
bool sf_pacer_is_late(const sf_pacer *pacer, double now);

/* Collective. Rank 0 reads the clock for all, and a signal on any rank counts. */
sf_verdict sf_pacer_decide(sf_pacer *pacer, const sf_team *team);

/* Not collective. After a checkpoint that began at the last safe point. */
void sf_pacer_note_checkpoint(sf_pacer *pacer);

#endif
