#include "table/sparse/segments.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/disk/files.h"
#include "store/disk/scratch.h"

typedef struct {
    char *data; /* null if it is in the file */
    size_t offset;
} segment;

struct sf_segments {
    segment *items;
    size_t count, room;
    sf_scratch *file;
};

sf_segments *sf_segments_create(size_t count, size_t memory_bytes)
{
    const sf_segments segments = {sf_alloc(count, sizeof(segment)), count, .room = memory_bytes};
    return sf_copy(&segments, 1, sizeof segments);
}

void sf_segments_destroy(sf_segments *segments)
{
    if (!segments) return;
    for (size_t i = 0; i < segments->count; i++) free(segments->items[i].data);
    sf_scratch_close(segments->file);
    free(segments->items);
    free(segments);
}

sf_status sf_segments_put(sf_segments *segments, size_t index, void *data, size_t bytes,
                          sf_error *error)
{
    segment *own = &segments->items[index];
#pragma omp critical(segments)
    if (bytes <= segments->room) {
        segments->room -= bytes;
        own->data = data;
    } else if (segments->file || !sf_scratch_open(sf_temporary_folder(), &segments->file, error)) {
        sf_scratch_append(segments->file, data, bytes, &own->offset, error);
    }
    if (!own->data) free(data);
    return error->status;
}

sf_status sf_segments_get(const sf_segments *segments, size_t index, size_t offset, void *data,
                          size_t bytes, sf_error *error)
{
    const segment *own = &segments->items[index];
    if (!own->data)
        return sf_scratch_read(segments->file, own->offset + offset, data, bytes, error);
    memcpy(data, own->data + offset, bytes);
    return SF_OK;
}
