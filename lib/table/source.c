#include "table/source.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "store/hdf.h"

enum { SEARCH_DEPTH = 5, MOST_LISTED = 12 };

/* Collects the paths of groups that hold datasets, to help with a wrong `path`. */
static void find_tables(hid_t group, const char *path, size_t depth, sf_strings *tables)
{
    sf_strings names = {0}, datasets = {0};
    sf_hdf_list(group, &names);
    for (size_t i = 0; i < names.count && tables->count < MOST_LISTED; i++) {
        const hid_t object = H5Oopen(group, names.items[i], H5P_DEFAULT);
        const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
        char *inner = sf_format("%s/%s", path, names.items[i]);
        if (kind == H5I_DATASET) sf_strings_add(&datasets, names.items[i]);
        if (kind == H5I_GROUP && depth < SEARCH_DEPTH)
            find_tables(object, inner, depth + 1, tables);
        free(inner);
        sf_hdf_close(object);
    }
    if (datasets.count) {
        char *listed = sf_strings_join(&datasets, 3);
        sf_strings_take(tables, sf_format("%s (%s)", *path ? path : "/", listed));
        free(listed);
    }
    sf_strings_clear(&datasets);
    sf_strings_clear(&names);
}

static sf_status refuse_path(hid_t file, const char *table_path, sf_error *error)
{
    sf_strings tables = {0};
    find_tables(file, "", 0, &tables);
    char *listed = sf_strings_join(&tables, MOST_LISTED);
    sf_fail(error, SF_INVALID, "there is no table at the path %s; %s%s", table_path,
            tables.count ? "set the path to one of: " : "the file holds no datasets", listed);
    free(listed);
    sf_strings_clear(&tables);
    return error->status;
}

static void add_dataset(sf_source *source, sf_dataset dataset)
{
    source->datasets = sf_grow(source->datasets, source->dataset_count, sizeof dataset);
    source->datasets[source->dataset_count++] = dataset;
}

static sf_status open_group(sf_source *source, hid_t group, sf_error *error)
{
    if (H5Aexists(group, "pandas_type") > 0)
        return sf_fail(error, SF_INVALID,
                       "the table is in pandas' own layout, which shardfit cannot "
                       "read; save it as CSV and use 'shardfit import'");
    sf_strings names = {0};
    if (!sf_hdf_list(group, &names))
        sf_hdf_fail(error, SF_INVALID, "cannot list the table's group");
    for (size_t i = 0; !error->status && i < names.count; i++) {
        const hid_t object = H5Oopen(group, names.items[i], H5P_DEFAULT);
        if (object < 0)
            add_dataset(source, (sf_dataset){
                                    .name = sf_text_copy(names.items[i]),
                                    .obstacle = sf_text_copy(
                                        "it is damaged, from a newer HDF5, or a link to nothing")});
        else if (H5Iget_type(object) == H5I_DATASET)
            add_dataset(source, sf_dataset_describe(object, names.items[i]));
        else
            sf_hdf_close(object);
    }
    sf_strings_clear(&names);
    return error->status;
}

static sf_status open_datasets(sf_source *source, const char *table_path, sf_error *error)
{
    const hid_t object = H5Oopen(source->file, table_path, H5P_DEFAULT);
    const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    if (kind == H5I_DATASET) {
        char *copy = sf_text_copy(table_path);
        for (size_t end = strlen(copy); end > 1 && copy[end - 1] == '/';) copy[--end] = '\0';
        add_dataset(source, sf_dataset_describe(object, basename(copy)));
        free(copy);
        return SF_OK;
    }
    if (kind == H5I_GROUP) open_group(source, object, error);
    sf_hdf_close(object);
    if (error->status || source->dataset_count) return error->status;
    return refuse_path(source->file, table_path, error);
}

/* Takes over `name`. */
static sf_status add_field(sf_source *source, char *name, sf_field field, sf_error *error)
{
    const size_t count = source->names.count;
    const size_t first = sf_dictionary_add(&source->index, sf_word_of_text(name));
    sf_strings_take(&source->names, name);
    source->fields = sf_grow(source->fields, count, sizeof field);
    source->fields[count] = field;
    if (first != count)
        return sf_fail(
            error, SF_INVALID,
            "the datasets %s and %s both give a column '%s'; rename one, or set the path "
            "to one dataset",
            source->fields[first].dataset->name, field.dataset->name, name);
    if (count == SF_MAX_COLUMNS)
        return sf_fail(error, SF_INVALID, "the table is over the limit of %d columns",
                       SF_MAX_COLUMNS);
    return SF_OK;
}

static sf_status add_member_fields(sf_source *source, const sf_dataset *dataset,
                                   const sf_member *member, sf_error *error)
{
    const char *stem = member->name ? member->name : dataset->name;
    if (member->obstacle)
        return add_field(source, sf_text_copy(stem),
                         (sf_field){.dataset = dataset, .obstacle = member->obstacle}, error);
    const size_t count = dataset->width * member->count;
    for (size_t i = 0; !error->status && i < count; i++) {
        char *name = dataset->column_names.count == count
                         ? sf_text_copy(dataset->column_names.items[i])
                     : count == 1 && dataset->rank == 1 ? sf_text_copy(stem)
                                                        : sf_format("%s_%zu", stem, i);
        const bool masked = member->mask_offset != SF_NOT_FOUND;
        add_field(source, name,
                  (sf_field){dataset, member, member->offset + i * member->cell.size,
                             masked ? member->mask_offset + i : SF_NOT_FOUND, NULL},
                  error);
    }
    return error->status;
}

static sf_status add_fields(sf_source *source, const sf_dataset *dataset, sf_error *error)
{
    if (dataset->obstacle)
        return add_field(source, sf_text_copy(dataset->name),
                         (sf_field){.dataset = dataset, .obstacle = dataset->obstacle}, error);
    for (size_t i = 0; !error->status && i < dataset->member_count; i++)
        if (!dataset->members[i].is_mask)
            add_member_fields(source, dataset, &dataset->members[i], error);
    return error->status;
}

sf_status sf_source_open(const char *path, const char *table_path, sf_source **source,
                         sf_error *error)
{
    *source = NULL;
    const hid_t file = sf_hdf_open(path, error);
    if (file < 0) return error->status;
    sf_source *opened = sf_alloc(1, sizeof *opened);
    opened->file = file;
    open_datasets(opened, table_path, error);
    for (size_t i = 0; !error->status && i < opened->dataset_count; i++)
        add_fields(opened, &opened->datasets[i], error);
    if (sf_hdf_check_reads(error))
        sf_source_close(opened);
    else
        *source = opened;
    return sf_error_locate(error, "%s", path);
}

void sf_source_close(sf_source *source)
{
    if (!source) return;
    for (size_t i = 0; i < source->dataset_count; i++) sf_dataset_clear(&source->datasets[i]);
    free(source->datasets);
    free(source->fields);
    sf_strings_clear(&source->names);
    sf_dictionary_clear(&source->index);
    sf_hdf_close(source->file);
    free(source);
}

const sf_field *sf_source_find(const sf_source *source, const char *name)
{
    const size_t index = sf_dictionary_find(&source->index, sf_word_of_text(name));
    return index == SF_NOT_FOUND ? NULL : &source->fields[index];
}
