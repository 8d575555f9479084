#include "job/pacer.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "runtime/signals.h"

/* The next step or checkpoint may take this many times the longest so far. */
static const double caution = 2;

/* Until one has been timed, a checkpoint is given this part of the limit, up to so many seconds. */
static const double untimed_part = 0.02, longest_untimed = 60;

sf_pacer sf_pacer_create(double start_time, double time_limit, double interval)
{
    const double now = sf_clock();
    return (sf_pacer){start_time, time_limit, interval, now, now, 0, 0};
}

bool sf_pacer_is_late(const sf_pacer *pacer, double now)
{
    const double checkpoint = fmax(caution * pacer->longest_checkpoint,
                                   fmin(untimed_part * pacer->time_limit, longest_untimed));
    return now + caution * pacer->longest_step + checkpoint >=
           pacer->start_time + pacer->time_limit;
}

sf_verdict sf_pacer_decide(sf_pacer *pacer, const sf_team *team)
{
    const double now = sf_clock();
    pacer->longest_step = fmax(pacer->longest_step, now - pacer->last_safe_point);
    pacer->last_safe_point = now;

    enum { SIGNAL, LATE, DUE };
    uint64_t votes[] = {
        [SIGNAL] = (uint64_t)sf_signals_caught(),
        [LATE] = team->rank == 0 && sf_pacer_is_late(pacer, now),
        [DUE] = team->rank == 0 && now - pacer->last_checkpoint >= pacer->interval,
    };
    sf_team_max(team, votes, SF_COUNT(votes));
    const bool stop = votes[SIGNAL] || votes[LATE];
    const int signal = (int)votes[SIGNAL];
    const bool out_of_time = signal ? signal == SIGUSR1 && getenv("SLURM_JOB_ID") : stop;
    return (sf_verdict){stop || votes[DUE], stop, signal, out_of_time};
}

void sf_pacer_note_checkpoint(sf_pacer *pacer)
{
    const double now = sf_clock();
    pacer->longest_checkpoint = fmax(pacer->longest_checkpoint, now - pacer->last_safe_point);
    pacer->last_safe_point = pacer->last_checkpoint = now;
}
