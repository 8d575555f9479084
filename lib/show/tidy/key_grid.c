#include "show/tidy/key_grid.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "groups/groups.h"

static sf_status load_groups(const sf_record *group, sf_groups *groups, sf_error *error)
{
    const sf_strings names = sf_record_texts(group, "by", error);
    const sf_record *kinds = sf_record_get(group, "kinds", SF_TEXTS, names.count, error);
    if (!kinds) return error->status;
    sf_column *columns = sf_alloc(names.count, sizeof *columns);
    for (size_t k = 0; k < names.count; k++) {
        const bool is_text = strcmp(kinds->texts[k], sf_key_kind_name(SF_TEXT_KEY)) == 0;
        columns[k] = (sf_column){.name = names.items[k], .kind = is_text ? SF_TEXT : SF_NUMBER};
    }
    sf_groups_load(group, columns, names.count, groups, error);
    free(columns);
    return error->status;
}

static sf_grid_key key_of(const sf_groups *groups, size_t k)
{
    const sf_key *key = &groups->keys[k];
    size_t *examples = sf_alloc(key->count, sizeof *examples);
    for (size_t g = 0; g < groups->count; g++)
        examples[groups->codes[g * groups->key_count + k]] = g;
    return (sf_grid_key){key->count, examples,
                         key->kind != SF_TEXT_KEY && key->kind != SF_BOOLEAN_KEY};
}

sf_status sf_key_grid_load(const sf_record *results, sf_key_grid *grid, sf_error *error)
{
    sf_groups groups = {0};
    *grid = (sf_key_grid){0};
    if (load_groups(sf_record_find(results, "groups"), &groups, error) == SF_OK) {
        grid->key_count = groups.key_count;
        grid->keys = sf_alloc(groups.key_count, sizeof *grid->keys);
        for (size_t k = 0; k < groups.key_count; k++) grid->keys[k] = key_of(&groups, k);
        grid->places = groups.codes;
        groups.codes = NULL;
    }
    sf_groups_clear(&groups);
    return error->status;
}

void sf_key_grid_clear(sf_key_grid *grid)
{
    for (size_t k = 0; k < grid->key_count; k++) free(grid->keys[k].groups);
    free(grid->keys);
    free(grid->places);
    *grid = (sf_key_grid){0};
}
