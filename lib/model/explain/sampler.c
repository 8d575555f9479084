#include "model/explain/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"

enum { STRATA = 2 };

/* A stream of its own, so that the sample does not follow any choice of the job. */
static const uint64_t seed = UINT64_MAX - 2;

typedef struct {
    size_t count;
    double bound; /* no row with a greater hash can be among the least */
    double *rows; /* [2·most][width], once there is one */
} stratum;

struct sf_sampler {
    size_t width, most, threads;
    stratum *strata; /* [threads][STRATA]; the first thread's are the total */
};

sf_sampler *sf_sampler_create(size_t value_count, size_t most, size_t threads)
{
    sf_sampler *self = sf_alloc(1, sizeof *self);
    *self = (sf_sampler){SF_SAMPLED_VALUES + value_count, most, threads,
                         sf_alloc(threads * STRATA, sizeof(stratum))};
    for (size_t i = 0; i < threads * STRATA; i++) self->strata[i].bound = 1;
    return self;
}

/* A thread has room for two samples. Merging holds what is sent, what comes, and a sorted copy. */
double sf_sampler_bytes(size_t value_count, size_t most, size_t threads)
{
    const size_t sample = STRATA * most * (SF_SAMPLED_VALUES + value_count) * sizeof(double);
    return (double)((2 * threads + 3) * sample);
}

void sf_sampler_destroy(sf_sampler *sampler)
{
    if (!sampler) return;
    for (size_t i = 0; i < sampler->threads * STRATA; i++) free(sampler->strata[i].rows);
    free(sampler->strata);
    free(sampler);
}

/* Puts the `most` distinct rows with the least hashes first, in order, and returns their number. */
static size_t keep_least(double *rows, size_t count, size_t width, size_t most)
{
    uint64_t *pairs = sf_alloc(4 * count, sizeof *pairs);
    for (size_t i = 0; i < count; i++) {
        pairs[2 * i] = sf_key_of(rows[i * width + SF_SAMPLED_HASH]);
        pairs[2 * i + 1] = i;
    }
    sf_sort_by_key(pairs, pairs + 2 * count, count, 2);
    double *sorted = sf_alloc(sf_min(count, most) * width, sizeof *sorted);
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < most; i++)
        if (i == 0 || pairs[2 * i] != pairs[2 * i - 2])
            memcpy(sorted + kept++ * width, rows + pairs[2 * i + 1] * width, width * sizeof *rows);
    memcpy(rows, sorted, kept * width * sizeof *rows);
    free(sorted);
    free(pairs);
    return kept;
}

static void trim(const sf_sampler *self, stratum *own)
{
    if (own->count == 0) return;
    own->count = keep_least(own->rows, own->count, self->width, self->most);
    if (own->count == self->most)
        own->bound = own->rows[(own->count - 1) * self->width + SF_SAMPLED_HASH];
}

static double *make_room(const sf_sampler *self, size_t thread, double hash, double target)
{
    stratum *own = &self->strata[thread * STRATA + (target != 0)];
    if (!(hash <= own->bound)) return NULL;
    if (!own->rows) own->rows = sf_alloc(2 * self->most * self->width, sizeof(double));
    if (own->count == 2 * self->most) trim(self, own);
    return own->rows + own->count++ * self->width;
}

double *sf_sampler_offer(sf_sampler *sampler, size_t thread, int64_t number, double target,
                         double weight)
{
    const double hash = sf_random_uniform(seed, (uint64_t)number);
    double *row = make_room(sampler, thread, hash, target);
    if (!row) return NULL;
    row[SF_SAMPLED_HASH] = hash;
    row[SF_SAMPLED_TARGET] = target;
    row[SF_SAMPLED_WEIGHT] = weight;
    return row + SF_SAMPLED_VALUES;
}

static void take_rows(const sf_sampler *self, const double *rows, size_t count)
{
    for (size_t i = 0; i < count; i++, rows += self->width) {
        double *room = make_room(self, 0, rows[SF_SAMPLED_HASH], rows[SF_SAMPLED_TARGET]);
        if (room) memcpy(room, rows, self->width * sizeof *room);
    }
}

static void trim_total(const sf_sampler *self)
{
    for (size_t s = 0; s < STRATA; s++) trim(self, &self->strata[s]);
}

/* For the caller to free. */
static double *join_total(const sf_sampler *self, size_t *count)
{
    *count = self->strata[0].count + self->strata[1].count;
    double *rows = sf_alloc(*count * self->width, sizeof *rows), *next = rows;
    for (const stratum *own = self->strata; own < self->strata + STRATA; own++) {
        if (own->count) memcpy(next, own->rows, own->count * self->width * sizeof *rows);
        next += own->count * self->width;
    }
    return rows;
}

static void *pack(void *state, size_t *bytes)
{
    const sf_sampler *self = state;
    trim_total(self);
    double *rows = join_total(self, bytes);
    *bytes *= self->width * sizeof *rows;
    return rows;
}

static void absorb(void *state, const void *data, size_t bytes)
{
    const sf_sampler *self = state;
    take_rows(self, data, bytes / sizeof(double) / self->width);
}

void sf_sampler_merge(sf_sampler *sampler, const sf_team *team)
{
    for (size_t i = STRATA; i < sampler->threads * STRATA; i++) {
        take_rows(sampler, sampler->strata[i].rows, sampler->strata[i].count);
        sampler->strata[i].count = 0;
    }
    if (team->size > 1) {
        size_t bytes;
        void *all = sf_team_merge(team, sampler, (sf_merger){pack, absorb}, &bytes);
        absorb(sampler, all, bytes);
        free(all);
    }
    trim_total(sampler);
}

void sf_sampler_save(const sf_sampler *sampler, sf_record *state)
{
    size_t count;
    double *rows = join_total(sampler, &count);
    sf_record_put_doubles(state, "rows", rows, count * sampler->width);
    free(rows);
}

sf_status sf_sampler_restore(sf_sampler *sampler, const sf_record *state, sf_error *error)
{
    const sf_record *rows = sf_record_get(state, "rows", SF_DOUBLES, SF_ANY_COUNT, error);
    if (!rows || rows->count % sampler->width) return sf_record_reject("sample", error);
    take_rows(sampler, rows->doubles, rows->count / sampler->width);
    trim_total(sampler);
    return SF_OK;
}

sf_sample sf_sampler_draw(const sf_sampler *sampler)
{
    sf_sample sample = {.width = sampler->width};
    sample.rows = join_total(sampler, &sample.count);
    sample.count = keep_least(sample.rows, sample.count, sample.width, sample.count);
    const stratum *strata = sampler->strata;
    for (size_t i = 0; i < sample.count; i++) {
        double *row = sample.rows + i * sample.width;
        row[SF_SAMPLED_WEIGHT] /= strata[row[SF_SAMPLED_TARGET] != 0].bound;
        sample.even_count += row[SF_SAMPLED_HASH] <= fmin(strata[0].bound, strata[1].bound);
    }
    return sample;
}
