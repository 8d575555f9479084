#include "rows/levels.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "table/columns/level_keys.h"
#include "table/table.h"

static double number_in(sf_word word)
{
    double value;
    memcpy(&value, word.bytes, sizeof value);
    return value;
}

/* Levels that were kept apart though they share a key need all their digits to stay so. */
static double naming_precision(const sf_column *column, const sf_dictionary *words)
{
    for (size_t level = 0; column->kind != SF_TEXT && level < words->count; level++) {
        const double value = number_in(sf_dictionary_word(words, level));
        if (sf_number_key(value, column->epsilon) != value) return DBL_EPSILON;
    }
    return column->epsilon;
}

static char *level_name(const sf_column *column, sf_word word, double epsilon)
{
    if (column->kind == SF_TEXT) return sf_text_copy(word.bytes);
    return sf_format_double(sf_shortest_number(number_in(word), epsilon));
}

void sf_levels_save(const sf_schema *schema, const sf_dictionary *sorted, int64_t *const *counts,
                    sf_record *group)
{
    const size_t count = schema->feature_count + schema->target_count, ends = count + 1;
    sf_record_put_integer(group, "features", (int64_t)schema->feature_count);
    char **columns = sf_record_array(group, "columns", SF_TEXTS, 1, &count)->texts;
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, &count)->texts;
    int64_t *starts = sf_record_integers(group, "starts", ends);
    for (size_t c = 0; c < count; c++) {
        columns[c] = sf_text_copy(schema->columns[c].name);
        kinds[c] = sf_text_copy(sf_column_kind_name(&schema->columns[c]));
        starts[c + 1] = starts[c] + (int64_t)sorted[c].count;
    }

    const size_t total = (size_t)starts[count];
    char **names = sf_record_array(group, "names", SF_TEXTS, 1, &total)->texts;
    int64_t *rows = sf_record_integers(group, "counts", total);
    for (size_t c = 0; c < count; c++) {
        const double epsilon = naming_precision(&schema->columns[c], &sorted[c]);
        for (size_t level = 0; level < sorted[c].count; level++) {
            *names++ =
                level_name(&schema->columns[c], sf_dictionary_word(&sorted[c], level), epsilon);
            *rows++ = counts[c][level];
        }
    }
}

bool sf_levels_are_text(const sf_levels *levels, size_t column)
{
    return strcmp(levels->kinds.items[column], "text") == 0;
}

bool sf_levels_apply_to(const sf_levels *levels, size_t column)
{
    return sf_levels_are_text(levels, column) ||
           strcmp(levels->kinds.items[column], "category") == 0;
}

static bool fill_dictionary(sf_levels *levels, size_t column)
{
    for (size_t level = 0; level < sf_levels_count(levels, column); level++) {
        const int64_t rows = levels->counts[(size_t)levels->starts[column] + level];
        if (!sf_levels_apply_to(levels, column) || rows < 0 || rows > SF_MAX_ROWS) return false;
        const char *name = sf_levels_name(levels, column, level);
        const double value = strtod(name, NULL);
        const sf_word word = sf_levels_are_text(levels, column) ? sf_word_of_text(name)
                                                                : sf_word_of(&value, sizeof value);
        if (sf_dictionary_add(&levels->dictionaries[column], word) != level) return false;
    }
    return true;
}

/* Adds the key of a word, and returns its number. */
static size_t add_key(sf_dictionary *keys, const sf_column *column, sf_word word)
{
    if (column->kind != SF_TEXT) {
        const double key = sf_number_key(number_in(word), column->epsilon);
        return sf_dictionary_add(keys, sf_word_of(&key, sizeof key));
    }
    char *key = sf_text_key(column, word.bytes, word.length);
    const size_t number = sf_dictionary_add(keys, key ? sf_word_of_text(key) : word);
    free(key);
    return number;
}

/* Levels that share a key keep their own words, since the model has told them apart. */
static void replace_by_keys(sf_dictionary *words, const sf_column *column)
{
    sf_dictionary keys = {0}, replaced = {0};
    size_t *numbers = sf_alloc(words->count, sizeof *numbers);
    size_t *sharers = sf_alloc(words->count, sizeof *sharers);
    for (size_t level = 0; level < words->count; level++) {
        numbers[level] = add_key(&keys, column, sf_dictionary_word(words, level));
        sharers[numbers[level]]++;
    }
    for (size_t level = 0; level < words->count; level++)
        sf_dictionary_add(&replaced, sharers[numbers[level]] > 1
                                         ? sf_dictionary_word(words, level)
                                         : sf_dictionary_word(&keys, numbers[level]));
    free(sharers);
    free(numbers);
    sf_dictionary_clear(&keys);
    sf_dictionary_clear(words);
    *words = replaced;
}

void sf_levels_match(sf_levels *levels, const sf_schema *schema)
{
    const size_t count = schema->feature_count + schema->target_count;
    for (size_t c = 0; c < sf_min(count, levels->columns.count); c++)
        replace_by_keys(&levels->dictionaries[c], &schema->columns[c]);
}

sf_status sf_levels_load(const sf_record *group, sf_levels *levels, sf_error *error)
{
    *levels = (sf_levels){.columns = sf_record_texts(group, "columns", error),
                          .kinds = sf_record_texts(group, "kinds", error),
                          .names = sf_record_texts(group, "names", error)};
    const size_t count = levels->columns.count;
    const sf_record *counts =
        sf_record_get(group, "counts", SF_INTEGERS, levels->names.count, error);
    levels->starts = sf_record_starts(group, "starts", count, levels->names.count, error);
    levels->feature_count = (size_t)sf_record_integer(group, "features", error);
    if (!counts || !levels->starts || levels->feature_count > count || levels->kinds.count != count)
        return sf_record_reject("levels", error);
    levels->counts = counts->integers;

    levels->dictionaries = sf_alloc(count, sizeof *levels->dictionaries);
    for (size_t c = 0; c < count; c++)
        if (!fill_dictionary(levels, c)) return sf_record_reject("levels", error);
    return SF_OK;
}

sf_status sf_levels_load_for(const sf_schema *schema, const sf_record *group, sf_levels *levels,
                             sf_error *error)
{
    if (sf_levels_load(group, levels, error)) return error->status;
    bool fits = levels->feature_count == schema->feature_count &&
                levels->columns.count == schema->feature_count + schema->target_count;
    for (size_t c = 0; fits && c < levels->columns.count; c++) {
        const sf_column *column = &schema->columns[c];
        fits = sf_unicode_same(levels->columns.items[c], column->name) &&
               sf_levels_apply_to(levels, c) == column->has_levels &&
               sf_levels_are_text(levels, c) == (column->kind == SF_TEXT);
    }
    if (!fits) return sf_record_reject("levels/columns", error);
    sf_levels_match(levels, schema);
    return SF_OK;
}

void sf_levels_clear(sf_levels *levels)
{
    for (size_t c = 0; levels->dictionaries && c < levels->columns.count; c++)
        sf_dictionary_clear(&levels->dictionaries[c]);
    free(levels->dictionaries);
    *levels = (sf_levels){0};
}
