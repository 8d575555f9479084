#include "table/source/search.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"
#include "table/foreign/conventions.h"

/* Links can form loops, so the search has a bound, and takes the nearest groups first. */
enum { MOST_VISITS = 10000, MOST_LISTED = 20 };

typedef struct {
    sf_strings groups, tables;
    size_t visits;
    bool cut_short;
} search;

static bool has_several_columns(hid_t dataset)
{
    const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    const bool several =
        H5Tget_class(type) == H5T_COMPOUND || H5Sget_simple_extent_ndims(space) == 2;
    sf_hdf_close(space);
    sf_hdf_close(type);
    return several;
}

/* Lists each matrix and compound by itself, and the other datasets under their group. */
static void visit(search *found, hid_t group, const char *path)
{
    if (sf_group_is_owned(group)) {
        sf_strings_add(&found->tables, *path ? path : "/");
        return;
    }
    sf_strings names = {0}, columns = {0};
    sf_hdf_list(group, &names);
    size_t i = 0;
    for (; i < names.count && found->visits < MOST_VISITS; i++) {
        found->visits += 1 + strlen(path) / 64; /* a long path costs more to follow */
        const hid_t object = H5Oopen(group, names.items[i], H5P_DEFAULT);
        const H5I_type_t kind = sf_hdf_kind(object);
        char *inner = sf_format("%s/%s", path, names.items[i]);
        if (kind == H5I_GROUP) sf_strings_add(&found->groups, inner);
        if (kind == H5I_DATASET && !sf_dataset_is_hidden(object, names.items[i])) {
            if (has_several_columns(object))
                sf_strings_add(&found->tables, inner);
            else
                sf_strings_add(&columns, names.items[i]);
        }
        free(inner);
        sf_hdf_close(object);
    }
    found->cut_short = i < names.count;
    if (columns.count) {
        char *listed = sf_strings_join(&columns, 3);
        sf_strings_take(&found->tables, sf_format("%s (%s)", *path ? path : "/", listed));
        free(listed);
    }
    sf_strings_clear(&columns);
    sf_strings_clear(&names);
}

sf_status sf_refuse_path(hid_t file, const char *path, sf_error *error)
{
    search found = {0};
    sf_strings_add(&found.groups, "");
    for (size_t i = 0; i < found.groups.count && !found.cut_short; i++) {
        const hid_t group = H5Gopen2(file, i ? found.groups.items[i] : "/", H5P_DEFAULT);
        visit(&found, group, found.groups.items[i]);
        sf_hdf_close(group);
    }
    char *listed = sf_strings_join(&found.tables, MOST_LISTED);
    sf_fail(error, SF_INVALID, "there is no table at the path %s%s; %s%s", path,
            found.cut_short ? ", and the search for others was cut short" : "",
            found.tables.count ? "set the path to one of: " : "none was found in the file", listed);
    sf_strings_clear(&found.groups);
    free(listed);
    sf_strings_clear(&found.tables);
    return error->status;
}
