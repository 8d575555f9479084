#include "rows/deriver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "rows/decode.h"
#include "rows/expression/evaluator.h"
#include "rows/program.h"

struct sf_deriver {
    const sf_table *table;
    const bool *wanted;
    sf_evaluator *evaluator;
    sf_vector *sources;    /* [sources] */
    double **outputs;      /* [formulas] */
    const uint8_t **flags; /* [formulas] */
};

static void want_formula(const sf_table *table, size_t column, bool *wanted)
{
    const size_t first = sf_schema_first_formula(&table->schema);
    const sf_formula *formula = sf_formulas_at(sf_program_formulas(table), column - first);
    wanted[column] = true;
    for (size_t i = 0; i < formula->columns.count; i++)
        wanted[table->schema.count + formula->columns.items[i]] = true;
    for (size_t i = 0; i < formula->definitions.count; i++)
        wanted[first + formula->definitions.items[i]] = true;
}

sf_deriver *sf_deriver_create(const sf_table *table, const sf_kernels *kernels, bool *wanted)
{
    const sf_schema *schema = &table->schema;
    for (size_t c = 0; c < schema->count; c++)
        if (wanted[c] && schema->columns[c].is_derived)
            want_formula(table, schema->columns[c].origin, wanted);
    if (sf_schema_has_filter(schema)) want_formula(table, sf_schema_width(schema) - 1, wanted);

    sf_deriver *deriver = sf_alloc(1, sizeof *deriver);
    *deriver =
        (sf_deriver){.table = table,
                     .wanted = wanted,
                     .evaluator = sf_evaluator_create(sf_program_formulas(table),
                                                      wanted + sf_schema_first_formula(schema),
                                                      table->tile_rows, kernels),
                     .sources = sf_alloc(schema->source_count, sizeof(sf_vector)),
                     .outputs = sf_alloc(schema->formula_count, sizeof(double *)),
                     .flags = sf_alloc(schema->formula_count, sizeof(uint8_t *))};
    return deriver;
}

void sf_deriver_destroy(sf_deriver *deriver)
{
    if (!deriver) return;
    sf_evaluator_destroy(deriver->evaluator);
    free(deriver->sources);
    free(deriver->outputs);
    free(deriver->flags);
    free(deriver);
}

double sf_deriver_bytes(const sf_table *table)
{
    sf_kernels kernels;
    sf_kernels_select("portable", &kernels, &(sf_error){0});
    sf_evaluator *evaluator =
        sf_evaluator_create(sf_program_formulas(table), NULL, table->tile_rows, &kernels);
    const size_t bytes = sf_evaluator_bytes(evaluator);
    sf_evaluator_destroy(evaluator);
    return (double)bytes;
}

sf_dictionary *sf_deriver_texts(sf_deriver *deriver)
{
    return sf_evaluator_texts(deriver->evaluator);
}

void sf_deriver_trim(sf_deriver *deriver)
{
    if (sf_texts_are_many(sf_deriver_texts(deriver))) sf_evaluator_forget_texts(deriver->evaluator);
}

/* Gives a column that stages see the result of its formula. */
static void take_result(sf_deriver *self, sf_tile *tile, size_t c)
{
    const sf_schema *schema = &self->table->schema;
    const sf_column *column = &schema->columns[c];
    const sf_vector result =
        sf_evaluator_result(self->evaluator, column->origin - sf_schema_first_formula(schema));
    double *values = tile->values + c * tile->stride;
    if (values != result.values) memcpy(values, result.values, tile->padded * sizeof *values);
    if (result.remainders)
        tile->remainders[c] = sf_copy(result.remainders, tile->padded, sizeof(double));
    if (!column->is_group || column->kind != SF_TEXT) return;
    for (size_t r = 0; r < tile->rows; r++)
        if (!isnan(values[r]))
            values[r] =
                sf_text_number(sf_dictionary_word(sf_deriver_texts(self), (size_t)values[r]));
}

/* The rows of validation files start a new block, whose size depends on the number of columns. */
static uint64_t row_number(const sf_table *table, sf_row row)
{
    const sf_row gap = table->rows[SF_VALIDATION].begin - table->rows[SF_INPUT].end;
    return (uint64_t)(row < table->rows[SF_INPUT].end ? row : row - gap);
}

void sf_deriver_run(sf_deriver *deriver, sf_tile *tile)
{
    const sf_schema *schema = &deriver->table->schema;
    const size_t first = sf_schema_first_formula(schema);
    for (size_t s = 0; s < schema->source_count; s++)
        deriver->sources[s] = (sf_vector){.values = sf_tile_column(tile, schema->count + s),
                                          .remainders = tile->remainders[schema->count + s]};
    for (size_t f = 0; f < schema->formula_count; f++)
        deriver->outputs[f] = tile->values + (first + f) * tile->stride;
    /* A result goes straight to the first column that takes it. */
    for (size_t c = schema->count; c-- > 0;)
        if (deriver->wanted[c] && schema->columns[c].is_derived)
            deriver->outputs[schema->columns[c].origin - first] = tile->values + c * tile->stride;
    sf_evaluator_run(deriver->evaluator, deriver->sources,
                     row_number(deriver->table, tile->first_row), tile->rows, deriver->outputs);

    for (size_t f = 0; f < schema->formula_count; f++)
        if (deriver->wanted[first + f])
            deriver->flags[f] = sf_evaluator_result(deriver->evaluator, f).flags;
    tile->flags = deriver->flags;
    for (size_t c = 0; c < schema->count; c++)
        if (deriver->wanted[c] && schema->columns[c].is_derived) take_result(deriver, tile, c);
}

static void copy_texts(const sf_dictionary *texts, sf_tile *tile, size_t c, size_t size)
{
    double *values = tile->values + c * tile->stride;
    for (size_t r = 0; r < tile->rows; r++) {
        const sf_word word = isnan(values[r]) ? (sf_word){.bytes = ""}
                                              : sf_dictionary_word(texts, (size_t)values[r]);
        values[r] = (double)word.length;
        if (word.length <= size) memcpy(tile->cells[c] + r * size, word.bytes, word.length);
    }
}

/* A cell that an integer type cannot hold is left as it is: whoever copies has measured the column
 * first, and has made it one of doubles. Returns false if a double would lose digits. */
static bool copy_number(sf_storage storage, double value, double remainder, char *cell)
{
    if (storage == SF_FLOAT64) {
        memcpy(cell, &value, sizeof value);
        return remainder == 0 || isnan(value);
    }
    if (!sf_fits_int64(value, remainder)) return true;
    const int64_t integer = (int64_t)((long double)value + remainder);
    if (storage == SF_INT64)
        memcpy(cell, &integer, sizeof integer);
    else
        *cell = (char)integer;
    return true;
}

sf_status sf_deriver_copy(sf_deriver *deriver, sf_tile *tile, size_t c, sf_error *error)
{
    const sf_column *column = &deriver->table->schema.columns[c];
    if (column->kind == SF_TEXT) {
        copy_texts(sf_deriver_texts(deriver), tile, c, column->size);
        return SF_OK;
    }
    const double *values = sf_tile_column(tile, c), *remainders = tile->remainders[c];
    for (size_t r = 0; r < tile->rows; r++) {
        if (copy_number(column->storage, values[r], remainders ? remainders[r] : 0,
                        tile->cells[c] + r * column->size))
            continue;
        sf_fail(error, SF_INVALID,
                "a double cannot hold this integer, and an int64 cannot hold the whole column; "
                "give its missing values a number with fill(), or keep its sources");
        return sf_table_blame(deriver->table, c, sf_tile_row(tile, r), error);
    }
    return SF_OK;
}
