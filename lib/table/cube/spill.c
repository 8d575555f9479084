#include "table/cube/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/text.h"

struct sf_spill {
    sf_box box;
    sf_shape brick;
    size_t cell_bytes;
    const char *name, *folder;
    int descriptor;
};

static sf_status fail(const sf_spill *self, int cause, sf_error *error)
{
    char *size = sf_format_bytes((double)(sf_box_size(&self->box) * self->cell_bytes));
    sf_fail(error, SF_FAILED,
            "the chunks of the dataset %s run across its rows, and sorting them takes a file of %s "
            "in %s: %s; set TMPDIR to a folder with that room",
            self->name, size, self->folder, strerror(cause));
    free(size);
    return error->status;
}

static bool has_room(const sf_spill *self)
{
    struct statvfs disk;
    if (fstatvfs(self->descriptor, &disk) || disk.f_blocks == 0) return true;
    return sf_box_size(&self->box) * self->cell_bytes <= disk.f_bavail * disk.f_frsize;
}

sf_spill *sf_spill_create(const sf_box *box, const sf_shape *brick, size_t cell_bytes,
                          const char *name, sf_error *error)
{
    const char *folder = getenv("TMPDIR");
    sf_spill *self = sf_alloc(1, sizeof *self);
    *self =
        (sf_spill){*box, *brick, cell_bytes, name, .folder = folder && *folder ? folder : "/tmp"};
    char *path = sf_format("%s/shardfit-XXXXXX", self->folder);
    self->descriptor = mkostemp(path, O_CLOEXEC);
    if (self->descriptor < 0 || unlink(path))
        fail(self, errno, error);
    else if (!has_room(self))
        fail(self, ENOSPC, error);
    free(path);
    return self;
}

void sf_spill_destroy(sf_spill *spill)
{
    if (spill && spill->descriptor >= 0) close(spill->descriptor);
    free(spill);
}

/* Of a cell of a brick. Those at the edges leave holes in the file. */
static off_t place_of(const sf_spill *self, size_t brick, size_t cell)
{
    return (off_t)((brick * sf_shape_cells(&self->brick) + cell) * self->cell_bytes);
}

sf_status sf_spill_write(const sf_spill *spill, size_t brick, const char *cells, sf_error *error)
{
    const sf_box box = sf_box_tile(&spill->box, &spill->brick, brick);
    const size_t bytes = sf_box_size(&box) * spill->cell_bytes;
    for (size_t done = 0; done < bytes;) {
        const ssize_t put = pwrite(spill->descriptor, cells + done, bytes - done,
                                   place_of(spill, brick, 0) + (off_t)done);
        if (put <= 0) return fail(spill, errno, error);
        done += (size_t)put;
    }
    return SF_OK;
}

sf_status sf_spill_read(const sf_spill *spill, const sf_box *run, char *cells, sf_error *error)
{
    const size_t size = spill->cell_bytes, bricks = sf_box_tile_count(&spill->box, &spill->brick);
    char *buffer = NULL;
    for (size_t number = 0; !error->status && number < bricks; number++) {
        const sf_box brick = sf_box_tile(&spill->box, &spill->brick, number);
        sf_box common; /* its cells are consecutive in the brick too */
        if (!sf_box_intersect(&brick, run, &common)) continue;
        const size_t bytes = sf_box_size(&common) * size;
        buffer = sf_resize(buffer, bytes, 1);
        const ssize_t got = pread(spill->descriptor, buffer, bytes,
                                  place_of(spill, number, sf_box_offset(&brick, &common)));
        if (got == (ssize_t)bytes)
            sf_box_copy(&common, size, &common, buffer, run, cells);
        else
            fail(spill, got < 0 ? errno : EIO, error);
    }
    free(buffer);
    return error->status;
}
