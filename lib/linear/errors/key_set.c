#include "linear/errors/key_set.h"

#include <assert.h>

sf_key_set sf_key_set_create(const sf_context *context, sf_strings names, const char *setting)
{
    const sf_schema *schema = &context->table->schema;
    const size_t first = sf_schema_find_named(schema, *names.items, true);
    for (size_t k = 0; k < names.count; k++)
        assert(sf_schema_find_named(schema, names.items[k], true) == first + k);
    return (sf_key_set){.context = context,
                        .first = first,
                        .scan = sf_key_scan_create(context, first, names.count, setting)};
}

void sf_key_set_free(sf_key_set *set)
{
    sf_group_index_destroy(set->index);
    sf_key_scan_destroy(set->scan);
}

sf_status sf_key_set_settle(sf_key_set *set, sf_error *error)
{
    if (sf_key_scan_check(set->scan, error)) return error->status;
    set->groups = sf_key_scan_groups(set->scan);
    set->index = sf_group_index_create(set->groups, &set->context->table->schema, set->first);
    return SF_OK;
}

sf_status sf_key_set_find(const sf_key_set *set, const sf_tile *tile, const double *marks,
                          sf_group *groups, sf_error *error)
{
    sf_group_index_find(set->index, tile, groups);
    for (size_t r = 0, count = 0; r < tile->rows; r++) {
        if (marks[r] == 0) continue;
        groups[count++] = groups[r];
        if (groups[r] != SF_NO_GROUP) continue;
        sf_fail(error, SF_INVALID, "the value was not there when the table was first read");
        return sf_table_blame(set->context->table, set->first, sf_tile_row(tile, r), error);
    }
    return SF_OK;
}
