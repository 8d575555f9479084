#include "store/bulk_write.h"

#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "store/disk/files.h"

/* Fetched rows, and their place in the file. */
typedef struct {
    char *rows; /* or null */
    size_t offset, bytes;
} extent;

typedef struct {
    const sf_team *team;
    const char *path;
    int file;
    bool evicts;
    const sf_placed_bulk *arrays;
    size_t count;
    extent *fetched, *waiting; /* [count]; the second are written while the first are fetched */
} writer;

static size_t row_bytes(const sf_record *array)
{
    return array->count / array->shape[0] * sizeof(double);
}

static size_t length_of(const writer *self, size_t i)
{
    return self->arrays[i].array->shape[0];
}

static void fail_to_write(const writer *self, sf_error *error)
{
    sf_fail(error, SF_FAILED, "cannot write %s: %s", self->path, strerror(errno));
}

static bool is_all_zeros(extent part)
{
    return part.bytes == 0 || (!*part.rows && !memcmp(part.rows, part.rows + 1, part.bytes - 1));
}

static void write_waiting(const writer *self, sf_error *error)
{
    for (const extent *part = self->waiting; part < self->waiting + self->count; part++) {
        if (error->status || !part->rows || is_all_zeros(*part)) continue;
        if (lseek(self->file, (off_t)part->offset, SEEK_SET) < 0 ||
            !sf_write_all(self->file, part->rows, part->bytes))
            fail_to_write(self, error);
    }
    sf_path_start_sync(self->path);
    if (self->evicts) sf_path_evict(self->path);
}

/* Collective. Takes some rows from `first` of the arrays of that length, and returns how many. */
static size_t fetch_step(const writer *self, size_t length, size_t first, sf_error *error)
{
    size_t count = length - first;
    for (size_t i = 0; i < self->count; i++)
        if (length_of(self, i) == length)
            count = sf_min(count, sf_bulk_step(self->arrays[i].array, first));
    for (size_t i = 0; i < self->count; i++) {
        const sf_record *array = self->arrays[i].array;
        if (length_of(self, i) != length) continue;
        self->fetched[i] =
            (extent){(char *)array->bulk->fetch(array->bulk, first, count, error),
                     self->arrays[i].offset + first * row_bytes(array), count * row_bytes(array)};
    }
    return count;
}

/* Collective. The same, while another thread of rank 0 writes the step before. */
static size_t take_step(const writer *self, size_t length, size_t first, sf_error *error)
{
    const bool writes = self->team->rank == 0;
    sf_error own = {0};
    size_t count = 0;
#pragma omp parallel num_threads(self->team->threads)
    {
        if (writes && omp_get_thread_num() == omp_get_num_threads() - 1) write_waiting(self, &own);
        if (omp_get_thread_num() == 0) count = fetch_step(self, length, first, error);
    }
    if (own.status) sf_fail(error, own.status, "%s", own.message);
    for (size_t i = 0; i < self->count; i++) {
        free(self->waiting[i].rows);
        self->waiting[i] = self->fetched[i];
        self->fetched[i] = (extent){0};
    }
    return count;
}

static bool is_first_of_its_length(const writer *self, size_t i)
{
    for (size_t before = 0; before < i; before++)
        if (length_of(self, before) == length_of(self, i)) return false;
    return true;
}

static void open_file(writer *self, sf_error *error)
{
    self->file = open(self->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (self->file < 0) fail_to_write(self, error);
    /* A hint, which spares the file system from finding room page by page. */
    for (const sf_placed_bulk *own = self->arrays; own < self->arrays + self->count; own++)
        (void)fallocate(self->file, 0, (off_t)own->offset,
                        (off_t)(own->array->count * sizeof(double)));
}

sf_status sf_bulk_write(const sf_team *team, const char *path, const sf_placed_bulk *arrays,
                        size_t count, bool evicts, sf_error *error)
{
    if (count == 0) return error->status;
    writer self = {team,
                   path,
                   -1,
                   evicts,
                   arrays,
                   count,
                   sf_alloc(count, sizeof(extent)),
                   sf_alloc(count, sizeof(extent))};
    if (team->rank == 0 && !error->status) open_file(&self, error);
    for (size_t i = 0; i < count; i++) {
        const size_t length = is_first_of_its_length(&self, i) ? length_of(&self, i) : 0;
        for (size_t first = 0; first < length && sf_team_agree(team, error) == SF_OK;)
            first += take_step(&self, length, first, error);
    }
    if (team->rank == 0 && !error->status) write_waiting(&self, error);
    if (self.file >= 0 && close(self.file)) fail_to_write(&self, error);
    for (size_t i = 0; i < count; i++) free(self.waiting[i].rows);
    free(self.fetched);
    free(self.waiting);
    return sf_team_agree(team, error);
}
