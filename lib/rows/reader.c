#include "rows/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "rows/decode.h"
#include "rows/deriver.h"
#include "rows/filter.h"
#include "rows/sparse.h"
#include "table/dataset/window.h"
#include "table/sparse/matrix.h"

/* So many are transposed, and then decoded while they are still in cache. */
enum { RUN_COLUMNS = 32 };

/* Wanted columns that are neighbours both in the schema and in a dataset's rows, with one type and
 * one way of decoding. */
typedef struct {
    const sf_field *field; /* of the first */
    size_t column, count;
    size_t ordinal;         /* of the first among the stored columns, on which digests depend */
    bool is_text, is_plain; /* the second: see sf_decodes_as_stored */
} run;

struct sf_reader {
    sf_table *table;
    const sf_kernels *kernels;
    sf_read_plan plan;
    bool *wanted; /* [width] the plan's, and the working columns that those need */
    bool *dense;  /* [width] those of them that fill their place in the tile */
    sf_tile tile; /* with the working columns, and before any filter */
    sf_deriver *deriver;
    sf_filter *filter;

    /* Levels get their numbers after the filter, so that a row which it leaves out adds none. Until
     * then, the text of a stored column is a number in this. */
    sf_dictionary texts;
    sf_dictionary key_texts; /* a list, in which only the memos keep texts from repeating */
    bool has_many_keys;      /* so the keys have no memos, and the list is of one tile */
    sf_memo *memos;          /* [width] */

    uint64_t *row_keys; /* [tile_rows] for digests */
    sf_window_workspace workspace;

    /* The subtable that is open, or SF_NOT_FOUND. */
    size_t subtable;
    const sf_source *source;
    sf_window *windows; /* [datasets] */
    run *runs;          /* grouped by dataset */
    size_t run_count;
    sf_sparse_reader *sparse; /* or null */
};

static size_t count_text_columns(const sf_schema *schema)
{
    size_t count = 0;
    for (size_t c = 0; c < sf_schema_first_formula(schema); c++)
        count += schema->columns[c].kind == SF_TEXT;
    return count;
}

static void forget_texts(sf_reader *reader)
{
    for (size_t c = 0; c < sf_schema_width(&reader->table->schema); c++)
        sf_memo_clear(&reader->memos[c]);
}

sf_reader *sf_reader_create(sf_table *table, const sf_kernels *kernels, sf_read_plan plan)
{
    const sf_schema *schema = &table->schema;
    sf_reader *reader = sf_alloc(1, sizeof *reader);
    *reader =
        (sf_reader){.table = table, .kernels = kernels, .plan = plan, .subtable = SF_NOT_FOUND};
    const size_t width = sf_schema_width(schema);
    reader->wanted = sf_alloc(width, sizeof *reader->wanted);
    memcpy(reader->wanted, plan.wanted, schema->count * sizeof *reader->wanted);
    if (schema->formula_count) reader->deriver = sf_deriver_create(table, kernels, reader->wanted);
    reader->dense = sf_copy(reader->wanted, width, sizeof *reader->dense);
    for (size_t c = 0; plan.takes_entries && c < schema->feature_count; c++)
        reader->dense[c] &= !schema->columns[c].is_sparse;
    if (sf_schema_has_filter(schema))
        reader->filter = sf_filter_create(table, kernels, reader->dense);
    reader->tile = sf_tile_create(table, width, reader->dense);
    reader->tile.key_texts = &reader->key_texts;
    if (reader->deriver) reader->tile.derived_texts = sf_deriver_texts(reader->deriver);
    reader->tile.cells = sf_alloc(width, sizeof(char *));
    for (size_t c = 0; c < schema->count; c++)
        if (schema->columns[c].is_copied)
            reader->tile.cells[c] = sf_alloc(table->tile_rows, schema->columns[c].size);
    reader->row_keys = sf_alloc_aligned(table->tile_rows, sizeof *reader->row_keys);
    reader->runs = sf_alloc(width, sizeof *reader->runs);
    reader->workspace.kernels = kernels;
    reader->workspace.requester.is_scattered = plan.is_scattered;
    reader->memos = sf_alloc(width, sizeof *reader->memos);
    const size_t memo_entries = SF_MEMO_ENTRIES / sf_max(count_text_columns(schema), 1);
    for (size_t c = 0; c < width; c++) reader->memos[c].most = memo_entries;
    return reader;
}

double sf_reader_bytes(const sf_table *table)
{
    const sf_schema *schema = &table->schema;
    const size_t columns =
        sf_schema_width(schema) + (sf_schema_has_filter(schema) ? schema->count : 0);
    const double cells = (double)table->rows[SF_VALIDATION].end * (double)sf_schema_width(schema);
    const double bytes = (double)(columns * sf_tile_stride(table) * sizeof(double)) +
                         (double)table->window_bytes +
                         fmin(cells * sizeof(double), SF_REQUESTER_BYTES) +
                         (count_text_columns(schema) ? SF_MEMO_BYTES : 0);
    if (!table->derivation) return bytes;
    /* Two dictionaries, whose entries and slack take more than their texts. */
    return bytes + sf_deriver_bytes(table) + 2.0 * 4 * SF_MOST_TEXT_BYTES;
}

static void leave_subtable(sf_reader *reader)
{
    if (reader->subtable == SF_NOT_FOUND) return;
    for (size_t i = 0; i < reader->source->dataset_count; i++) sf_window_clear(&reader->windows[i]);
    free(reader->windows);
    sf_sparse_reader_destroy(reader->sparse);
    sf_table_release(reader->table, reader->subtable);
    reader->subtable = SF_NOT_FOUND;
}

void sf_reader_destroy(sf_reader *reader)
{
    if (!reader) return;
    leave_subtable(reader);
    sf_window_workspace_clear(&reader->workspace);
    for (size_t c = 0; c < reader->table->schema.count; c++) free(reader->tile.cells[c]);
    free(reader->tile.cells);
    sf_tile_free(&reader->tile, sf_schema_width(&reader->table->schema));
    sf_filter_destroy(reader->filter);
    sf_deriver_destroy(reader->deriver);
    sf_dictionary_clear(&reader->texts);
    sf_dictionary_clear(&reader->key_texts);
    forget_texts(reader);
    free(reader->memos);
    free(reader->wanted);
    free(reader->dense);
    free(reader->row_keys);
    free(reader->runs);
    free(reader);
}

static bool extends(const run *last, const run *next)
{
    const sf_field *field = next->field;
    const sf_cell_type *cell = &field->member->cell, *last_cell = &last->field->member->cell;
    return last->count < RUN_COLUMNS && next->column == last->column + last->count &&
           field == last->field + last->count && field->dataset == last->field->dataset &&
           cell->storage == last_cell->storage &&
           field->offset == last->field->offset + last->count * cell->size &&
           next->is_text == last->is_text && next->is_plain == last->is_plain;
}

static int compare_runs(const void *a, const void *b)
{
    const run *x = a, *y = b;
    if (x->field->dataset != y->field->dataset)
        return x->field->dataset < y->field->dataset ? -1 : 1;
    if (x->field != y->field) return x->field < y->field ? -1 : 1;
    return (x->column > y->column) - (x->column < y->column);
}

size_t sf_reader_lanes(const sf_reader *reader)
{
    size_t lanes = 0;
    for (size_t i = 0; i < reader->run_count; i++) {
        const sf_dataset *dataset = reader->runs[i].field->dataset;
        if (i == 0 || dataset != reader->runs[i - 1].field->dataset)
            lanes += sf_window_lanes(dataset);
    }
    return lanes + (reader->sparse ? SF_SPARSE_LANES : 0);
}

static sf_status enter_subtable(sf_reader *reader, size_t subtable, sf_error *error)
{
    if (subtable == reader->subtable) return SF_OK;
    leave_subtable(reader);
    if (sf_table_acquire(reader->table, subtable, error)) return error->status;
    reader->subtable = subtable;
    reader->source = reader->table->subtables[subtable].source;
    reader->windows = sf_alloc(reader->source->dataset_count, sizeof *reader->windows);

    const sf_schema *schema = &reader->table->schema;
    size_t count = 0;
    for (size_t c = 0, derived = 0; c < sf_schema_first_formula(schema); c++) {
        derived += schema->columns[c].is_derived;
        if (!reader->wanted[c] || schema->columns[c].is_derived || schema->columns[c].is_sparse)
            continue;
        const sf_field *field = sf_source_find(reader->source, schema->columns[c].name);
        const run own = {field,
                         c,
                         1,
                         c - derived,
                         schema->columns[c].kind == SF_TEXT,
                         sf_decodes_as_stored(&schema->columns[c], field)};
        if (count > 0 && extends(&reader->runs[count - 1], &own))
            reader->runs[count - 1].count++;
        else
            reader->runs[count++] = own;
    }
    qsort(reader->runs, count, sizeof *reader->runs, compare_runs);
    reader->run_count = count;
    reader->sparse = sf_sparse_reader_create(schema, reader->source, reader->wanted, reader->dense);
    reader->workspace.requester.lanes = sf_reader_lanes(reader);
    forget_texts(reader);
    return SF_OK;
}

static bool is_long_integer(sf_storage storage)
{
    return storage == SF_INT64 || storage == SF_UINT64;
}

static bool may_be_rounded(const sf_kernels *kernels, const sf_decoding *decoding)
{
    const sf_member *member = decoding->field->member;
    if (decoding->column->kind != SF_NUMBER || (decoding->column->has_levels && !decoding->texts) ||
        !is_long_integer(member->cell.storage) || sf_coding_is_packed(&member->coding))
        return false;
    if (kernels->size_range(decoding->values, decoding->count).greatest < 0x1p53) return false;
    uint64_t large = 0; /* a missing value hides the greatest */
    for (size_t r = 0; r < decoding->count; r++)
        large |= sf_bits_of(fabs(decoding->values[r]) >= 0x1p53 ? 1 : 0);
    return large != 0;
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

/* For the column `i` of a run, and the tile's rows from `at`. */
static sf_decoding plan_decoding(sf_reader *reader, const run *columns, size_t i, const char *rows,
                                 size_t at, size_t count)
{
    const sf_tile *tile = &reader->tile;
    const size_t c = columns->column + i;
    const sf_column *column = &reader->table->schema.columns[c];
    const bool is_source = c >= reader->table->schema.count;
    return (sf_decoding){
        .column = column,
        .field = columns->field + i,
        .rows = rows,
        .count = count,
        .levels = reader->plan.levels && column->has_levels ? &reader->plan.levels[c] : NULL,
        .learns = reader->plan.learns,
        .texts = is_source        ? sf_deriver_texts(reader->deriver)
                 : column->is_key ? &reader->key_texts
                 : reader->filter ? &reader->texts
                                  : NULL,
        .is_source = is_source,
        .memo = &reader->memos[c],
        .row_keys = reader->plan.digests ? reader->row_keys + at : NULL,
        .values = tile->values + c * tile->stride + at,
        .cells = tile->cells[c] ? tile->cells[c] + at * column->size : NULL,
    };
}

/* Decodes `count` rows of a run to the tile from its row `at`, and returns their digest. */
static uint64_t decode_run(sf_reader *reader, const run *columns, const char *rows, size_t at,
                           size_t count, sf_error *error)
{
    sf_tile *tile = &reader->tile;
    const sf_field *first = columns->field;
    const sf_row_major from = {rows + first->offset, first->member->cell.storage,
                               first->dataset->row_bytes, count, columns->count};
    uint64_t hashes[RUN_COLUMNS] = {0};
    sf_column_major to = {tile->values + columns->column * tile->stride + at, tile->stride, NULL,
                          hashes};
    const bool transposes = !columns->is_text && rows != (const char *)to.values;
    const bool is_decoded = transposes && columns->is_plain;
    if (is_decoded && reader->plan.digests) to.keys = reader->row_keys + at;
    if (transposes) reader->kernels->transpose(from, to);

    for (size_t i = 0; (!is_decoded || is_long_integer(from.storage)) && i < columns->count; i++) {
        const size_t c = columns->column + i;
        const sf_decoding decoding = plan_decoding(reader, columns, i, rows, at, count);
        const size_t decoded =
            is_decoded ? count : sf_decode(&decoding, reader->kernels, &hashes[i], error);
        if (error->status) {
            sf_table_blame(reader->table, c, tile->first_row + (sf_row)(at + decoded), error);
            return 0;
        }
        if (may_be_rounded(reader->kernels, &decoding)) note_remainders(tile, c, at, &decoding);
    }
    uint64_t digest = 0;
    for (size_t i = 0; reader->plan.digests && i < columns->count; i++)
        digest += hashes[i] * sf_column_key(columns->ordinal + i);
    return digest;
}

/* Where the tile wants a dataset's rows as they are in the file, which saves a copy; or null. */
static double *place_in_tile(const sf_reader *reader, size_t begin, size_t end, size_t at)
{
    const run *only = &reader->runs[begin];
    const sf_dataset *dataset = only->field->dataset;
    const bool fits = end == begin + 1 && dataset->row_bytes == sizeof(double) &&
                      only->field->member->cell.storage == SF_FLOAT64 &&
                      sf_dataset_is_plain(dataset);
    return fits ? reader->tile.values + only->column * reader->tile.stride + at : NULL;
}

/* The cells of a sparse matrix are decoded where they lie in the tile. */
static sf_status read_sparse(sf_reader *reader, sf_row first, size_t at, size_t count,
                             uint64_t *digest, sf_error *error)
{
    sf_tile *tile = &reader->tile;
    if (sf_sparse_reader_read(reader->sparse, &reader->workspace, first, at, count, tile,
                              reader->plan.digests ? reader->row_keys : NULL, digest, error))
        return sf_subtable_blame(reader->table, &reader->table->subtables[reader->subtable], error);
    for (const run *own = reader->runs; own < reader->runs + reader->run_count; own++) {
        const char *cells = (const char *)(sf_tile_column(tile, own->column) + at);
        if (!error->status && sf_dataset_is_sparse(own->field->dataset))
            *digest += decode_run(reader, own, cells, at, count, error);
    }
    return error->status;
}

/* Reads rows of the open subtable to the tile from its row `at`. */
static sf_status read_piece(sf_reader *reader, sf_row first, size_t at, size_t count,
                            sf_error *error)
{
    const sf_subtable *subtable = &reader->table->subtables[reader->subtable];
    const sf_row before =
        subtable->first_row - reader->table->partitions[subtable->partition].first_row;
    if (reader->plan.digests)
        reader->kernels->row_keys((uint64_t)(before + first), count, reader->row_keys + at);

    uint64_t digest = 0;
    if (reader->sparse && read_sparse(reader, first, at, count, &digest, error))
        return error->status;
    for (size_t begin = 0, end = 0; begin < reader->run_count; begin = end) {
        const sf_dataset *dataset = reader->runs[begin].field->dataset;
        sf_window *window = &reader->windows[dataset - reader->source->datasets];
        while (end < reader->run_count && reader->runs[end].field->dataset == dataset) end++;
        if (sf_dataset_is_sparse(dataset)) continue;
        for (size_t done = 0, step; done < count; done += step) {
            step = count - done;
            const sf_row row = first + (sf_row)done;
            double *place = place_in_tile(reader, begin, end, at + done);
            const char *rows =
                place ? sf_window_read_to(dataset, &reader->workspace, row, step, place, error)
                      : sf_window_read(window, dataset, &reader->workspace, row, &step, error);
            if (!rows) return sf_subtable_blame(reader->table, subtable, error);
            for (size_t i = begin; !error->status && i < end; i++)
                digest += decode_run(reader, &reader->runs[i], rows, at + done, step, error);
            if (error->status) return error->status;
        }
    }
    if (reader->plan.digests) {
#pragma omp atomic
        reader->plan.digests[subtable->partition] += digest;
    }
    return SF_OK;
}

static sf_status number_levels(sf_reader *reader, sf_tile *tile, size_t c, sf_error *error)
{
    const sf_column *column = &reader->table->schema.columns[c];
    const sf_decoding decoding = {
        .column = column,
        .count = tile->rows,
        .levels = reader->plan.levels ? &reader->plan.levels[c] : NULL,
        .learns = reader->plan.learns,
        .texts = column->is_derived ? sf_deriver_texts(reader->deriver) : &reader->texts,
        .values = tile->values + c * tile->stride,
    };
    const size_t decoded = sf_decode_levels(&decoding, tile->remainders[c], error);
    if (!error->status) return SF_OK;
    return sf_table_blame(reader->table, c, sf_tile_row(tile, decoded), error);
}

/* From the stored columns to the tile that stages see. */
static const sf_tile *derive_and_filter(sf_reader *reader, sf_error *error)
{
    const sf_schema *schema = &reader->table->schema;
    sf_deriver_run(reader->deriver, &reader->tile);
    sf_tile *tile = reader->filter ? sf_filter_apply(reader->filter, &reader->tile) : &reader->tile;
    for (size_t c = 0; !error->status && c < schema->count; c++) {
        const sf_column *column = &schema->columns[c];
        if (!reader->wanted[c]) continue;
        if (column->has_levels && (column->is_derived || reader->filter))
            number_levels(reader, tile, c, error);
        if (column->is_copied && column->is_derived)
            sf_deriver_copy(reader->deriver, tile, c, error);
    }
    return error->status ? NULL : tile;
}

/* Before a tile, since the keys of the last one were numbers in these dictionaries. */
static void trim_texts(sf_reader *reader)
{
    const sf_schema *schema = &reader->table->schema;
    if (!reader->has_many_keys && sf_texts_are_many(&reader->key_texts)) {
        reader->has_many_keys = true;
        forget_texts(reader);
        for (size_t c = 0; c < schema->count; c++)
            if (schema->columns[c].is_key) reader->memos[c].most = 0;
    }
    if (reader->has_many_keys) sf_dictionary_rewind(&reader->key_texts);
    if (!reader->deriver) return;
    if (sf_texts_are_many(sf_deriver_texts(reader->deriver)) || sf_texts_are_many(&reader->texts))
        forget_texts(reader);
    sf_deriver_trim(reader->deriver);
    if (sf_texts_are_many(&reader->texts)) sf_dictionary_clear(&reader->texts);
}

const sf_tile *sf_reader_read(sf_reader *reader, sf_range rows, sf_error *error)
{
    sf_tile *tile = &reader->tile;
    trim_texts(reader);
    sf_tile_reset(tile, sf_schema_width(&reader->table->schema), rows.begin,
                  (size_t)(rows.end - rows.begin));
    for (size_t at = 0, count; at < tile->rows; at += count) {
        const size_t index = sf_table_subtable_of(reader->table, rows.begin + (sf_row)at);
        const sf_subtable *subtable = &reader->table->subtables[index];
        const sf_row first = rows.begin + (sf_row)at - subtable->first_row;
        count = sf_min(tile->rows - at, (size_t)(subtable->row_count - first));
        if (enter_subtable(reader, index, error) || read_piece(reader, first, at, count, error))
            return NULL;
    }
    return reader->deriver ? derive_and_filter(reader, error) : tile;
}
