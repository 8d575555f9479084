#include "model/packing.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

sf_packing sf_packing_of(const sf_design *design, size_t plain, bool has_weight)
{
    sf_packing packing = {design, (design ? design->count : 0) + plain, plain, has_weight, true};
    for (size_t b = 0; design && b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        packing.entries += (size_t)block->has_levels + block->has_values;
        packing.is_plain = packing.is_plain && !block->has_levels;
    }
    return packing;
}

size_t sf_pack_design(const sf_design *design, const sf_tile *tile, double *space,
                      const double **entries)
{
    size_t count = 0;
    sf_block_space built;
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_block_rows rows = sf_design_rows(&design->blocks[b], tile, &built);
        if (rows.cells) {
            double *cells = space + count * tile->stride;
            for (size_t r = 0; r < tile->padded; r++) cells[r] = rows.cells[r];
            entries[count++] = cells;
        }
        if (!rows.values) continue;
        double *copy = space + count * tile->stride;
        if (rows.values == built.values) memcpy(copy, rows.values, tile->padded * sizeof *copy);
        entries[count++] = rows.values == built.values ? copy : rows.values;
    }
    return count;
}

const double *sf_pack_marks(const sf_tile *tile, const double *last, const double *marks,
                            double *space)
{
    for (size_t r = 0; r < tile->rows; r++) space[r] = marks[r] == 0 ? NAN : last[r];
    return space;
}

sf_row_space sf_row_space_create(size_t order)
{
    return (sf_row_space){sf_alloc_aligned(order, sizeof(uint32_t)),
                          sf_alloc_aligned(order, sizeof(double))};
}

void sf_row_space_free(sf_row_space *space)
{
    free(space->columns);
    free(space->values);
}

sf_sparse_row sf_unpack_row(const sf_packing *packing, const double *row, const double *fills,
                            sf_row_space space)
{
    const sf_design *design = packing->design;
    size_t count = 0;
    for (size_t b = 0; design && b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        const sf_block_entry entry = sf_unpack_block(block, &row);
        if (entry.cell < block->width) {
            space.columns[count] = (uint32_t)(block->first + entry.cell);
            space.values[count++] = entry.value;
            continue;
        }
        for (size_t c = block->first; c < block->first + block->width; c++) {
            if (fills && fills[c] == 0 && block->has_levels) continue;
            space.columns[count] = (uint32_t)c;
            space.values[count++] = fills ? fills[c] : NAN;
        }
    }
    for (size_t c = design ? design->count : 0; c < packing->order; c++) {
        space.columns[count] = (uint32_t)c;
        space.values[count++] = *row++;
    }
    return (sf_sparse_row){count, space.columns, space.values};
}

/* For a row that lacks the block. */
static double filled_margin(const sf_design_block *block, sf_packed_model model)
{
    if (sf_design_block_is_idle(block)) return 0;
    if (!model.fills) return NAN;
    double margin = 0;
    for (size_t c = block->first; c < block->first + block->width; c++)
        if (!isnan(model.coefficients[c]))
            margin +=
                model.coefficients[c] * (model.fills[c] - (model.centres ? model.centres[c] : 0));
    return margin;
}

double sf_packed_margin(const sf_design *design, const double *row, sf_packed_model model)
{
    double margin = 0;
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        const sf_block_entry entry = sf_unpack_block(block, &row);
        const size_t c = block->first + entry.cell;
        if (entry.cell < block->width && !isnan(model.coefficients[c]))
            margin +=
                model.coefficients[c] * (entry.value - (model.centres ? model.centres[c] : 0));
        else if (entry.value != 0)
            margin += filled_margin(block, model);
    }
    return margin;
}
