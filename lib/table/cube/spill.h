/* A box of cells in a nameless file under $TMPDIR, which is written in bricks and read in runs.
 * Not collective; threads may write at once, and afterwards read at once. */
#ifndef SF_TABLE_CUBE_SPILL_H
#define SF_TABLE_CUBE_SPILL_H

#include "core/error.h"
#include "table/cube/shape.h"

typedef struct sf_spill sf_spill;

/* The bricks are the tiles of `box`. `name` is that of the dataset, and must outlive the file.
 * Destroy it whatever the outcome. */
sf_spill *sf_spill_create(const sf_box *box, const sf_shape *brick, size_t cell_bytes,
                          const char *name, sf_error *error);

/* Accepts null. */
void sf_spill_destroy(sf_spill *spill);

/* Takes the cells of the brick of that number, in order. */
sf_status sf_spill_write(const sf_spill *spill, size_t brick, const char *cells, sf_error *error);

/* Gives the cells of `run`, which are consecutive in the whole box. */
sf_status sf_spill_read(const sf_spill *spill, const sf_box *run, char *cells, sf_error *error);

#endif
