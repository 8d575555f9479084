#include "job/settings/classes.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "rows/reader.h"

enum { MOST_ROWS = 4 << 20 };
enum { ZERO = 1, ONE = 2, OTHER = 4 };

static unsigned values_in(const sf_tile *tile, size_t column)
{
    const double *values = sf_tile_column(tile, column);
    unsigned seen = 0;
    for (size_t r = 0; r < tile->rows; r++)
        if (!isnan(values[r])) seen |= values[r] == 0 ? ZERO : values[r] == 1 ? ONE : OTHER;
    return seen;
}

bool sf_target_is_binary(sf_table *table)
{
    const sf_schema *schema = &table->schema;
    if (schema->target_count != 1) return false;
    const sf_column *target = &schema->columns[schema->target];
    sf_kernels kernels;
    sf_error error = {0}; /* which the job will meet again */
    if (target->kind != SF_NUMBER || target->has_levels ||
        sf_kernels_select(NULL, &kernels, &error))
        return false;

    bool *wanted = sf_alloc(schema->count, sizeof *wanted);
    wanted[schema->target] = true;
    sf_reader *reader = sf_reader_create(table, &kernels, (sf_read_plan){.wanted = wanted});
    const sf_row rows = table->rows[SF_INPUT].end, tile_rows = (sf_row)table->tile_rows;
    /* Few long runs, since each may decode a chunk or open a file. */
    const sf_row run = MOST_ROWS / 64, step = rows > MOST_ROWS ? rows / 64 : run;
    unsigned seen = 0;
    for (sf_row start = 0; start < rows && seen < OTHER; start += step) {
        const sf_row end = start + run < rows ? start + run : rows;
        for (sf_row row = start; row < end && seen < OTHER; row += tile_rows) {
            const sf_range part = {row, row + tile_rows < end ? row + tile_rows : end};
            const sf_tile *tile = sf_reader_read(reader, part, &error);
            seen |= tile ? values_in(tile, schema->target) : OTHER;
        }
    }
    sf_reader_destroy(reader);
    free(wanted);
    return seen == (ZERO | ONE);
}
