/* A thread that ends the job when a stop signal or a deadline has gone unanswered for too long.
 *
 * It serves work that cannot look up from time to time, such as a call of ScaLAPACK. To the files,
 * that end is like a kill. Rank 0 decides for all, and a signal to any rank counts. */
#ifndef SF_RUNTIME_WATCHDOG_H
#define SF_RUNTIME_WATCHDOG_H

#include "runtime/team.h"

typedef struct sf_watchdog sf_watchdog;

/* Runs on rank 0, beside the main thread, which gets no further than its next call of a function
 * below. `signal` is 0 for the deadline. Returns the exit status of the job. */
typedef int sf_abandon(void *context, int signal);

/* Collective. `deadline` is by sf_clock, and may be infinite. The watchdog starts with an infinite
 * grace. Null if the team has several ranks and its MPI serves only one thread at a time. */
sf_watchdog *sf_watchdog_start(const sf_team *team, double deadline, sf_abandon *abandon,
                               void *context);

/* Not collective; accepts null. The main thread now has `grace` seconds, from the request to stop
 * or from this call if that is later, to call again. */
void sf_watchdog_allow(sf_watchdog *watchdog, double grace);

/* Collective; accepts null. */
void sf_watchdog_stop(sf_watchdog *watchdog);

#endif
