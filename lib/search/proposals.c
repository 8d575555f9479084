#include "search/proposals.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"

/* Results depend on all of these. */
enum { SMALLEST_WAVE = 8, FEWEST_WAVES = 6, PARENTS = 3, MOST_ATTEMPTS = 1 << 14 };
static const double first_spread = 0.25, last_spread = 0.1;

/* Streams of random numbers. */
enum { STRATA = 1, DRAWS };

size_t sf_search_wave_size(const sf_search_space *space)
{
    const size_t trials = (size_t)space->trials;
    return sf_min(sf_max(trials / FEWEST_WAVES, SMALLEST_WAVE), trials);
}

sf_proposals sf_proposals_create(const sf_search_space *space)
{
    return (sf_proposals){.space = space,
                          .points = sf_alloc((size_t)space->trials * space->count, sizeof(double))};
}

void sf_proposals_free(sf_proposals *proposals)
{
    free(proposals->points);
    sf_strings_clear(&proposals->texts);
}

/* The last dimension varies fastest. */
static void place_on_grid(const sf_search_space *space, size_t trial, double *point)
{
    for (size_t d = space->count; d-- > 0;) {
        const size_t count = space->dimensions[d].choices.count;
        point[d] = ((double)(trial % count) + 0.5) / (double)count;
        trial /= count;
    }
}

/* A Latin hypercube: along each dimension, each of the wave's points has a stratum of its own. */
static void place_in_strata(const sf_search_space *space, size_t trial, uint64_t key, double *point)
{
    const size_t wave = sf_search_wave_size(space);
    for (size_t d = 0; d < space->count; d++) {
        const uint64_t order = sf_random(sf_random((uint64_t)space->seed, STRATA), d);
        size_t stratum = 0;
        for (size_t other = 0; other < wave; other++)
            stratum += sf_random(order, other) < sf_random(order, trial);
        point[d] = ((double)stratum + sf_random_uniform(key, d)) / (double)wave;
    }
}

/* The trial with the least score but for `rank` others. */
static size_t ranked(const double *scores, size_t count, size_t rank)
{
    for (size_t i = 0; i < count; i++) {
        size_t better = 0;
        for (size_t j = 0; j < count; j++)
            better += scores[j] < scores[i] || (scores[j] == scores[i] && j < i);
        if (better == rank) return i;
    }
    return 0;
}

/* Each coordinate moves by a sum of three uniform numbers, whose deviation is `spread`, and is
 * reflected at the ends. */
static void place_near(const double *parent, size_t count, double spread, uint64_t key,
                       double *point)
{
    for (size_t d = 0; d < count; d++) {
        double step = -3;
        for (size_t i = 0; i < 3; i++) step += 2 * sf_random_uniform(key, 3 * d + i);
        point[d] = 1 - fabs(1 - fabs(parent[d] + spread * step));
    }
}

static void place_anywhere(size_t count, uint64_t key, double *point)
{
    for (size_t d = 0; d < count; d++) point[d] = sf_random_uniform(key, d);
}

/* A first attempt, after `scored` trials. */
static void place(const sf_proposals *self, const double *scores, size_t scored, uint64_t key)
{
    const sf_search_space *space = self->space;
    const size_t trial = self->texts.count;
    double *point = sf_proposal(self, trial);
    if (scored == 0) {
        place_in_strata(space, trial, key, point);
        return;
    }
    /* Half of the points lie around the very best. */
    const size_t rank = trial % 2 == 0 ? 0 : 1 + trial / 2 % (PARENTS - 1);
    const double progress = (double)trial / (double)space->trials;
    place_near(sf_proposal(self, ranked(scores, scored, rank)), space->count,
               first_spread + progress * (last_spread - first_spread), key, point);
}

static void take_own_values(const sf_search_space *space, const void *values, double *point)
{
    for (size_t d = 0; d < space->count; d++) {
        const double own = sf_dimension_locate(&space->dimensions[d], values);
        if (!isnan(own)) point[d] = own;
    }
}

/* A point that has been tried gives way to a random one. */
static void add_point(sf_proposals *self, const double *scores, size_t scored, const void *values)
{
    const sf_search_space *space = self->space;
    const size_t trial = self->texts.count;
    const uint64_t key = sf_random(sf_random((uint64_t)space->seed, DRAWS), trial);
    double *point = sf_proposal(self, trial);
    if (sf_search_grid_size(space) <= (double)space->trials) {
        place_on_grid(space, trial, point);
    } else {
        place(self, scores, scored, sf_random(key, 0));
        if (trial == 0) take_own_values(space, values, point);
    }
    char *text = sf_search_spell(space, point);
    for (size_t attempt = 1;
         attempt < MOST_ATTEMPTS && sf_strings_find(&self->texts, text) != SF_NOT_FOUND;
         attempt++) {
        free(text);
        place_anywhere(space->count, sf_random(key, attempt), point);
        text = sf_search_spell(space, point);
    }
    sf_strings_take(&self->texts, text);
}

void sf_proposals_add_wave(sf_proposals *proposals, const double *scores, const void *values)
{
    const sf_search_space *space = proposals->space;
    const size_t scored = proposals->texts.count,
                 end = sf_min(scored + sf_search_wave_size(space), (size_t)space->trials);
    while (proposals->texts.count < end) add_point(proposals, scores, scored, values);
}
