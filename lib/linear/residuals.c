#include "linear/residuals.h"

#include <math.h>
#include <string.h>

typedef struct {
    const sf_kernels *kernels;
    const sf_linear_terms *terms;
    const sf_tile *tile;
    const double *used;
} used_rows;

/* With zeros in the rows that are not used. */
static const double *used_column(const used_rows *self, size_t column, double *space)
{
    const double *values = sf_term_column(self->terms, self->tile, column, space);
    if (!self->used) return values;
    self->kernels->centre(values, self->used, self->tile->padded, 0, space);
    return space;
}

static void add_column(const used_rows *self, size_t column, double factor, double *high,
                       double *low)
{
    double space[SF_MAX_TILE_ROWS];
    if (factor != 0)
        self->kernels->add_multiple(used_column(self, column, space), factor, self->tile->padded,
                                    high, low);
}

static void subtract_keyed(const used_rows *self, const sf_design_block *block,
                           const double *coefficients, double *high, double *low)
{
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, self->tile, &space);
    const double if_missing = sf_linear_terms_fill(self->terms, block, coefficients);
    double products[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < self->tile->padded; r++) {
        const size_t cell = (size_t)rows.cells[r];
        const double slope = cell < block->width ? coefficients[block->first + cell] : if_missing;
        const bool is_used = !self->used || self->used[r] != 0;
        products[r] = is_used ? slope : 0;
        if (!rows.values || !is_used) continue;
        products[r] = slope * rows.values[r];
        low[r] -= fma(slope, rows.values[r], -products[r]);
    }
    self->kernels->add_multiple(products, -1, self->tile->padded, high, low);
}

void sf_find_residuals(const sf_kernels *kernels, const sf_linear_terms *terms,
                       sf_residual_model model, const sf_tile *tile, const double *used,
                       double *high, double *low)
{
    const used_rows self = {kernels, terms, tile, used};
    const sf_design *design = &terms->design;
    for (size_t r = 0; r < tile->padded; r++) high[r] = -model.intercept * (used ? used[r] : 1);
    memset(low, 0, tile->padded * sizeof *low);
    for (size_t t = 0; t < design->target_count; t++)
        add_column(&self, design->count + t, model.targets[t], high, low);
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        if (block->is_keyed) subtract_keyed(&self, block, model.coefficients, high, low);
        for (size_t c = block->first; !block->is_keyed && c < block->first + block->width; c++)
            add_column(&self, c, -model.coefficients[c], high, low);
    }
}

static void add_pair(sf_sums *sums, size_t index, sf_double_double pair)
{
    sf_sums_add(sums, index, pair.high);
    sf_sums_add(sums, index, pair.low);
}

static void dot_keyed(const used_rows *self, const sf_design_block *block, const double *high,
                      const double *low, sf_sums *sums, size_t first)
{
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, self->tile, &space);
    double gaps[SF_MAX_TILE_ROWS] = {0};
    bool has_gaps = false;
    for (size_t r = 0; r < self->tile->rows; r++) {
        if (self->used[r] == 0) continue;
        const size_t index = first + block->first + (size_t)rows.cells[r];
        if ((size_t)rows.cells[r] == block->width) {
            gaps[r] = 1;
            has_gaps = true;
        } else if (rows.values) {
            sf_sums_add_product(sums, index, rows.values[r], high[r]);
            sf_sums_add(sums, index, rows.values[r] * low[r]);
        } else {
            add_pair(sums, index, (sf_double_double){high[r], low[r]});
        }
    }
    if (!has_gaps) return;
    const sf_double_double gap = self->kernels->long_dot(gaps, high, low, self->tile->padded);
    for (size_t c = block->first; c < block->first + block->width; c++) {
        sf_sums_add_product(sums, first + c, self->terms->fills[c], gap.high);
        sf_sums_add(sums, first + c, self->terms->fills[c] * gap.low);
    }
}

void sf_dot_columns(const sf_kernels *kernels, const sf_linear_terms *terms, const sf_tile *tile,
                    const double *used, const double *high, const double *low, sf_sums *sums,
                    size_t first)
{
    const used_rows self = {kernels, terms, tile, used};
    const sf_design *design = &terms->design;
    double space[SF_MAX_TILE_ROWS];
    for (size_t b = 0; b < design->block_count; b++) {
        const sf_design_block *block = &design->blocks[b];
        if (block->is_keyed) dot_keyed(&self, block, high, low, sums, first);
        for (size_t c = block->first; !block->is_keyed && c < block->first + block->width; c++)
            add_pair(sums, first + c,
                     kernels->long_dot(used_column(&self, c, space), high, low, tile->padded));
    }
    add_pair(sums, first + design->count, kernels->long_dot(used, high, low, tile->padded));
}
