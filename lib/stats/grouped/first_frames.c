#include "stats/grouped/first_frames.h"

#include <stdlib.h>

#include "core/memory.h"

/* Sums by blocks want an origin near the mean of each group, which so many rows of it suggest. */
enum { FEWEST_ROWS = 8 };

/* Welford's update. */
static void add_value(sf_cell_sample *sample, double value)
{
    const double step = value - sample->mean;
    sample->count++;
    sample->largest = fmax(sample->largest, fabs(value));
    sample->mean += step / sample->count;
    sample->squares += step * (value - sample->mean);
}

/* `samples` is [own_count + 1][count]. */
static sf_status take_samples(const sf_context *context, const size_t *columns, size_t count,
                              size_t own_count, sf_cell_sample *samples, sf_error *error)
{
    sf_table *table = context->table;
    bool *wanted = sf_alloc(table->schema.count, sizeof *wanted);
    for (size_t c = 0; c < count; c++) wanted[columns[c]] = true;
    for (size_t k = 0; k < table->schema.key_count; k++) wanted[table->schema.first_key + k] = true;
    sf_reader *reader = sf_reader_create(table, context->kernels, (sf_read_plan){.wanted = wanted});
    const size_t end = sf_min(table->block_rows, (size_t)table->rows[SF_INPUT].end);
    for (size_t first = 0; first < end; first += table->tile_rows) {
        const sf_range rows = {(sf_row)first, (sf_row)sf_min(first + table->tile_rows, end)};
        const sf_tile *tile = sf_reader_read(reader, rows, error);
        if (!tile) break;
        sf_group groups[SF_MAX_TILE_ROWS];
        sf_group_index_find(context->group_index, tile, groups);
        for (size_t r = 0; r < tile->rows; r++) {
            for (size_t c = 0; c < count; c++) {
                const double value = sf_tile_column(tile, columns[c])[r];
                if (!isfinite(value)) continue;
                add_value(&samples[own_count * count + c], value);
                if (groups[r] < own_count) add_value(&samples[groups[r] * count + c], value);
            }
        }
    }
    sf_reader_destroy(reader);
    free(wanted);
    return error->status;
}

sf_status sf_first_frames_guess(const sf_context *context, const sf_cell_arithmetic *cells,
                                const size_t *columns, size_t count, sf_first_frames *frames,
                                sf_error *error)
{
    const size_t groups = context->groups->count;
    const bool has_own = cells->by_blocks && groups * FEWEST_ROWS <= context->table->block_rows;
    const size_t own_count = has_own ? groups : 0;
    const size_t all = (own_count + 1) * count;
    *frames = (sf_first_frames){own_count, count * cells->frame_words,
                                sf_alloc(all, cells->frame_words * sizeof(uint64_t))};
    if (context->team->rank == 0) {
        sf_cell_sample *samples = sf_alloc(all, sizeof *samples);
        take_samples(context, columns, count, own_count, samples, error);
        for (size_t i = 0; i < all; i++)
            cells->guess_frame(frames->words + i * cells->frame_words,
                               &samples[samples[i].count > 1 ? i : own_count * count + i % count]);
        free(samples);
    }
    sf_team_broadcast(context->team, frames->words, all * cells->frame_words * sizeof(uint64_t));
    return sf_team_agree(context->team, error);
}

const void *sf_first_frames_of(const sf_first_frames *frames, size_t group)
{
    return frames->words + sf_min(group, frames->own_count) * frames->group_words;
}
