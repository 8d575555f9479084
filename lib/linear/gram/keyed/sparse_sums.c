/* The cells are cut into stripes. A stripe's sums are a run in the order of their cells, and each
 * thread keeps a log of terms for it. To add to a run, a thread spreads it over a dense array,
 * which fits the cache, and then gathers it again. */
#include "linear/gram/keyed/sparse_sums.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { STRIPE = 1 << 13, LONGEST_LOG = 1 << 11, WORDS = 1 + SF_SPARSE_BINS };

/* A saved cell has the top of its sum in so many low bits. */
enum { TOP_BITS = 12 };

typedef struct {
    uint16_t *cells;
    sf_sums sums;
} run;

typedef struct {
    size_t count, room;
    uint16_t *cells;
    double *terms;
} term_log;

/* Empty between uses. */
typedef struct {
    sf_sums sums;
    uint64_t filled[STRIPE / 64];
} spread;

struct sf_sparse_sums {
    const sf_team *team;
    size_t stripe_count;
    run *news, *total; /* [stripes] */
    omp_lock_t *locks; /* [stripes] of the news */
    term_log *logs;    /* [threads][stripes] */
    spread *spreads;   /* [threads] */
};

sf_sparse_sums *sf_sparse_sums_create(const sf_team *team, size_t cell_count)
{
    const size_t stripes = (cell_count + STRIPE - 1) / STRIPE;
    sf_sparse_sums *self = sf_alloc(1, sizeof *self);
    *self = (sf_sparse_sums){team,
                             stripes,
                             sf_alloc(stripes, sizeof(run)),
                             sf_alloc(stripes, sizeof(run)),
                             sf_alloc(stripes, sizeof(omp_lock_t)),
                             sf_alloc(team->threads * stripes, sizeof(term_log)),
                             sf_alloc(team->threads, sizeof(spread))};
    for (size_t s = 0; s < stripes; s++) omp_init_lock(&self->locks[s]);
    return self;
}

static void clear_run(run *own)
{
    free(own->cells);
    sf_sums_free(&own->sums);
    own->cells = NULL;
}

static void clear_log(term_log *log)
{
    free(log->cells);
    free(log->terms);
    *log = (term_log){0};
}

void sf_sparse_sums_destroy(sf_sparse_sums *self)
{
    for (size_t s = 0; s < self->stripe_count; s++) {
        clear_run(&self->news[s]);
        clear_run(&self->total[s]);
        omp_destroy_lock(&self->locks[s]);
    }
    for (size_t i = 0; i < self->team->threads * self->stripe_count; i++) clear_log(&self->logs[i]);
    for (size_t t = 0; t < self->team->threads; t++) sf_sums_free(&self->spreads[t].sums);
    free(self->news);
    free(self->total);
    free(self->locks);
    free(self->logs);
    free(self->spreads);
    free(self);
}

/* The total, and the news or a saved copy; and logs, which hold a term for every fourth cell. */
double sf_sparse_sums_bytes(double filled, size_t threads)
{
    const double log = (sizeof(uint16_t) + sizeof(double)) * fmin(1 + (double)threads / 4, 8);
    return filled * (2 * (sizeof(uint16_t) + WORDS * sizeof(int64_t)) + log);
}

static spread *spread_of(const sf_sparse_sums *self, size_t thread)
{
    spread *own = &self->spreads[thread];
    if (!own->sums.words) own->sums = sf_sums_create(STRIPE, SF_SPARSE_BINS);
    return own;
}

static void mark(spread *into, size_t cell)
{
    into->filled[cell / 64] |= UINT64_C(1) << cell % 64;
}

/* Empties the run. */
static void spread_run(spread *into, run *from)
{
    for (size_t i = 0; i < from->sums.count; i++) {
        sf_sums_merge_one(&into->sums, from->cells[i], &from->sums, i);
        mark(into, from->cells[i]);
    }
    clear_run(from);
}

static void spread_log(spread *into, term_log *from)
{
    for (size_t i = 0; i < from->count; i++) {
        sf_sums_add(&into->sums, from->cells[i], from->terms[i]);
        mark(into, from->cells[i]);
    }
    from->count = 0;
}

static run gather(spread *from)
{
    size_t count = 0;
    for (size_t i = 0; i < SF_COUNT(from->filled); i++)
        if (from->filled[i]) count += (size_t)__builtin_popcountll(from->filled[i]);
    if (count == 0) return (run){0};
    const run all = {sf_resize(NULL, count, sizeof(uint16_t)),
                     {count, SF_SPARSE_BINS, sf_resize(NULL, count, WORDS * sizeof(int64_t))}};
    for (size_t i = 0, next = 0; i < SF_COUNT(from->filled); i++) {
        for (; from->filled[i]; from->filled[i] &= from->filled[i] - 1, next++) {
            all.cells[next] = (uint16_t)(64 * i + (size_t)__builtin_ctzll(from->filled[i]));
            int64_t *words = from->sums.words + (size_t)all.cells[next] * WORDS;
            memcpy(all.sums.words + next * WORDS, words, WORDS * sizeof *words);
            memset(words, 0, WORDS * sizeof *words);
        }
    }
    return all;
}

static void make_room(sf_sparse_sums *self, size_t thread, size_t stripe, term_log *log)
{
    if (log->room < LONGEST_LOG) {
        log->room = sf_max(4 * log->room, 32);
        log->cells = sf_resize(log->cells, log->room, sizeof *log->cells);
        log->terms = sf_resize(log->terms, log->room, sizeof *log->terms);
        return;
    }
    spread *own = spread_of(self, thread);
    spread_log(own, log);
    omp_set_lock(&self->locks[stripe]);
    spread_run(own, &self->news[stripe]);
    self->news[stripe] = gather(own);
    omp_unset_lock(&self->locks[stripe]);
}

void sf_sparse_sums_add(sf_sparse_sums *self, size_t thread, const size_t *cells,
                        const double *terms, size_t count)
{
    term_log *logs = self->logs + thread * self->stripe_count;
    for (size_t i = 0; i < count; i++) {
        if (terms[i] == 0) continue;
        term_log *log = &logs[cells[i] / STRIPE];
        if (log->count == log->room) make_room(self, thread, cells[i] / STRIPE, log);
        log->cells[log->count] = (uint16_t)(cells[i] % STRIPE);
        log->terms[log->count++] = terms[i];
    }
}

/* `order` lists the places in `list` by stripe, and `ends` is where each stripe's end. */
static void add_list(const sf_sparse_sums *self, run *runs, const sf_sum_list *list)
{
    size_t *ends = sf_alloc(self->stripe_count + 1, sizeof *ends);
    size_t *order = sf_alloc(list->sums.count, sizeof *order);
    for (size_t i = 0; i < list->sums.count; i++) ends[list->cells[i] / STRIPE + 1]++;
    for (size_t s = 0; s < self->stripe_count; s++) ends[s + 1] += ends[s];
    for (size_t i = 0; i < list->sums.count; i++) order[ends[list->cells[i] / STRIPE]++] = i;
#pragma omp parallel for num_threads(self->team->threads) schedule(dynamic, 8)
    for (size_t s = 0; s < self->stripe_count; s++) {
        const size_t first = s ? ends[s - 1] : 0;
        if (first == ends[s]) continue;
        spread *own = spread_of(self, (size_t)omp_get_thread_num());
        spread_run(own, &runs[s]);
        for (size_t i = first; i < ends[s]; i++) {
            sf_sums_merge_one(&own->sums, list->cells[order[i]] % STRIPE, &list->sums, order[i]);
            mark(own, list->cells[order[i]] % STRIPE);
        }
        runs[s] = gather(own);
    }
    free(order);
    free(ends);
}

static size_t count_runs(const sf_sparse_sums *self, const run *runs)
{
    size_t count = 0;
    for (size_t s = 0; s < self->stripe_count; s++) count += runs[s].sums.count;
    return count;
}

/* As the cells, and then their sums. It empties the news. */
static void *pack_news(void *state, size_t *bytes)
{
    const sf_sparse_sums *self = state;
    const size_t count = count_runs(self, self->news);
    *bytes = count * (sizeof(size_t) + WORDS * sizeof(int64_t));
    size_t *packed = sf_alloc(*bytes, 1), next = 0;
    for (size_t s = 0; s < self->stripe_count; s++) {
        run *own = &self->news[s];
        for (size_t i = 0; i < own->sums.count; i++, next++) {
            packed[next] = s * STRIPE + own->cells[i];
            memcpy(packed + count + next * WORDS, own->sums.words + i * WORDS,
                   WORDS * sizeof(int64_t));
        }
        clear_run(own);
    }
    return packed;
}

static sf_sum_list view_packed(const void *data, size_t bytes)
{
    const size_t count = bytes / (sizeof(size_t) + WORDS * sizeof(int64_t));
    return (sf_sum_list){(size_t *)data, {count, SF_SPARSE_BINS, (int64_t *)data + count}};
}

static void absorb_news(void *state, const void *data, size_t bytes)
{
    const sf_sparse_sums *self = state;
    const sf_sum_list list = view_packed(data, bytes);
    add_list(self, self->news, &list);
}

void sf_sparse_sums_merge(sf_sparse_sums *self)
{
    const sf_team *team = self->team;
    run *into = team->size == 1 ? self->total : self->news;
#pragma omp parallel for num_threads(team->threads) schedule(dynamic, 8)
    for (size_t s = 0; s < self->stripe_count; s++) {
        size_t fresh = self->news[s].sums.count;
        for (size_t t = 0; t < team->threads; t++)
            fresh += self->logs[t * self->stripe_count + s].count;
        if (fresh == 0) continue;
        spread *own = spread_of(self, (size_t)omp_get_thread_num());
        spread_run(own, &into[s]);
        spread_run(own, &self->news[s]);
        for (size_t t = 0; t < team->threads; t++) {
            spread_log(own, &self->logs[t * self->stripe_count + s]);
            clear_log(&self->logs[t * self->stripe_count + s]);
        }
        into[s] = gather(own);
    }
    if (team->size == 1) return;
    size_t bytes;
    void *packed = sf_team_merge(team, self, (sf_merger){pack_news, absorb_news}, &bytes);
    const sf_sum_list list = view_packed(packed, bytes);
    add_list(self, self->total, &list);
    free(packed);
}

size_t sf_sum_list_append(sf_sum_list *list, size_t cell)
{
    const size_t place = list->sums.count++;
    list->cells = sf_grow(list->cells, place, sizeof *list->cells);
    list->sums.words = sf_grow(list->sums.words, place, WORDS * sizeof(int64_t));
    list->sums.bins = SF_SPARSE_BINS;
    list->cells[place] = cell;
    memset(list->sums.words + place * WORDS, 0, WORDS * sizeof(int64_t));
    return place;
}

void sf_sum_list_free(sf_sum_list *list)
{
    free(list->cells);
    sf_sums_free(&list->sums);
}

void sf_sparse_sums_absorb(sf_sparse_sums *self, const sf_sum_list *list)
{
    add_list(self, self->total, list);
}

size_t sf_sparse_sums_count(const sf_sparse_sums *self)
{
    return count_runs(self, self->total);
}

/* A count needs no carries. */
static double value_of(const sf_sums *sums, size_t index)
{
    const int64_t *bins = sums->words + index * WORDS + 1;
    if (bins[1] || bins[2]) return sf_wide_value(sf_sums_get(sums, index));
    return ldexp((double)bins[0], sf_sums_last_exponent(sums, index) + 2 * SF_DIGIT_BITS);
}

void sf_sparse_sums_round(const sf_sparse_sums *self, sf_rounded_sum *take, void *context)
{
    size_t *starts = sf_alloc(self->stripe_count + 1, sizeof *starts);
    for (size_t s = 0; s < self->stripe_count; s++)
        starts[s + 1] = starts[s] + self->total[s].sums.count;
#pragma omp parallel for num_threads(self->team->threads) schedule(dynamic, 8)
    for (size_t s = 0; s < self->stripe_count; s++) {
        const run *own = &self->total[s];
        for (size_t i = 0; i < own->sums.count; i++)
            take(context, starts[s] + i, s * STRIPE + own->cells[i], value_of(&own->sums, i));
    }
    free(starts);
}

/* Counts need only one bin. */
static size_t bins_in_use(const sf_sparse_sums *self)
{
    size_t bins = 1;
    for (const run *own = self->total; own < self->total + self->stripe_count; own++)
        for (size_t i = 0; i < own->sums.count; i++)
            for (size_t bin = bins; bin < SF_SPARSE_BINS; bin++)
                if (own->sums.words[i * WORDS + 1 + bin]) bins = bin + 1;
    return bins;
}

void sf_sparse_sums_save(const sf_sparse_sums *self, sf_record *group)
{
    const size_t shape[] = {sf_sparse_sums_count(self), 1 + bins_in_use(self)};
    int64_t *saved = sf_record_array(group, "pairs", SF_INTEGERS, 2, shape)->integers;
    for (size_t s = 0; s < self->stripe_count; s++) {
        const run *own = &self->total[s];
        for (size_t i = 0; i < own->sums.count; i++, saved += shape[1]) {
            for (size_t k = 0; k < shape[1]; k++) saved[k] = own->sums.words[i * WORDS + k];
            *saved += (int64_t)((s * STRIPE + own->cells[i]) << TOP_BITS);
        }
    }
}

sf_status sf_sum_list_load(const sf_record *group, size_t cell_count, sf_sum_list *list,
                           sf_error *error)
{
    *list = (sf_sum_list){0};
    const sf_record *saved = sf_record_get(group, "pairs", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!saved || saved->count == 0) return error->status;
    if (saved->rank != 2 || saved->shape[1] > WORDS) return sf_record_reject("pairs", error);
    const size_t count = saved->shape[0], width = saved->shape[1];
    *list = (sf_sum_list){sf_alloc(count, sizeof(size_t)), sf_sums_create(count, SF_SPARSE_BINS)};
    for (size_t i = 0; i < count; i++) {
        int64_t *words = memcpy(list->sums.words + i * WORDS, saved->integers + i * width,
                                width * sizeof *words);
        list->cells[i] = (size_t)*words >> TOP_BITS;
        *words &= (1 << TOP_BITS) - 1;
        if (list->cells[i] >= cell_count) return sf_record_reject("pairs", error);
    }
    return sf_sums_are_sound(&list->sums) ? SF_OK : sf_record_reject("pairs", error);
}
