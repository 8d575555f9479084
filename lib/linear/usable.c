#include "linear/usable.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "model/target.h"

sf_status sf_refuse_incomplete(const sf_table *table, const sf_tile *tile, size_t column, size_t r,
                               sf_error *error)
{
    sf_fail(error, SF_INVALID, "the value is missing, and [linear] incomplete is 'error'");
    return sf_table_blame(table, column, sf_tile_row(tile, r), error);
}

/* Looks at a row that has a missing or a huge value in some of the `doubtful` columns, and returns
 * whether it can be used. Which of them lacks a value cannot be foreseen, so that takes no branch.
 */
static bool inspect_row(const sf_table *table, const sf_row_demands *demands, const sf_tile *tile,
                        const size_t *doubtful, size_t count, size_t r, sf_error *error)
{
    const bool refuses = demands->incomplete == SF_INCOMPLETE_ERROR;
    int64_t *lacking = demands->lacking, missing = 0;
    for (size_t k = 0; k < count; k++) {
        const size_t column = demands->columns[doubtful[k]];
        const double value = sf_tile_column(tile, column)[r];
        const int64_t lacks = isnan(value) != 0;
        missing += lacks;
        if (lacking) lacking[doubtful[k]] += lacks;
        if (fabs(value) > SF_LARGEST_VALUE)
            return !sf_rows_refuse_size(table, tile, column, r, error);
        if (refuses && lacks) return !sf_refuse_incomplete(table, tile, column, r, error);
    }
    return missing == 0 || demands->incomplete == SF_INCOMPLETE_MEAN;
}

/* Returns how many rows have a weight. Mostly each weighs 0 or 1, and is its own root. */
static int64_t take_roots(const sf_kernels *kernels, const sf_tile *tile, const double *weights,
                          double *restrict roots)
{
    const size_t rows = tile->rows;
    for (size_t r = 0; r < rows; r++) roots[r] = weights ? weights[r] : 1;
    for (size_t r = rows; r < tile->padded; r++) roots[r] = 0;
    const sf_size_range sizes = kernels->size_range(roots, rows);
    for (size_t r = 0; (sizes.least != 1 || sizes.greatest != 1) && r < rows; r++)
        roots[r] = copysign(sqrt(fabs(roots[r])), roots[r]);
    return sf_count_nonzero(roots, rows);
}

sf_row_counts sf_choose_rows(const sf_context *context, const sf_row_demands *demands,
                             const sf_tile *tile, const double *weights, double *roots,
                             sf_error *error)
{
    sf_row_counts counts = {.used = take_roots(context->kernels, tile, weights, roots)};
    double largest[SF_MAX_TILE_ROWS];
    size_t *doubtful = NULL, doubts = 0;
    for (size_t i = 0; i < demands->count; i++) {
        const double *values = sf_tile_column(tile, demands->columns[i]);
        if (context->kernels->sum_sizes(values, tile->padded) <= SF_LARGEST_VALUE) continue;
        if (!doubtful) {
            memset(largest, 0, tile->padded * sizeof *largest);
            doubtful = sf_alloc(demands->count, sizeof *doubtful);
        }
        doubtful[doubts++] = i;
        context->kernels->track_largest(values, tile->padded, largest);
    }

    for (size_t r = 0; doubtful && r < tile->rows && !error->status; r++) {
        if (roots[r] == 0 || largest[r] <= SF_LARGEST_VALUE ||
            inspect_row(context->table, demands, tile, doubtful, doubts, r, error))
            continue;
        roots[r] = 0;
        counts.used--;
        counts.dropped++;
    }
    free(doubtful);
    return counts;
}

double sf_column_epsilon(const sf_column *source)
{
    return source->has_levels ? DBL_EPSILON : source->epsilon;
}

bool sf_is_tiny(double mean, double square)
{
    return !((square == 0 && mean == 0) || sqrt(square) >= 1 / SF_LARGEST_VALUE);
}

sf_status sf_check_not_tiny(const char *name, double mean, double square, sf_error *error)
{
    return sf_is_tiny(mean, square) ? sf_refuse_tiny_values(name, error) : SF_OK;
}

size_t sf_greatest_count(const int64_t *counts, size_t count)
{
    size_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        if (counts[i] > counts[greatest]) greatest = i;
    return greatest;
}
