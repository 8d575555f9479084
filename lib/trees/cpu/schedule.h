/* Shares a loop among threads. Each begins with a range of its own, and then helps the others. So
 * it mostly meets the same shards in every loop, and finds them in its own cache and memory. Not
 * collective. */
#ifndef SF_TREES_CPU_SCHEDULE_H
#define SF_TREES_CPU_SCHEDULE_H

#include <stdatomic.h>
#include <stddef.h>

/* What is left of a thread's range. */
typedef struct {
    _Alignas(64) atomic_size_t next;
    size_t end;
} sf_thread_range;

typedef struct {
    sf_thread_range *ranges; /* [threads] */
    size_t threads;
} sf_schedule;

typedef void sf_loop_body(void *context, size_t item, size_t thread);

/* For each item below `count`, in ranges of equal size. One thread needs no OpenMP, and may be any
 * thread of a parallel region. */
void sf_schedule_evenly(sf_schedule schedule, size_t count, sf_loop_body *body, void *context);

/* The same in ranges that end at `ends`, [threads]. */
void sf_schedule_ranges(sf_schedule schedule, const size_t *ends, sf_loop_body *body,
                        void *context);

#endif
