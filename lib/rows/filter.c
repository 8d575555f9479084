#include "rows/filter.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

struct sf_filter {
    const sf_schema *schema;
    const bool *wanted;
    sf_tile chosen;
    uint16_t offsets[SF_MAX_TILE_ROWS];
};

sf_filter *sf_filter_create(const sf_table *table, const bool *wanted)
{
    sf_filter *filter = sf_alloc(1, sizeof *filter);
    filter->schema = &table->schema;
    filter->wanted = wanted;
    filter->chosen = sf_tile_create(table, table->schema.count);
    filter->chosen.offsets = filter->offsets;
    return filter;
}

void sf_filter_destroy(sf_filter *filter)
{
    if (!filter) return;
    sf_tile_free(&filter->chosen, filter->schema->count);
    free(filter);
}

/* Without a branch, which rows chosen at random would defeat. A condition is 1, 0 or NaN. */
static size_t list_chosen(const double *condition, size_t rows, uint16_t *offsets)
{
    size_t count = 0;
#pragma GCC unroll 8
    for (size_t r = 0; r < rows; r++) {
        offsets[count] = (uint16_t)r;
        count += condition[r] > 0;
    }
    return count;
}

static void gather(const sf_tile *chosen, const double *from, double *restrict to)
{
    const uint16_t *offsets = chosen->offsets;
    const size_t rows = chosen->rows;
#pragma GCC unroll 8
    for (size_t r = 0; r < rows; r++) to[r] = from[offsets[r]];
}

/* Null if the chosen rows have none. */
static double *gather_remainders(const sf_tile *chosen, const double *from)
{
    double *remainders = sf_alloc(chosen->padded, sizeof *remainders);
    gather(chosen, from, remainders);
    for (size_t r = 0; r < chosen->rows; r++)
        if (remainders[r] != 0) return remainders;
    free(remainders);
    return NULL;
}

static void close_up(const sf_tile *chosen, char *cells, size_t size)
{
    for (size_t r = 0; r < chosen->rows; r++)
        memmove(cells + r * size, cells + chosen->offsets[r] * size, size);
}

sf_tile *sf_filter_apply(sf_filter *filter, const sf_tile *all)
{
    const sf_schema *schema = filter->schema;
    sf_tile *chosen = &filter->chosen;
    const double *condition = sf_tile_column(all, sf_schema_width(schema) - 1);
    sf_tile_reset(chosen, schema->count, all->first_row,
                  list_chosen(condition, all->rows, filter->offsets));
    chosen->unfiltered = all;
    chosen->cells = all->cells;
    chosen->flags = all->flags;
    for (size_t c = 0; c < schema->count; c++) {
        if (!filter->wanted[c]) continue;
        const sf_column *column = &schema->columns[c];
        gather(chosen, sf_tile_column(all, c), chosen->values + c * chosen->stride);
        if (all->remainders[c])
            chosen->remainders[c] = gather_remainders(chosen, all->remainders[c]);
        if (column->is_copied && !column->is_derived)
            close_up(chosen, chosen->cells[c], column->size);
    }
    return chosen;
}
