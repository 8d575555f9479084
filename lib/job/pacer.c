#include "job/pacer.h"

#include <assert.h>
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

/* Seconds that a job has to reach a safe point, once it is asked to stop. The longer its unsaved
 * work took, the longer it is worth waiting for a checkpoint. */
static const double shortest_grace = 2, longest_grace = 10;

/* Work is saved before a long step only if it took this many times as long as a checkpoint. */
static const double worthwhile_ratio = 10;

/* A limit that is too short even to start the program asks for one whole step. */
static const double shortest_watched_limit = 0.1;

sf_pacer sf_pacer_create(double start_time, double time_limit, double interval)
{
    const double now = sf_clock();
    return (sf_pacer){.start_time = start_time,
                      .time_limit = time_limit,
                      .interval = interval,
                      .last_safe_point = now,
                      .last_checkpoint = now};
}

bool sf_pacer_is_late(const sf_pacer *pacer, double now)
{
    const double checkpoint = fmax(caution * pacer->longest_checkpoint,
                                   fmin(untimed_part * pacer->time_limit, longest_untimed));
    return now + caution * pacer->longest_step + checkpoint >=
           pacer->start_time + pacer->time_limit;
}

/* Whether a stop for `signal`, or for the time limit if that is 0, is the end of the allocation. */
static bool ends_allocation(int signal)
{
    return !signal || (signal == SIGUSR1 && getenv("SLURM_JOB_ID"));
}

static void renew_grace(const sf_pacer *pacer)
{
    const double at_stake = pacer->unsaved ? sf_clock() - pacer->last_checkpoint : 0;
    sf_watchdog_allow(pacer->watchdog, fmin(shortest_grace + at_stake, longest_grace));
}

/* A long step may be abandoned, and then takes all unsaved work with it. */
static bool is_due(const sf_pacer *pacer, double now)
{
    const double at_stake = now - pacer->last_checkpoint;
    const bool at_risk = pacer->expects_long_step || now - pacer->last_safe_point > longest_grace;
    return at_stake >= pacer->interval ||
           (at_risk &&
            at_stake > fmax(longest_grace, worthwhile_ratio * pacer->longest_checkpoint));
}

sf_verdict sf_pacer_decide(sf_pacer *pacer, const sf_team *team)
{
    const double now = sf_clock();
    pacer->longest_step = fmax(pacer->longest_step, now - pacer->last_safe_point);

    enum { SIGNAL, LATE, DUE };
    uint64_t votes[] = {
        [SIGNAL] = (uint64_t)sf_signals_caught(),
        [LATE] = team->rank == 0 && sf_pacer_is_late(pacer, now),
        [DUE] = team->rank == 0 && is_due(pacer, now),
    };
    pacer->last_safe_point = now;
    pacer->expects_long_step = false;
    sf_team_max(team, votes, SF_COUNT(votes));
    const bool stop = votes[SIGNAL] || votes[LATE];
    const int signal = (int)votes[SIGNAL];
    renew_grace(pacer);
    return (sf_verdict){stop || votes[DUE], stop, signal, stop && ends_allocation(signal)};
}

sf_status sf_pacer_poll(sf_pacer *pacer, const sf_team *team, const char *things, sf_error *error)
{
    const sf_verdict verdict = sf_pacer_decide(pacer, team);
    if (verdict.out_of_time)
        return sf_fail(error, SF_FAILED,
                       "time ran out while %s were checked, so the job cannot advance; run it with "
                       "more time or more ranks. Its earlier work is kept",
                       things);
    if (!verdict.stop) return SF_OK;
    return sf_fail(error, SF_STOPPED,
                   "stopped while %s were checked; run the same command to carry on", things);
}

static const char *cause_of(int signal)
{
    return signal ? sf_signal_name(signal) : "the time limit";
}

sf_status sf_verdict_report(sf_verdict verdict, const char *folder, sf_error *error)
{
    assert(verdict.stop);
    return sf_fail(error, SF_STOPPED,
                   "stopped by %s, with a checkpoint in %s; run the same command to carry on",
                   cause_of(verdict.signal), folder);
}

/* An sf_abandon. The flags that it reads change only during a checkpoint. */
static int abandon(void *context, int signal)
{
    const sf_pacer *pacer = context;
    sf_error error = {0};
    if (ends_allocation(signal) && !pacer->advanced)
        sf_fail(&error, SF_FAILED,
                "time ran out during a step that cannot be saved part of the way, so the job "
                "cannot advance; run it with more time or more ranks. Its earlier work is kept");
    else
        sf_fail(&error, SF_STOPPED,
                "stopped by %s during a step that cannot be saved part of the way; run the same "
                "command to carry on",
                cause_of(signal));
    sf_log_error(&error);
    sf_log_silence();
    sf_claim_release(*pacer->claim);
    /* After status 75 a script drops --fresh. This one tells it that the job never began. */
    return error.status == SF_STOPPED && pacer->must_start_over ? 128 + signal : (int)error.status;
}

void sf_pacer_watch(sf_pacer *pacer, const sf_team *team, sf_claim *const *claim)
{
    const double limit = pacer->time_limit < shortest_watched_limit ? INFINITY : pacer->time_limit;
    pacer->claim = claim;
    pacer->watchdog = sf_watchdog_start(team, pacer->start_time + limit, abandon, pacer);
    renew_grace(pacer);
}

void sf_pacer_unwatch(sf_pacer *pacer)
{
    sf_watchdog_stop(pacer->watchdog);
    pacer->watchdog = NULL;
}

void sf_pacer_note_gain(sf_pacer *pacer)
{
    pacer->gained = pacer->unsaved = true;
    renew_grace(pacer);
}

void sf_pacer_expect_long_step(sf_pacer *pacer)
{
    pacer->expects_long_step = true;
}

void sf_pacer_begin_checkpoint(sf_pacer *pacer)
{
    sf_watchdog_allow(pacer->watchdog, INFINITY);
}

void sf_pacer_note_checkpoint(sf_pacer *pacer)
{
    const double now = sf_clock();
    pacer->longest_checkpoint = fmax(pacer->longest_checkpoint, now - pacer->last_safe_point);
    pacer->last_safe_point = pacer->last_checkpoint = now;
    pacer->advanced = pacer->gained;
    pacer->unsaved = pacer->must_start_over = false;
    renew_grace(pacer);
}
