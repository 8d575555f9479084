#include "rows/holdout.h"

#include <float.h>
#include <math.h>

#include "core/bits.h"

sf_status sf_holdout_check(const sf_holdout *holdout, const sf_schema *schema, sf_error *error)
{
    if (!holdout->outcomes || !sf_schema_has_divider(schema)) return SF_OK;
    const sf_column *column = &schema->columns[schema->count - 1];
    if (column->kind == SF_TEXT && holdout->outcomes != SF_EQUAL &&
        holdout->outcomes != (SF_BELOW | SF_ABOVE))
        return sf_fail(
            error, SF_INVALID,
            "[validation] where: the column '%s' is text, which is compared only by == and !=",
            column->name);
    if (column->kind != SF_TEXT && isnan(holdout->number))
        return sf_fail(error, SF_INVALID,
                       "[validation] where: the column '%s' is numeric; compare it with a number, "
                       "true, false, or a date such as 2024-11-30",
                       column->name);
    return SF_OK;
}

/* A float32 0.1 equals the 0.1 that a user types. A missing value satisfies no comparison. */
static void compare(const sf_holdout *holdout, const sf_column *column, const double *values,
                    size_t count, bool *held)
{
    const bool narrow = column->kind != SF_TEXT && column->epsilon > DBL_EPSILON;
    const double operand = column->kind == SF_TEXT ? holdout->text
                           : narrow                ? sf_as_stored(holdout->number, column->epsilon)
                                                   : holdout->number;
    for (size_t r = 0; r < count; r++) {
        const double value = narrow ? sf_as_stored(values[r], column->epsilon) : values[r];
        held[r] = holdout->outcomes & (value < operand    ? SF_BELOW
                                       : value > operand  ? SF_ABOVE
                                       : value == operand ? SF_EQUAL
                                                          : 0);
    }
}

/* An integer that a double holds has the hash of that double. */
static uint64_t hash_group(double value, double remainder)
{
    if (isnan(value)) return 0;
    const uint64_t hash = sf_mix(sf_key_of(value));
    return remainder == 0 ? hash : sf_random(hash, sf_key_of(remainder));
}

void sf_holdout_mark(const sf_holdout *holdout, const sf_table *table, const sf_tile *tile,
                     bool *held)
{
    const sf_schema *schema = &table->schema;
    const double *values =
        sf_schema_has_divider(schema) ? sf_tile_column(tile, schema->count - 1) : NULL;
    if (values && holdout->outcomes) {
        compare(holdout, &schema->columns[schema->count - 1], values, tile->padded, held);
    } else if (holdout->fraction == 0) {
        memset(held, tile->first_row >= table->rows[SF_INPUT].end, tile->padded);
    } else {
        const double *remainders = values && schema->columns[schema->count - 1].is_group
                                       ? tile->remainders[schema->count - 1]
                                       : NULL;
        for (size_t r = 0; r < tile->padded; r++) {
            const uint64_t group = values ? hash_group(values[r], remainders ? remainders[r] : 0)
                                          : (uint64_t)tile->first_row + r;
            held[r] = sf_random_uniform((uint64_t)holdout->seed, group) < holdout->fraction;
        }
    }
}
