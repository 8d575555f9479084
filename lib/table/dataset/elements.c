#include "table/dataset/elements.h"

#include <assert.h>
#include <string.h>

#include "core/buffer.h"
#include "store/hdf.h"

/* So many chunks are found in one turn at the lock. Shorter runs than SHORT_RUN_BYTES are not
 * worth a call each, and are picked from a read of up to SPAN_BYTES. */
enum { CHUNK_BATCH = 64, SHORT_RUN_BYTES = 2048, SPAN_BYTES = 256 << 10 };

typedef struct {
    const sf_dataset *dataset;
    const sf_box *box;
    sf_window_workspace *workspace;
    sf_texts *texts;
    char *stored;     /* the box's elements as the file has them */
    sf_buffer absent; /* the numbers of the chunks that were not found, as size_t */
} reading;

void sf_elements_adopt_texts(const sf_dataset *dataset, char *elements, size_t count,
                             sf_texts *texts)
{
    for (size_t m = 0; m < dataset->member_count; m++) {
        const sf_member *member = &dataset->members[m];
        if (member->obstacle || member->cell.storage != SF_VARIABLE_TEXT) continue;
        for (size_t i = 0; i < count * member->count; i++) {
            char *cell = elements + i / member->count * dataset->element_bytes + member->offset +
                         i % member->count * sizeof(char *);
            char *text;
            memcpy(&text, cell, sizeof text);
            if (!text) continue;
            const char *copy = sf_texts_add(texts, text, strlen(text));
            memcpy(cell, &copy, sizeof copy);
            H5free_memory(text);
        }
    }
}

static sf_status read_by_library(const reading *self, const sf_box *box, char *elements,
                                 sf_error *error)
{
#pragma omp critical(hdf5)
    {
        sf_dataset_fetch_box(self->dataset, box, elements, error);
        sf_elements_adopt_texts(self->dataset, elements, sf_box_size(box), self->texts);
    }
    return error->status;
}

/* Reads `part` of the elements of `array`, which lie plainly in the file from `offset`. */
static sf_status read_plain(const reading *self, const sf_box *part, const sf_box *array,
                            size_t offset, size_t reach, sf_error *error)
{
    sf_window_workspace *workspace = self->workspace;
    const size_t size = self->dataset->stored_bytes, array_bytes = sf_box_size(array) * size;
    size_t span_start = 0, span_end = 0;
    sf_runs runs;
    sf_runs_start(&runs, part, array, self->box);
    const size_t bytes = runs.length * size;
    const bool picks = runs.rank > 0 && bytes < SHORT_RUN_BYTES &&
                       runs.from_step[runs.rank - 1] * size < 2 * (size_t)SHORT_RUN_BYTES;
    char *span = picks ? sf_work_buffer_reserve(&workspace->chunk, SPAN_BYTES) : NULL;
    const size_t line_bytes =
        picks ? runs.count[runs.rank - 1] * runs.from_step[runs.rank - 1] * size : 0;
    do {
        const size_t start = runs.from * size;
        char *place = self->stored + runs.to * size;
        sf_request request = {self->dataset->open_file, offset + start, bytes,
                              reach - sf_min(reach, start)};
        if (!picks) {
            sf_requester_read(&workspace->requester, request, place, error);
            continue;
        }
        if (start + bytes > span_end) {
            request.bytes = sf_min(sf_min(line_bytes, SPAN_BYTES), array_bytes - start);
            sf_requester_read(&workspace->requester, request, span, error);
            span_start = start;
            span_end = start + request.bytes;
        }
        memcpy(place, span + (start - span_start), bytes);
    } while (!error->status && sf_runs_next(&runs));
    return error->status;
}

static void whole_box(const sf_dataset *dataset, sf_box *whole)
{
    whole->rank = dataset->stored_rank;
    for (int d = 0; d < whole->rank; d++) {
        whole->start[d] = 0;
        whole->count[d] = dataset->shape[d];
    }
}

static size_t chunks_along(const reading *self, int d)
{
    const size_t step = self->dataset->chunk[d], start = self->box->start[d];
    return (start + self->box->count[d] - 1) / step - start / step + 1;
}

/* The chunks that the box touches are numbered with the last dimension running fastest. */
static void chunk_box(const reading *self, size_t number, sf_box *chunk)
{
    chunk->rank = self->box->rank;
    for (int d = chunk->rank - 1; d >= 0; d--) {
        const size_t step = self->dataset->chunk[d], count = chunks_along(self, d);
        chunk->start[d] = (self->box->start[d] / step + number % count) * step;
        chunk->count[d] = step;
        number /= count;
    }
}

static bool is_at_edge(const sf_dataset *dataset, const sf_box *chunk)
{
    for (int d = 0; d < chunk->rank; d++)
        if (chunk->start[d] + chunk->count[d] > dataset->shape[d]) return true;
    return false;
}

static sf_status blame_chunk(const sf_box *chunk, sf_error *error)
{
    sf_strings indices = {0};
    for (int d = 0; d < chunk->rank; d++)
        sf_strings_take(&indices, sf_format("%zu", (size_t)chunk->start[d]));
    char *listed = sf_strings_join(&indices, H5S_MAX_RANK);
    sf_error_locate(error, "the chunk at (%s) is damaged", listed);
    free(listed);
    sf_strings_clear(&indices);
    return error->status;
}

static sf_status read_chunk(const reading *self, const sf_box *chunk, sf_chunk_place place,
                            sf_error *error)
{
    const sf_dataset *dataset = self->dataset;
    sf_window_workspace *workspace = self->workspace;
    const size_t size = dataset->stored_bytes, count = sf_box_size(chunk);
    sf_box part;
    sf_box_intersect(chunk, self->box, &part);
    if (!dataset->is_filtered)
        return read_plain(self, &part, chunk, place.offset, dataset->total_bytes, error);

    if (dataset->has_plain_edges && is_at_edge(dataset, chunk)) place.skipped_filters = UINT32_MAX;
    char *packed = sf_work_buffer_reserve(&workspace->packed, place.bytes);
    const sf_request request = {dataset->open_file, place.offset, place.bytes,
                                dataset->total_bytes};
    if (sf_requester_read(&workspace->requester, request, packed, error)) return error->status;

    char *in_place =
        sf_box_size(&part) == count ? sf_box_place(chunk, size, self->box, self->stored) : NULL;
    char *decoded = in_place ? in_place : sf_work_buffer_reserve(&workspace->chunk, count * size);
    if (sf_pipeline_undo(&dataset->pipeline, place.skipped_filters, &workspace->decoder, packed,
                         place.bytes, decoded, count * size, error))
        return blame_chunk(chunk, error);
    if (!in_place) sf_box_copy(&part, size, chunk, decoded, self->box, self->stored);
    return SF_OK;
}

/* Zeros convert without fault, and are replaced afterwards. */
static void leave_out(reading *self, const sf_box *chunk, size_t number)
{
    const size_t size = self->dataset->stored_bytes;
    sf_box part;
    sf_box_intersect(chunk, self->box, &part);
    sf_runs runs;
    sf_runs_start(&runs, &part, &part, self->box);
    do memset(self->stored + runs.to * size, 0, runs.length * size);
    while (sf_runs_next(&runs));
    sf_buffer_put(&self->absent, &number, sizeof number);
}

static sf_status read_chunks(reading *self, sf_error *error)
{
    size_t total = 1;
    for (int d = 0; d < self->box->rank; d++) total *= chunks_along(self, d);
    sf_box chunk;
    for (size_t first = 0; !error->status && first < total; first += CHUNK_BATCH) {
        const size_t count = sf_min(CHUNK_BATCH, total - first);
        sf_chunk_place places[CHUNK_BATCH];
        bool found[CHUNK_BATCH];
#pragma omp critical(hdf5)
        for (size_t i = 0; !error->status && i < count; i++) {
            chunk_box(self, first + i, &chunk);
            found[i] = sf_driver_find_chunk(self->dataset->id, chunk.start, &places[i]);
            if (!found[i]) sf_hdf_check_reads(error);
        }
        for (size_t i = 0; !error->status && i < count; i++) {
            chunk_box(self, first + i, &chunk);
            if (found[i])
                read_chunk(self, &chunk, places[i], error);
            else
                leave_out(self, &chunk, first + i);
        }
    }
    return error->status;
}

/* HDF5 gives the fill value for a chunk that was never written, and refuses a damaged index. */
static sf_status read_absent_chunks(const reading *self, char *elements, sf_error *error)
{
    const size_t size = self->dataset->element_bytes;
    const size_t *numbers = (const size_t *)self->absent.data;
    for (size_t i = 0; i < self->absent.size / sizeof *numbers; i++) {
        sf_box chunk, part;
        chunk_box(self, numbers[i], &chunk);
        sf_box_intersect(&chunk, self->box, &part);
        char *filled = sf_work_buffer_reserve(&self->workspace->chunk, sf_box_size(&part) * size);
        if (read_by_library(self, &part, filled, error)) return error->status;
        sf_box_copy(&part, size, &part, filled, self->box, elements);
    }
    return SF_OK;
}

sf_status sf_elements_load(const sf_dataset *dataset, const sf_box *box,
                           sf_window_workspace *workspace, sf_texts *texts, void *elements,
                           sf_error *error)
{
    const size_t count = sf_box_size(box);
    if (count == 0 || error->status) return error->status;
    if (dataset->assembler) {
        assert(dataset->assembler->load);
        return dataset->assembler->load(dataset, box, workspace, texts, elements, error);
    }
    reading self = {dataset, box, workspace, texts, .stored = elements};
    if (dataset->access == SF_ACCESS_LIBRARY) return read_by_library(&self, box, elements, error);

    const bool converts = dataset->conversion.step_count > 0;
    if (converts)
        self.stored = sf_work_buffer_reserve(&workspace->stored, count * dataset->stored_bytes);
    if (dataset->access == SF_ACCESS_CHUNKS) {
        read_chunks(&self, error);
    } else {
        sf_box whole;
        whole_box(dataset, &whole);
        read_plain(&self, box, &whole, dataset->file_offset, dataset->total_bytes, error);
    }
    const sf_text_route route = {dataset->open_file, &workspace->requester, texts};
    if (converts && !error->status)
        sf_convert(&dataset->conversion, workspace->kernels, route, self.stored, count, elements,
                   error);
    if (!error->status) read_absent_chunks(&self, elements, error);
    free(self.absent.data);
    return error->status;
}

sf_status sf_elements_read(const sf_dataset *dataset, const sf_box *box,
                           sf_window_workspace *workspace, sf_texts *texts, void *elements,
                           sf_error *error)
{
    if (error->status) return error->status;
    sf_elements_load(dataset, box, workspace, texts, elements, error);
    return sf_error_locate(error, "cannot read the dataset %s", dataset->name);
}

void sf_window_workspace_clear(sf_window_workspace *workspace)
{
    sf_requester_clear(&workspace->requester);
    sf_decoder_clear(&workspace->decoder);
    free(workspace->packed.data);
    free(workspace->chunk.data);
    free(workspace->stored.data);
    free(workspace->mapped.data);
    free(workspace->direct.data);
    free(workspace->columns.data);
    *workspace = (sf_window_workspace){0};
}
