/* Every other rank sends rank 0 one message: its signal, or 0 when it stops watching. Rank 0 ends
 * the watch with one broadcast: an exit status, or 0 to let the program go on. */
#include "runtime/watchdog.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "core/log.h"
#include "core/memory.h"
#include "runtime/signals.h"
#include "runtime/waiting.h"

enum { NANOSECONDS = 1000 * 1000 * 1000, IDLE_PAUSE = NANOSECONDS / 10, BUSY_PAUSE = 200 * 1000 };

struct sf_watchdog {
    const sf_team *team;
    MPI_Comm comm; /* its own, so that its messages meet no others */
    double deadline;
    sf_abandon *abandon;
    void *context;
    pthread_t thread;

    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t wakeup;
    double allowed_at, grace;
    bool is_stopping;
};

/* MPI's own wait would spin, and keep the main thread from its core and from MPI. */
static void await(MPI_Request *request)
{
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE), !done;)
        nanosleep(&(struct timespec){.tv_nsec = BUSY_PAUSE}, NULL);
}

/* Sleeps a little, and returns whether to go on watching. */
static bool rest(sf_watchdog *self)
{
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += (end.tv_nsec + IDLE_PAUSE) / NANOSECONDS;
    end.tv_nsec = (end.tv_nsec + IDLE_PAUSE) % NANOSECONDS;
    pthread_mutex_lock(&self->lock);
    if (!self->is_stopping) pthread_cond_timedwait(&self->wakeup, &self->lock, &end);
    const bool goes_on = !self->is_stopping;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

/* No rank leaves before all know the status, since the loss of a peer is fatal to MPI. */
static void leave_together(const sf_watchdog *self, int status)
{
    MPI_Request request;
    if (self->team->size > 1) {
        MPI_Ibarrier(self->comm, &request);
        await(&request);
    }
    sf_team_exit(self->team, status);
}

static int receive_signal(const sf_watchdog *self)
{
    int signal;
    MPI_Request request;
    MPI_Irecv(&signal, 1, MPI_INT, MPI_ANY_SOURCE, 0, self->comm, &request);
    await(&request);
    return signal;
}

static bool has_message(const sf_watchdog *self)
{
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, self->comm, &found, MPI_STATUS_IGNORE);
    return found;
}

/* If the main thread is overdue, the lock stays taken for good, which holds that thread back. */
static bool seize_if_overdue(sf_watchdog *self, double asked_at)
{
    pthread_mutex_lock(&self->lock);
    if (!self->is_stopping && sf_clock() >= fmax(asked_at, self->allowed_at) + self->grace)
        return true;
    pthread_mutex_unlock(&self->lock);
    return false;
}

static void *lead(void *argument)
{
    sf_watchdog *self = argument;
    size_t unheard = self->team->size - 1;
    int signal = 0, status = 0;
    double asked_at = self->deadline;
    while (!status && rest(self)) {
        if (!signal) signal = sf_signals_caught();
        for (; !signal && unheard > 0 && has_message(self); unheard--)
            signal = receive_signal(self);
        if (signal) asked_at = fmin(asked_at, sf_clock());
        if (seize_if_overdue(self, asked_at)) status = self->abandon(self->context, signal);
    }
    for (; !status && unheard > 0; unheard--) receive_signal(self);
    if (self->team->size > 1) {
        MPI_Request request;
        MPI_Ibcast(&status, 1, MPI_INT, 0, self->comm, &request);
        await(&request);
    }
    if (status) leave_together(self, status);
    return NULL;
}

static void *follow(void *argument)
{
    sf_watchdog *self = argument;
    int signal = 0, status = 0, has_ended = false;
    MPI_Request ending, report = MPI_REQUEST_NULL;
    MPI_Ibcast(&status, 1, MPI_INT, 0, self->comm, &ending);
    while (!has_ended && rest(self)) {
        if (!signal && (signal = sf_signals_caught()))
            MPI_Isend(&signal, 1, MPI_INT, 0, 0, self->comm, &report);
        MPI_Test(&ending, &has_ended, MPI_STATUS_IGNORE);
    }
    if (!signal) MPI_Isend(&signal, 1, MPI_INT, 0, 0, self->comm, &report);
    await(&ending);
    if (status) leave_together(self, status);
    await(&report);
    return NULL;
}

sf_watchdog *sf_watchdog_start(const sf_team *team, double deadline, sf_abandon *abandon,
                               void *context)
{
    int level = MPI_THREAD_MULTIPLE;
    if (team->size > 1) MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE) return NULL;

    sf_team_check_order(team, (sf_call){__func__, 0, __builtin_return_address(0)});
    sf_watchdog *self = sf_alloc(1, sizeof *self);
    *self = (sf_watchdog){.team = team,
                          .deadline = deadline,
                          .abandon = abandon,
                          .context = context,
                          .grace = INFINITY};
    if (team->size > 1) {
        MPI_Request request;
        MPI_Comm_idup(team->comm, &self->comm, &request);
        sf_await(&request);
    }

    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wakeup, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&self->lock, NULL);
    /* A process that cannot start one more thread is as good as out of memory. */
    const bool started = !pthread_create(&self->thread, NULL, team->rank ? follow : lead, self);
    return sf_allocated(started ? self : NULL);
}

void sf_watchdog_allow(sf_watchdog *watchdog, double grace)
{
    if (!watchdog) return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->allowed_at = sf_clock();
    watchdog->grace = grace;
    pthread_mutex_unlock(&watchdog->lock);
}

void sf_watchdog_stop(sf_watchdog *watchdog)
{
    if (!watchdog) return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->is_stopping = true;
    pthread_cond_signal(&watchdog->wakeup);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    pthread_cond_destroy(&watchdog->wakeup);
    pthread_mutex_destroy(&watchdog->lock);
    if (watchdog->team->size > 1) MPI_Comm_free(&watchdog->comm);
    free(watchdog);
}
