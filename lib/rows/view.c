#include "rows/view.h"

#include <math.h>
#include <string.h>

#include "core/bits.h"

sf_status sf_rows_refuse_size(const sf_table *table, const sf_tile *tile, size_t column, size_t r,
                              sf_error *error)
{
    sf_fail(
        error, SF_INVALID,
        "%g is beyond the ±%g that a model takes; list it under [input] missing, or rescale the "
        "column",
        sf_tile_column(tile, column)[r], SF_LARGEST_VALUE);
    return sf_table_blame(table, column, sf_tile_row(tile, r), error);
}

static bool is_weight(double weight, bool is_signed)
{
    const double size = is_signed ? fabs(weight) : weight;
    return (size == 0) | ((size >= 1 / SF_LARGEST_WEIGHT) & (size <= SF_LARGEST_WEIGHT));
}

/* The tests of a whole tile are on the bits, which sort as sizes do, so that they vectorise on any
 * CPU. The top bit of a difference tells that it is negative. */

/* Whether some value is NaN, or larger in size than `limit`. */
static bool is_any_beyond(const double *values, size_t count, double limit)
{
    uint64_t faults = 0;
    for (size_t r = 0; r < count; r++) faults |= sf_bits_of(limit) - sf_bits_of(fabs(values[r]));
    return faults >> 63;
}

int64_t sf_count_nonzero(const double *weights, size_t count)
{
    uint64_t nonzero = 0;
    for (size_t r = 0; r < count; r++) nonzero += -sf_bits_of(fabs(weights[r])) >> 63;
    return (int64_t)nonzero;
}

/* False unless every one passes is_weight. */
static bool are_weights(const double *weights, size_t count, bool is_signed)
{
    const uint64_t least = sf_bits_of(1 / SF_LARGEST_WEIGHT), most = sf_bits_of(SF_LARGEST_WEIGHT);
    uint64_t faults = 0;
    for (size_t r = 0; r < count; r++) {
        const uint64_t size = sf_bits_of(weights[r]) & UINT64_MAX >> is_signed;
        faults |= size | (most - size) | ((size - least) & -size);
    }
    return !(faults >> 63);
}

static sf_status refuse_weight(const sf_table *table, double weight, sf_row row, sf_error *error)
{
    if (isnan(weight))
        sf_fail(error, SF_INVALID, "the weight is missing; give 0 to a row that should not count");
    else if (is_weight(weight, true))
        sf_fail(error, SF_INVALID,
                "the weight is %g; only histograms take negative weights, and with [input] "
                "signed_weights = true also stats and least squares. For anything else, weigh by a "
                "column that [columns] defines as abs(w)",
                weight);
    else
        sf_fail(error, SF_INVALID, "the weight is %g; a weight is 0, or from %g to %g in size",
                weight, 1 / SF_LARGEST_WEIGHT, SF_LARGEST_WEIGHT);
    return sf_table_blame(table, table->schema.weight, row, error);
}

static const double *checked_weights(const sf_table *table, const sf_tile *tile, bool is_signed,
                                     sf_error *error)
{
    const double *weights = sf_tile_column(tile, table->schema.weight);
    if (are_weights(weights, tile->rows, is_signed)) return weights;
    for (size_t r = 0; r < tile->rows; r++) {
        if (is_weight(weights[r], is_signed)) continue;
        refuse_weight(table, weights[r], sf_tile_row(tile, r), error);
        return NULL;
    }
    return weights;
}

const double *sf_rows_weights(const sf_table *table, const sf_tile *tile, sf_error *error)
{
    return checked_weights(table, tile, false, error);
}

const double *sf_rows_signed_weights(const sf_table *table, const sf_tile *tile, sf_error *error)
{
    return checked_weights(table, tile, true, error);
}

/* Names the first row at fault; `weights` are 0 where a target is missing. */
static sf_status refuse_rows(const sf_table *table, const sf_tile *tile, const double *weights,
                             sf_error *error)
{
    const sf_schema *schema = &table->schema;
    for (size_t r = 0; r < tile->rows; r++) {
        if (!is_weight(weights[r], table->selection->signed_weights))
            return refuse_weight(table, weights[r], sf_tile_row(tile, r), error);
        for (size_t c = schema->target;
             weights[r] != 0 && c < schema->target + schema->target_count; c++)
            if (fabs(sf_tile_column(tile, c)[r]) > SF_LARGEST_VALUE)
                return sf_rows_refuse_size(table, tile, c, r, error);
    }
    return SF_OK;
}

static sf_status check_offsets(const sf_table *table, const sf_tile *tile, const double *weights,
                               sf_error *error)
{
    const size_t column = table->schema.offset;
    const double *offsets = sf_tile_column(tile, column);
    for (size_t r = 0; r < tile->rows; r++) {
        if (fabs(offsets[r]) <= SF_LARGEST_VALUE || weights[r] == 0) continue;
        if (!isnan(offsets[r])) return sf_rows_refuse_size(table, tile, column, r, error);
        sf_fail(error, SF_INVALID, "the offset is missing; leave such rows out with [input] where");
        return sf_table_blame(table, column, sf_tile_row(tile, r), error);
    }
    return SF_OK;
}

sf_status sf_rows_weigh(const sf_table *table, const sf_holdout *holdout, const sf_tile *tile,
                        double *restrict training, double *restrict validation, sf_error *error)
{
    const sf_schema *schema = &table->schema;
    const size_t count = tile->padded;
    const double *weights =
        schema->weight == SF_NOT_FOUND ? NULL : sf_tile_column(tile, schema->weight);
    for (size_t r = 0; r < count; r++) training[r] = weights ? weights[r] : 1;
    double doubtful = 0;
    for (size_t c = schema->target; c < schema->target + schema->target_count; c++) {
        const double *targets = sf_tile_column(tile, c);
        if (!is_any_beyond(targets, count, SF_LARGEST_VALUE)) continue;
#pragma omp simd reduction(+ : doubtful)
        for (size_t r = 0; r < count; r++) {
            training[r] = isnan(targets[r]) ? 0 : training[r];
            doubtful += fabs(targets[r]) > SF_LARGEST_VALUE ? 1 : 0;
        }
    }
    doubtful += weights && !are_weights(training, tile->rows, table->selection->signed_weights);
    if (doubtful > 0 && refuse_rows(table, tile, training, error)) return error->status;
    if (schema->offset != SF_NOT_FOUND && check_offsets(table, tile, training, error))
        return error->status;

    bool held[SF_MAX_TILE_ROWS];
    sf_holdout_mark(holdout, table, tile, held);
    if (!memchr(held, true, count)) {
        memset(validation, 0, count * sizeof *validation);
        return SF_OK;
    }
    for (size_t r = 0; r < count; r++) {
        validation[r] = held[r] ? training[r] : 0;
        training[r] -= validation[r];
    }
    return SF_OK;
}
