#include "table/dataset/window.h"

#include <string.h>

#include "table/dataset/virtual.h"

/* A direct read stays in the second-level cache. Other reads cost more to begin, so a window keeps
 * more rows, within a limit that suits a table of thousands of datasets. */
enum {
    DIRECT_BYTES = 256 << 10,
    WINDOW_BYTES = 1 << 20,
    WINDOW_ROWS = 8192,
    LEAST_CHUNKED_ROWS = 512
};

/* For the estimate of memory: a text of variable length, and what finding it takes. */
enum { USUAL_TEXT_BYTES = 64 };

static inline void scatter(const char *columns, size_t count, size_t width, size_t size,
                           char *restrict rows)
{
    for (size_t r = 0; r < count; r++)
        for (size_t c = 0; c < width; c++)
            memcpy(rows + (r * width + c) * size, columns + (c * count + r) * size, size);
}

/* From columns[width][count] to rows of the dataset. */
static void transpose(const sf_dataset *dataset, const char *columns, size_t count, char *rows)
{
    const size_t size = dataset->element_bytes, width = dataset->width;
    switch (size) { /* with a constant size memcpy is one move */
    case 4: scatter(columns, count, width, 4, rows); break;
    case 8: scatter(columns, count, width, 8, rows); break;
    default: scatter(columns, count, width, size, rows); break;
    }
}

static sf_status read_rows(const sf_dataset *dataset, sf_window_workspace *workspace,
                           sf_texts *texts, int64_t first, size_t count, char *rows,
                           sf_error *error)
{
    if (dataset->assembler && !dataset->assembler->load) {
#pragma omp critical(hdf5)
        {
            sf_dataset_fetch(dataset, first, count, rows, error);
            sf_elements_adopt_texts(dataset, rows, count * dataset->width, texts);
        }
        return error->status;
    }
    sf_box box;
    sf_dataset_box_of_rows(dataset, first, count, &box);
    char *elements = dataset->transposed
                         ? sf_work_buffer_reserve(&workspace->columns, count * dataset->row_bytes)
                         : rows;
    if (sf_elements_load(dataset, &box, workspace, texts, elements, error))
        return sf_dataset_blame(dataset, first, error);
    if (dataset->transposed) transpose(dataset, elements, count, rows);
    return SF_OK;
}

const char *sf_window_read_to(const sf_dataset *dataset, sf_window_workspace *workspace,
                              int64_t first, size_t count, void *rows, sf_error *error)
{
    return read_rows(dataset, workspace, NULL, first, count, rows, error) ? NULL : rows;
}

/* Each column of a transposed dataset is a read of its own, so there all the rows that are asked
 * for are taken at once. */
static const char *read_direct(const sf_dataset *dataset, sf_window_workspace *workspace,
                               int64_t first, size_t *count, sf_error *error)
{
    if (!dataset->transposed)
        *count = sf_min(*count, sf_round_up(DIRECT_BYTES / dataset->row_bytes + 1, 8));
    char *rows = sf_work_buffer_reserve(&workspace->direct, *count * dataset->row_bytes);
    return sf_window_read_to(dataset, workspace, first, *count, rows, error);
}

static size_t texts_in_row(const sf_dataset *dataset)
{
    size_t count = 0;
    for (size_t i = 0; i < dataset->member_count; i++)
        if (dataset->members[i].cell.storage == SF_VARIABLE_TEXT)
            count += dataset->members[i].column_count;
    return count;
}

/* Whether rows are read as they are asked for, and not kept. */
static bool is_direct(const sf_dataset *dataset)
{
    return dataset->access == SF_ACCESS_DIRECT &&
           (dataset->conversion.step_count == 0 || texts_in_row(dataset) == 0);
}

/* A filtered chunk is decoded whole, so it is kept whole. */
static size_t window_rows(const sf_dataset *dataset)
{
    const size_t count = sf_min(WINDOW_BYTES / dataset->row_bytes + 1, WINDOW_ROWS);
    if (!dataset->chunk_rows) return count;
    const bool is_cheap = dataset->access == SF_ACCESS_CHUNKS;
    return sf_round_up(is_cheap ? sf_min(count, LEAST_CHUNKED_ROWS) : count, dataset->chunk_rows);
}

size_t sf_window_bytes(const sf_dataset *dataset)
{
    if (dataset->assembler && dataset->assembler->view_bytes)
        return dataset->assembler->view_bytes(dataset);
    if (is_direct(dataset)) return 0;
    const size_t row_bytes = dataset->row_bytes + texts_in_row(dataset) * USUAL_TEXT_BYTES;
    return sf_min(window_rows(dataset), (size_t)dataset->row_count) * row_bytes;
}

size_t sf_window_lanes(const sf_dataset *dataset)
{
    /* Chunks mostly lie in the order of their indices. */
    const size_t together = sf_max(dataset->chunk[0], 1);
    const size_t arrays = dataset->transposed ? (dataset->width + together - 1) / together : 1;
    return arrays + (texts_in_row(dataset) > 0);
}

/* The rows to keep for the sake of one, which begin and end where chunks do. */
static sf_range rows_around(const sf_dataset *dataset, int64_t row)
{
    const int64_t count = (int64_t)window_rows(dataset),
                  step = (int64_t)sf_max(dataset->chunk_rows, 1);
    sf_chunk_grid grid = {.rows = {0, dataset->row_count}};
    if (dataset->is_virtual && dataset->chunk_rows) sf_virtual_find_grid(dataset, row, &grid);
    const int64_t first = row - (row - grid.origin) % step;
    return (sf_range){first > grid.rows.begin ? first : grid.rows.begin,
                      count < grid.rows.end - first ? first + count : grid.rows.end};
}

static sf_status move_window(sf_window *window, sf_window_workspace *workspace, int64_t row,
                             sf_error *error)
{
    const sf_dataset *dataset = window->dataset;
    const sf_range range = rows_around(dataset, row);
    const size_t count = (size_t)(range.end - range.begin);
    char *rows = sf_work_buffer_reserve(&window->rows, count * dataset->row_bytes);
    sf_texts_reset(&window->texts);
    read_rows(dataset, workspace, &window->texts, range.begin, count, rows, error);
    window->first = range.begin;
    window->count = error->status ? 0 : count;
    return error->status;
}

const char *sf_window_read(sf_window *window, const sf_dataset *dataset,
                           sf_window_workspace *workspace, int64_t first, size_t *count,
                           sf_error *error)
{
    if (is_direct(dataset)) return read_direct(dataset, workspace, first, count, error);
    window->dataset = dataset;
    if (dataset->assembler && dataset->assembler->view)
        return dataset->assembler->view(dataset, &window->cursor, workspace, first, count, error);
    const bool is_held = first >= window->first && first < window->first + (int64_t)window->count;
    if (!is_held && move_window(window, workspace, first, error)) return NULL;
    const size_t skipped = (size_t)(first - window->first);
    *count = sf_min(*count, window->count - skipped);
    return window->rows.data + skipped * dataset->row_bytes;
}

void sf_window_clear(sf_window *window)
{
    if (window->cursor) window->dataset->assembler->close_view(window->cursor);
    sf_texts_clear(&window->texts);
    free(window->rows.data);
    *window = (sf_window){0};
}
