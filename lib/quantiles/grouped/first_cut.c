#include "quantiles/grouped/first_cut.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/order.h"
#include "stage/selection/windows.h"

/* The sample is so many short runs of rows, spread over the table. */
enum { RUNS = 4, RUN_ROWS = 256, SAMPLE = RUNS * RUN_ROWS };

/* One in so many of the sample's sizes lies outside the bulk, at either end. */
enum { TRIMMED = 256 };

/* Leaves room for any number of buckets beside the greatest size. */
enum { LEAST_SHIFT = 1 };

/* Of one column: the sizes of its finite values that are not 0, as bits. */
typedef struct {
    uint64_t sizes[SAMPLE];
    size_t count, negatives;
} sample;

static void add_values(sample *self, const double *values, size_t count)
{
    for (size_t r = 0; r < count; r++) {
        if (!isfinite(values[r]) || values[r] == 0) continue;
        self->sizes[self->count++] = sf_bits_of(fabs(values[r]));
        self->negatives += values[r] < 0;
    }
}

/* A failure only ends the sample; the pass will meet it again, and report it. */
static void draw_samples(const sf_context *context, const sf_quantile_problem *problem,
                         sample *samples)
{
    sf_table *table = context->table;
    bool *wanted = sf_alloc(table->schema.count, sizeof *wanted);
    for (size_t c = 0; c < problem->column_count; c++) wanted[problem->columns[c]] = true;
    sf_reader *reader = sf_reader_create(table, context->kernels, (sf_read_plan){.wanted = wanted});
    const sf_row rows = table->rows[SF_INPUT].end;
    const sf_row length = (sf_row)sf_min(sf_min(RUN_ROWS, table->tile_rows), (size_t)rows);
    for (sf_row run = 0; run < RUNS; run++) {
        const sf_row first = (rows - length) * run / (RUNS - 1);
        const sf_tile *tile =
            sf_reader_read(reader, (sf_range){first, first + length}, &(sf_error){0});
        if (!tile) break;
        for (size_t c = 0; c < problem->column_count; c++)
            add_values(&samples[c], sf_tile_column(tile, problem->columns[c]), tile->rows);
    }
    sf_reader_destroy(reader);
    free(wanted);
}

static sf_first_cut cut_for(sample *own, size_t buckets)
{
    uint64_t least = sf_bits_of(0x1p-32), greatest = sf_bits_of(0x1p32);
    if (own->count > 0) {
        const size_t low = own->count / TRIMMED, high = own->count - 1 - low;
        sf_select_keys(own->sizes, own->count, (size_t[]){low, high}, 2);
        least = own->sizes[low], greatest = own->sizes[high];
    }
    const bool has_both_signs =
        own->count == 0 || (own->negatives > 0 && own->negatives < own->count);
    const size_t negatives = has_both_signs ? buckets / 2 : own->negatives > 0 ? buckets - 1 : 1;
    const int shift = sf_bit_length((greatest - least) / (has_both_signs ? buckets / 2 : buckets));
    return (sf_first_cut){least, shift > LEAST_SHIFT ? shift : LEAST_SHIFT, (int64_t)buckets,
                          (int64_t)negatives};
}

void sf_first_cuts_choose(const sf_context *context, const sf_quantile_problem *problem,
                          size_t buckets, sf_first_cut *cuts)
{
    if (context->team->rank == 0) {
        sample *samples = sf_alloc(problem->column_count, sizeof *samples);
        draw_samples(context, problem, samples);
        for (size_t c = 0; c < problem->column_count; c++) cuts[c] = cut_for(&samples[c], buckets);
        free(samples);
    }
    sf_team_broadcast(context->team, cuts, problem->column_count * sizeof *cuts);
}

bool sf_first_cut_is_sound(sf_first_cut cut, size_t buckets)
{
    return cut.shift >= LEAST_SHIFT && cut.shift < 64 && cut.negatives >= 0 &&
           cut.negatives < cut.buckets && (size_t)cut.buckets <= buckets;
}

uint64_t sf_first_cut_start(sf_first_cut cut, size_t bucket)
{
    uint64_t low = sf_key_of(-INFINITY);
    for (uint64_t high = sf_key_of(INFINITY) + 1; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (sf_first_cut_bucket(cut, middle) < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
