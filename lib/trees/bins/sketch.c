#include "trees/bins/sketch.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "stage/summary.h"
#include "trees/bins/cuts.h"
#include "trees/bins/distinct.h"

/* The sample has the most rows that fit these bounds. Results depend on them. */
enum { MOST_SAMPLE_ROWS = 1 << 17, FEWEST_SAMPLE_ROWS = 1 << 12, SAMPLE_CELLS = 1 << 23 };

struct sf_sketch {
    const sf_context *context;
    size_t features;
    sf_row stride; /* one row is drawn from each run of this many */
    size_t sample_rows;
    sf_summary sample;          /* keys as counts, [features][sample_rows]; each has one writer */
    sf_distinct_list *distinct; /* [features] */
    sf_distinct_set **sets;     /* [threads][features] */
};

static sf_row sample_stride(const sf_table *table)
{
    const size_t affordable = SAMPLE_CELLS / table->schema.feature_count;
    const sf_row most = (sf_row)sf_max(sf_min(affordable, MOST_SAMPLE_ROWS), FEWEST_SAMPLE_ROWS);
    return (table->rows[SF_INPUT].end + most - 1) / most;
}

static size_t sample_rows(const sf_table *table)
{
    return (size_t)((table->rows[SF_INPUT].end - 1) / sample_stride(table) + 1);
}

sf_sketch *sf_sketch_create(const sf_context *context)
{
    const sf_table *table = context->table;
    const size_t features = table->schema.feature_count;
    sf_sketch *sketch = sf_alloc(1, sizeof *sketch);
    *sketch = (sf_sketch){
        context,
        features,
        sample_stride(table),
        sample_rows(table),
        sf_summary_create(
            (sf_summary_shape){.counts = features * sample_rows(table), .is_dense = true}, 1),
        sf_alloc(features, sizeof(sf_distinct_list)),
        sf_alloc(context->team->threads, sizeof(sf_distinct_set *))};
    return sketch;
}

void sf_sketch_destroy(sf_sketch *sketch)
{
    if (!sketch) return;
    for (size_t thread = 0; thread < sketch->context->team->threads; thread++)
        free(sketch->sets[thread]);
    sf_summary_free(&sketch->sample);
    free(sketch->sets);
    free(sketch->distinct);
    free(sketch);
}

double sf_sketch_bytes(const sf_context *context)
{
    const size_t each = 2 * sample_rows(context->table) * sizeof(uint64_t) +
                        sizeof(sf_distinct_list) + context->team->threads * sizeof(sf_distinct_set);
    return (double)(context->table->schema.feature_count * each);
}

static void fold_sample(sf_sketch *sketch, const sf_rows *rows)
{
    const sf_tile *tile = rows->tile;
    const sf_column *columns = sketch->context->table->schema.columns;
    uint64_t *keys = (uint64_t *)sketch->sample.lanes->counts;
    for (sf_row run = tile->first_row / sketch->stride;
         run * sketch->stride < tile->first_row + (sf_row)tile->rows; run++) {
        const sf_row offset =
            (sf_row)(sf_random(UINT64_MAX, (uint64_t)run) % (uint64_t)sketch->stride);
        const size_t r =
            (size_t)(run * sketch->stride + offset - tile->first_row); /* wraps if before */
        if (r >= tile->rows || rows->training[r] == 0) continue;
        for (size_t f = 0; f < sketch->features; f++) {
            const double value = sf_tile_column(tile, f)[r];
            if (!columns[f].has_levels && !isnan(value))
                keys[f * sketch->sample_rows + (size_t)run] = sf_key_of(value);
        }
    }
}

void sf_sketch_fold(sf_sketch *sketch, const sf_rows *rows)
{
    sf_distinct_set *sets = sketch->sets[rows->thread];
    if (!sets) sets = sketch->sets[rows->thread] = sf_alloc(sketch->features, sizeof *sets);
    const sf_tile *tile = rows->tile;
    uint64_t turns[SF_MAX_TILE_ROWS];
    sf_distinct_draw(tile->first_row, rows->training, tile->rows, turns);
    for (size_t f = 0; f < sketch->features; f++)
        if (!sketch->context->table->schema.columns[f].has_levels)
            sf_distinct_fold(&sets[f], sf_tile_column(tile, f), turns, tile->rows);
    fold_sample(sketch, rows);
}

void sf_sketch_merge(sf_sketch *sketch)
{
    const sf_team *team = sketch->context->team;
    sf_summary_merge(&sketch->sample, team);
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
void sf_sketch_cut(const sf_sketch *sketch, size_t max_bins, sf_binning *binning)
{
    const sf_team *team = sketch->context->team;
    uint64_t *keys = sf_alloc(sketch->features * SF_MAX_BINS, sizeof *keys);
#pragma omp parallel for num_threads(team->threads) schedule(dynamic)
    for (size_t f = team->rank; f < sketch->features; f += team->size) {
        double cuts[SF_MAX_BINS];
        const size_t count =
            sf_cuts_choose((const uint64_t *)sketch->sample.total.counts + f * sketch->sample_rows,
                           sketch->sample_rows, sketch->distinct[f].keys, listed_count(sketch, f),
                           max_bins - 1, cuts);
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
}

void sf_sketch_save(const sf_sketch *sketch, sf_record *state)
{
    sf_summary_save(&sketch->sample, state, "sample");
    sf_distinct_save(sketch->distinct, sketch->features, state);
}

sf_status sf_sketch_restore(sf_sketch *sketch, const sf_record *state, sf_error *error)
{
    /* Keys have any bits, and would not pass for a summary's counts. */
    sf_record_read(state, "sample/counts", SF_INTEGERS, sketch->sample.total.counts,
                   sketch->sample.shape.counts, error);
    return sf_distinct_restore(sketch->distinct, sketch->features, state, error);
}
