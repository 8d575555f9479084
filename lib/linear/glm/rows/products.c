#include "linear/glm/rows/products.h"

/* Held-out rows may have levels that no fitted row had, which count as missing. */
static void add_levels(const sf_glm *glm, const sf_glm_batch *batch, const sf_design_block *block,
                       const double *coefficients, double *restrict products)
{
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, &batch->tile, &space);
    const double *own = coefficients + block->first;
    const int64_t *roles = glm->terms->roles + block->first;
    const double if_missing = sf_linear_terms_fill(glm->terms, block, coefficients);
    for (size_t r = 0, count = batch->tile.padded, width = block->width; r < count; r++) {
        const size_t cell = (size_t)rows.cells[r];
        const bool is_seen = cell < width && !(batch->is_held_out && roles[cell] == SF_UNSEEN);
        products[r] += is_seen ? own[cell] * (rows.values ? rows.values[r] : 1) : if_missing;
    }
}

/* Columns whose coefficient is 0 are not read. */
static void multiply_output(const sf_glm *glm, const sf_glm_batch *batch, const double *parameters,
                            sf_workspace *space, double *products)
{
    const sf_design *design = &glm->terms->design;
    sf_shifted_columns columns = {space->columns, space->shifts, 0, batch->tile.padded};
    for (size_t i = 0; i < glm->dense_count; i++) {
        space->columns[columns.count] = batch->dense[i];
        space->shifts[columns.count] = glm->centres[glm->dense[i]];
        space->factors[columns.count] = parameters[glm->dense[i]];
        columns.count += parameters[glm->dense[i]] != 0;
    }
    const double intercept = parameters[glm->columns];
    for (size_t r = 0; r < columns.padded; r++) products[r] = intercept;
    glm->context->kernels->add_columns(columns, space->factors, products);
    for (size_t b = 0; glm->dense_count < glm->columns && b < design->block_count; b++)
        if (design->blocks[b].has_levels)
            add_levels(glm, batch, &design->blocks[b], parameters, products);
}

void sf_batch_multiply(const sf_glm *glm, const sf_glm_batch *batch, const double *parameters,
                       sf_workspace *space, double *products)
{
    for (size_t k = 0; k < glm->outputs; k++)
        multiply_output(glm, batch, parameters + k * (glm->columns + 1), space,
                        products + k * batch->tile.padded);
}

void sf_batch_substitute(const sf_glm *glm, sf_glm_batch *batch, sf_workspace *space)
{
    const sf_substitutions *all = &glm->substitutions;
    const sf_tile *tile = &batch->tile;
    for (size_t i = 0; all->count > 0 && i < glm->dense_count; i++) {
        double *own = tile->values + (batch->dense[i] - tile->values);
        for (size_t r = 0; r < tile->padded; r++) own[r] -= all->origins[glm->dense[i]];
    }
    for (size_t s = 0; s < all->count; s++) {
        multiply_output(glm, batch, all->vectors + s * all->width, space, space->margins);
        double *own = tile->values + (batch->dense[glm->places[all->columns[s]]] - tile->values);
        memcpy(own, space->margins, tile->padded * sizeof *own);
    }
}

static void dot_levels(const sf_glm *glm, const sf_glm_batch *batch, const sf_design_block *block,
                       const double *values, double *sums, double *squares)
{
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, &batch->tile, &space);
    double missing = 0;
    for (size_t r = 0, count = batch->tile.rows, width = block->width; r < count; r++) {
        const size_t cell = (size_t)rows.cells[r];
        const double entry = rows.values ? rows.values[r] : 1;
        if (cell == width) {
            missing += values[r];
            continue;
        }
        sums[block->first + cell] += values[r] * entry;
        if (squares) squares[block->first + cell] += values[r] * entry * entry;
    }
    for (size_t c = block->first; missing != 0 && c < block->first + block->width; c++) {
        const double fill = glm->terms->fills[c];
        sums[c] += missing * fill;
        if (squares) squares[c] += missing * fill * fill;
    }
}

void sf_batch_add_level_products(const sf_glm *glm, const sf_glm_batch *batch, const double *values,
                                 double *sums, double *squares)
{
    const sf_design *design = &glm->terms->design;
    for (size_t b = 0; glm->dense_count < glm->columns && b < design->block_count; b++)
        if (design->blocks[b].has_levels)
            dot_levels(glm, batch, &design->blocks[b], values, sums, squares);
}

void sf_batch_add_products(const sf_glm *glm, const sf_glm_batch *batch, const double *values,
                           sf_workspace *space, double *sums)
{
    const sf_shifted_columns columns = {batch->dense, space->shifts, glm->dense_count,
                                        batch->tile.padded};
    for (size_t i = 0; i < glm->dense_count; i++) space->shifts[i] = glm->centres[glm->dense[i]];
    for (size_t k = 0; k < glm->outputs; k++) {
        const double *own = values + k * columns.padded;
        double *own_sums = sums + k * (glm->columns + 1);
        glm->context->kernels->dot_columns(columns, own, space->factors);
        for (size_t i = 0; i < glm->dense_count; i++) own_sums[glm->dense[i]] += space->factors[i];
        sf_batch_add_level_products(glm, batch, own, own_sums, NULL);
        own_sums[glm->columns] += sf_padded_sum(own, columns.padded);
    }
}

double sf_padded_sum(const double *values, size_t padded)
{
    double lanes[SF_LANES] = {0}, sum = 0;
    for (size_t r = 0; r < padded; r += SF_LANES)
        for (size_t lane = 0; lane < SF_LANES; lane++) lanes[lane] += values[r + lane];
    for (size_t lane = 0; lane < SF_LANES; lane++) sum += lanes[lane];
    return sum;
}

double sf_batch_weigh(const sf_glm *glm, const sf_glm_batch *batch, sf_glm_point point,
                      const double *weights, sf_workspace *space, sf_family_rows *weighed)
{
    const sf_kernels *kernels = glm->context->kernels;
    const size_t padded = batch->tile.padded;
    sf_batch_multiply(glm, batch, point.parameters, space, space->margins);
    if (batch->offsets)
        for (size_t r = 0; r < padded; r++) space->margins[r] += batch->offsets[r];
    *weighed = (sf_family_rows){padded,       space->margins, batch->targets,   weights,
                                space->means, space->scores,  space->curvatures};
    if (glm->outputs > 1) return sf_multinomial_weigh(glm->outputs, kernels, weighed);
    return sf_distribution_weigh(point.distribution, point.curvature, kernels, weighed);
}
