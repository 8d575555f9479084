#include "table/columns/schema.h"

#include <stdlib.h>

#include "core/unicode.h"

size_t sf_schema_find(const sf_schema *schema, size_t first, size_t count, const char *name)
{
    for (size_t c = first; c < first + count; c++)
        if (sf_unicode_same(schema->columns[c].name, name)) return c;
    return SF_NOT_FOUND;
}

size_t sf_schema_find_named(const sf_schema *schema, const char *name, bool as_key)
{
    for (size_t c = 0; c < schema->count; c++) {
        const sf_column *column = &schema->columns[c];
        if (column->is_named && column->is_key == as_key && sf_unicode_same(column->name, name))
            return c;
    }
    return SF_NOT_FOUND;
}

bool sf_column_may_round(const sf_column *column)
{
    return column->kind == SF_NUMBER && (column->is_derived || column->has_wide_integers);
}

void sf_schema_clear(sf_schema *schema)
{
    for (size_t c = 0; c < sf_schema_width(schema); c++) {
        free(schema->columns[c].name);
        sf_meaning_clear(&schema->columns[c].meaning);
        free(schema->columns[c].missing_numbers);
        free(schema->columns[c].exact_missing.items);
        sf_strings_clear(&schema->columns[c].missing_texts);
    }
    free(schema->columns);
    sf_strings_clear(&schema->dimensions);
    *schema = (sf_schema){0};
}

const char *sf_column_kind_name(const sf_column *column)
{
    if (column->kind == SF_TEXT) return "text";
    if (column->has_levels) return "category";
    return column->kind == SF_BOOLEAN ? "boolean" : "number";
}
