#include "table/source/subgroups.h"

#include <stdlib.h>
#include <string.h>

#include "store/hdf.h"

bool sf_path_is_glob(const char *path)
{
    return strpbrk(path, "*?[") != NULL;
}

static H5I_type_t kind_at(hid_t location, const char *path)
{
    const hid_t object = H5Oopen(location, path, H5P_DEFAULT);
    const H5I_type_t kind = sf_hdf_kind(object);
    sf_hdf_close(object);
    return kind;
}

/* Adds "PARENT/NAME" for each link that one part of a glob matches. An empty parent is `base`. */
static void match_links(hid_t base, const char *parent, const char *part, sf_strings *paths)
{
    const hid_t group = H5Gopen2(base, *parent ? parent + 1 : ".", H5P_DEFAULT);
    if (group < 0) return;
    sf_strings names = {0};
    const bool is_literal = H5Lexists(group, part, H5P_DEFAULT) > 0;
    if (is_literal)
        sf_strings_add(&names, part);
    else if (sf_path_is_glob(part))
        sf_hdf_list(group, &names);
    sf_strings_sort(&names);
    /* Links can form loops, in which each part of a glob multiplies the matches. */
    for (size_t i = 0; i < names.count && paths->count <= SF_MAX_GROUPS; i++)
        if (is_literal || sf_glob_matches(part, names.items[i]))
            sf_strings_take(paths, sf_format("%s/%s", parent, names.items[i]));
    sf_strings_clear(&names);
    sf_hdf_close(group);
}

/* All that a glob matches below `base`, each with a slash in front. */
static sf_status match(hid_t base, const char *pattern, sf_strings *found, sf_error *error)
{
    char *parts = sf_text_copy(pattern), *rest = parts;
    sf_strings_add(found, "");
    for (const char *part; found->count <= SF_MAX_GROUPS && (part = strsep(&rest, "/"));) {
        if (!*part || strcmp(part, ".") == 0) continue;
        sf_strings deeper = {0};
        for (size_t i = 0; i < found->count; i++) match_links(base, found->items[i], part, &deeper);
        sf_strings_clear(found);
        *found = deeper;
    }
    free(parts);
    if (found->count <= SF_MAX_GROUPS) return SF_OK;
    return sf_fail(error, SF_INVALID, "%s matches more than the limit of %d groups", pattern,
                   SF_MAX_GROUPS);
}

sf_status sf_subgroups_match(hid_t file, const char *pattern, sf_strings *paths, sf_error *error)
{
    sf_strings found = {0}, datasets = {0};
    match(file, pattern, &found, error);
    for (size_t i = 0; !error->status && i < found.count; i++)
        sf_strings_add(kind_at(file, found.items[i]) == H5I_DATASET ? &datasets : paths,
                       found.items[i]);
    if (paths->count == 0) sf_strings_extend(paths, &datasets);
    sf_strings_clear(&datasets);
    sf_strings_clear(&found);
    return error->status;
}

static void add_prefix(char **name, const char *prefix)
{
    char *whole = sf_format("%s/%s", prefix, *name);
    free(*name);
    *name = whole;
}

static void rename_dataset(sf_dataset *dataset, const char *prefix)
{
    add_prefix(&dataset->name, prefix);
    for (size_t m = 0; m < dataset->member_count; m++) {
        sf_member *member = &dataset->members[m];
        if (member->name) add_prefix(&member->name, prefix);
        for (size_t i = 0; i < member->column_names.count; i++)
            add_prefix(&member->column_names.items[i], prefix);
    }
}

/* A matrix whose columns the table's writer names stands for a group of those. */
static sf_status add_subgroup(hid_t file, const char *table_path, hid_t table, const char *subgroup,
                              sf_layout *layout, sf_error *error)
{
    char *path = sf_format("%s/%s", table_path, subgroup);
    sf_layout inner = {0};
    sf_layout_read(file, path, &inner, error);
    if (inner.count == 1 && kind_at(table, subgroup) == H5I_DATASET &&
        !sf_group_names_columns(table, subgroup, inner.datasets))
        sf_layout_clear(&inner);
    for (size_t i = 0; i < inner.count; i++) {
        rename_dataset(&inner.datasets[i], subgroup);
        sf_layout_add(layout, inner.datasets[i]);
    }
    layout->nested_count += inner.count;
    inner.count = 0;
    sf_layout_clear(&inner);
    free(path);
    return error->status;
}

static bool may_hold_columns(hid_t table, const char *path)
{
    const H5I_type_t kind = kind_at(table, path);
    return kind == H5I_GROUP || (kind == H5I_DATASET && sf_group_is_owned(table));
}

/* Adds the groups that the columns' names or globs lead through, each once. */
static void find_subgroups(hid_t table, const sf_strings *columns, sf_strings *subgroups,
                           sf_error *error)
{
    for (size_t c = 0; !error->status && c < columns->count; c++) {
        const char *column = columns->items[c], *slash = strrchr(column, '/');
        if (!slash || *column == '/') continue;
        char *pattern = sf_format("%.*s", (int)(slash - column), column);
        sf_strings found = {0};
        match(table, pattern, &found, error);
        for (size_t i = 0; !error->status && i < found.count; i++)
            if (*found.items[i] && sf_strings_find(subgroups, found.items[i] + 1) == SF_NOT_FOUND &&
                may_hold_columns(table, found.items[i] + 1))
                sf_strings_add(subgroups, found.items[i] + 1);
        sf_strings_clear(&found);
        free(pattern);
    }
}

/* Those that the job reads are no longer left out. */
static void forget_groups(const sf_strings *subgroups, sf_strings *groups)
{
    sf_strings kept = {0};
    for (size_t g = 0; g < groups->count; g++) {
        const size_t length = strlen(groups->items[g]);
        bool is_read = false;
        for (size_t i = 0; !is_read && i < subgroups->count; i++)
            is_read = strcspn(subgroups->items[i], "/") == length &&
                      strncmp(subgroups->items[i], groups->items[g], length) == 0;
        if (!is_read) sf_strings_add(&kept, groups->items[g]);
    }
    sf_strings_clear(groups);
    *groups = kept;
}

sf_status sf_subgroups_add(hid_t file, const sf_source_request *request, sf_layout *layout,
                           sf_error *error)
{
    layout->first_nested = layout->count;
    if (layout->groups.count == 0) return SF_OK;
    const hid_t table = H5Gopen2(file, *request->path ? request->path : "/", H5P_DEFAULT);
    sf_strings subgroups = {0};
    find_subgroups(table, &request->patterns, &subgroups, error);
    find_subgroups(table, &request->names, &subgroups, error);
    find_subgroups(table, &request->excluded, &subgroups, error);
    for (size_t i = 0; !error->status && i < subgroups.count; i++)
        add_subgroup(file, request->path, table, subgroups.items[i], layout, error);
    sf_hdf_close(table);
    forget_groups(&subgroups, &layout->groups);
    sf_strings_clear(&subgroups);
    return error->status;
}
