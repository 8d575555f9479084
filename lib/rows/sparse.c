#include "rows/sparse.h"

#include <string.h>

#include "core/bits.h"
#include "kernels/generic/digest.h"
#include "table/sparse/matrix.h"

/* A column that needs a place in the tile. Where the job has one of the matrix in several roles,
 * the entries go to the first, which is the `original` of all. */
typedef struct {
    size_t column, original;
} dense_column;

struct sf_sparse_reader {
    sf_sparse_cursor **cursors; /* [datasets] null unless it has a wanted column */
    size_t dataset_count;
    dense_column *dense_columns;
    size_t dense_count;
    bool *is_scattered; /* [width] */
    uint64_t *keys;     /* [width] of the columns that are finished here, and else 0 */
    uint64_t key_sum;
};

uint64_t sf_column_key(size_t ordinal)
{
    return sf_random(0, ordinal) | 1;
}

static void add_dense_column(sf_sparse_reader *self, size_t column, size_t original)
{
    self->dense_columns =
        sf_grow(self->dense_columns, self->dense_count, sizeof *self->dense_columns);
    self->dense_columns[self->dense_count++] = (dense_column){column, original};
}

/* `*original` is 1 more than the first column that wanted the same field, or 0. */
static void select_column(sf_sparse_reader *self, const sf_field *field, sf_sparse_cursor *cursor,
                          size_t column, bool is_dense, size_t *original)
{
    if (*original == 0) {
        *original = column + 1;
        sf_sparse_cursor_select(cursor, field->offset / field->member->cell.size, (uint32_t)column);
    }
    const size_t first = *original - 1;
    if (!is_dense) return;
    if (!self->is_scattered[first]) add_dense_column(self, first, first);
    self->is_scattered[first] = true;
    if (first != column) add_dense_column(self, column, first);
}

static bool has_sparse_dataset(const sf_source *source)
{
    for (size_t d = 0; d < source->dataset_count; d++)
        if (sf_dataset_is_sparse(&source->datasets[d])) return true;
    return false;
}

sf_sparse_reader *sf_sparse_reader_create(const sf_schema *schema, const sf_source *source,
                                          const bool *wanted, const bool *dense)
{
    if (!has_sparse_dataset(source)) return NULL;
    const size_t width = sf_schema_first_formula(schema);
    sf_sparse_reader *self = sf_alloc(1, sizeof *self);
    *self = (sf_sparse_reader){sf_alloc(source->dataset_count, sizeof(sf_sparse_cursor *)),
                               source->dataset_count, .is_scattered = sf_alloc(width, sizeof(bool)),
                               .keys = sf_alloc(width, sizeof(uint64_t))};
    size_t *originals = sf_alloc(source->names.count, sizeof *originals);
    bool *is_read = sf_alloc(source->dataset_count, sizeof *is_read);
    for (size_t c = 0, ordinal = 0; c < width; ordinal += !schema->columns[c++].is_derived) {
        const sf_column *column = &schema->columns[c];
        const sf_field *field = column->is_derived ? NULL : sf_source_find(source, column->name);
        if (!field || !sf_dataset_is_sparse(field->dataset)) continue;
        const size_t d = (size_t)(field->dataset - source->datasets);
        if (!self->cursors[d]) self->cursors[d] = sf_sparse_cursor_create(field->dataset);
        sf_sparse_cursor_use(self->cursors[d], field->offset / field->member->cell.size);
        if (!wanted[c]) continue;
        is_read[d] = true;
        select_column(self, field, self->cursors[d], c, dense[c],
                      &originals[field - source->fields]);
        if (column->is_sparse) self->key_sum += self->keys[c] = sf_column_key(ordinal);
    }
    for (size_t d = 0; d < source->dataset_count; d++) {
        if (is_read[d]) continue;
        sf_sparse_cursor_destroy(self->cursors[d]);
        self->cursors[d] = NULL;
    }
    free(is_read);
    free(originals);
    return self;
}

void sf_sparse_reader_destroy(sf_sparse_reader *reader)
{
    if (!reader) return;
    for (size_t d = 0; d < reader->dataset_count; d++) sf_sparse_cursor_destroy(reader->cursors[d]);
    free(reader->cursors);
    free(reader->dense_columns);
    free(reader->is_scattered);
    free(reader->keys);
    free(reader);
}

static void scatter(const sf_sparse_reader *self, const sf_sparse_entry *entries,
                    size_t entry_count, size_t at, size_t count, sf_tile *tile)
{
    const dense_column *begin = self->dense_columns, *end = begin + self->dense_count;
    double *values = tile->values;
    const size_t stride = tile->stride;
    for (const dense_column *own = begin; own < end; own++)
        memset(values + own->column * stride + at, 0, count * sizeof *values);
    for (const sf_sparse_entry *entry = entries; entry < entries + entry_count; entry++)
        if (self->is_scattered[entry->column])
            values[entry->column * stride + entry->row] = entry->value;
    for (const dense_column *own = begin; own < end; own++)
        if (own->column != own->original)
            memcpy(values + own->column * stride + at, values + own->original * stride + at,
                   count * sizeof *values);
}

/* Hashes add, so each entry corrects the hash of a matrix of zeros. */
static uint64_t digest_of(const sf_sparse_reader *self, const sf_sparse_entry *entries,
                          size_t entry_count, const uint64_t *row_keys, size_t at, size_t count)
{
    uint64_t zeros[SF_MAX_TILE_ROWS], digest = 0;
    for (size_t r = at; r < at + count; r++)
        digest += self->key_sum * (zeros[r] = digest_of_cell(0, row_keys[r]));
    for (const sf_sparse_entry *entry = entries; entry < entries + entry_count; entry++)
        digest += self->keys[entry->column] *
                  (digest_of_cell(entry->value, row_keys[entry->row]) - zeros[entry->row]);
    return digest;
}

sf_status sf_sparse_reader_read(sf_sparse_reader *reader, sf_window_workspace *workspace,
                                sf_row first, size_t at, size_t count, sf_tile *tile,
                                const uint64_t *row_keys, uint64_t *digest, sf_error *error)
{
    sf_sparse_entries *entries = &tile->entries;
    const size_t earlier = entries->count;
    for (size_t d = 0; d < reader->dataset_count && !error->status; d++)
        if (reader->cursors[d])
            sf_sparse_read(reader->cursors[d], workspace, first, count, (uint32_t)at, entries,
                           error);
    if (error->status) return error->status;
    const size_t added = entries->count - earlier;
    const sf_sparse_entry *own = added ? entries->items + earlier : &(sf_sparse_entry){0};
    if (reader->dense_count) scatter(reader, own, added, at, count, tile);
    if (row_keys) *digest += digest_of(reader, own, added, row_keys, at, count);
    return SF_OK;
}
