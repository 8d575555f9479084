/* The values of a design's columns in a tile. */
#include <math.h>

#include "model/linear/design.h"

/* They are the tile's own, or built in `space`. */
static const double *factor_values(const sf_design_block *block, size_t index, const sf_tile *tile,
                                   double *space)
{
    const sf_design_factor *factor = &block->term->factors[index];
    const double *values = sf_tile_column(tile, factor->feature);
    if (!factor->basis) return values;
    sf_basis_evaluate(factor->basis, sf_design_index(block->term, index, 0, block->part), values,
                      tile->padded, space);
    return space;
}

/* The product of the numeric factors, or null if there are none. */
static const double *multiply_values(const sf_design_block *block, const sf_tile *tile,
                                     double *space)
{
    const double *product = NULL;
    for (size_t i = 0, found = 0; i < block->term->factor_count; i++) {
        if (block->term->factors[i].has_levels) continue;
        if (found++ == 0) {
            product = factor_values(block, i, tile, space);
            continue;
        }
        double spare[SF_MAX_TILE_ROWS];
        const double *values = factor_values(block, i, tile, spare);
        for (size_t r = 0; r < tile->padded; r++) space[r] = product[r] * values[r];
        product = space;
    }
    return product;
}

static void find_cells(const sf_design_block *block, const sf_tile *tile, int32_t *cells)
{
    const double gap = (double)block->width;
    double step = 1;
    for (size_t i = 0, found = 0; i < block->term->factor_count; i++) {
        const sf_design_factor *factor = &block->term->factors[i];
        if (!factor->has_levels) continue;
        const double *levels = sf_tile_column(tile, factor->feature);
        if (found++ == 0) {
            for (size_t r = 0; r < tile->padded; r++)
                cells[r] = (int32_t)(levels[r] >= 0 ? levels[r] : gap);
        } else {
            for (size_t r = 0; r < tile->padded; r++) {
                const double cell = cells[r] + step * levels[r];
                cells[r] = (int32_t)(levels[r] >= 0 && cell < gap ? cell : gap);
            }
        }
        step *= (double)factor->width;
    }
}

sf_block_rows sf_design_rows(const sf_design_block *block, const sf_tile *tile,
                             sf_block_space *space)
{
    const double *values = multiply_values(block, tile, space->values);
    if (!block->has_levels) return (sf_block_rows){NULL, values};
    find_cells(block, tile, space->cells);
    if (!values) return (sf_block_rows){space->cells, NULL};
    const int32_t gap = (int32_t)block->width;
    for (size_t r = 0; r < tile->padded; r++) {
        space->cells[r] = isnan(values[r]) ? gap : space->cells[r];
        space->values[r] = space->cells[r] == gap ? 1 : values[r];
    }
    return (sf_block_rows){space->cells, space->values};
}

static void spread_cell(const sf_design_block *block, const sf_tile *tile, size_t cell, double fill,
                        double *column)
{
    if (block->term->factor_count == 1) {
        const double *levels = sf_tile_column(tile, block->term->factors->feature),
                     level = (double)cell;
        for (size_t r = 0; r < tile->padded; r++)
            column[r] = levels[r] == level ? 1 : levels[r] >= 0 ? 0 : fill;
        return;
    }
    sf_block_space space = {0};
    const sf_block_rows rows = sf_design_rows(block, tile, &space);
    for (size_t r = 0; r < tile->padded; r++) {
        const double value = rows.values ? rows.values[r] : 1;
        const size_t own = (size_t)space.cells[r];
        column[r] = own == cell ? value : own < block->width ? 0 : fill;
    }
}

const double *sf_design_column(const sf_design *design, const sf_tile *tile, size_t column,
                               double fill, double *space)
{
    if (column >= design->count) return sf_tile_column(tile, design->features[column]);
    const sf_design_block *block = sf_design_block_of(design, column);
    if (block->has_levels) {
        spread_cell(block, tile, column - block->first, fill, space);
        return space;
    }
    const double *values = multiply_values(block, tile, space);
    if (isnan(fill)) return values;
    for (size_t r = 0; r < tile->padded; r++) space[r] = isnan(values[r]) ? fill : values[r];
    return space;
}
