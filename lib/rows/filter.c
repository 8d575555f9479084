#include "rows/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

struct sf_filter {
    const sf_schema *schema;
    const sf_kernels *kernels;
    const bool *wanted;
    sf_tile chosen;
    uint8_t mask[SF_MAX_TILE_ROWS / SF_LANES];
    uint16_t offsets[SF_MAX_TILE_ROWS];
};

sf_filter *sf_filter_create(const sf_table *table, const sf_kernels *kernels, const bool *wanted)
{
    sf_filter *filter = sf_alloc(1, sizeof *filter);
    filter->schema = &table->schema;
    filter->kernels = kernels;
    filter->wanted = wanted;
    filter->chosen = sf_tile_create(table, table->schema.count, wanted);
    filter->chosen.offsets = filter->offsets;
    return filter;
}

void sf_filter_destroy(sf_filter *filter)
{
    if (!filter) return;
    sf_tile_free(&filter->chosen, filter->schema->count);
    free(filter);
}

/* `to` is [stride], and is padded with `blank`. */
static void gather(const sf_filter *self, const double *from, double *to, double blank)
{
    const sf_tile *chosen = &self->chosen;
    self->kernels->compress(from, self->mask, chosen->unfiltered->padded, to);
    for (size_t r = chosen->rows; r < chosen->padded; r++) to[r] = blank;
}

/* Null if the chosen rows have none. */
static double *gather_remainders(const sf_filter *self, const double *from)
{
    double *remainders = sf_alloc(self->chosen.stride, sizeof *remainders);
    gather(self, from, remainders, 0);
    for (size_t r = 0; r < self->chosen.rows; r++)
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
                  filter->kernels->choose(condition, all->padded, filter->mask, filter->offsets));
    chosen->unfiltered = all;
    chosen->cells = all->cells;
    chosen->flags = all->flags;
    chosen->key_texts = all->key_texts;
    chosen->derived_texts = all->derived_texts;
    for (size_t c = 0; c < schema->count; c++) {
        if (!filter->wanted[c]) continue;
        const sf_column *column = &schema->columns[c];
        gather(filter, sf_tile_column(all, c), chosen->values + c * chosen->stride, NAN);
        if (all->remainders[c])
            chosen->remainders[c] = gather_remainders(filter, all->remainders[c]);
        if (column->is_copied && !column->is_derived)
            close_up(chosen, chosen->cells[c], column->size);
    }
    return chosen;
}
