#include "stage/stage.h"

#include "core/memory.h"

size_t *sf_numeric_columns(const sf_schema *schema, size_t *count)
{
    size_t *columns = sf_alloc(schema->count, sizeof *columns);
    *count = 0;
    for (size_t c = 0; c < schema->count; c++)
        if (!schema->columns[c].has_levels && sf_column_is_variable(&schema->columns[c]))
            columns[(*count)++] = c;
    return columns;
}

void sf_put_column_names(sf_record *group, const char *path, const sf_schema *schema,
                         const size_t *columns, size_t count)
{
    char **names = sf_record_array(group, path, SF_TEXTS, 1, &count)->texts;
    for (size_t i = 0; i < count; i++) names[i] = sf_text_copy(schema->columns[columns[i]].name);
}

bool sf_has_level_columns(const sf_schema *schema)
{
    for (size_t c = 0; c < schema->count; c++)
        if (schema->columns[c].has_levels) return true;
    return false;
}
