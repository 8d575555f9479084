#include "linear/gram/panel.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/losses.h"

/* A shift is the mean of this many heavy rows: light ones may lie anywhere. */
enum { SHIFT_ROWS = 32 };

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
    double lanes[SF_LANES] = {0}, heaviest = 0;
    for (size_t r = 0; r < tile->padded; r += SF_LANES)
        for (size_t lane = 0; lane < SF_LANES; lane++)
            lanes[lane] = sf_at_least(roots[r + lane], lanes[lane]);
    for (size_t lane = 0; lane < SF_LANES; lane++) heaviest = sf_at_least(lanes[lane], heaviest);
    return heaviest;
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
    assert(tile->padded <= stride);
    for (size_t c = 0; c < plan->count; c++, panel += stride) {
        gram->context->kernels->centre(plan->column(plan->context, tile, c, panel), roots,
                                       tile->padded, plan->divisor ? plan->shifts[c] : shifts[c],
                                       panel);
        const double factor = plan->divisor ? plan->factors[c] : 1;
        for (size_t r = 0; factor != 1 && r < tile->padded; r++) panel[r] *= factor;
    }
    memcpy(panel, roots, tile->padded * sizeof *roots);
}
