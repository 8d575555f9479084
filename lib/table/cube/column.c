#include "table/cube/column.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/cube/bands.h"

/* Of rows that are put together, so that they stay in cache. */
enum { BATCH_BYTES = 64 << 10 };

/* Neighbouring axes of the cube, which the array either has or lacks. */
typedef struct {
    size_t length;
    size_t stride; /* in cells of the array, and 0 if it lacks them */
} span;

typedef struct {
    sf_array array; /* its dataset shares the column's members, names and ids */
    sf_bands *bands;
    span spans[SF_MAX_AXES + 1]; /* the fastest first */
    size_t span_count;
} column;

typedef struct {
    column *owner;
    sf_band_cursor at;
    char batch[];
} cursor;

static size_t batch_rows(const column *self)
{
    return BATCH_BYTES / self->array.cell_bytes + 1;
}

static inline void repeat_sized(char *restrict rows, const char *cell, size_t count, size_t size)
{
    for (size_t r = 0; r < count; r++) memcpy(rows + r * size, cell, size);
}

static void repeat(char *restrict rows, const char *cell, size_t count, size_t size)
{
    switch (size) { /* with a constant size the loop vectorises */
    case 4: repeat_sized(rows, cell, count, 4); break;
    case 8: repeat_sized(rows, cell, count, 8); break;
    default: repeat_sized(rows, cell, count, size); break;
    }
}

/* Where a row lies along each span, and its cell. */
typedef struct {
    size_t along[SF_MAX_AXES + 1], cell;
} position;

static void locate(const column *self, size_t row, position *at)
{
    at->cell = 0;
    for (size_t s = 0; s < self->span_count; s++) {
        at->along[s] = row % self->spans[s].length;
        at->cell += at->along[s] * self->spans[s].stride;
        row /= self->spans[s].length;
    }
}

/* To the end of the first span at most. */
static void advance(const column *self, size_t rows, position *at)
{
    for (size_t s = 0; s < self->span_count; s++, rows = 1) {
        at->along[s] += rows;
        at->cell += rows * self->spans[s].stride;
        if (at->along[s] < self->spans[s].length) break;
        at->cell -= at->along[s] * self->spans[s].stride;
        at->along[s] = 0;
    }
}

/* Returns how many rows it put in the batch. It stops where the cells at hand do, since texts go
 * with their band. */
static size_t fill_batch(cursor *self, position *at, size_t count)
{
    const column *owner = self->owner;
    const size_t size = owner->array.cell_bytes;
    size_t done = 0;
    while (done < count && at->cell - self->at.first < self->at.count) {
        const size_t skipped = at->cell - self->at.first;
        size_t step = sf_min(count - done, owner->spans->length - at->along[0]);
        if (owner->spans->stride) {
            step = sf_min(step, self->at.count - skipped);
            memcpy(self->batch + done * size, self->at.cells + skipped * size, step * size);
        } else {
            repeat(self->batch + done * size, self->at.cells + skipped * size, step, size);
        }
        advance(owner, step, at);
        done += step;
    }
    return done;
}

static const char *read_rows(const sf_dataset *dataset, void **state,
                             sf_window_workspace *workspace, int64_t first, size_t *count,
                             sf_error *error)
{
    column *owner = dataset->state;
    const size_t size = owner->array.cell_bytes;
    if (!*state) *state = sf_alloc(1, sizeof(cursor) + batch_rows(owner) * size);
    cursor *self = *state;
    self->owner = owner;
    position at = {0};
    locate(owner, (size_t)first, &at);
    if (at.cell - self->at.first >= self->at.count &&
        sf_bands_seek(owner->bands, &self->at, at.cell, workspace, error))
        return NULL;
    if (owner->spans->stride && *count <= owner->spans->length - at.along[0]) {
        const size_t skipped = at.cell - self->at.first;
        *count = sf_min(*count, self->at.count - skipped);
        return self->at.cells + skipped * size;
    }
    *count = fill_batch(self, &at, sf_min(*count, batch_rows(owner)));
    return self->batch;
}

static void release_cursor(void *state)
{
    cursor *self = state;
    sf_bands_leave(self->owner->bands, &self->at);
    free(self);
}

static size_t cursor_bytes(const sf_dataset *dataset)
{
    const column *self = dataset->state;
    return sf_bands_bytes(self->bands) + BATCH_BYTES;
}

static sf_status check_column(const sf_dataset *dataset, size_t offset, sf_error *error)
{
    const column *self = dataset->state;
    return sf_dataset_check(&self->array.dataset, offset, error);
}

static void destroy_column(void *state)
{
    column *self = state;
    const sf_dataset *inner = &self->array.dataset;
    if (inner->assembler) inner->assembler->destroy(inner->state);
    sf_bands_destroy(self->bands);
    free(self);
}

static const sf_assembler assembler = {.check = check_column,
                                       .destroy = destroy_column,
                                       .view = read_rows,
                                       .close_view = release_cursor,
                                       .view_bytes = cursor_bytes};

/* Returns the first axis along which the array is repeated, or the cube's rank. */
static size_t find_spans(column *self, const sf_shape *cube)
{
    size_t repeated_axis = cube->rank;
    for (size_t a = cube->rank, stride = 1; a-- > 0; stride *= self->array.shape.length[a]) {
        if (cube->length[a] == 1) continue;
        const bool is_repeated = self->array.shape.length[a] == 1;
        if (is_repeated) repeated_axis = a;
        if (self->span_count > 0 && is_repeated == !self->spans[self->span_count - 1].stride)
            self->spans[self->span_count - 1].length *= cube->length[a];
        else
            self->spans[self->span_count++] = (span){cube->length[a], is_repeated ? 0 : stride};
    }
    if (self->span_count == 0) self->spans[self->span_count++] = (span){1, 1};
    return repeated_axis;
}

sf_dataset sf_cube_column(sf_dataset dataset, const sf_shape *stored, const sf_axis_map *map,
                          const sf_shape *cube, size_t allowance)
{
    for (size_t m = 0; m < dataset.member_count; m++) {
        if (dataset.rank != 1) sf_strings_clear(&dataset.members[m].column_names);
        dataset.members[m].column_count = dataset.members[m].count;
    }
    const size_t rows = sf_shape_cells(cube);
    if (rows > 0) {
        column *self = sf_alloc(1, sizeof *self);
        self->array = sf_array_create(&dataset, stored, cube->rank, map);
        self->bands = sf_bands_create(&self->array, find_spans(self, cube), allowance);
        dataset.assembler = &assembler;
        dataset.state = self;
        dataset.access = SF_ACCESS_LIBRARY;
        dataset.row_bytes = self->array.cell_bytes;
    }
    dataset.rank = 1;
    dataset.width = 1;
    dataset.transposed = false;
    dataset.row_count = (int64_t)rows;
    return dataset;
}

sf_dataset sf_cube_index(const char *name, size_t axis, const sf_shape *cube, size_t allowance)
{
    const sf_cell_type cell = {.kind = SF_NUMBER, SF_INT64, sizeof(int64_t), DBL_EPSILON};
    const sf_shape stored = {1, {cube->length[axis]}};
    sf_axis_map map;
    for (size_t a = 0; a < SF_MAX_AXES; a++) map.stored_axis[a] = a == axis ? 0 : SF_NOT_FOUND;
    const sf_dataset index = sf_dataset_assemble(name, 0, 1, cell, NULL, NULL);
    return sf_cube_column(index, &stored, &map, cube, allowance);
}

sf_dataset sf_cube_column_origin(const sf_dataset *dataset)
{
    sf_dataset origin = *dataset;
    if (dataset->assembler != &assembler) return origin;
    const column *self = dataset->state;
    origin.assembler = self->array.dataset.assembler;
    origin.state = self->array.dataset.state;
    return origin;
}
