#include "table/sparse/matrix.h"

#include <inttypes.h>
#include <limits.h>

#include "core/bits.h"
#include "table/dataset/opening.h"
#include "table/dataset/parts.h"
#include "table/sparse/transposition.h"

/* For the estimate of memory: the rows that are read at once, of a wide table. */
enum { USUAL_ROWS = 256 };

#define UNSELECTED UINT32_MAX

typedef struct {
    sf_sparse_arrays arrays;
    sf_transposition *transposition; /* if it is stored by columns */
} matrix;

static void destroy_matrix(void *state)
{
    matrix *self = state;
    sf_transposition_destroy(self->transposition);
    sf_dataset_clear(&self->arrays.values);
    sf_dataset_clear(&self->arrays.indices);
    sf_dataset_clear(&self->arrays.pointers);
    free(self);
}

static sf_status check_matrix(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    const sf_sparse_arrays *arrays = &((const matrix *)dataset->state)->arrays;
    (void)offset;
    sf_dataset_check(&arrays->values, 0, error);
    sf_dataset_check(&arrays->indices, 0, error);
    sf_dataset_check(&arrays->pointers, 0, error);
    return error->status;
}

static size_t reading_bytes(const sf_dataset *dataset)
{
    const matrix *self = dataset->state;
    const sf_sparse_arrays *arrays = &self->arrays;
    const size_t in_row = (size_t)(arrays->values.row_count / (dataset->row_count + 1)) + 1;
    return sf_window_bytes(&arrays->values) + sf_window_bytes(&arrays->indices) +
           sf_window_bytes(&arrays->pointers) +
           2UL * USUAL_ROWS * sf_min(in_row, dataset->width) * sizeof(sf_sparse_entry) +
           (self->transposition ? sf_transposition_bytes(arrays) : 0);
}

static const sf_assembler sparse = {
    .check = check_matrix, .destroy = destroy_matrix, .view_bytes = reading_bytes};

bool sf_dataset_is_sparse(const sf_dataset *dataset)
{
    return dataset->assembler == &sparse;
}

static sf_dataset open_part(hid_t group, const char *link)
{
    char path[PATH_MAX] = "";
    H5Iget_name(group, path, sizeof path);
    char *name = sf_format("%s/%s", path + (*path == '/'), link);
    const sf_dataset part = sf_dataset_open(group, link, name);
    free(name);
    return part;
}

static void adopt_part(sf_dataset *dataset, const sf_dataset *part, sf_storage last, int64_t length)
{
    sf_dataset_adopt_part(dataset, part);
    if (part->obstacle) return;
    if (!sf_dataset_is_vector(part) || part->members->cell.kind == SF_TEXT ||
        part->members->cell.storage > last)
        sf_dataset_obstruct(dataset, "%s is no list of %s", part->name,
                            last == SF_UINT64 ? "integers" : "numbers");
    if (part->row_count != length)
        sf_dataset_obstruct(dataset, "%s has %" PRId64 " items, where %" PRId64 " are needed",
                            part->name, part->row_count, length);
}

static sf_cell_type cell_of(const sf_dataset *values)
{
    const sf_cell_type *stored = sf_dataset_is_vector(values) ? &values->members->cell : NULL;
    if (stored && stored->storage == SF_FLOAT32)
        return (sf_cell_type){SF_NUMBER, SF_FLOAT32, sizeof(float), .epsilon = stored->epsilon};
    return (sf_cell_type){SF_NUMBER, SF_FLOAT64, sizeof(double), .epsilon = DBL_EPSILON};
}

sf_dataset sf_sparse_open(hid_t group, const char *name, sf_sparse_shape shape)
{
    matrix *self = sf_alloc(1, sizeof *self);
    sf_sparse_arrays *arrays = &self->arrays;
    *arrays = (sf_sparse_arrays){open_part(group, "data"), open_part(group, "indices"),
                                 open_part(group, "indptr"),
                                 shape.by_columns ? shape.column_count : shape.row_count,
                                 shape.by_columns ? shape.row_count : shape.column_count};
    if (shape.by_columns) self->transposition = sf_transposition_create(arrays);
    sf_dataset dataset = sf_dataset_assemble(name, shape.row_count, (size_t)shape.column_count,
                                             cell_of(&arrays->values), &sparse, self);
    dataset.rank = 2;
    if (shape.column_count > SF_MAX_COLUMNS) return dataset; /* refused as any wide matrix is */
    if (arrays->values.row_count > SF_MAX_ROWS)
        sf_dataset_obstruct(&dataset, "it is over the limit of %" PRId64 " entries", SF_MAX_ROWS);
    if (shape.by_columns && shape.row_count >= UINT32_MAX)
        sf_dataset_obstruct(&dataset,
                            "it is stored by columns, and is over the limit of %" PRIu32 " rows",
                            UINT32_MAX - 1);
    adopt_part(&dataset, &arrays->values, SF_FLOAT64, arrays->values.row_count);
    adopt_part(&dataset, &arrays->indices, SF_UINT64, arrays->values.row_count);
    adopt_part(&dataset, &arrays->pointers, SF_UINT64, arrays->line_count + 1);
    return dataset;
}

/* What becomes of a column's entries. */
typedef struct {
    uint32_t as;
    uint32_t last; /* the low bits of the place of its last entry, which may be stale */
} selection;

struct sf_sparse_cursor {
    const sf_dataset *dataset;
    selection *selections; /* [columns] */
    bool *used;            /* likewise */
    bool has_joined;
    sf_work_buffer pointers;
    sf_sparse_band band;
    sf_sparse_place place;

    sf_sparse_entries *entries;
    size_t row_start; /* the first of those in the row that is being added */
};

sf_sparse_cursor *sf_sparse_cursor_create(const sf_dataset *dataset)
{
    sf_sparse_cursor *cursor = sf_alloc(1, sizeof *cursor);
    cursor->dataset = dataset;
    cursor->used = sf_alloc(dataset->width, sizeof *cursor->used);
    cursor->selections = sf_alloc(dataset->width, sizeof *cursor->selections);
    for (size_t c = 0; c < dataset->width; c++) cursor->selections[c].as = UNSELECTED;
    return cursor;
}

void sf_sparse_cursor_destroy(sf_sparse_cursor *cursor)
{
    if (!cursor) return;
    sf_sparse_place_clear(&cursor->place);
    sf_sparse_band_clear(&cursor->band);
    free(cursor->pointers.data);
    free(cursor->selections);
    free(cursor->used);
    free(cursor);
}

void sf_sparse_cursor_use(sf_sparse_cursor *cursor, size_t column)
{
    cursor->used[column] = true;
}

void sf_sparse_cursor_select(sf_sparse_cursor *cursor, size_t column, uint32_t as)
{
    cursor->selections[column].as = as;
}

/* In the type of the cells. */
static double sum_of(const sf_sparse_cursor *cursor, double a, double b)
{
    return cursor->dataset->members->cell.storage == SF_FLOAT32 ? (float)a + (float)b : a + b;
}

/* Some entries of one row, in any order. */
static void add_entries(sf_sparse_cursor *cursor, sf_sparse_run run, uint32_t row)
{
    sf_sparse_entries *entries = cursor->entries;
    if (entries->count + run.count > entries->capacity) {
        entries->capacity = 2 * (entries->count + run.count);
        entries->items = sf_resize(entries->items, entries->capacity, sizeof *entries->items);
    }
    const uint32_t start = (uint32_t)cursor->row_start;
    selection *selections = cursor->selections;
    sf_sparse_entry *in_row = entries->items + cursor->row_start;
    uint32_t count = (uint32_t)(entries->count - cursor->row_start);
    for (size_t i = 0; i < run.count; i++) {
        selection *own = &selections[run.indices[i]];
        const uint32_t column = own->as, earlier = own->last - start;
        if (column == UNSELECTED) continue;
        if (earlier < count && in_row[earlier].column == column) {
            in_row[earlier].value = sum_of(cursor, in_row[earlier].value, run.values[i]);
        } else {
            own->last = start + count;
            in_row[count++] = (sf_sparse_entry){run.values[i] + 0.0, column, row};
        }
    }
    entries->count = cursor->row_start + count;
}

static sf_sparse_run part_of(sf_sparse_run run, int64_t begin, int64_t end)
{
    return (sf_sparse_run){run.indices + begin, run.values + begin, (size_t)(end - begin)};
}

static sf_status read_by_rows(sf_sparse_cursor *cursor, sf_window_workspace *workspace,
                              int64_t first, size_t count, uint32_t at, sf_error *error)
{
    const sf_sparse_arrays *arrays = &((const matrix *)cursor->dataset->state)->arrays;
    int64_t *pointers =
        (int64_t *)sf_work_buffer_reserve(&cursor->pointers, (count + 1) * sizeof *pointers);
    if (sf_sparse_read_pointers(arrays, &cursor->place, workspace, first, count, pointers, error))
        return error->status;
    sf_sparse_run run = {0};
    sf_range held = {*pointers, *pointers};
    for (uint32_t r = 0; r < count; r++) {
        cursor->row_start = cursor->entries->count;
        for (int64_t next = pointers[r], end; next < pointers[r + 1]; next = end) {
            if (!run.indices || next == held.end) {
                run = sf_sparse_read_run(arrays, &cursor->place, workspace,
                                         (sf_range){next, pointers[count]}, error);
                if (error->status) return error->status;
                held = (sf_range){next, next + (int64_t)run.count};
            }
            end = pointers[r + 1] < held.end ? pointers[r + 1] : held.end;
            add_entries(cursor, part_of(run, next - held.begin, end - held.begin), at + r);
        }
    }
    return SF_OK;
}

static sf_status read_by_columns(sf_sparse_cursor *cursor, sf_window_workspace *workspace,
                                 int64_t first, size_t count, uint32_t at, sf_error *error)
{
    sf_transposition *transposition = ((const matrix *)cursor->dataset->state)->transposition;
    if (!cursor->has_joined &&
        sf_transposition_join(transposition, cursor->used, &cursor->place, workspace, error))
        return error->status;
    cursor->has_joined = true;
    sf_sparse_band *band = &cursor->band;
    for (uint32_t r = 0; r < count; r++) {
        const int64_t row = first + r;
        if ((row < band->rows.begin || row >= band->rows.end) &&
            sf_transposition_load(transposition, row, band, error))
            return error->status;
        const int64_t *pointers = band->pointers + (row - band->rows.begin);
        cursor->row_start = cursor->entries->count;
        if (pointers[0] < pointers[1])
            add_entries(cursor, part_of(band->entries, pointers[0], pointers[1]), at + r);
    }
    return SF_OK;
}

sf_status sf_sparse_read(sf_sparse_cursor *cursor, sf_window_workspace *workspace, int64_t first,
                         size_t count, uint32_t at, sf_sparse_entries *entries, sf_error *error)
{
    const bool by_columns = ((const matrix *)cursor->dataset->state)->transposition;
    cursor->entries = entries;
    return (by_columns ? read_by_columns : read_by_rows)(cursor, workspace, first, count, at,
                                                         error);
}
