#include "table/storage/texts.h"

#include <inttypes.h>
#include <string.h>

#include "store/heap.h"

/* A short text is copied as one piece of SHORT_BYTES, for which both sides have room. */
enum { BLOCK_BYTES = 64 << 10, SHORT_BYTES = 32, USUAL_COLLECTION = 64 << 10 };

/* Consecutive cells whose texts are in one collection. */
typedef struct {
    uint64_t address;
    size_t first, end;
} run;

static void start_block(sf_texts *texts, size_t bytes)
{
    if (texts->blocks_used == texts->block_count) {
        texts->blocks = sf_grow(texts->blocks, texts->block_count, sizeof *texts->blocks);
        texts->blocks[texts->block_count++] = (sf_work_buffer){0};
    }
    texts->room = sf_max(bytes, BLOCK_BYTES);
    texts->next =
        sf_work_buffer_reserve(&texts->blocks[texts->blocks_used++], texts->room + SHORT_BYTES);
}

static inline char *allot(sf_texts *texts, size_t length)
{
    if (length >= texts->room) start_block(texts, length + 1);
    char *place = texts->next;
    texts->next += length + 1;
    texts->room -= length + 1;
    return place;
}

const char *sf_texts_add(sf_texts *texts, const char *text, size_t length)
{
    char *copy = memcpy(allot(texts, length), text, length);
    copy[length] = '\0';
    return copy;
}

static sf_status refuse(uint64_t address, sf_error *error)
{
    return sf_fail(error, SF_INVALID, "its texts are damaged, in the heap at address %" PRIu64,
                   address);
}

/* The first read guesses that the collection is as large as the last. */
static sf_status read_collection(sf_texts *texts, sf_requester *requester, const sf_open_file *file,
                                 uint64_t address, sf_error *error)
{
    const size_t size = (size_t)file->status.st_size - file->base;
    if (address > size || size - address < SF_HEAP_HEADER_BYTES) return refuse(address, error);
    const size_t left = size - address;
    const size_t guess =
        sf_min(sf_max(texts->collection_bytes, SF_HEAP_SMALLEST_COLLECTION), USUAL_COLLECTION);
    sf_request request = {file, file->base + address, sf_min(guess, left), SF_ALL_AROUND};
    char *data = sf_work_buffer_reserve(&texts->collection, USUAL_COLLECTION + SHORT_BYTES);
    if (sf_requester_read(requester, request, data, error)) return error->status;

    const size_t bytes = sf_heap_collection_bytes(data);
    if (bytes == 0 || bytes > left) return refuse(address, error);
    texts->collection_bytes = bytes;
    if (bytes <= request.bytes) return SF_OK;
    const size_t kept = bytes + SHORT_BYTES <= texts->collection.capacity ? request.bytes : 0;
    data = sf_work_buffer_reserve(&texts->collection, bytes + SHORT_BYTES);
    request = (sf_request){file, request.offset + kept, bytes - kept, SF_ALL_AROUND};
    return sf_requester_read(requester, request, data + kept, error);
}

static sf_status turn_to(sf_texts *texts, sf_requester *requester, const sf_open_file *file,
                         uint64_t address, sf_error *error)
{
    if (texts->file == file->serial && texts->address == address) return SF_OK;
    texts->file = 0;
    if (read_collection(texts, requester, file, address, error)) return error->status;
    size_t *starts =
        (size_t *)sf_work_buffer_reserve(&texts->starts, (SF_HEAP_MOST_TEXTS + 1) * sizeof *starts);
    texts->object_count = sf_heap_index(texts->collection.data, texts->collection_bytes, starts);
    texts->file = file->serial;
    texts->address = address;
    return SF_OK;
}

static sf_heap_reference reference_at(const sf_text_cells *cells, size_t i)
{
    return sf_heap_decode_reference(cells->references + i * cells->reference_step);
}

/* From the collection at hand. */
static bool copy_run(sf_texts *texts, sf_text_cells cells, run part)
{
    const char *collection = texts->collection.data;
    const size_t *starts = (const size_t *)texts->starts.data, object_count = texts->object_count;
    for (size_t i = part.first; i < part.end; i++) {
        const sf_heap_reference reference = reference_at(&cells, i);
        if (reference.index >= object_count || !starts[reference.index]) return false;
        const char *text = collection + starts[reference.index];
        if (sf_heap_object_bytes(text) != reference.length) return false;
        char *copy = allot(texts, reference.length);
        if (reference.length <= SHORT_BYTES)
            memcpy(copy, text, SHORT_BYTES);
        else
            memcpy(copy, text, reference.length);
        copy[reference.length] = '\0';
        memcpy(cells.cells + i * cells.cell_step, &copy, sizeof copy);
    }
    return true;
}

static int compare_ascending(const void *a, const void *b)
{
    const run *x = a, *y = b;
    return (x->address > y->address) - (x->address < y->address);
}

static int compare_descending(const void *a, const void *b)
{
    return -compare_ascending(a, b);
}

/* Sorted, so that a collection is read once in whatever order the texts were written. HDF5 often
 * writes them backwards, and then that order ends with the collection of the cells that follow. */
static size_t list_runs(sf_text_cells cells, run *runs)
{
    size_t count = 0;
    for (size_t first = 0, end; first < cells.count; first = end) {
        const uint64_t address = reference_at(&cells, first).address;
        end = first + 1;
        while (end < cells.count && reference_at(&cells, end).address == address) end++;
        runs[count++] = (run){address, first, end};
    }
    const bool descends = count > 0 && runs->address > runs[count - 1].address;
    qsort(runs, count, sizeof *runs, descends ? compare_descending : compare_ascending);
    return count;
}

sf_status sf_texts_resolve(sf_texts *texts, sf_requester *requester, const sf_open_file *file,
                           sf_text_cells cells, sf_error *error)
{
    run *runs = (run *)sf_work_buffer_reserve(&texts->runs, cells.count * sizeof *runs);
    const size_t count = list_runs(cells, runs);
    for (const run *part = runs; part < runs + count; part++) {
        if (part->address == 0) {
            const char *const none = NULL;
            for (size_t i = part->first; i < part->end; i++)
                memcpy(cells.cells + i * cells.cell_step, &none, sizeof none);
            continue;
        }
        if (turn_to(texts, requester, file, part->address, error)) return error->status;
        if (!copy_run(texts, cells, *part)) return refuse(part->address, error);
    }
    return SF_OK;
}

void sf_texts_reset(sf_texts *texts)
{
    texts->blocks_used = texts->room = 0;
}

void sf_texts_clear(sf_texts *texts)
{
    for (size_t i = 0; i < texts->block_count; i++) free(texts->blocks[i].data);
    free(texts->blocks);
    free(texts->collection.data);
    free(texts->starts.data);
    free(texts->runs.data);
    *texts = (sf_texts){0};
}
