#include "table/columns/catalogue.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

void sf_index_list_append(sf_index_list *list, size_t index)
{
    list->items = sf_grow(list->items, list->count, sizeof index);
    list->items[list->count++] = index;
}

size_t sf_catalogue_count(const sf_catalogue *catalogue)
{
    return catalogue->source->names.count +
           (catalogue->derivation ? catalogue->derivation->count : 0);
}

const sf_derived_column *sf_catalogue_derived(const sf_catalogue *catalogue, size_t index)
{
    const size_t stored = catalogue->source->names.count;
    return index < stored ? NULL : &catalogue->derivation->columns[index - stored];
}

const char *sf_catalogue_name(const sf_catalogue *catalogue, size_t index)
{
    const sf_derived_column *derived = sf_catalogue_derived(catalogue, index);
    return derived ? derived->name : catalogue->source->names.items[index];
}

size_t sf_catalogue_find(const sf_catalogue *catalogue, const char *name)
{
    const sf_source *source = catalogue->source;
    const size_t derived =
        catalogue->derivation ? sf_derivation_find(catalogue->derivation, name) : SF_NOT_FOUND;
    if (derived != SF_NOT_FOUND) return source->names.count + derived;
    const sf_field *field = sf_source_find(source, name);
    return field ? (size_t)(field - source->fields) : SF_NOT_FOUND;
}

bool sf_catalogue_is_present(const sf_catalogue *catalogue, size_t index)
{
    const sf_derived_column *derived = sf_catalogue_derived(catalogue, index);
    if (derived) return !derived->obstacle.status;
    return !catalogue->derivation ||
           sf_catalogue_find(catalogue, sf_catalogue_name(catalogue, index)) == index;
}

static void add_matches(const sf_catalogue *catalogue, const char *pattern, bool aside,
                        sf_index_list *found)
{
    const sf_source *source = catalogue->source;
    for (size_t i = 0; i < sf_catalogue_count(catalogue); i++) {
        const sf_field *field = i < source->names.count ? &source->fields[i] : &(sf_field){0};
        if (field->is_aside != aside) continue;
        const char *name = sf_catalogue_name(catalogue, i);
        const bool matches =
            field->is_nested ? sf_glob_matches_path(pattern, name) : sf_glob_matches(pattern, name);
        if (matches && sf_catalogue_is_present(catalogue, i)) sf_index_list_append(found, i);
    }
}

sf_index_list sf_catalogue_match(const sf_catalogue *catalogue, const char *pattern,
                                 sf_matching how)
{
    sf_index_list found = {0};
    const size_t exact = sf_catalogue_find(catalogue, pattern);
    if (exact != SF_NOT_FOUND &&
        (how != SF_GLOBS_IF_PRESENT || sf_catalogue_is_present(catalogue, exact)))
        sf_index_list_append(&found, exact);
    if (exact != SF_NOT_FOUND || how == SF_EXACT_NAMES) return found;
    add_matches(catalogue, pattern, false, &found);
    if (found.count == 0 && how == SF_GLOBS) add_matches(catalogue, pattern, true, &found);
    return found;
}

sf_status sf_catalogue_refuse(const sf_catalogue *catalogue, const char *pattern, const char *role,
                              sf_error *error)
{
    const sf_source *source = catalogue->source;
    /* The columns of an unreadable dataset have no names, so it may be the real cause. */
    for (size_t i = 0; i < source->dataset_count; i++) {
        const sf_dataset *dataset = &source->datasets[i];
        if (dataset->obstacle &&
            (source->dataset_count == 1 || strstr(pattern, dataset->name) == pattern))
            return sf_fail(error, SF_INVALID, "the dataset %s cannot be read: %s", dataset->name,
                           dataset->obstacle);
    }
    for (size_t i = 0; i < source->dataset_count; i++)
        if (source->datasets[i].rank == 2 && strcmp(source->datasets[i].name, pattern) == 0)
            return sf_fail(
                error, SF_INVALID,
                "there is no column '%s' (%s), since that dataset is a matrix of rows × "
                "columns; name its columns, or make each of its cells a row with [input] "
                "dimensions",
                pattern, role);
    sf_strings names = {0};
    for (size_t i = 0; i < sf_catalogue_count(catalogue); i++)
        sf_strings_add(&names, sf_catalogue_name(catalogue, i));
    char *listed = sf_strings_join(&names, 12);
    sf_fail(error, SF_INVALID, "there is no column '%s' (%s)%s; the columns are %s", pattern, role,
            sf_suggest(&names, pattern).text, listed);
    free(listed);
    sf_strings_clear(&names);
    return error->status;
}
