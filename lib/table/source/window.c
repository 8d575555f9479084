#include "table/source/window.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "store/hdf.h"

/* A direct read stays in the second-level cache. H5Dread costs more to call, so it fetches more
 * rows, within a limit that suits a table of thousands of datasets. */
enum { DIRECT_BYTES = 256 << 10, LIBRARY_BYTES = 1 << 20, LIBRARY_ROWS = 8192 };

static char *reserve(sf_scratch *scratch, size_t bytes)
{
    if (bytes > scratch->capacity) {
        free(scratch->data);
        scratch->data = sf_alloc_aligned(bytes, 1);
        scratch->capacity = bytes;
    }
    return scratch->data;
}

static inline void scatter(const char *columns, size_t height, size_t count, size_t width,
                           size_t size, char *restrict rows, size_t row_bytes)
{
    for (size_t r = 0; r < count; r++)
        for (size_t c = 0; c < width; c++)
            memcpy(rows + r * row_bytes + c * size, columns + (c * height + r) * size, size);
}

/* From the first `count` elements of each of columns[width][height] to rows of the dataset. */
static void transpose(const sf_dataset *dataset, const char *columns, size_t height, size_t count,
                      size_t width, char *rows)
{
    const size_t size = dataset->element_bytes, row_bytes = dataset->row_bytes;
    switch (size) { /* with a constant size memcpy is one move */
    case 4: scatter(columns, height, count, width, 4, rows, row_bytes); break;
    case 8: scatter(columns, height, count, width, 8, rows, row_bytes); break;
    default: scatter(columns, height, count, width, size, rows, row_bytes); break;
    }
}

static sf_status read_bytes(const sf_dataset *dataset, size_t start, size_t bytes, char *data,
                            sf_error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(dataset->descriptor, data + done, bytes - done,
                                  (off_t)(dataset->file_offset + start + done));
        if (got <= 0)
            return sf_fail(error, got < 0 ? SF_FAILED : SF_INVALID,
                           "cannot read the dataset %s: %s", dataset->name,
                           got < 0 ? strerror(errno) : "the file is cut short");
        done += (size_t)got;
    }
    return SF_OK;
}

const char *sf_window_read_to(const sf_dataset *dataset, int64_t first, size_t count, void *rows,
                              sf_error *error)
{
    const size_t row_bytes = dataset->row_bytes;
    return read_bytes(dataset, (size_t)first * row_bytes, count * row_bytes, rows, error) ? NULL
                                                                                          : rows;
}

static const char *read_direct(const sf_dataset *dataset, sf_scratch *scratch, int64_t first,
                               size_t *count, sf_error *error)
{
    *count = sf_min(*count, sf_round_up(DIRECT_BYTES / dataset->row_bytes + 1, 8));
    return sf_window_read_to(dataset, first, *count, reserve(scratch, *count * dataset->row_bytes),
                             error);
}

/* Each column is a read of its own, so all the rows that are asked for are taken at once. */
static const char *read_direct_columns(const sf_dataset *dataset, sf_window_workspace *workspace,
                                       int64_t first, size_t count, sf_error *error)
{
    const size_t size = dataset->element_bytes;
    char *columns = reserve(&workspace->columns, count * dataset->row_bytes);
    for (size_t c = 0; c < dataset->width; c++)
        if (read_bytes(dataset, (c * (size_t)dataset->row_count + (size_t)first) * size,
                       count * size, columns + c * count * size, error))
            return NULL;
    char *rows = reserve(&workspace->direct, count * dataset->row_bytes);
    transpose(dataset, columns, count, count, dataset->width, rows);
    return rows;
}

/* Frees the strings that a fetch allocated. The caller holds the lock. */
static void release_texts(sf_window *window)
{
    const sf_dataset *dataset = window->dataset;
    for (size_t m = 0; window->count > 0 && m < dataset->member_count; m++) {
        const sf_member *member = &dataset->members[m];
        if (member->obstacle || member->cell.storage != SF_VARIABLE_TEXT) continue;
        for (size_t i = 0; i < window->count * dataset->width; i++) {
            const char *cells = window->rows.data + i * dataset->element_bytes + member->offset;
            for (size_t k = 0; k < member->count; k++) {
                void *text;
                memcpy(&text, cells + k * sizeof text, sizeof text);
                H5free_memory(text);
            }
        }
    }
    window->count = 0;
}

static void read_by_library(sf_window *window, size_t count, sf_window_workspace *workspace,
                            sf_error *error)
{
    const sf_dataset *dataset = window->dataset;
    const size_t bytes = count * dataset->row_bytes;
    char *fetched;
#pragma omp critical(hdf5)
    {
        release_texts(window);
        fetched = reserve(dataset->transposed ? &workspace->columns : &window->rows, bytes);
        sf_dataset_fetch(dataset, window->first, count, fetched, error);
    }
    if (dataset->transposed)
        transpose(dataset, fetched, count, count, dataset->width, reserve(&window->rows, bytes));
    window->count = count;
    if (error->status) sf_window_clear(window);
}

static void unshuffle(const char *planes, size_t count, size_t size, char *restrict elements)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            elements[i * size + byte] = planes[byte * count + i];
}

static bool decompress(sf_codec codec, sf_window_workspace *workspace, size_t packed_bytes,
                       char *data, size_t room)
{
    const char *packed = workspace->packed.data;
    if (codec == SF_LZF)
        return lzf_decompress(packed, (unsigned)packed_bytes, data, (unsigned)room) == room;
    if (!workspace->inflater) workspace->inflater = sf_allocated(libdeflate_alloc_decompressor());
    return libdeflate_zlib_decompress(workspace->inflater, packed, packed_bytes, data, room,
                                      NULL) == LIBDEFLATE_SUCCESS;
}

/* One whole chunk, in `into` if that is not null; or null if it is not there or not as usual. */
static const char *inflate_chunk(const sf_dataset *dataset, const hsize_t start[2],
                                 sf_window_workspace *workspace, char *into)
{
    hsize_t packed_bytes = 0;
    uint32_t skipped_filters = 0;
    bool fetched;
#pragma omp critical(hdf5)
    fetched = H5Dget_chunk_storage_size(dataset->id, start, &packed_bytes) >= 0 &&
              packed_bytes > 0 &&
              sf_hdf_read_chunk(dataset->id, start, &skipped_filters,
                                reserve(&workspace->packed, packed_bytes), packed_bytes);
    if (!fetched || skipped_filters) return NULL;

    const size_t count = dataset->chunk_rows * dataset->chunk_width, size = dataset->element_bytes;
    char *inflated =
        into && !dataset->shuffled ? into : reserve(&workspace->inflated, count * size);
    if (!decompress(dataset->codec, workspace, packed_bytes, inflated, count * size)) return NULL;
    if (!dataset->shuffled) return inflated;

    char *elements = into ? into : reserve(&workspace->unshuffled, count * size);
    switch (size) { /* with a constant size the loop vectorises */
    case 4: unshuffle(inflated, count, 4, elements); break;
    case 8: unshuffle(inflated, count, 8, elements); break;
    default: unshuffle(inflated, count, size, elements); break;
    }
    return elements;
}

/* Assembles whole rows from the chunks that lie side by side. */
static bool read_chunks(sf_window *window, size_t count, sf_window_workspace *workspace)
{
    const sf_dataset *dataset = window->dataset;
    const size_t size = dataset->element_bytes, chunk_row_bytes = dataset->chunk_width * size;
    char *rows = reserve(&window->rows, count * dataset->row_bytes);
    const bool fits = !dataset->transposed && dataset->chunk_width == dataset->width &&
                      count == dataset->chunk_rows;
    window->count = 0;
    for (size_t column = 0; column < dataset->width; column += dataset->chunk_width) {
        hsize_t start[] = {column, column};
        start[dataset->transposed] = (hsize_t)window->first;
        const char *chunk = inflate_chunk(dataset, start, workspace, fits ? rows : NULL);
        if (!chunk) return false;
        const size_t width = sf_min(dataset->chunk_width, dataset->width - column);
        if (dataset->transposed)
            transpose(dataset, chunk, dataset->chunk_rows, count, width, rows + column * size);
        else if (!fits)
            for (size_t r = 0; r < count; r++)
                memcpy(rows + r * dataset->row_bytes + column * size, chunk + r * chunk_row_bytes,
                       width * size);
    }
    window->count = count;
    return true;
}

/* A filtered chunk is decoded whole, so it is kept whole. */
static size_t window_rows(const sf_dataset *dataset)
{
    if (dataset->access == SF_ACCESS_CHUNKS) return dataset->chunk_rows;
    const size_t count = sf_min(LIBRARY_BYTES / dataset->row_bytes + 1, LIBRARY_ROWS);
    return dataset->chunk_rows ? sf_round_up(count, dataset->chunk_rows) : count;
}

size_t sf_window_bytes(const sf_dataset *dataset)
{
    if (dataset->access == SF_ACCESS_DIRECT) return 0;
    return sf_min(window_rows(dataset), (size_t)dataset->row_count) * dataset->row_bytes;
}

static void move_window(sf_window *window, sf_window_workspace *workspace, int64_t row,
                        sf_error *error)
{
    const sf_dataset *dataset = window->dataset;
    window->first = dataset->chunk_rows ? row - row % (int64_t)dataset->chunk_rows : row;
    const size_t count = sf_min(window_rows(dataset), (size_t)(dataset->row_count - window->first));
    if (dataset->access != SF_ACCESS_CHUNKS || !read_chunks(window, count, workspace))
        read_by_library(window, count, workspace, error);
}

const char *sf_window_read(sf_window *window, const sf_dataset *dataset,
                           sf_window_workspace *workspace, int64_t first, size_t *count,
                           sf_error *error)
{
    if (dataset->access == SF_ACCESS_DIRECT)
        return dataset->transposed ? read_direct_columns(dataset, workspace, first, *count, error)
                                   : read_direct(dataset, &workspace->direct, first, count, error);
    window->dataset = dataset;
    if (first < window->first || first >= window->first + (int64_t)window->count)
        move_window(window, workspace, first, error);
    if (error->status) return NULL;
    const size_t skipped = (size_t)(first - window->first);
    *count = sf_min(*count, window->count - skipped);
    return window->rows.data + skipped * dataset->row_bytes;
}

void sf_window_clear(sf_window *window)
{
#pragma omp critical(hdf5)
    release_texts(window);
    free(window->rows.data);
    *window = (sf_window){0};
}

void sf_window_workspace_clear(sf_window_workspace *workspace)
{
    free(workspace->direct.data);
    free(workspace->columns.data);
    free(workspace->packed.data);
    free(workspace->inflated.data);
    free(workspace->unshuffled.data);
    libdeflate_free_decompressor(workspace->inflater);
    *workspace = (sf_window_workspace){0};
}
