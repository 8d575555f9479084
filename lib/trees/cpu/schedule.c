#include "trees/cpu/schedule.h"

#include <omp.h>

static void finish_range(sf_thread_range *range, sf_loop_body *body, void *context, size_t thread)
{
    while (atomic_load_explicit(&range->next, memory_order_relaxed) < range->end) {
        const size_t item = atomic_fetch_add_explicit(&range->next, 1, memory_order_relaxed);
        if (item < range->end) body(context, item, thread);
    }
}

static void run(sf_schedule schedule, sf_loop_body *body, void *context)
{
    if (schedule.threads == 1) {
        finish_range(schedule.ranges, body, context, 0);
        return;
    }
#pragma omp parallel num_threads(schedule.threads)
    {
        const size_t thread = (size_t)omp_get_thread_num();
        for (size_t k = 0; k < schedule.threads; k++)
            finish_range(&schedule.ranges[(thread + k) % schedule.threads], body, context, thread);
    }
}

static void set_range(sf_thread_range *range, size_t first, size_t end)
{
    atomic_store_explicit(&range->next, first, memory_order_relaxed);
    range->end = end;
}

void sf_schedule_evenly(sf_schedule schedule, size_t count, sf_loop_body *body, void *context)
{
    if (count < 2) schedule.threads = 1;
    for (size_t t = 0; t < schedule.threads; t++)
        set_range(&schedule.ranges[t], t * count / schedule.threads,
                  (t + 1) * count / schedule.threads);
    run(schedule, body, context);
}

void sf_schedule_ranges(sf_schedule schedule, const size_t *ends, sf_loop_body *body, void *context)
{
    for (size_t t = 0; t < schedule.threads; t++)
        set_range(&schedule.ranges[t], t ? ends[t - 1] : 0, ends[t]);
    run(schedule, body, context);
}
