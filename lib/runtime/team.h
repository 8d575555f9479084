/* The ranks of a job and what they do together.
 *
 * Every function here is collective unless it says otherwise, and is called from the main thread.
 * Arrays may be of any length. A waiting rank yields its core. In a build with assertions, each
 * collective begins with sf_team_check_order. */
#ifndef SF_RUNTIME_TEAM_H
#define SF_RUNTIME_TEAM_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"
#include "runtime/order.h"

/* What this rank has done with the others so far. A rank alone counts only its scatters. */
typedef struct {
    int64_t collectives;
    int64_t scatters; /* calls of sf_team_sum_scatter */

    /* Of each step, the larger of what it sent and what it received. An array that MPI reduces or
     * broadcasts counts once, however MPI routes it. */
    int64_t bytes;
    double seconds; /* spent waiting for messages */
} sf_traffic;

typedef struct {
    size_t rank, size;
    size_t threads;      /* of this rank; other ranks may have another number */
    size_t most_threads; /* of any rank */
    size_t host_ranks;   /* on this host */
    char *cpus;          /* that this rank runs on, as in 0-3,8 */
    double start_time;   /* by sf_clock */
    size_t host_count;   /* distinct host names */
    bool pinned;         /* on every rank, each thread has its own core or hardware thread */
    bool oversubscribed; /* on some host, threads outnumber hardware threads */
    MPI_Comm comm;       /* unused in a team of one */
    sf_traffic *traffic;
} sf_team;

/* Starts MPI if there is a launcher, places the threads, and silences the log on all ranks but the
 * first. Refuses a launcher that MPI does not understand. `*team` must be stopped even after a
 * failure. */
sf_status sf_team_start(sf_team **team, sf_error *error);

/* Not collective. Call this before a library that uses MPI by itself, since a team of one does
 * without. */
void sf_team_need_mpi(void);

/* Accepts null. */
void sf_team_stop(sf_team *team);

/* The ranks that give the same `index` form a team, in their order, whose traffic counts as the
 * whole's. The facts about hosts stay those of the whole. */
sf_team sf_team_split(const sf_team *team, size_t index);
void sf_team_disband(sf_team *part);

/* From any thread, once on every rank. Ends the job at once, whatever its other threads are doing,
 * so that the launcher reports `status`. */
_Noreturn void sf_team_exit(const sf_team *team, int status);

/* In a build with assertions, ends the job with a message and status 70 unless every rank is at the
 * same call. Its own messages are not counted as traffic. Other builds do nothing here. */
void sf_team_check_order(const sf_team *team, sf_call call);

/* Gives every rank the failure of the lowest rank that has one. After any step that can fail on
 * some ranks only, call this before the next collective. */
sf_status sf_team_agree(const sf_team *team, sf_error *error);

/* From rank 0. */
void sf_team_broadcast(const sf_team *team, void *data, size_t bytes);

/* The same when only rank 0 knows the size: the others' `*data` is reallocated. */
void sf_team_broadcast_new(const sf_team *team, void **data, size_t *bytes);

/* Element-wise, in place, with the result on every rank. Integer sums wrap. */
void sf_team_sum(const sf_team *team, int64_t *values, size_t count);
void sf_team_max(const sf_team *team, uint64_t *values, size_t count);

/* Rounding makes this one depend on the layout. */
void sf_team_sum_doubles(const sf_team *team, double *values, size_t count);

/* The same for items of `size` bytes. `combine` must be commutative and associative. */
typedef void sf_combine(void *into, const void *from);
void sf_team_combine(const sf_team *team, void *items, size_t count, size_t size,
                     sf_combine *combine);

/* Not collective. Which part of a scatter this rank gets: a number below `size` that is its own. */
size_t sf_team_part(const sf_team *team);

/* Sums values[0 .. starts[size]) and leaves each rank with its own part, starts[part] up to
 * starts[part + 1], at the front of `values`. It takes log₂(size) steps, also with empty parts.
 * The values are pairs, so every start is even, and travel as runtime/packing.h packs them. */
void sf_team_sum_scatter(const sf_team *team, int64_t *values, const size_t *starts);

/* Sends each rank its part of `items`, from starts[rank] up to starts[rank + 1], and returns what
 * all have sent here, for the caller to free. */
void *sf_team_exchange(const sf_team *team, const void *items, size_t size, const size_t *starts,
                       size_t *count);

/* Merges states of any size along a binary tree, and returns the merged state, packed, on every
 * rank. The states themselves are left holding parts of it. Free what it returns. */
typedef struct {
    void *(*pack)(void *state, size_t *bytes);
    void (*absorb)(void *state, const void *data, size_t bytes);
} sf_merger;
void *sf_team_merge(const sf_team *team, void *state, sf_merger merger, size_t *bytes);

#endif
