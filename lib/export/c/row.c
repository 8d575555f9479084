#include "export/c/row.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "export/c/derived.h"
#include "export/c/syntax.h"

struct sf_c_row {
    const sf_schema *schema;
    sf_dictionary words;
    sf_dictionary input_names;
    size_t *input_values;   /* [input_names.count] */
    size_t input_counts[2]; /* of the numbers and of the texts */
    sf_buffer name_lists[2];
    size_t value_count, variable_count;
    sf_c_derived derived;
    sf_buffer arrays, input_table, variable_table;
};

static double number_of_text(sf_c_row *row, const char *text)
{
    return (double)sf_dictionary_add(&row->words, sf_word_of_text(text));
}

/* The value of a stored column, which may be both a feature and a source of formulas. */
static size_t add_input(sf_c_row *row, const sf_column *column)
{
    const size_t known = row->input_names.count,
                 input = sf_dictionary_add(&row->input_names, sf_word_of_text(column->name));
    if (input < known) return row->input_values[input];
    const size_t value = row->value_count++;
    row->input_values = sf_grow(row->input_values, known, sizeof value);
    row->input_values[input] = value;

    const size_t markers = column->missing_texts.count + column->missing_number_count;
    char *name = markers ? sf_format("markers_%zu", input) : sf_text_copy("NULL");
    if (markers) {
        sf_c_put(&row->arrays, "static const double %s[] = {", name);
        for (size_t i = 0; i < column->missing_texts.count; i++)
            sf_c_item(&row->arrays, "%.0f", number_of_text(row, column->missing_texts.items[i]));
        sf_c_put_doubles(&row->arrays, column->missing_numbers, column->missing_number_count);
    }
    const bool is_text = column->kind == SF_TEXT;
    sf_c_item(&row->input_table, "{%zu, %s, %zu, %zu, %s}", value, is_text ? "true" : "false",
              row->input_counts[is_text]++, markers, name);
    sf_c_put_name(&row->name_lists[is_text], column->name, column->meaning.facets[SF_UNITS]);
    free(name);
    return value;
}

static size_t add_source(void *context, size_t source)
{
    sf_c_row *row = context;
    return add_input(row, &row->schema->columns[row->schema->count + source]);
}

sf_c_row *sf_c_row_create(const sf_schema *schema, const sf_formulas *formulas)
{
    sf_c_row *row = sf_alloc(1, sizeof *row);
    row->schema = schema;
    row->derived = sf_c_derived_create(formulas, (sf_c_values){&row->value_count, add_source, row},
                                       &row->words);
    sf_c_put(&row->input_table, "static const input inputs[] = {");
    sf_c_put(&row->variable_table, "static const variable variables[] = {");
    return row;
}

void sf_c_row_destroy(sf_c_row *row)
{
    sf_c_derived_free(&row->derived);
    sf_dictionary_clear(&row->words);
    sf_dictionary_clear(&row->input_names);
    free(row->name_lists[0].data);
    free(row->name_lists[1].data);
    free(row->input_values);
    free(row->arrays.data);
    free(row->input_table.data);
    free(row->variable_table.data);
    free(row);
}

static size_t add_value(sf_c_row *row, size_t c, sf_error *error)
{
    const sf_column *column = &row->schema->columns[c];
    return column->is_derived ? sf_c_derived_add(&row->derived, column->name, error)
                              : add_input(row, column);
}

size_t sf_c_row_add_number(sf_c_row *row, size_t column, sf_error *error)
{
    sf_c_item(&row->variable_table, "{%zu, 0, NULL, NULL, -1, AS_IT_IS, 0}",
              add_value(row, column, error));
    return row->variable_count++;
}

typedef struct {
    double key; /* NaN for the level of missing values */
    size_t level;
} keyed_level;

static int compare_keys(const void *a, const void *b)
{
    return sf_key_value_compare((sf_key_value){.number = ((const keyed_level *)a)->key},
                                (sf_key_value){.number = ((const keyed_level *)b)->key});
}

/* Frees the levels. `rounding` is one of those in runtime/prelude.in. */
static size_t add_coded(sf_c_row *row, size_t column, keyed_level *levels, size_t count,
                        const char *rounding, sf_error *error)
{
    const size_t index = row->variable_count++, value = add_value(row, column, error);
    qsort(levels, count, sizeof *levels, compare_keys);
    long missing_level = -1;
    if (count && isnan(levels[count - 1].key)) missing_level = (long)levels[--count].level;
    sf_c_put(&row->arrays, "static const double keys_%zu[] = {", index);
    for (size_t i = 0; i < count; i++)
        sf_c_item(&row->arrays, "%s", sf_c_double(levels[i].key).text);
    sf_c_close(&row->arrays);
    sf_c_put(&row->arrays, "static const int levels_%zu[] = {", index);
    for (size_t i = 0; i < count; i++) sf_c_item(&row->arrays, "%zu", levels[i].level);
    sf_c_close(&row->arrays);
    sf_c_item(&row->variable_table, "{%zu, %zu, keys_%zu, levels_%zu, %ld, %s, %s}", value, count,
              index, index, missing_level, rounding,
              sf_c_double(row->schema->columns[column].epsilon).text);
    free(levels);
    return index;
}

size_t sf_c_row_add_levels(sf_c_row *row, size_t column, const sf_dictionary *levels,
                           sf_error *error)
{
    const bool is_text = row->schema->columns[column].kind == SF_TEXT;
    keyed_level *keyed = sf_alloc(levels->count, sizeof *keyed);
    for (size_t level = 0; level < levels->count; level++) {
        const char *bytes = sf_dictionary_word(levels, level).bytes;
        keyed[level].level = level;
        if (is_text)
            keyed[level].key = number_of_text(row, bytes);
        else
            memcpy(&keyed[level].key, bytes, sizeof(double));
    }
    return add_coded(row, column, keyed, levels->count, is_text ? "AS_IT_IS" : "AS_LEVEL", error);
}

size_t sf_c_row_add_key(sf_c_row *row, size_t column, const sf_key *key, sf_error *error)
{
    keyed_level *keyed = sf_alloc(key->count, sizeof *keyed);
    for (size_t code = 0; code < key->count; code++) {
        const sf_key_value value = sf_key_at(key, code);
        if (value.remainder != 0)
            sf_fail(error, SF_INVALID,
                    "'%s' has integers beyond 2^53, and the C file takes numbers as doubles; "
                    "store them as text, or use predict",
                    row->schema->columns[column].name);
        keyed[code] = (keyed_level){sf_key_value_is_missing(value) ? NAN
                                    : value.text                   ? number_of_text(row, value.text)
                                                                   : value.number,
                                    code};
    }
    return add_coded(row, column, keyed, key->count,
                     key->kind == SF_FLOAT32_KEY ? "AS_FLOAT32" : "AS_IT_IS", error);
}

void sf_c_row_write_names(sf_c_row *row, sf_buffer *source)
{
    for (int is_text = 0; is_text < 2; is_text++) {
        sf_c_put(source, "const char *const shardfit_%s_names[] = {\n",
                 is_text ? "text" : "number");
        sf_c_put_part(source, &row->name_lists[is_text]);
        sf_c_put(source, "    0};\n");
    }
}

typedef struct {
    char *text;
    size_t number;
} spelling;

static int compare_spellings(const void *a, const void *b)
{
    return strcmp(((const spelling *)a)->text, ((const spelling *)b)->text);
}

/* The file composes no Unicode, so it lists the decomposed form of each word too. */
static void write_words(const sf_dictionary *words, sf_buffer *source)
{
    spelling *spellings = sf_alloc(2 * words->count, sizeof *spellings);
    size_t count = 0;
    for (size_t number = 0; number < words->count; number++) {
        const char *text = sf_dictionary_word(words, number).bytes;
        spellings[count++] = (spelling){sf_text_copy(text), number};
        char *decomposed = sf_unicode_decompose(text);
        if (sf_dictionary_find(words, sf_word_of_text(decomposed)) == SF_NOT_FOUND)
            spellings[count++] = (spelling){decomposed, number};
        else
            free(decomposed);
    }
    qsort(spellings, count, sizeof *spellings, compare_spellings);
    sf_c_put(source, "enum { WORD_COUNT = %zu };\nstatic const word words[] = {", count);
    for (size_t i = 0; i < count; i++) {
        char *literal = sf_c_string(spellings[i].text);
        sf_c_item(source, "{%s, %zu}", literal, spellings[i].number);
        free(literal);
        free(spellings[i].text);
    }
    sf_c_close(source);
    free(spellings);
}

void sf_c_row_write(sf_c_row *row, sf_buffer *source)
{
    sf_c_derived_write(&row->derived, source);
    sf_c_put(source,
             "\nenum { NUMBER_COUNT = %zu, TEXT_COUNT = %zu, VALUE_COUNT = %zu, "
             "VARIABLE_COUNT = %zu };\n",
             row->input_counts[0], row->input_counts[1], row->value_count, row->variable_count);
    write_words(&row->words, source);
    sf_c_put_part(source, &row->arrays);
    sf_c_put_part(source, &row->input_table);
    sf_c_close(source);
    sf_c_put_part(source, &row->variable_table);
    sf_c_close(source);
}
