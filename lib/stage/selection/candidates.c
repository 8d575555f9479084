#include "stage/selection/candidates.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"

/* The threads of a rank share the first, but each gets at least the second. */
enum { RANK_BYTES = 48 << 20, THREAD_BYTES = 1 << 20 };

typedef struct {
    sf_candidate_list *lists; /* [columns]; null once they have outgrown their room */
    size_t bytes;
} thread_lists;

struct sf_candidates {
    size_t columns, threads;
    thread_lists *by_thread; /* [threads] */
};

static size_t room_for(size_t threads)
{
    return sf_max(RANK_BYTES / threads, THREAD_BYTES);
}

sf_candidates *sf_candidates_create(size_t columns, size_t threads)
{
    const sf_candidates self = {columns, threads, sf_alloc(threads, sizeof(thread_lists))};
    for (size_t thread = 0; thread < threads; thread++)
        self.by_thread[thread].lists = sf_alloc(columns, sizeof(sf_candidate_list));
    return sf_copy(&self, 1, sizeof self);
}

static void drop_lists(thread_lists *own, size_t columns)
{
    for (size_t c = 0; own->lists && c < columns; c++) {
        free(own->lists[c].values);
        free(own->lists[c].weights);
    }
    free(own->lists);
    own->lists = NULL;
}

void sf_candidates_destroy(sf_candidates *self)
{
    if (!self) return;
    for (size_t thread = 0; thread < self->threads; thread++)
        drop_lists(&self->by_thread[thread], self->columns);
    free(self->by_thread);
    free(self);
}

double sf_candidates_bytes(size_t columns, size_t threads, double values)
{
    return fmin((double)(threads * room_for(threads)), 3 * values * sizeof(double)) +
           (double)(threads * columns * sizeof(sf_candidate_list));
}

void sf_candidates_add(sf_candidates *self, size_t thread, size_t column, const uint64_t *keys,
                       const double *weights, size_t count)
{
    thread_lists *own = &self->by_thread[thread];
    if (!own->lists) return;
    sf_candidate_list *list = &own->lists[column];
    if (list->count + count > list->capacity) {
        const size_t capacity = (list->count + count) * 3 / 2;
        own->bytes += (capacity - list->capacity) * (weights ? 2 : 1) * sizeof(double);
        if (own->bytes > room_for(self->threads)) {
            drop_lists(own, self->columns);
            return;
        }
        list->capacity = capacity;
        list->values = sf_resize(list->values, capacity, sizeof(double));
        if (weights) list->weights = sf_resize(list->weights, capacity, sizeof(double));
    }
    for (size_t i = 0; i < count; i++) list->values[list->count + i] = sf_value_of(keys[i]);
    if (weights) memcpy(list->weights + list->count, weights, count * sizeof *weights);
    list->count += count;
}

bool sf_candidates_are_whole(const sf_candidates *self, const sf_team *team)
{
    int64_t dropped = 0;
    for (size_t thread = 0; thread < self->threads; thread++)
        dropped += !self->by_thread[thread].lists;
    sf_team_sum(team, &dropped, 1);
    return dropped == 0;
}

const sf_candidate_list *sf_candidates_list(const sf_candidates *self, size_t thread, size_t column)
{
    return &self->by_thread[thread].lists[column];
}
