#include "table/columns/missing_values.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "table/columns/level_keys.h"

static void add_missing_number(sf_column *column, double number)
{
    column->missing_numbers =
        sf_grow(column->missing_numbers, column->missing_number_count, sizeof number);
    column->missing_numbers[column->missing_number_count++] = number;
}

/* Returns false for what a numeric column cannot hold. */
static bool add_missing_value(sf_column *column, const char *value)
{
    double number;
    if (column->kind == SF_TEXT) {
        sf_strings_take(&column->missing_texts, sf_unicode_compose(value));
        column->composes_missing |= !sf_unicode_is_ascii(value);
    } else if (sf_parse_double(value, &number)) {
        add_missing_number(column, number);
        if (sf_marker_twin(number) != number) add_missing_number(column, sf_marker_twin(number));
        sf_exact_markers_add_text(&column->exact_missing, value);
    } else {
        return false;
    }
    return true;
}

static bool is_a_name(const sf_schema *schema, const sf_catalogue *catalogue, const char *pattern)
{
    return (catalogue
                ? sf_catalogue_find(catalogue, pattern)
                : sf_schema_find(schema, 0, sf_schema_width(schema), pattern)) != SF_NOT_FOUND;
}

static void apply_item(sf_schema *schema, const sf_catalogue *catalogue, const char *item,
                       bool strict, sf_error *error)
{
    const char *colon = strchr(item, ':');
    size_t length = colon ? (size_t)(colon - item) : 0;
    while (length > 0 && item[length - 1] == ' ') length--;
    char *pattern = colon ? sf_format("%.*s", (int)length, item) : sf_text_copy("*");
    const char *value = colon ? colon + 1 + strspn(colon + 1, " ") : item;

    const sf_index_list found =
        strict ? sf_catalogue_match(catalogue, pattern, SF_GLOBS) : (sf_index_list){0};
    if (!found.count && strict) sf_catalogue_refuse(catalogue, pattern, "[input] missing", error);
    const bool exact = colon && is_a_name(schema, catalogue, pattern);
    const bool is_for_all = !exact && strcmp(pattern, "*") == 0;
    size_t matched = 0, taken = 0;
    for (size_t c = 0; c < sf_schema_width(schema); c++) {
        sf_column *column = &schema->columns[c];
        if (column->is_derived && (is_for_all || column->is_holdout || column->is_filter)) continue;
        if (!(exact ? sf_unicode_same : sf_glob_matches)(pattern, column->name)) continue;
        matched++;
        taken += add_missing_value(column, value);
    }
    if (strict && colon && matched > 0 && taken == 0 && strpbrk(value, "0123456789"))
        sf_fail(error, SF_INVALID,
                "[input] missing has '%.200s', and the column is numeric; put commas between "
                "numbers, each with its column",
                item);
    free(found.items);
    free(pattern);
}

sf_status sf_missing_values_apply(sf_schema *schema, const sf_catalogue *catalogue,
                                  const sf_strings *items, bool strict, sf_error *error)
{
    for (size_t i = 0; i < items->count; i++)
        apply_item(schema, catalogue, items->items[i], strict, error);
    return error->status;
}

void sf_schema_add_missing(sf_schema *schema, const sf_strings *items)
{
    sf_missing_values_apply(schema, NULL, items, false, &(sf_error){0});
}
