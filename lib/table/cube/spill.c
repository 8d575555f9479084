#include "table/cube/spill.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/text.h"
#include "store/disk/files.h"
#include "store/disk/scratch.h"

struct sf_spill {
    sf_box box;
    sf_shape brick;
    size_t cell_bytes;
    const char *name;
    sf_scratch *file;
};

static size_t file_bytes(const sf_spill *self)
{
    return sf_box_size(&self->box) * self->cell_bytes;
}

/* Puts the file's purpose before the recorded message. */
static sf_status explain(const sf_spill *self, sf_error *error)
{
    char *size = sf_format_bytes((double)file_bytes(self));
    sf_error_locate(error,
                    "the chunks of the dataset %s run across its rows, so TMPDIR must name a "
                    "folder with %s of room to sort them",
                    self->name, size);
    free(size);
    return error->status;
}

sf_spill *sf_spill_create(const sf_box *box, const sf_shape *brick, size_t cell_bytes,
                          const char *name, sf_error *error)
{
    sf_spill *self = sf_alloc(1, sizeof *self);
    *self = (sf_spill){*box, *brick, cell_bytes, .name = name};
    if (sf_scratch_open(sf_temporary_folder(), &self->file, error) ||
        sf_scratch_check_room(self->file, file_bytes(self), error))
        explain(self, error);
    return self;
}

void sf_spill_destroy(sf_spill *spill)
{
    if (spill) sf_scratch_close(spill->file);
    free(spill);
}

/* Of a cell of a brick. Those at the edges leave holes in the file. */
static size_t place_of(const sf_spill *self, size_t brick, size_t cell)
{
    return (brick * sf_shape_cells(&self->brick) + cell) * self->cell_bytes;
}

sf_status sf_spill_write(const sf_spill *spill, size_t brick, const char *cells, sf_error *error)
{
    const sf_box box = sf_box_tile(&spill->box, &spill->brick, brick);
    const size_t bytes = sf_box_size(&box) * spill->cell_bytes;
    if (sf_scratch_write(spill->file, place_of(spill, brick, 0), cells, bytes, error))
        return explain(spill, error);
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
        const size_t place = place_of(spill, number, sf_box_offset(&brick, &common));
        if (sf_scratch_read(spill->file, place, buffer, bytes, error))
            explain(spill, error);
        else
            sf_box_copy(&common, size, &common, buffer, run, cells);
    }
    free(buffer);
    return error->status;
}
