#include "table/source/source.h"

#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "core/unicode.h"
#include "store/hdf.h"
#include "table/cube/cube.h"
#include "table/dataset/opening.h"
#include "table/source/numbering.h"
#include "table/source/search.h"
#include "table/source/subgroups.h"

/* A name that two columns share is an obstacle to both, which matters only if the job wants it. */
static void obstruct_twins(sf_source *source, size_t index, const sf_field *second)
{
    sf_field *first = &source->fields[index];
    if (first->obstacle) return;
    sf_strings_take(&source->obstacles,
                    first->dataset == second->dataset
                        ? sf_format("the dataset %s has more than one column of that name",
                                    first->dataset->name)
                        : sf_format("the datasets %s and %s both give a column of that name",
                                    first->dataset->name, second->dataset->name));
    first->obstacle = source->obstacles.items[source->obstacles.count - 1];
    first->member = NULL;
}

/* Takes over `name`. */
static sf_status add_field(sf_source *source, char *name, sf_field field, sf_error *error)
{
    const size_t count = source->names.count;
    char *composed = sf_unicode_recompose(name, strlen(name));
    const size_t first =
        sf_dictionary_add(&source->index, sf_word_of_text(composed ? composed : name));
    free(composed);
    if (first != count) {
        obstruct_twins(source, first, &field);
        free(name);
        return SF_OK;
    }
    sf_strings_take(&source->names, name);
    source->fields = sf_grow(source->fields, count, sizeof field);
    source->fields[count] = field;
    if (count == SF_MAX_COLUMNS)
        return sf_fail(error, SF_INVALID, "the table is over the limit of %d columns",
                       SF_MAX_COLUMNS);
    return SF_OK;
}

static void add_member_fields(sf_source *source, const sf_dataset *dataset, const sf_member *member,
                              sf_error *error)
{
    const char *stem = member->name ? member->name : dataset->name;
    const char *obstacle = dataset->obstacle ? dataset->obstacle : member->obstacle;
    const sf_strings *names = &member->column_names;
    const size_t count = names->count ? names->count : obstacle ? 1 : member->column_count;
    const bool single = obstacle || (count == 1 && dataset->rank == 1);
    for (size_t i = 0; !error->status && i < count; i++) {
        char *name = names->count ? sf_text_copy(names->items[i])
                     : single     ? sf_text_copy(stem)
                                  : sf_format("%s_%zu", stem, i);
        const bool masked = member->mask_offset != SF_NOT_FOUND;
        add_field(source, name,
                  (sf_field){dataset, obstacle ? NULL : member,
                             member->offset + i * member->cell.size,
                             masked ? member->mask_offset + i : SF_NOT_FOUND, .obstacle = obstacle},
                  error);
    }
}

static void add_fields(sf_source *source, sf_dataset *dataset, sf_error *error)
{
    if (dataset->width > SF_MAX_COLUMNS)
        sf_dataset_obstruct(dataset,
                            "it has %zu columns, and the limit is %d; rows must be its first "
                            "dimension",
                            dataset->width, SF_MAX_COLUMNS);
    if (dataset->row_bytes > SF_MAX_ROW_BYTES)
        sf_dataset_obstruct(dataset, "a row has %zu bytes, and the limit is %d", dataset->row_bytes,
                            SF_MAX_ROW_BYTES);
    bool named = false;
    for (size_t i = 0; i < dataset->member_count; i++)
        named = named || dataset->members[i].column_names.count > 0;
    if (dataset->obstacle && !named) {
        add_field(source, sf_text_copy(dataset->name),
                  (sf_field){.dataset = dataset, .obstacle = dataset->obstacle}, error);
        return;
    }
    for (size_t i = 0; !error->status && i < dataset->member_count; i++)
        if (!dataset->members[i].is_hidden)
            add_member_fields(source, dataset, &dataset->members[i], error);
}

/* Puts the fields that `order` names first, in that order. */
static void reorder(sf_source *source, const sf_strings *order, sf_error *error)
{
    if (order->count == 0) return;
    sf_source old = *source;
    source->names = (sf_strings){0};
    source->index = (sf_dictionary){0};
    source->fields = NULL;
    for (size_t i = 0; i < order->count + old.names.count; i++) {
        const char *name = i < order->count ? order->items[i] : old.names.items[i - order->count];
        const sf_field *field = sf_source_find(&old, name);
        if (field && !sf_source_find(source, name))
            add_field(source, sf_text_copy(name), *field, error);
    }
    sf_strings_clear(&old.names);
    sf_dictionary_clear(&old.index);
    free(old.fields);
}

static sf_status find_datasets(sf_source *source, const sf_source_request *request,
                               sf_layout *layout, sf_error *error)
{
    const hid_t file = source->file.id;
    if (sf_layout_read(file, request->path, layout, error)) return error->status;
    sf_numbering_apply(request, layout);
    if (sf_subgroups_add(file, request, layout, error)) return error->status;
    if (layout->count == 0) return sf_refuse_path(file, request->path, error);
    if (sf_cube_arrange(file, request, layout, &source->cube, error)) return error->status;
    for (size_t i = 0; source->cube.names.count == 0 && i < layout->count; i++)
        sf_dataset_require_rows(&layout->datasets[i]);
    return SF_OK;
}

/* Takes over what it needs of the layout. */
static void list_fields(sf_source *source, sf_layout *layout, sf_error *error)
{
    source->datasets = layout->datasets;
    source->dataset_count = layout->count;
    source->groups = layout->groups;
    source->aside = layout->aside;
    for (size_t i = 0; !error->status && i < source->dataset_count; i++) {
        sf_dataset *dataset = &source->datasets[i];
        /* The partition's own file holds the links and the names, wherever the cells are. */
        dataset->stamp = sf_random(dataset->stamp, source->file.stamp);
        const size_t first = source->names.count;
        add_fields(source, dataset, error);
        const bool is_aside = sf_strings_find(&source->aside, dataset->name) != SF_NOT_FOUND;
        for (size_t f = first; f < source->names.count; f++) {
            source->fields[f].is_nested = i - layout->first_nested < layout->nested_count;
            source->fields[f].is_aside = is_aside;
        }
    }
    if (!error->status) reorder(source, &layout->order, error);
    sf_strings_clear(&layout->order);
}

sf_status sf_source_open(const char *path, const sf_source_request *request, sf_source **source,
                         sf_error *error)
{
    sf_source *opened = sf_alloc(1, sizeof *opened);
    if (sf_input_file_open(path, &opened->file, error) == SF_OK) {
        sf_layout layout = {.netcdf3 = opened->file.netcdf3};
        find_datasets(opened, request, &layout, error);
        list_fields(opened, &layout, error);
        sf_hdf_check_reads(error);
        sf_error_locate(error, "%s", path);
    }
    if (error->status) sf_source_close(opened);
    *source = error->status ? NULL : opened;
    return error->status;
}

void sf_source_close(sf_source *source)
{
    if (!source) return;
    for (size_t i = 0; i < source->dataset_count; i++) sf_dataset_clear(&source->datasets[i]);
    free(source->datasets);
    free(source->fields);
    sf_strings_clear(&source->names);
    sf_strings_clear(&source->groups);
    sf_strings_clear(&source->obstacles);
    sf_dictionary_clear(&source->index);
    sf_strings_clear(&source->cube.names);
    sf_strings_clear(&source->aside);
    sf_input_file_close(&source->file);
    free(source);
}

const sf_field *sf_source_find(const sf_source *source, const char *name)
{
    char *composed = sf_unicode_recompose(name, strlen(name));
    const size_t index =
        sf_dictionary_find(&source->index, sf_word_of_text(composed ? composed : name));
    free(composed);
    return index == SF_NOT_FOUND ? NULL : &source->fields[index];
}
