/* The columns of a row as they travel to the owner of its group. Nothing here is collective.
 *
 * A packed row has an entry for each column, but that the columns of one block of levels share two
 * at most: the row's cell, and its value. The last entry is NaN in a row that is left out. The
 * weight follows, if rows have one, and then whatever the stage adds. */
#ifndef SF_MODEL_PACKING_H
#define SF_MODEL_PACKING_H

#include "model/linear/design.h"

typedef struct {
    const sf_design *design; /* of the first columns; null if all are plain numbers */
    size_t order;            /* all columns */
    size_t entries;
    bool has_weight;
    bool is_plain; /* the entries are the columns */
} sf_packing;

/* `plain` more columns follow those of the design, and there is at least one. */
sf_packing sf_packing_of(const sf_design *design, size_t plain, bool has_weight);

/* With the weight. */
static inline size_t sf_packing_width(const sf_packing *packing)
{
    return packing->entries + packing->has_weight;
}

static inline double sf_packed_weight(const sf_packing *packing, const double *row)
{
    return packing->has_weight ? row[packing->entries] : 1;
}

static inline bool sf_packed_is_left_out(const sf_packing *packing, const double *row)
{
    return isnan(row[packing->entries - 1]);
}

static inline bool sf_packing_is_level(const sf_packing *packing, size_t column)
{
    const sf_design *design = packing->design;
    return design && column < design->count && sf_design_block_of(design, column)->has_levels;
}

/* Points `entries` at those of the design for a tile, and returns their number. They are the tile's
 * own, or built in `space`, [entries][tile stride]. */
size_t sf_pack_design(const sf_design *design, const sf_tile *tile, double *space,
                      const double **entries);

/* `last`, with NaN in the rows whose `marks` are 0. It is built in `space` if there are any. */
const double *sf_pack_marks(const sf_tile *tile, const double *last, const double *marks,
                            double *space);

/* A block's entry in a packed row. Where it is missing, the cell is the block's width. */
typedef struct {
    size_t cell;
    double value;
} sf_block_entry;

/* Moves `*row` on to the next block's. */
static inline sf_block_entry sf_unpack_block(const sf_design_block *block, const double **row)
{
    const size_t cell = block->has_levels ? (size_t)(int64_t) * (*row)++ : 0;
    const double value = block->has_values ? *(*row)++ : 1;
    return (sf_block_entry){isnan(value) ? block->width : cell, value};
}

/* Room for one row. */
typedef struct {
    uint32_t *columns;
    double *values;
} sf_row_space;

sf_row_space sf_row_space_create(size_t order);
void sf_row_space_free(sf_row_space *space);

/* The row in `space`. `fills`, [design.count], stand for what it lacks; without them, NaN does. */
sf_sparse_row sf_unpack_row(const sf_packing *packing, const double *row, const double *fills,
                            sf_row_space space);

/* Arrays are [design.count], and the last two may be null. A coefficient that is NaN marks a level
 * that the model never saw. */
typedef struct {
    const double *coefficients, *fills, *centres;
} sf_packed_model;

/* Σ coefficient·(column − centre). Without fills, it is NaN for a row that has a missing value or
 * an unseen level. */
double sf_packed_margin(const sf_design *design, const double *row, sf_packed_model model);

#endif
