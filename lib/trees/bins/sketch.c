#include "trees/bins/sketch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "trees/bins/cuts.h"
#include "trees/bins/distinct.h"

/* The sample has the most rows that fit these bounds. Results depend on them. */
enum { MOST_SAMPLE_ROWS = 1 << 17, FEWEST_SAMPLE_ROWS = 1 << 12, SAMPLE_CELLS = 1 << 23 };

/* Rows of keys that a thread has drawn from filtered tiles, and that have no place yet. */
typedef struct {
    uint64_t *keys; /* [count][features] */
    size_t count;
} drawn_rows;

/* One row is drawn from each run of `stride` rows. Without a filter, each run has a place in the
 * sample. With one, the runs are as short as if the table had only the chosen rows, so that as many
 * of those are drawn; most runs then give none, and the sample grows by those that do. */
struct sf_sketch {
    const sf_context *context;
    size_t features;
    sf_row stride;
    size_t sample_rows;
    uint64_t *sample;  /* [features][sample_rows] keys, or 0; each has one writer among all ranks */
    drawn_rows *drawn; /* [threads] with a filter */
    sf_distinct_list *distinct; /* [features] */
    sf_distinct_set **sets;     /* [threads][features] */
    bool pools_levels;          /* as formats 1 and 2 did, for a job that began in them */
};

static sf_row input_rows(const sf_context *context)
{
    const sf_row count = sf_chosen_count(context->chosen, context->table, SF_INPUT);
    return count > 0 ? count : 1;
}

static sf_row sample_stride(const sf_context *context)
{
    const size_t affordable = SAMPLE_CELLS / context->table->schema.feature_count;
    const sf_row most = (sf_row)sf_max(sf_min(affordable, MOST_SAMPLE_ROWS), FEWEST_SAMPLE_ROWS);
    return (input_rows(context) + most - 1) / most;
}

/* With a filter, about so many. */
static size_t sample_rows(const sf_context *context)
{
    return (size_t)((input_rows(context) - 1) / sample_stride(context) + 1);
}

/* Keeps the sample so far. */
static void size_sample(sf_sketch *sketch, size_t rows)
{
    uint64_t *sample = sf_alloc_dense(sketch->features * rows, sizeof *sample);
    for (size_t f = 0; sketch->sample_rows > 0 && f < sketch->features; f++)
        memcpy(sample + f * rows, sketch->sample + f * sketch->sample_rows,
               sketch->sample_rows * sizeof *sample);
    free(sketch->sample);
    sketch->sample = sample;
    sketch->sample_rows = rows;
}

sf_sketch *sf_sketch_create(const sf_context *context)
{
    const size_t features = context->table->schema.feature_count, threads = context->team->threads;
    sf_sketch *sketch = sf_alloc(1, sizeof *sketch);
    *sketch = (sf_sketch){.context = context,
                          .features = features,
                          .stride = sample_stride(context),
                          .distinct = sf_alloc(features, sizeof(sf_distinct_list)),
                          .sets = sf_alloc(threads, sizeof(sf_distinct_set *))};
    if (sf_schema_has_filter(&context->table->schema))
        sketch->drawn = sf_alloc(threads, sizeof *sketch->drawn);
    size_sample(sketch, sketch->drawn ? 0 : sample_rows(context));
    return sketch;
}

void sf_sketch_destroy(sf_sketch *sketch)
{
    if (!sketch) return;
    for (size_t thread = 0; thread < sketch->context->team->threads; thread++) {
        free(sketch->sets[thread]);
        if (sketch->drawn) free(sketch->drawn[thread].keys);
    }
    free(sketch->sample);
    free(sketch->drawn);
    free(sketch->sets);
    free(sketch->distinct);
    free(sketch);
}

double sf_sketch_bytes(const sf_context *context)
{
    /* While the sample grows, there are also the old one and the rows that were drawn. */
    const size_t copies = sf_schema_has_filter(&context->table->schema) ? 3 : 1;
    const size_t each = copies * sample_rows(context) * sizeof(uint64_t) +
                        sizeof(sf_distinct_list) + context->team->threads * sizeof(sf_distinct_set);
    return (double)(context->table->schema.feature_count * each);
}

static sf_row row_of_run(const sf_sketch *sketch, sf_row run)
{
    return run * sketch->stride +
           (sf_row)(sf_random(UINT64_MAX, (uint64_t)run) % (uint64_t)sketch->stride);
}

/* For keys that start as zeros. */
static inline void take_rows(const sf_sketch *sketch, const sf_tile *tile, const size_t *rows,
                             const size_t *places, size_t count, uint64_t *keys, size_t stride)
{
    const sf_column *columns = sketch->context->table->schema.columns;
    for (size_t f = 0; f < sketch->features; f++) {
        if (columns[f].has_levels) continue;
        const double *values = sf_tile_column(tile, f);
        for (size_t i = 0; i < count; i++)
            if (!isnan(values[rows[i]])) keys[f * stride + places[i]] = sf_key_of(values[rows[i]]);
    }
}

static void fold_sample(sf_sketch *sketch, const sf_rows *rows)
{
    const sf_tile *tile = rows->tile;
    size_t chosen[SF_MAX_TILE_ROWS], runs[SF_MAX_TILE_ROWS], count = 0;
    for (sf_row run = tile->first_row / sketch->stride;
         run * sketch->stride < tile->first_row + (sf_row)tile->rows; run++) {
        const size_t r = (size_t)(row_of_run(sketch, run) - tile->first_row); /* wraps if before */
        if (r >= tile->rows || rows->training[r] == 0) continue;
        chosen[count] = r;
        runs[count++] = (size_t)run;
    }
    take_rows(sketch, tile, chosen, runs, count, sketch->sample, sketch->sample_rows);
}

static void fold_filtered_sample(sf_sketch *sketch, const sf_rows *rows)
{
    drawn_rows *drawn = &sketch->drawn[rows->thread];
    const size_t row_bytes = sketch->features * sizeof *drawn->keys;
    sf_row run_end = 0, wanted = 0;
    for (size_t r = 0; r < rows->tile->rows; r++) {
        const sf_row row = sf_tile_row(rows->tile, r);
        if (row >= run_end) {
            const sf_row run = row / sketch->stride;
            wanted = row_of_run(sketch, run);
            run_end = (run + 1) * sketch->stride;
        }
        if (row != wanted || rows->training[r] == 0) continue;
        drawn->keys = sf_grow(drawn->keys, drawn->count, row_bytes);
        uint64_t *keys = memset(drawn->keys + drawn->count++ * sketch->features, 0, row_bytes);
        take_rows(sketch, rows->tile, &r, &(size_t){0}, 1, keys, 1);
    }
}

/* Collective. Gives the rows that were drawn places at the end of the sample. Their order depends
 * on the layout, but no cut depends on it. */
static void place_drawn_rows(sf_sketch *sketch)
{
    const sf_team *team = sketch->context->team;
    int64_t *counts = sf_alloc(team->size, sizeof *counts);
    for (size_t thread = 0; thread < team->threads; thread++)
        counts[team->rank] += (int64_t)sketch->drawn[thread].count;
    sf_team_sum(team, counts, team->size);
    size_t place = 0, end = sketch->sample_rows;
    for (size_t rank = 0; rank < team->size; end += (size_t)counts[rank++])
        if (rank == team->rank) place = end;
    free(counts);

    size_sample(sketch, end);
    for (drawn_rows *drawn = sketch->drawn; drawn < sketch->drawn + team->threads; drawn++) {
        for (size_t r = 0; r < drawn->count; r++, place++)
            for (size_t f = 0; f < sketch->features; f++)
                sketch->sample[f * end + place] = drawn->keys[r * sketch->features + f];
        free(drawn->keys);
        *drawn = (drawn_rows){0};
    }
}

void sf_sketch_fold(sf_sketch *sketch, const sf_rows *rows)
{
    sf_distinct_set *sets = sketch->sets[rows->thread];
    if (!sets) sets = sketch->sets[rows->thread] = sf_alloc(sketch->features, sizeof *sets);
    const sf_tile *tile = rows->tile;
    sf_distinct_turns turns;
    sf_distinct_draw(tile, rows->training, sets, sketch->features, &turns);
    for (size_t f = 0; f < sketch->features; f++)
        if (!sketch->context->table->schema.columns[f].has_levels)
            sf_distinct_fold(&sets[f], sf_tile_column(tile, f), &turns);
    (sketch->drawn ? fold_filtered_sample : fold_sample)(sketch, rows);
}

void sf_sketch_merge(sf_sketch *sketch)
{
    const sf_team *team = sketch->context->team;
    if (sketch->drawn) place_drawn_rows(sketch);
    sf_team_max(team, sketch->sample, sketch->features * sketch->sample_rows);
#pragma omp parallel for num_threads(team->threads)
    for (size_t f = 0; f < sketch->features; f++)
        for (size_t thread = 0; thread < team->threads; thread++)
            if (sketch->sets[thread])
                sf_distinct_collect(&sketch->distinct[f], &sketch->sets[thread][f]);
    sf_team_combine(team, sketch->distinct, sketch->features, sizeof(sf_distinct_list),
                    sf_distinct_unite);
}

/* How much of a feature's list to cut by. A full one adds nothing to a sample of every row, and
 * would only make the cuts depend on the order of the rows. */
static size_t listed_count(const sf_sketch *sketch, size_t f)
{
    return sketch->stride == 1 && sf_distinct_is_full(&sketch->distinct[f]) ? 0 : SF_LISTED_VALUES;
}

/* Each rank cuts some features. The cuts then travel as keys, which are never 0. */
void sf_sketch_cut(const sf_sketch *sketch, size_t max_bins, size_t statistics, sf_binning *binning)
{
    const sf_team *team = sketch->context->team;
    uint64_t *keys = sf_alloc(sketch->features * SF_MAX_BINS, sizeof *keys);
#pragma omp parallel for num_threads(team->threads) schedule(dynamic)
    for (size_t f = team->rank; f < sketch->features; f += team->size) {
        double cuts[SF_MAX_BINS];
        const size_t count =
            sf_cuts_choose(sketch->sample + f * sketch->sample_rows, sketch->sample_rows,
                           sketch->distinct[f].keys, listed_count(sketch, f), max_bins - 1, cuts);
        for (size_t k = 0; k < count; k++) keys[f * SF_MAX_BINS + k] = sf_key_of(cuts[k]);
    }
    sf_team_max(team, keys, sketch->features * SF_MAX_BINS);
    for (size_t f = 0; f < sketch->features; f++) {
        binning->features[f].cuts_are_values =
            sf_cuts_are_values(sketch->distinct[f].keys, listed_count(sketch, f));
        for (const uint64_t *key = keys + f * SF_MAX_BINS; *key; key++)
            sf_binning_add_cut(binning, f, sf_value_of(*key));
    }
    free(keys);
    if (!sketch->pools_levels) sf_binning_add_statistics(binning, max_bins, statistics);
}

void sf_sketch_save(const sf_sketch *sketch, sf_record *state)
{
    sf_record_put_integers(state, "sample/counts", sketch->sample,
                           sketch->features * sketch->sample_rows);
    sf_distinct_save(sketch->distinct, sketch->features, state);
    if (!sketch->pools_levels) sf_record_put_integer(state, "level_statistics", 1);
}

sf_status sf_sketch_restore(sf_sketch *sketch, const sf_record *state, sf_error *error)
{
    sketch->pools_levels = !sf_record_find(state, "level_statistics");
    const sf_record *saved = sf_record_find(state, "sample/counts");
    if (sketch->drawn && saved) size_sample(sketch, saved->count / sketch->features);
    sf_record_read(state, "sample/counts", SF_INTEGERS, sketch->sample,
                   sketch->features * sketch->sample_rows, error);
    return sf_distinct_restore(sketch->distinct, sketch->features, state, error);
}
