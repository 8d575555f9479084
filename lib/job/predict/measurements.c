#include "job/predict/measurements.h"

#include <stdlib.h>

#include "core/memory.h"
#include "store/heap.h"

/* A reader has cells as wide as the longest text. */
enum { LONGEST_TEXT = 4096 };

/* Text of variable length takes 40 bytes or more, so up to this width a fixed cell always wins. */
enum { NARROW = 80 };

static size_t block_count(const sf_measurements *sizes)
{
    return (size_t)sizes->table->blocks[SF_INPUT].end;
}

static bool must_be_measured(const sf_column *column)
{
    if (column->kind == SF_TEXT) return column->size == 0 || column->size > NARROW;
    return column->is_derived && column->storage != SF_FLOAT64;
}

sf_measurements sf_measurements_create(sf_table *table)
{
    const sf_schema *schema = &table->schema;
    sf_measurements sizes = {.table = table,
                             .columns = sf_alloc(schema->count, sizeof(size_t)),
                             .heap_starts = sf_alloc(schema->count, sizeof(int64_t *))};
    for (size_t c = sf_schema_first_copy(schema); c < schema->count; c++)
        if (must_be_measured(&schema->columns[c])) sizes.columns[sizes.count++] = c;
    sizes.declared = sf_alloc(sizes.count, sizeof *sizes.declared);
    for (size_t i = 0; i < sizes.count; i++) sizes.declared[i] = schema->columns[sizes.columns[i]];
    sizes.longest = sf_alloc(sizes.count, sizeof *sizes.longest);
    sizes.heap_bytes = sf_alloc(sizes.count * block_count(&sizes), sizeof *sizes.heap_bytes);
    if (sf_schema_has_filter(schema))
        sizes.chosen = sf_alloc(block_count(&sizes), sizeof *sizes.chosen);
    return sizes;
}

sf_row sf_measurements_rows(const sf_measurements *sizes)
{
    return sizes->chosen ? sizes->block_starts[block_count(sizes)]
                         : sizes->table->rows[SF_INPUT].end;
}

void sf_measurements_free(sf_measurements *sizes)
{
    for (size_t i = 0; i < sizes->count; i++) {
        sizes->table->schema.columns[sizes->columns[i]].size = sizes->declared[i].size;
        sizes->table->schema.columns[sizes->columns[i]].storage = sizes->declared[i].storage;
        free(sizes->heap_starts[sizes->columns[i]]);
    }
    free(sizes->chosen);
    free(sizes->block_starts);
    free(sizes->declared);
    free(sizes->heap_starts);
    free(sizes->heap_bytes);
    free(sizes->longest);
    free(sizes->columns);
    *sizes = (sf_measurements){0};
}

static bool needs_doubles(const sf_tile *tile, size_t c)
{
    const double *values = sf_tile_column(tile, c), *remainders = tile->remainders[c];
    for (size_t r = 0; r < tile->rows; r++)
        if (!sf_fits_int64(values[r], remainders ? remainders[r] : 0)) return true;
    return false;
}

/* Returns the length of the longest. */
static size_t measure_texts(const sf_table *table, const sf_tile *tile, size_t c,
                            uint64_t *heap_bytes, sf_error *error)
{
    const sf_heap_texts texts = {.count = tile->rows, .lengths = sf_tile_column(tile, c)};
    size_t longest = 0;
    for (size_t r = 0; r < tile->rows; r++) {
        longest = sf_max(longest, (size_t)texts.lengths[r]);
        if (longest <= sf_max(table->schema.columns[c].size, LONGEST_TEXT)) continue;
        sf_fail(error, SF_INVALID,
                "the text is over the %d bytes that can be copied to predictions", LONGEST_TEXT);
        sf_table_blame(table, c, sf_tile_row(tile, r), error);
        return 0;
    }
    *heap_bytes += sf_heap_size(texts);
    return longest;
}

sf_status sf_measurements_add(sf_measurements *sizes, const sf_tile *tile, sf_error *error)
{
    const sf_table *table = sizes->table;
    const size_t block = (size_t)tile->first_row / table->block_rows;
    if (sizes->chosen) sizes->chosen[block] += tile->rows;
    for (size_t i = 0; tile->rows > 0 && !error->status && i < sizes->count; i++) {
        const size_t c = sizes->columns[i];
        uint64_t *heap_bytes = &sizes->heap_bytes[i * block_count(sizes) + block];
        const size_t longest = table->schema.columns[c].kind == SF_TEXT
                                   ? measure_texts(table, tile, c, heap_bytes, error)
                                   : needs_doubles(tile, c);
#pragma omp critical(measurements)
        sizes->longest[i] = sf_max(sizes->longest[i], longest);
    }
    return error->status;
}

void sf_measurements_merge(sf_measurements *sizes, const sf_team *team)
{
    if (sizes->chosen) sf_team_max(team, sizes->chosen, block_count(sizes));
    sf_team_max(team, sizes->longest, sizes->count);
    sf_team_max(team, sizes->heap_bytes, sizes->count * block_count(sizes));
}

void sf_measurements_save(const sf_measurements *sizes, sf_record *group)
{
    if (sizes->chosen) sf_record_put_integers(group, "chosen", sizes->chosen, block_count(sizes));
    sf_record_put_integers(group, "longest", sizes->longest, sizes->count);
    sf_record_put_integers(group, "heap_bytes", sizes->heap_bytes,
                           sizes->count * block_count(sizes));
}

sf_status sf_measurements_restore(sf_measurements *sizes, const sf_record *group, sf_error *error)
{
    if (sizes->chosen)
        sf_record_read(group, "chosen", SF_INTEGERS, sizes->chosen, block_count(sizes), error);
    sf_record_read(group, "longest", SF_INTEGERS, sizes->longest, sizes->count, error);
    return sf_record_read(group, "heap_bytes", SF_INTEGERS, sizes->heap_bytes,
                          sizes->count * block_count(sizes), error);
}

/* [count + 1] for the caller to free. */
static int64_t *starts_of(const uint64_t *lengths, size_t count)
{
    int64_t *starts = sf_alloc(count + 1, sizeof *starts);
    for (size_t i = 0; i < count; i++) starts[i + 1] = (int64_t)((uint64_t)starts[i] + lengths[i]);
    return starts;
}

static void settle_text(sf_measurements *sizes, size_t i)
{
    const size_t blocks = block_count(sizes);
    const int64_t rows = sf_measurements_rows(sizes);
    sf_column *column = &sizes->table->schema.columns[sizes->columns[i]];
    if (column->size == 0) column->size = sf_max(sizes->longest[i], 1);
    int64_t *starts = starts_of(sizes->heap_bytes + i * blocks, blocks);
    if (2 * (starts[blocks] + rows * SF_HEAP_REFERENCE_BYTES) < rows * (int64_t)column->size)
        sizes->heap_starts[sizes->columns[i]] = starts;
    else
        free(starts);
}

void sf_measurements_settle(sf_measurements *sizes)
{
    if (sizes->chosen) sizes->block_starts = starts_of(sizes->chosen, block_count(sizes));
    for (size_t i = 0; i < sizes->count; i++) {
        sf_column *column = &sizes->table->schema.columns[sizes->columns[i]];
        if (column->kind == SF_TEXT) {
            settle_text(sizes, i);
        } else if (sizes->longest[i]) {
            column->storage = SF_FLOAT64;
            column->size = sizeof(double);
        }
    }
}
