#include "stage/summary.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Added to each array, so that small lanes of different threads share no cache line. */
enum { PADDING = 16 };

/* Longer arrays are merged by all threads. */
enum { SHARED_WORDS = 1 << 16 };

/* Up to so many counts, maxima and sums cost less in one collective than in one of each kind. */
enum { MOST_ENTRIES = 256 };

/* No count is larger, even as a digit of a weight. */
enum { COUNT_BITS = 59 };

static sf_tally create_tally(sf_summary_shape shape)
{
    void *(*const alloc)(size_t, size_t) = shape.is_dense ? sf_alloc_dense : sf_alloc;
    sf_tally tally = {alloc(shape.counts + PADDING, sizeof(int64_t)),
                      alloc(shape.maxima + PADDING, sizeof(uint64_t)),
                      sf_sums_create(shape.sums + PADDING, shape.sum_bins)};
    tally.sums.count = shape.sums;
    return tally;
}

static void free_tally(sf_tally *tally)
{
    free(tally->counts);
    free(tally->maxima);
    sf_sums_free(&tally->sums);
}

/* Empties `from`. Writes only where there is something to move, so untouched pages stay so. Counts
 * wrap, as they do between ranks. */
static void move_tally(sf_summary_shape shape, sf_tally *into, sf_tally *from, size_t threads)
{
#pragma omp parallel for num_threads(threads) if (shape.counts > SHARED_WORDS)
    for (size_t i = 0; i < shape.counts; i++) {
        if (!from->counts[i]) continue;
        into->counts[i] = (int64_t)((uint64_t)into->counts[i] + (uint64_t)from->counts[i]);
        from->counts[i] = 0;
    }
#pragma omp parallel for num_threads(threads) if (shape.maxima > SHARED_WORDS)
    for (size_t i = 0; i < shape.maxima; i++) {
        if (!from->maxima[i]) continue;
        if (from->maxima[i] > into->maxima[i]) into->maxima[i] = from->maxima[i];
        from->maxima[i] = 0;
    }
    sf_sums_merge(&into->sums, &from->sums);
    sf_sums_reset(&from->sums);
}

sf_summary sf_summary_create(sf_summary_shape shape, size_t lane_count)
{
    sf_summary summary = {shape, create_tally(shape), sf_alloc(lane_count, sizeof(sf_tally)),
                          lane_count};
    for (size_t i = 0; i < lane_count; i++) summary.lanes[i] = create_tally(shape);
    return summary;
}

double sf_summary_bytes(sf_summary_shape shape, size_t lane_count)
{
    const size_t words = shape.counts + shape.maxima + shape.sums * (1 + shape.sum_bins);
    return (double)(words * sizeof(int64_t) * (lane_count + 1));
}

void sf_summary_free(sf_summary *summary)
{
    for (size_t i = 0; i < summary->lane_count; i++) free_tally(&summary->lanes[i]);
    free_tally(&summary->total);
    free(summary->lanes);
    *summary = (sf_summary){0};
}

/* Once all ranks have raised each sum to a common top, the bins are plain integers. */
static void reduce_sums(const sf_team *team, sf_sums *sums)
{
    uint64_t *tops = sf_alloc(sums->count, sizeof *tops);
    for (size_t i = 0; i < sums->count; i++) tops[i] = (uint64_t)sf_sums_top(sums, i);
    sf_team_max(team, tops, sums->count);
    for (size_t i = 0; i < sums->count; i++) sf_sums_raise(sums, i, (int64_t)tops[i]);
    sf_team_sum(team, sums->words, sf_sums_word_count(sums));
    for (size_t i = 0; i < sums->count; i++) sums->words[i * (1 + sums->bins)] = (int64_t)tops[i];
    free(tops);
}

/* A count, a maximum and a sum of a small tally. */
typedef struct {
    uint64_t count, maximum;
    int64_t sum[1 + SF_PLAIN_SUM_BINS];
} entry;

static void combine_entries(void *into, const void *from)
{
    entry *own = into, other = *(const entry *)from;
    own->count += other.count;
    own->maximum = other.maximum > own->maximum ? other.maximum : own->maximum;
    sf_sums_merge(&(sf_sums){1, SF_PLAIN_SUM_BINS, own->sum},
                  &(sf_sums){1, SF_PLAIN_SUM_BINS, other.sum});
}

static void reduce_entries(const sf_team *team, sf_summary_shape shape, sf_tally *tally,
                           size_t count)
{
    entry *entries = sf_alloc(count, sizeof *entries);
    const size_t words = SF_COUNT(entries->sum);
    for (size_t i = 0; i < shape.counts; i++) entries[i].count = (uint64_t)tally->counts[i];
    for (size_t i = 0; i < shape.maxima; i++) entries[i].maximum = tally->maxima[i];
    for (size_t i = 0; i < shape.sums; i++)
        memcpy(entries[i].sum, tally->sums.words + i * words, sizeof entries->sum);
    sf_team_combine(team, entries, count, sizeof *entries, combine_entries);
    for (size_t i = 0; i < shape.counts; i++) tally->counts[i] = (int64_t)entries[i].count;
    for (size_t i = 0; i < shape.maxima; i++) tally->maxima[i] = entries[i].maximum;
    for (size_t i = 0; i < shape.sums; i++)
        memcpy(tally->sums.words + i * words, entries[i].sum, sizeof entries->sum);
    free(entries);
}

static void reduce_tally(const sf_team *team, sf_summary_shape shape, sf_tally *tally)
{
    const size_t entries = sf_max(sf_max(shape.counts, shape.maxima), shape.sums);
    if (shape.sums > 0 && shape.sum_bins == SF_PLAIN_SUM_BINS && entries <= MOST_ENTRIES) {
        reduce_entries(team, shape, tally, entries);
        return;
    }
    sf_team_sum(team, tally->counts, shape.counts);
    sf_team_max(team, tally->maxima, shape.maxima);
    reduce_sums(team, &tally->sums);
}

void sf_summary_merge(sf_summary *summary, const sf_team *team)
{
    sf_tally *news = summary->lanes;
    for (size_t i = 1; i < summary->lane_count; i++)
        move_tally(summary->shape, news, &summary->lanes[i], team->threads);
    if (team->size > 1) reduce_tally(team, summary->shape, news);
    move_tally(summary->shape, &summary->total, news, team->threads);
}

void sf_summary_reset(sf_summary *summary)
{
    memset(summary->total.counts, 0, summary->shape.counts * sizeof(int64_t));
    memset(summary->total.maxima, 0, summary->shape.maxima * sizeof(uint64_t));
    sf_sums_reset(&summary->total.sums);
}

void sf_summary_save(const sf_summary *summary, sf_record *state, const char *name)
{
    const sf_tally *total = &summary->total;
    sf_record *group = sf_record_group(state, name);
    sf_record_put_integers(group, "counts", total->counts, summary->shape.counts);
    sf_record_put_integers(group, "maxima", total->maxima, summary->shape.maxima);
    sf_record_put_integers(group, "sums", total->sums.words, sf_sums_word_count(&total->sums));
}

sf_status sf_summary_restore(sf_summary *summary, const sf_record *state, const char *name,
                             sf_error *error)
{
    const sf_record *group = sf_record_find(state, name);
    sf_tally saved = create_tally(summary->shape);
    sf_record_read(group, "counts", SF_INTEGERS, saved.counts, summary->shape.counts, error);
    sf_record_read(group, "maxima", SF_INTEGERS, saved.maxima, summary->shape.maxima, error);
    sf_record_read(group, "sums", SF_INTEGERS, saved.sums.words, sf_sums_word_count(&saved.sums),
                   error);
    bool sound = sf_sums_are_sound(&saved.sums);
    for (size_t i = 0; i < summary->shape.counts; i++)
        sound = sound && (uint64_t)saved.counts[i] >> COUNT_BITS == 0;
    if (sound)
        move_tally(summary->shape, &summary->total, &saved, 1);
    else
        sf_record_reject(name, error);
    free_tally(&saved);
    return error->status;
}
