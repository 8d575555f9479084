/* Waiting for MPI. */
#ifndef SF_RUNTIME_WAITING_H
#define SF_RUNTIME_WAITING_H

#include <mpi.h>
#include <sched.h>

#include "core/log.h"

/* MPI's own wait spins, which costs a whole time slice when ranks share a core. */
static inline void sf_await(MPI_Request *request)
{
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;) sched_yield();
}

/* The same, and adds the time that it took to `*seconds`. */
static inline void sf_await_timed(MPI_Request *request, double *seconds)
{
    const double start = sf_clock();
    sf_await(request);
    *seconds += sf_clock() - start;
}

#endif
