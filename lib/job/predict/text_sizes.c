#include "job/predict/text_sizes.h"

#include <stdlib.h>

#include "core/memory.h"
#include "store/heap.h"

/* A reader has cells as wide as the longest text. */
enum { LONGEST_TEXT = 4096 };

/* Text of variable length takes 40 bytes or more, so up to this width a fixed cell always wins. */
enum { NARROW = 80 };

static size_t block_count(const sf_text_sizes *sizes)
{
    return (size_t)sizes->table->blocks[SF_INPUT].end;
}

sf_text_sizes sf_text_sizes_create(sf_table *table)
{
    const sf_schema *schema = &table->schema;
    sf_text_sizes sizes = {.table = table,
                           .columns = sf_alloc(schema->count, sizeof(size_t)),
                           .heap_starts = sf_alloc(schema->count, sizeof(int64_t *))};
    for (size_t c = schema->feature_count; c < schema->count; c++)
        if (schema->columns[c].size == 0 || schema->columns[c].size > NARROW)
            sizes.columns[sizes.count++] = c;
    sizes.declared = sf_alloc(sizes.count, sizeof *sizes.declared);
    for (size_t i = 0; i < sizes.count; i++)
        sizes.declared[i] = schema->columns[sizes.columns[i]].size;
    sizes.longest = sf_alloc(sizes.count, sizeof *sizes.longest);
    sizes.heap_bytes = sf_alloc(sizes.count * block_count(&sizes), sizeof *sizes.heap_bytes);
    return sizes;
}

void sf_text_sizes_free(sf_text_sizes *sizes)
{
    for (size_t i = 0; i < sizes->count; i++) {
        sizes->table->schema.columns[sizes->columns[i]].size = sizes->declared[i];
        free(sizes->heap_starts[sizes->columns[i]]);
    }
    free(sizes->declared);
    free(sizes->heap_starts);
    free(sizes->heap_bytes);
    free(sizes->longest);
    free(sizes->columns);
    *sizes = (sf_text_sizes){0};
}

sf_status sf_text_sizes_add(sf_text_sizes *sizes, const sf_tile *tile, sf_error *error)
{
    const sf_table *table = sizes->table;
    const size_t block = (size_t)tile->first_row / table->block_rows;
    for (size_t i = 0; i < sizes->count; i++) {
        const size_t c = sizes->columns[i];
        const sf_heap_texts texts = {.count = tile->rows, .lengths = sf_tile_column(tile, c)};
        size_t longest = 0;
        for (size_t r = 0; r < tile->rows; r++) {
            longest = sf_max(longest, (size_t)texts.lengths[r]);
            if (longest <= sf_max(table->schema.columns[c].size, LONGEST_TEXT)) continue;
            sf_fail(error, SF_INVALID,
                    "the text is over the %d bytes that can be copied to predictions",
                    LONGEST_TEXT);
            return sf_table_blame(table, c, tile->first_row + (sf_row)r, error);
        }
        sizes->heap_bytes[i * block_count(sizes) + block] += sf_heap_size(texts);
#pragma omp critical(text_sizes)
        sizes->longest[i] = sf_max(sizes->longest[i], longest);
    }
    return SF_OK;
}

void sf_text_sizes_merge(sf_text_sizes *sizes, const sf_team *team)
{
    sf_team_max(team, sizes->longest, sizes->count);
    sf_team_max(team, sizes->heap_bytes, sizes->count * block_count(sizes));
}

void sf_text_sizes_save(const sf_text_sizes *sizes, sf_record *group)
{
    sf_record_put_integers(group, "longest", sizes->longest, sizes->count);
    sf_record_put_integers(group, "heap_bytes", sizes->heap_bytes,
                           sizes->count * block_count(sizes));
}

sf_status sf_text_sizes_restore(sf_text_sizes *sizes, const sf_record *group, sf_error *error)
{
    sf_record_read(group, "longest", SF_INTEGERS, sizes->longest, sizes->count, error);
    return sf_record_read(group, "heap_bytes", SF_INTEGERS, sizes->heap_bytes,
                          sizes->count * block_count(sizes), error);
}

void sf_text_sizes_settle(sf_text_sizes *sizes)
{
    const size_t blocks = block_count(sizes);
    const int64_t rows = sizes->table->rows[SF_INPUT].end;
    for (size_t i = 0; i < sizes->count; i++) {
        sf_column *column = &sizes->table->schema.columns[sizes->columns[i]];
        if (column->size == 0) column->size = sf_max(sizes->longest[i], 1);
        int64_t *starts = sf_alloc(blocks + 1, sizeof *starts);
        for (size_t block = 0; block < blocks; block++)
            starts[block + 1] = starts[block] + (int64_t)sizes->heap_bytes[i * blocks + block];
        if (2 * (starts[blocks] + rows * SF_HEAP_REFERENCE_BYTES) < rows * (int64_t)column->size)
            sizes->heap_starts[sizes->columns[i]] = starts;
        else
            free(starts);
    }
}
