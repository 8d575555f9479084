#include "store/disk/pages.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/memory.h"

/* A page is the largest that Linux uses, on Arm and POWER. */
enum { PAGE = 64 << 10, WORD = sizeof(uint64_t), READ_BYTES = 256 << 10 };

/* After so many bytes of the file, the disk is set to work, so that little is left for a sync. */
enum { WRITE_BACK_BYTES = 2 << 20 };

/* What one thread holds of one region. */
typedef struct {
    int64_t start; /* of `pending` in the file */
    sf_buffer pending;
    sf_buffer edges; /* each is an sf_range within one page, and then its bytes */
    uint64_t checksum;
} stream;

struct sf_pages {
    const sf_team *team;
    const char *name;
    int file;
    const sf_range *regions;
    size_t region_count;
    stream *streams; /* [threads][regions] */
};

/* The upper half is brought down, since a round double has all its bits there. */
static uint64_t weigh(uint64_t word, size_t index)
{
    return ((uint32_t)word + (word >> 32) * UINT64_C(0x9e3779b97f4a7c15)) * (2 * index + 1);
}

/* Of bytes that lie within one word of the file. */
static uint64_t weigh_part(size_t offset, const char *data, size_t bytes)
{
    uint64_t word = 0;
    memcpy((char *)&word + offset % WORD, data, bytes);
    return weigh(word, offset / WORD);
}

/* Linear in each byte of the file, so that the parts of a word add up to the whole. */
static uint64_t checksum_of(int64_t start, const char *data, size_t bytes)
{
    const size_t offset = (size_t)start;
    size_t done = sf_min(sf_round_up(offset, WORD) - offset, bytes);
    uint64_t sum = weigh_part(offset, data, done);
    for (size_t index = (offset + done) / WORD; done + WORD <= bytes; done += WORD) {
        uint64_t word;
        memcpy(&word, data + done, WORD);
        sum += weigh(word, index++);
    }
    return sum + weigh_part(offset + done, data + done, bytes - done);
}

static sf_status fail_to_write(const sf_pages *pages, sf_error *error)
{
    return sf_fail(error, SF_FAILED, "cannot write %s: %s", pages->name, strerror(errno));
}

sf_status sf_pages_open(const sf_team *team, const char *path, const char *name,
                        const sf_range *regions, size_t region_count, sf_pages **pages,
                        sf_error *error)
{
    sf_pages *self = *pages = sf_alloc(1, sizeof *self);
    *self = (sf_pages){.team = team,
                       .name = name,
                       .regions = regions,
                       .region_count = region_count,
                       .streams = sf_alloc(team->threads * region_count, sizeof(stream))};
    self->file = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (self->file < 0) fail_to_write(self, error);
    return sf_team_agree(team, error);
}

static void write_range(const sf_pages *pages, sf_range range, const char *data, sf_error *error)
{
    for (int64_t next = range.begin; !error->status && next < range.end;) {
        const ssize_t written =
            pwrite(pages->file, data + (next - range.begin), (size_t)(range.end - next), next);
        if (written < 0) fail_to_write(pages, error);
        next += written;
    }
}

static void keep_edge(stream *self, sf_range edge)
{
    if (edge.begin >= edge.end) return;
    sf_buffer_put(&self->edges, &edge, sizeof edge);
    sf_buffer_put(&self->edges, self->pending.data + (edge.begin - self->start),
                  (size_t)(edge.end - edge.begin));
}

static int64_t end_of(const stream *self)
{
    return self->start + (int64_t)self->pending.size;
}

/* Afterwards, what is pending lies within one page. */
static void write_pages(const sf_pages *pages, stream *self, sf_error *error)
{
    const int64_t end = end_of(self);
    const sf_range whole = {(self->start + PAGE - 1) / PAGE * PAGE, end / PAGE * PAGE};
    if (whole.end <= self->start) return;
    keep_edge(self, (sf_range){self->start, whole.begin});
    write_range(pages, whole, self->pending.data + (whole.begin - self->start), error);
    if (whole.begin / WRITE_BACK_BYTES != whole.end / WRITE_BACK_BYTES)
        (void)sync_file_range(pages->file, 0, 0, SYNC_FILE_RANGE_WRITE);
    self->pending.size = (size_t)(end - whole.end);
    memmove(self->pending.data, self->pending.data + (whole.end - self->start), self->pending.size);
    self->start = whole.end;
}

static void move_to(stream *self, int64_t start)
{
    keep_edge(self, (sf_range){self->start, end_of(self)});
    self->pending.size = 0;
    self->start = start;
}

sf_status sf_pages_put(sf_pages *pages, size_t thread, size_t region, int64_t offset,
                       const void *data, size_t bytes, sf_error *error)
{
    stream *self = &pages->streams[thread * pages->region_count + region];
    const int64_t start = pages->regions[region].begin + offset;
    assert(offset >= 0 && start + (int64_t)bytes <= pages->regions[region].end);
    if (start != end_of(self)) move_to(self, start);
    self->checksum += checksum_of(start, data, bytes);
    sf_buffer_put(&self->pending, data, bytes);
    write_pages(pages, self, error);
    return error->status;
}

static size_t writer_of(const sf_pages *pages, sf_range region, sf_range edge)
{
    const int64_t page = edge.begin / PAGE;
    const bool inside = page * PAGE >= region.begin && (page + 1) * PAGE <= region.end;
    return inside ? (size_t)page % pages->team->size : 0;
}

/* Reads the range of the edge at `*cursor`, and moves on to the next. Returns its bytes. */
static const char *next_edge(const char **cursor, sf_range *edge)
{
    sf_buffer_get(cursor, edge, sizeof *edge);
    const char *data = *cursor;
    *cursor += edge->end - edge->begin;
    return data;
}

/* Takes the edges of a region from this rank's threads, in the order of the ranks that will write
 * them. `starts` is [ranks + 1]. */
static sf_buffer sort_edges(const sf_pages *pages, size_t region, size_t *starts)
{
    const sf_team *team = pages->team;
    sf_buffer *parts = sf_alloc(team->size, sizeof *parts), sorted = {0};
    for (size_t thread = 0; thread < team->threads; thread++) {
        stream *each = &pages->streams[thread * pages->region_count + region];
        move_to(each, 0);
        for (const char *next = each->edges.data;
             next && next < each->edges.data + each->edges.size;) {
            const char *first = next;
            sf_range edge;
            next_edge(&next, &edge);
            sf_buffer_put(&parts[writer_of(pages, pages->regions[region], edge)], first,
                          (size_t)(next - first));
        }
        free(each->edges.data);
        each->edges = (sf_buffer){0};
    }
    for (size_t rank = 0; rank < team->size; rank++) {
        if (parts[rank].size) sf_buffer_put(&sorted, parts[rank].data, parts[rank].size);
        starts[rank + 1] = sorted.size;
        free(parts[rank].data);
    }
    free(parts);
    return sorted;
}

/* Collective, whatever `error` holds. */
static void write_edges(const sf_pages *pages, size_t region, sf_error *error)
{
    size_t *starts = sf_alloc(pages->team->size + 1, sizeof *starts), bytes;
    const sf_buffer sent = sort_edges(pages, region, starts);
    char *received = sf_team_exchange(pages->team, sent.data, 1, starts, &bytes);
    for (const char *next = received; next < received + bytes;) {
        sf_range edge;
        const char *data = next_edge(&next, &edge);
        write_range(pages, edge, data, error);
    }
    free(received);
    free(sent.data);
    free(starts);
}

sf_status sf_pages_sync(sf_pages *pages, uint64_t *checksum, sf_error *error)
{
    for (size_t region = 0; region < pages->region_count; region++)
        write_edges(pages, region, error);
    /* Each host has a cache of its own, so every rank syncs. */
    if (!error->status && fsync(pages->file)) fail_to_write(pages, error);

    uint64_t added = 0;
    for (size_t i = 0; i < pages->team->threads * pages->region_count; i++) {
        added += pages->streams[i].checksum;
        pages->streams[i].checksum = 0;
    }
    sf_team_sum(pages->team, (int64_t *)&added, 1);
    *checksum += added;
    return sf_team_agree(pages->team, error);
}

sf_status sf_pages_close(sf_pages *pages, sf_error *error)
{
    if (!pages) return error->status;
    if (pages->file >= 0 && close(pages->file)) fail_to_write(pages, error);
    for (size_t i = 0; i < pages->team->threads * pages->region_count; i++) {
        free(pages->streams[i].pending.data);
        free(pages->streams[i].edges.data);
    }
    free(pages->streams);
    free(pages);
    return error->status;
}

/* What lies beyond the end of the file counts as zeros. */
static bool add_range(int file, sf_range range, char *space, uint64_t *checksum)
{
    for (ssize_t got = 1; got > 0 && range.begin < range.end; range.begin += got) {
        got =
            pread(file, space, sf_min((size_t)(range.end - range.begin), READ_BYTES), range.begin);
        if (got < 0) return false;
        *checksum += checksum_of(range.begin, space, (size_t)got);
    }
    return true;
}

sf_status sf_pages_read_back(const char *path, const sf_ranges *bytes, uint64_t *checksum,
                             sf_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    char *space = sf_alloc(READ_BYTES, 1);
    bool read = file >= 0;
    for (size_t i = 0; read && i < bytes->count; i++)
        read = add_range(file, bytes->items[i], space, checksum);
    if (!read) sf_fail(error, SF_FAILED, "cannot read %s: %s", path, strerror(errno));
    free(space);
    if (file < 0) return error->status;
    /* Reading ahead has cached pages that other hosts are yet to write. */
    (void)posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
    return error->status;
}
