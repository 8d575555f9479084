#include "linear/gram/gram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "linear/gram/parts.h"

/* A shift is the mean of this many heavy rows: light ones may lie anywhere. */
enum { SHIFT_ROWS = 32 };

/* By default a rank joins the grid for each square of this side. */
enum { COLUMNS_PER_PROCESS = 512 };

void sf_gram_grid_shape(size_t columns, size_t ranks, size_t *grid_rows, size_t *grid_columns)
{
    const size_t side = sf_gram_is_wide(columns) ? columns / COLUMNS_PER_PROCESS : 1;
    const size_t processes = sf_min(ranks, side * side);
    *grid_rows = (size_t)sqrt((double)processes);
    *grid_columns = processes / *grid_rows;
}

double sf_gram_bytes(const sf_context *context, size_t columns, size_t ranks, double copies)
{
    size_t grid_rows, grid_columns;
    sf_gram_grid_shape(columns, ranks, &grid_rows, &grid_columns);
    const double matrix = (double)sizeof(double) * (double)columns * (double)columns /
                          (double)(grid_rows * grid_columns);
    return copies * matrix + (sf_gram_is_wide(columns)
                                  ? matrix + sf_gram_wide_bytes(context, columns, ranks)
                                  : sf_gram_exact_bytes(context, columns));
}

sf_gram *sf_gram_create(const sf_context *context, sf_gram_plan plan)
{
    return plan.wide ? sf_gram_wide_create(context, plan) : sf_gram_exact_create(context, plan);
}

void sf_gram_destroy(sf_gram *gram)
{
    if (gram) gram->kind->destroy(gram);
}

void sf_gram_fold(sf_gram *gram, const sf_rows *rows, const double *roots)
{
    gram->kind->fold(gram, rows, roots);
}

void sf_gram_flush(sf_gram *gram)
{
    if (gram->kind->flush) gram->kind->flush(gram);
}

void sf_gram_merge(sf_gram *gram)
{
    gram->kind->merge(gram);
}

void sf_gram_save(const sf_gram *gram, sf_record *state)
{
    gram->kind->save(gram, state);
}

sf_status sf_gram_absorb(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                         sf_error *error)
{
    /* The column of ones is last in both. */
    const size_t own = gram->plan.count;
    size_t *all = sf_alloc(own + 1, sizeof *all);
    for (size_t c = 0; c <= own; c++) all[c] = c == own ? count : origins ? origins[c] : c;
    gram->kind->absorb(gram, state, count, all, error);
    free(all);
    return error->status;
}

sf_gram_margins sf_gram_margins_of(const sf_gram *gram)
{
    const size_t count = gram->plan.count;
    sf_gram_margins margins = {0, sf_alloc(count, sizeof(double)), sf_alloc(count, sizeof(double)),
                               sf_alloc(count, sizeof(double)), sf_alloc(count, sizeof(double))};
    gram->kind->margins(gram, &margins);
    for (size_t c = 0; c < count; c++) {
        margins.squares[c] = fmax(margins.squares[c], 0);
        margins.variances[c] = fmax(margins.variances[c], 0);
    }
    return margins;
}

void sf_gram_margins_free(sf_gram_margins *margins)
{
    free(margins->means);
    free(margins->variances);
    free(margins->squares);
    free(margins->rounded_squares);
}

sf_matrix *sf_gram_products(const sf_gram *gram)
{
    return gram->kind->products(gram);
}

/* Exact for a constant column. Zero where the column is about centred, which makes deposits cheap.
 */
static double choose_shift(const double *values, const size_t *rows, size_t count)
{
    const double origin = values[*rows];
    double sum = 0, spread = 0;
    for (size_t i = 0; i < count; i++) sum += values[rows[i]] - origin;
    const double mean = origin + sum / (double)count;
    for (size_t i = 0; i < count; i++) spread += fabs(values[rows[i]] - mean);
    return fabs(mean) * (double)count <= spread ? 0 : mean;
}

double sf_gram_heaviest(const sf_tile *tile, const double *roots)
{
    uint64_t heaviest = 0; /* roots are not negative, so their bits order them */
    for (size_t r = 0; r < tile->padded; r++) heaviest = sf_max(heaviest, sf_bits_of(roots[r]));
    return sf_double_of(heaviest);
}

void sf_gram_choose_shifts(const sf_gram_plan *plan, const sf_tile *tile, const double *roots,
                           double *space, double *shifts)
{
    const double heaviest = sf_gram_heaviest(tile, roots);
    size_t rows[SHIFT_ROWS], count = 0;
    for (size_t r = 0; r < tile->rows && count < SHIFT_ROWS; r++)
        if (SF_ROOT_RATIO * roots[r] >= heaviest) rows[count++] = r;
    /* Only exact sums can move back to the origin. */
    const bool shifted = (plan->centred || !plan->wide) && !plan->divisor;
    for (size_t c = 0; count > 0 && c < plan->count; c++)
        shifts[c] =
            shifted ? choose_shift(plan->column(plan->context, tile, c, space), rows, count) : 0;
}

void sf_gram_fill_panel(const sf_gram *gram, const sf_tile *tile, const double *roots,
                        const double *shifts, double *panel, size_t stride)
{
    const sf_gram_plan *plan = &gram->plan;
    for (size_t c = 0; c < plan->count; c++, panel += stride) {
        gram->context->kernels->centre(plan->column(plan->context, tile, c, panel), roots,
                                       tile->padded, plan->divisor ? plan->shifts[c] : shifts[c],
                                       panel);
        const double factor = plan->divisor ? plan->factors[c] : 1;
        for (size_t r = 0; factor != 1 && r < tile->padded; r++) panel[r] *= factor;
    }
    memcpy(panel, roots, tile->padded * sizeof *roots);
}
