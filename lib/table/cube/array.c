#include "table/cube/array.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Of cells that are not compressed, a run of this size repays the call that reads it. */
enum { RUN_BYTES = 32 << 10 };

static sf_shape stored_piece(const sf_array *array, const sf_shape *stored)
{
    const sf_dataset *dataset = &array->dataset;
    sf_shape chunk = *stored;
    for (size_t s = 0; dataset->id > 0 && s < chunk.rank; s++)
        if (dataset->chunk[s] > 0) chunk.length[s] = sf_min(dataset->chunk[s], chunk.length[s]);
    if (dataset->is_filtered) return chunk;
    return sf_shape_grow(sf_shape_unit(chunk.rank), &chunk, RUN_BYTES / array->cell_bytes);
}

static sf_shape on_cube_axes(const sf_axis_map *map, const sf_shape *stored, size_t cube_rank)
{
    sf_shape shape = sf_shape_unit(cube_rank);
    for (size_t a = 0; a < cube_rank; a++)
        if (map->stored_axis[a] != SF_NOT_FOUND)
            shape.length[a] = stored->length[map->stored_axis[a]];
    return shape;
}

sf_array sf_array_create(const sf_dataset *dataset, const sf_shape *stored, size_t cube_rank,
                         const sf_axis_map *map)
{
    sf_array array = {*dataset, *map, .joins_characters = stored->rank < (size_t)dataset->rank};
    array.cell_bytes =
        array.joins_characters ? dataset->members->cell.size : dataset->element_bytes;
    for (size_t m = 0; m < dataset->member_count; m++)
        array.has_pointers |= dataset->members[m].cell.storage == SF_VARIABLE_TEXT;
    const sf_shape piece = stored_piece(&array, stored);
    array.shape = on_cube_axes(map, stored, cube_rank);
    array.piece = on_cube_axes(map, &piece, cube_rank);
    return array;
}

static sf_box on_stored_axes(const sf_array *array, const sf_box *box)
{
    const sf_shape unit = sf_shape_unit((size_t)array->dataset.rank);
    sf_box stored = sf_shape_box(&unit);
    if (array->joins_characters) stored.count[stored.rank - 1] = array->cell_bytes;
    for (int a = 0; a < box->rank; a++) {
        const size_t s = array->map.stored_axis[a];
        if (s == SF_NOT_FOUND) continue;
        stored.start[s] = box->start[a];
        stored.count[s] = box->count[a];
    }
    return stored;
}

/* An axis of a box, with the bytes from one cell to the next in the order of the file. */
typedef struct {
    size_t count, stride;
} loop;

/* Leaves out the axes of one cell. Returns how many it kept, or 0 if they are in the file's order.
 */
static size_t plan_loops(const sf_array *array, const sf_box *box, const sf_box *stored,
                         loop *loops)
{
    size_t strides[SF_MAX_AXES] = {0}, depth = 0;
    for (size_t s = (size_t)stored->rank, bytes = array->dataset.element_bytes; s-- > 0;) {
        strides[s] = bytes;
        bytes *= stored->count[s];
    }
    bool is_in_order = true;
    for (int a = 0; a < box->rank; a++) {
        if (box->count[a] == 1) continue;
        loops[depth] = (loop){box->count[a], strides[array->map.stored_axis[a]]};
        if (depth > 0 && loops[depth].stride > loops[depth - 1].stride) is_in_order = false;
        depth++;
    }
    return is_in_order ? 0 : depth;
}

static inline void gather_sized(char *restrict to, const char *from, loop last, size_t size)
{
    for (size_t i = 0; i < last.count; i++) memcpy(to + i * size, from + i * last.stride, size);
}

/* Returns the end of what it wrote. */
static char *gather(char *to, const char *from, const loop *loops, size_t depth, size_t size)
{
    if (depth > 1) {
        for (size_t i = 0; i < loops->count; i++)
            to = gather(to, from + i * loops->stride, loops + 1, depth - 1, size);
        return to;
    }
    switch (size) { /* with a constant size memcpy is one move */
    case 2: gather_sized(to, from, *loops, 2); break;
    case 4: gather_sized(to, from, *loops, 4); break;
    case 8: gather_sized(to, from, *loops, 8); break;
    default: gather_sized(to, from, *loops, size); break;
    }
    return to + loops->count * size;
}

static void count_up(const sf_box *stored, char *cells)
{
    for (size_t i = 0; i < stored->count[0]; i++) {
        const int64_t index = (int64_t)(stored->start[0] + i);
        memcpy(cells + i * sizeof index, &index, sizeof index);
    }
}

sf_status sf_array_read(const sf_array *array, const sf_box *box, sf_window_workspace *workspace,
                        sf_texts *texts, char *cells, sf_error *error)
{
    const sf_box stored = on_stored_axes(array, box);
    if (array->dataset.id <= 0) {
        count_up(&stored, cells);
        return error->status;
    }
    loop loops[SF_MAX_AXES];
    const size_t depth = plan_loops(array, box, &stored, loops);
    if (depth == 0)
        return sf_elements_read(&array->dataset, &stored, workspace, texts, cells, error);
    char *unordered = sf_resize(NULL, sf_box_size(box), array->cell_bytes);
    if (sf_elements_read(&array->dataset, &stored, workspace, texts, unordered, error) == SF_OK)
        gather(cells, unordered, loops, depth, array->cell_bytes);
    free(unordered);
    return error->status;
}
