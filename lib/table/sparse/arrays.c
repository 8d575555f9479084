#include "table/sparse/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Takes `count` cells of an array, the first of which is number `first`, to place `done`. */
typedef sf_status converter(const sf_sparse_arrays *arrays, const char *cells, int64_t first,
                            size_t count, void *to, size_t done, sf_error *error);

static sf_status read_part(const sf_sparse_arrays *arrays, const sf_dataset *part,
                           sf_window *window, sf_window_workspace *workspace, sf_range range,
                           converter *convert, void *to, sf_error *error)
{
    for (int64_t first = range.begin; first < range.end && !error->status;) {
        size_t count = (size_t)(range.end - first);
        const char *cells = sf_window_read(window, part, workspace, first, &count, error);
        if (cells) convert(arrays, cells, first, count, to, (size_t)(first - range.begin), error);
        first += (int64_t)count;
    }
    return error->status;
}

static sf_storage storage_of(const sf_dataset *part)
{
    return part->members->cell.storage;
}

static int64_t integer_at(const sf_dataset *part, const char *cells, size_t i)
{
    return sf_cell_integer(storage_of(part), cells + i * part->row_bytes);
}

static sf_status convert_pointers(const sf_sparse_arrays *arrays, const char *cells, int64_t first,
                                  size_t count, void *to, size_t done, sf_error *error)
{
    const int64_t total = arrays->indices.row_count;
    int64_t *pointers = to;
    for (size_t i = 0; i < count; i++) {
        const int64_t place = first + (int64_t)i;
        const int64_t pointer = pointers[done + i] = integer_at(&arrays->pointers, cells, i);
        const char *fault = NULL;
        if (done + i > 0 && pointer < pointers[done + i - 1]) fault = "less than the one before";
        if (place == 0 && pointer != 0) fault = "but the first must be 0";
        if (place == arrays->line_count && pointer != total) fault = "but the last must count all";
        if (pointer < 0 || pointer > total) fault = "which is out of range";
        if (fault)
            return sf_fail(error, SF_INVALID,
                           "the dataset %s is damaged: pointer %" PRId64 " is %" PRId64
                           ", %s; the matrix has %" PRId64 " entries",
                           arrays->pointers.name, place, pointer, fault, total);
    }
    return SF_OK;
}

sf_status sf_sparse_read_pointers(const sf_sparse_arrays *arrays, sf_sparse_place *place,
                                  sf_window_workspace *workspace, int64_t first, size_t count,
                                  int64_t *pointers, sf_error *error)
{
    return read_part(arrays, &arrays->pointers, &place->pointers, workspace,
                     (sf_range){first, first + (int64_t)count + 1}, convert_pointers, pointers,
                     error);
}

/* Returns whether all are below the limit, which no negative one is. */
static bool narrow_indices(const sf_dataset *part, const char *cells, size_t count, uint32_t limit,
                           uint32_t *restrict indices)
{
    uint32_t outside = 0;
    if (storage_of(part) == SF_INT32 && limit <= INT32_MAX) {
        memcpy(indices, cells, count * sizeof *indices);
    } else if (part->row_bytes == sizeof(uint64_t)) {
        for (size_t i = 0; i < count; i++) {
            uint64_t index;
            memcpy(&index, cells + i * sizeof index, sizeof index);
            indices[i] = (uint32_t)index;
            outside |= (uint32_t)(index >> 32);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            const int64_t index = integer_at(part, cells, i);
            indices[i] = (uint32_t)index;
            outside |= index < 0;
        }
    }
    for (size_t i = 0; i < count; i++) outside |= indices[i] >= limit;
    return !outside;
}

static sf_status convert_indices(const sf_sparse_arrays *arrays, const char *cells, int64_t first,
                                 size_t count, void *to, size_t done, sf_error *error)
{
    const sf_dataset *part = &arrays->indices;
    if (narrow_indices(part, cells, count, (uint32_t)arrays->index_count, (uint32_t *)to + done))
        return SF_OK;
    size_t i = 0;
    while ((uint64_t)integer_at(part, cells, i) < (uint64_t)arrays->index_count) i++;
    return sf_fail(error, SF_INVALID,
                   "the dataset %s is damaged: entry %" PRId64 " has the index %" PRId64
                   ", which is out of the range from 0 to %" PRId64,
                   part->name, first + (int64_t)i, integer_at(part, cells, i),
                   arrays->index_count - 1);
}

static sf_status convert_values(const sf_sparse_arrays *arrays, const char *cells, int64_t first,
                                size_t count, void *to, size_t done, sf_error *error)
{
    const sf_dataset *part = &arrays->values;
    const sf_storage storage = storage_of(part);
    double *values = (double *)to + done;
    sf_cells_to_doubles(storage, cells, part->row_bytes, count, values);
    for (size_t i = 0; (storage == SF_INT64 || storage == SF_UINT64) && i < count; i++)
        if (fabs(values[i]) >= 0x1p53)
            return sf_fail(error, SF_INVALID,
                           "entry %" PRId64 " of the dataset %s is over the limit of 2^53 - 1 for "
                           "the integers of a sparse matrix; store the matrix as a dense one",
                           first + (int64_t)i, part->name);
    return SF_OK;
}

sf_sparse_run sf_sparse_read_run(const sf_sparse_arrays *arrays, sf_sparse_place *place,
                                 sf_window_workspace *workspace, sf_range entries, sf_error *error)
{
    const size_t count = sf_min((size_t)(entries.end - entries.begin), SF_SPARSE_RUN);
    entries.end = entries.begin + (int64_t)count;
    read_part(arrays, &arrays->indices, &place->indices, workspace, entries, convert_indices,
              place->run_indices, error);
    read_part(arrays, &arrays->values, &place->values, workspace, entries, convert_values,
              place->run_values, error);
    return (sf_sparse_run){place->run_indices, place->run_values, error->status ? 0 : count};
}

void sf_sparse_place_clear(sf_sparse_place *place)
{
    sf_window_clear(&place->values);
    sf_window_clear(&place->indices);
    sf_window_clear(&place->pointers);
}
