#include "rows/reader.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"
#include "rows/decode.h"
#include "table/source/window.h"

/* So many are transposed, and then decoded while they are still in cache. */
enum { RUN_COLUMNS = 32 };

/* Wanted columns that are neighbours both in the schema and in a dataset's rows, with one type. */
typedef struct {
    const sf_field *field; /* of the first */
    size_t column, count;
} run;

struct sf_reader {
    sf_table *table;
    const sf_kernels *kernels;
    sf_read_plan plan;
    sf_tile tile;
    uint64_t *row_keys; /* [tile_rows] for digests */
    sf_window_workspace workspace;

    /* The partition that is open, or SF_NOT_FOUND. */
    size_t partition;
    const sf_source *source;
    sf_window *windows; /* [datasets] */
    run *runs;          /* grouped by dataset */
    size_t run_count;
};

sf_reader *sf_reader_create(sf_table *table, const sf_kernels *kernels, sf_read_plan plan)
{
    const sf_schema *schema = &table->schema;
    sf_reader *reader = sf_alloc(1, sizeof *reader);
    *reader =
        (sf_reader){.table = table, .kernels = kernels, .plan = plan, .partition = SF_NOT_FOUND};
    reader->tile.stride = sf_tile_stride(table);
    reader->tile.values = sf_alloc_aligned(schema->count * reader->tile.stride, sizeof(double));
    reader->tile.cells = sf_alloc(schema->count, sizeof(char *));
    reader->tile.remainders = sf_alloc(schema->count, sizeof(double *));
    for (size_t c = 0; c < schema->count; c++)
        if (schema->columns[c].is_copied)
            reader->tile.cells[c] = sf_alloc(table->tile_rows, schema->columns[c].size);
    reader->row_keys = sf_alloc_aligned(table->tile_rows, sizeof *reader->row_keys);
    reader->runs = sf_alloc(schema->count, sizeof *reader->runs);
    return reader;
}

double sf_reader_bytes(const sf_table *table)
{
    return (double)(table->schema.count * sf_tile_stride(table) * sizeof(double)) +
           (double)table->window_bytes;
}

static void leave_partition(sf_reader *reader)
{
    if (reader->partition == SF_NOT_FOUND) return;
    for (size_t i = 0; i < reader->source->dataset_count; i++) sf_window_clear(&reader->windows[i]);
    free(reader->windows);
    sf_table_release(reader->table, reader->partition);
    reader->partition = SF_NOT_FOUND;
}

static void forget_remainders(sf_reader *reader)
{
    for (size_t c = 0; c < reader->table->schema.count; c++) {
        free(reader->tile.remainders[c]);
        reader->tile.remainders[c] = NULL;
    }
}

void sf_reader_destroy(sf_reader *reader)
{
    if (!reader) return;
    leave_partition(reader);
    sf_window_workspace_clear(&reader->workspace);
    for (size_t c = 0; c < reader->table->schema.count; c++) free(reader->tile.cells[c]);
    free(reader->tile.cells);
    forget_remainders(reader);
    free(reader->tile.remainders);
    free(reader->tile.values);
    free(reader->row_keys);
    free(reader->runs);
    free(reader);
}

static bool extends(const run *last, const sf_field *field, size_t column)
{
    const sf_cell_type *cell = &field->member->cell, *last_cell = &last->field->member->cell;
    return last->count < RUN_COLUMNS && column == last->column + last->count &&
           field == last->field + last->count && field->dataset == last->field->dataset &&
           cell->storage == last_cell->storage &&
           field->offset == last->field->offset + last->count * cell->size;
}

static int compare_runs(const void *a, const void *b)
{
    const run *x = a, *y = b;
    if (x->field->dataset != y->field->dataset)
        return x->field->dataset < y->field->dataset ? -1 : 1;
    if (x->field != y->field) return x->field < y->field ? -1 : 1;
    return (x->column > y->column) - (x->column < y->column);
}

static sf_status enter_partition(sf_reader *reader, size_t partition, sf_error *error)
{
    if (partition == reader->partition) return SF_OK;
    leave_partition(reader);
    if (sf_table_acquire(reader->table, partition, error)) return error->status;
    reader->partition = partition;
    reader->source = reader->table->partitions[partition].source;
    reader->windows = sf_alloc(reader->source->dataset_count, sizeof *reader->windows);

    const sf_schema *schema = &reader->table->schema;
    size_t count = 0;
    for (size_t c = 0; c < schema->count; c++) {
        if (!reader->plan.wanted[c]) continue;
        const sf_field *field = sf_source_find(reader->source, schema->columns[c].name);
        if (count > 0 && extends(&reader->runs[count - 1], field, c))
            reader->runs[count - 1].count++;
        else
            reader->runs[count++] = (run){field, c, 1};
    }
    qsort(reader->runs, count, sizeof *reader->runs, compare_runs);
    reader->run_count = count;
    return SF_OK;
}

static bool may_be_rounded(const sf_decoding *decoding)
{
    const sf_member *member = decoding->field->member;
    if (decoding->column->kind != SF_NUMBER || decoding->column->has_levels ||
        (member->cell.storage != SF_INT64 && member->cell.storage != SF_UINT64) ||
        sf_coding_is_packed(&member->coding))
        return false;
    double large = 0;
#pragma omp simd reduction(+ : large)
    for (size_t r = 0; r < decoding->count; r++) large += fabs(decoding->values[r]) >= 0x1p53;
    return large > 0;
}

/* For cells that were decoded to the tile's column `c` from its row `at`. */
static void note_remainders(sf_tile *tile, size_t c, size_t at, const sf_decoding *decoding)
{
    const sf_field *field = decoding->field;
    for (size_t r = 0; r < decoding->count; r++) {
        const char *cell = decoding->rows + r * field->dataset->row_bytes + field->offset;
        const double remainder =
            (double)(sf_cell_exact(field->member->cell.storage, cell) - decoding->values[r]);
        if (remainder == 0 || isnan(remainder)) continue;
        if (!tile->remainders[c]) tile->remainders[c] = sf_alloc(tile->padded, sizeof(double));
        tile->remainders[c][at + r] = remainder;
    }
}

/* Decodes `count` rows of a run to the tile from its row `at`, and returns their digest. */
static uint64_t decode_run(sf_reader *reader, const run *columns, const char *rows, size_t at,
                           size_t count, sf_error *error)
{
    sf_tile *tile = &reader->tile;
    const sf_field *first = columns->field;
    const sf_storage storage = first->member->cell.storage;
    double *values = tile->values + columns->column * tile->stride + at;
    if (storage == SF_FLOAT64 || storage == SF_FLOAT32)
        (storage == SF_FLOAT64 ? reader->kernels->transpose_f64 : reader->kernels->transpose_f32)(
            rows + first->offset, first->dataset->row_bytes, count, columns->count, values,
            tile->stride);

    uint64_t digest = 0;
    for (size_t i = 0; !error->status && i < columns->count; i++) {
        const size_t c = columns->column + i;
        const sf_column *column = &reader->table->schema.columns[c];
        const sf_decoding decoding = {
            .column = column,
            .field = first + i,
            .rows = rows,
            .count = count,
            .levels = reader->plan.levels && column->has_levels ? &reader->plan.levels[c] : NULL,
            .learns = reader->plan.learns,
            .row_keys = reader->plan.digests ? reader->row_keys + at : NULL,
            .values = values + i * tile->stride,
            .cells = tile->cells[c] ? tile->cells[c] + at * column->size : NULL,
        };
        uint64_t hash = 0;
        const size_t decoded = sf_decode(&decoding, reader->kernels, &hash, error);
        if (error->status)
            sf_table_blame(reader->table, c, tile->first_row + (sf_row)(at + decoded), error);
        else if (may_be_rounded(&decoding))
            note_remainders(tile, c, at, &decoding);
        digest += hash * (sf_random(0, c) | 1);
    }
    return digest;
}

/* Reads rows of the open partition to the tile from its row `at`. */
static sf_status read_piece(sf_reader *reader, sf_row first, size_t at, size_t count,
                            sf_error *error)
{
    for (size_t r = 0; reader->plan.digests && r < count; r++)
        reader->row_keys[at + r] = sf_random(0, (uint64_t)first + r);

    uint64_t digest = 0;
    for (size_t begin = 0, end = 0; begin < reader->run_count; begin = end) {
        const sf_dataset *dataset = reader->runs[begin].field->dataset;
        sf_window *window = &reader->windows[dataset - reader->source->datasets];
        while (end < reader->run_count && reader->runs[end].field->dataset == dataset) end++;
        for (size_t done = 0, step; done < count; done += step) {
            step = count - done;
            const char *rows = sf_window_read(window, dataset, &reader->workspace,
                                              first + (sf_row)done, &step, error);
            if (!rows)
                return sf_error_locate(error, "%s", reader->table->paths.items[reader->partition]);
            for (size_t i = begin; i < end; i++)
                digest += decode_run(reader, &reader->runs[i], rows, at + done, step, error);
            if (error->status) return error->status;
        }
    }
    if (reader->plan.digests) {
#pragma omp atomic
        reader->plan.digests[reader->partition] += digest;
    }
    return SF_OK;
}

const sf_tile *sf_reader_read(sf_reader *reader, sf_range rows, sf_error *error)
{
    sf_tile *tile = &reader->tile;
    forget_remainders(reader);
    tile->first_row = rows.begin;
    tile->rows = (size_t)(rows.end - rows.begin);
    tile->padded = sf_round_up(tile->rows, SF_LANES);
    for (size_t at = 0, count; at < tile->rows; at += count) {
        const size_t index = sf_table_partition_of(reader->table, rows.begin + (sf_row)at);
        const sf_partition *partition = &reader->table->partitions[index];
        const sf_row first = rows.begin + (sf_row)at - partition->first_row;
        count = sf_min(tile->rows - at, (size_t)(partition->row_count - first));
        if (enter_partition(reader, index, error) || read_piece(reader, first, at, count, error))
            return NULL;
    }
    for (size_t r = tile->rows; r < tile->padded; r++)
        for (size_t c = 0; c < reader->table->schema.count; c++)
            tile->values[c * tile->stride + r] = NAN;
    return tile;
}
