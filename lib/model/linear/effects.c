#include "model/linear/effects.h"

#include <stdlib.h>

#include "core/memory.h"

struct sf_effect_table {
    sf_group_index *index;
    const double *values;
};

static sf_status load_table(const sf_record *results, const char *name, const sf_schema *schema,
                            struct sf_effect_table *table, sf_error *error)
{
    const sf_record *group = sf_record_find(sf_record_find(results, SF_EFFECTS_GROUP), name);
    const size_t column = sf_schema_find(schema, schema->first_key, schema->key_count, name);
    if (!group || column == SF_NOT_FOUND) return sf_record_reject(SF_EFFECTS_GROUP, error);
    const sf_strings kinds = sf_record_texts(group, "kinds", error);
    const bool is_text = schema->columns[column].kind == SF_TEXT;
    if (kinds.count == 1 && is_text != (strcmp(*kinds.items, sf_key_kind_name(SF_TEXT_KEY)) == 0))
        return sf_fail(error, SF_INVALID,
                       "the column '%s' is %s, but its fixed effects were fitted to %s; make them "
                       "agree (for CSV, with 'shardfit import --like')",
                       name, is_text ? "text" : "numeric", is_text ? "numbers" : "text");
    sf_groups levels;
    sf_groups_load(group, schema->columns + column, 1, &levels, error);
    if (!error->status) sf_groups_match(&levels, schema->columns + column, error);
    const sf_record *values = sf_record_get(group, "values", SF_DOUBLES, levels.count, error);
    if (!error->status)
        *table = (struct sf_effect_table){sf_group_index_create(&levels, schema, column),
                                          values->doubles};
    sf_groups_clear(&levels);
    return error->status;
}

sf_status sf_effects_load(const sf_record *results, const sf_schema *schema, sf_effects *effects,
                          sf_error *error)
{
    const sf_strings names = sf_record_texts(results, SF_ABSORBED_PATH, error);
    *effects = (sf_effects){names.count, sf_alloc(names.count, sizeof *effects->tables)};
    for (size_t s = 0; !error->status && s < names.count; s++)
        load_table(results, names.items[s], schema, &effects->tables[s], error);
    return error->status;
}

void sf_effects_free(sf_effects *effects)
{
    for (size_t s = 0; s < effects->count; s++) sf_group_index_destroy(effects->tables[s].index);
    free(effects->tables);
}

void sf_effects_add(const sf_effects *effects, const sf_tile *tile, double *margins)
{
    for (size_t s = 0; s < effects->count; s++) {
        const struct sf_effect_table *table = &effects->tables[s];
        sf_group levels[SF_MAX_TILE_ROWS];
        sf_group_index_find(table->index, tile, levels);
        for (size_t r = 0; r < tile->rows; r++)
            margins[r] = levels[r] == SF_NO_GROUP ? NAN : margins[r] + table->values[levels[r]];
    }
}
