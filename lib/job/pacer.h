/* Decides, at each safe point, whether to take a checkpoint and whether to stop. If it is watching,
 * it also abandons a job that is asked to stop and does not reach a safe point in a few seconds. */
#ifndef SF_JOB_PACER_H
#define SF_JOB_PACER_H

#include "runtime/watchdog.h"
#include "store/disk/claim.h"

typedef struct {
    double start_time, time_limit, interval; /* seconds; the limit may be infinite */
    double last_safe_point, last_checkpoint;
    double longest_step, longest_checkpoint;
    bool expects_long_step;

    bool gained;   /* this attempt has done work that a checkpoint keeps */
    bool unsaved;  /* some of that is in no checkpoint yet */
    bool advanced; /* some of that is in one */

    sf_watchdog *watchdog;
    sf_claim *const *claim;
    bool must_start_over; /* --fresh is yet to displace the earlier work */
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

/* Collective. A safe point while `things` are checked. No checkpoint holds a part of a check, so
 * the next attempt would get no further: a signal is SF_STOPPED, but the time limit SF_FAILED. */
sf_status sf_pacer_poll(sf_pacer *pacer, const sf_team *team, const char *things, sf_error *error);

/* Collective. From now on the job may be abandoned at any moment but during a checkpoint: rank 0
 * then says so and releases `*claim`, and all ranks exit. The pacer must not move. */
void sf_pacer_watch(sf_pacer *pacer, const sf_team *team, sf_claim *const *claim);

/* Collective. Ends the watch, if there is one. */
void sf_pacer_unwatch(sf_pacer *pacer);

/* The rest is not collective. */

/* Records SF_STOPPED, for a verdict to stop whose checkpoint is in `folder`. */
sf_status sf_verdict_report(sf_verdict verdict, const char *folder, sf_error *error);

void sf_pacer_note_gain(sf_pacer *pacer);

/* The step after the next safe point is of a new kind, and may be long. */
void sf_pacer_expect_long_step(sf_pacer *pacer);

/* Before and after a checkpoint that begins at the last safe point. */
void sf_pacer_begin_checkpoint(sf_pacer *pacer);
void sf_pacer_note_checkpoint(sf_pacer *pacer);

#endif
