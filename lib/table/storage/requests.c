#include "table/storage/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "table/storage/work_buffer.h"

enum {
    LEAST_EXTENTS = 8,
    MOST_EXTENTS = 4096,
    LEAST_REACH = 1 << 20,   /* a small dataset is read with its neighbours */
    LARGE_BYTES = 512 << 10, /* the system does not by itself read so far ahead */
    ADVICE_BYTES = 4 << 20,  /* it cuts longer advice short */
    MEMORY_BYTES = 256 << 20 /* after so many, what was learned of the files is tested again */
};

/* A read that takes longer than this was not served from memory. */
static const double prompt_seconds = 100e-6, prompt_seconds_per_byte = 0.4e-9;

/* What one large request brought. */
typedef struct sf_extent {
    uint64_t file; /* its serial */
    size_t offset, bytes;
    size_t used_at; /* in the requester's bytes_read */
    sf_work_buffer buffer;
} extent;

static bool has_waited(double start, size_t bytes)
{
    return sf_clock() - start > prompt_seconds + (double)bytes * prompt_seconds_per_byte;
}

/* A byte that was just read is in the page cache, so if it takes long, the call itself does. */
static void learn_from_wait(sf_requester *requester, sf_request request)
{
    requester->cold_until = requester->bytes_read + MEMORY_BYTES;
    if (requester->bytes_read < requester->remote_until) return;
    char byte;
    const double start = sf_clock();
    if (pread(request.file->descriptor, &byte, 1, (off_t)request.offset) == 1 &&
        has_waited(start, 1)) {
        requester->remote_until = requester->cold_until;
    } else if (requester->sequential_file != request.file->serial) {
        requester->sequential_file = request.file->serial;
        posix_fadvise(request.file->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
}

/* Has the system fetch as much again, while the thread works on what it has. Only after large
 * reads, since the system's own read-ahead costs far less. */
static void read_ahead(sf_request last)
{
    const size_t next = last.offset + last.bytes;
    const size_t wanted = sf_min(last.bytes, last.reach - sf_min(last.reach, last.bytes));
    const size_t bytes = sf_min(wanted, (size_t)last.file->status.st_size - next);
    for (size_t done = 0; done < bytes; done += ADVICE_BYTES)
        posix_fadvise(last.file->descriptor, (off_t)(next + done),
                      (off_t)sf_min(bytes - done, ADVICE_BYTES), POSIX_FADV_WILLNEED);
}

static sf_status read_file(sf_requester *requester, sf_request request, char *data, sf_error *error)
{
    const double start = sf_clock();
    for (size_t done = 0; done < request.bytes;) {
        const ssize_t got = pread(request.file->descriptor, data + done, request.bytes - done,
                                  (off_t)(request.offset + done));
        if (got == 0) return sf_fail(error, SF_INVALID, "the file is cut short");
        if (got < 0 && errno != EINTR) return sf_fail(error, SF_FAILED, "%s", strerror(errno));
        if (got > 0) done += (size_t)got;
    }
    if (!requester->is_scattered && has_waited(start, request.bytes))
        learn_from_wait(requester, request);
    if (request.bytes >= LARGE_BYTES && requester->bytes_read < requester->cold_until)
        read_ahead(request);
    return SF_OK;
}

static void drop_extents(sf_requester *requester)
{
    for (size_t i = 0; i < requester->extent_count; i++) free(requester->extents[i].buffer.data);
    free(requester->extents);
}

/* An extent for each lane, and some for what lies between them. */
static void divide_memory(sf_requester *requester)
{
    const size_t count = sf_min(sf_max(requester->lanes + 2, LEAST_EXTENTS), MOST_EXTENTS);
    if (count <= requester->extent_count) return;
    drop_extents(requester);
    requester->extents = sf_alloc(count, sizeof *requester->extents);
    requester->extent_count = count;
    requester->extent_bytes = SF_REQUESTER_BYTES / count;
}

/* The extent that holds the request's first byte, or else the least recently used, emptied. One
 * that the request continues is the next to go, unless it is used again: its lane has most likely
 * finished with it, while those of the other lanes are about to be needed. */
static extent *find_extent(sf_requester *requester, const sf_request *request)
{
    extent *oldest = requester->extents, *continued = NULL;
    for (size_t i = 0; i < requester->extent_count; i++) {
        const size_t index = (requester->last_extent + i) % requester->extent_count;
        extent *held = &requester->extents[index];
        if (held->used_at < oldest->used_at) oldest = held;
        if (held->file != request->file->serial || request->offset < held->offset) continue;
        if (request->offset < held->offset + held->bytes) return held;
        if (request->offset == held->offset + held->bytes) continued = held;
    }
    if (continued) continued->used_at = 1;
    oldest->bytes = 0;
    return oldest;
}

static sf_status fill_extent(sf_requester *requester, extent *held, sf_request request,
                             sf_error *error)
{
    if (request.reach == SF_ALL_AROUND) request.offset -= request.offset % requester->extent_bytes;
    request.reach = sf_max(sf_max(request.reach, request.bytes), LEAST_REACH);
    const size_t left = (size_t)request.file->status.st_size - request.offset;
    request.bytes = sf_min(sf_min(request.reach, left), requester->extent_bytes);
    held->bytes = 0;
    if (read_file(requester, request, sf_work_buffer_reserve(&held->buffer, request.bytes), error))
        return error->status;
    held->file = request.file->serial;
    held->offset = request.offset;
    held->bytes = request.bytes;
    return SF_OK;
}

static sf_status read_extents(sf_requester *requester, sf_request request, char *data,
                              sf_error *error)
{
    divide_memory(requester);
    while (request.bytes > 0) {
        extent *held = find_extent(requester, &request);
        const bool is_held = held->bytes > 0 && request.offset < held->offset + held->bytes;
        if (!is_held && request.bytes > requester->extent_bytes)
            return read_file(requester, request, data, error);
        if (!is_held && fill_extent(requester, held, request, error)) return error->status;
        held->used_at = requester->bytes_read;
        requester->last_extent = (size_t)(held - requester->extents);

        const size_t skipped = request.offset - held->offset;
        const size_t bytes = sf_min(request.bytes, held->bytes - skipped);
        data = mempcpy(data, held->buffer.data + skipped, bytes);
        request.offset += bytes;
        request.bytes -= bytes;
        if (request.reach != SF_ALL_AROUND) request.reach -= sf_min(request.reach, bytes);
    }
    return SF_OK;
}

sf_status sf_requester_read(sf_requester *requester, sf_request request, char *data,
                            sf_error *error)
{
    const size_t size = (size_t)request.file->status.st_size;
    if (request.offset > size || request.bytes > size - request.offset)
        return sf_fail(error, SF_INVALID, "the file is cut short");
    requester->bytes_read += request.bytes;
    return requester->bytes_read < requester->remote_until
               ? read_extents(requester, request, data, error)
               : read_file(requester, request, data, error);
}

void sf_requester_clear(sf_requester *requester)
{
    drop_extents(requester);
    *requester = (sf_requester){0};
}
