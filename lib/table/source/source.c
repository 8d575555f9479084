#include "table/source/source.h"

#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "core/unicode.h"
#include "store/hdf.h"
#include "table/foreign/conventions.h"
#include "table/source/search.h"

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
                             masked ? member->mask_offset + i : SF_NOT_FOUND, obstacle},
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

sf_status sf_source_open(const char *path, const char *table_path, sf_source **source,
                         sf_error *error)
{
    *source = NULL;
    const hid_t file = sf_hdf_open(path, error);
    if (file < 0) return error->status;
    sf_filters_start();
    sf_layout layout = {0};
    if (!sf_layout_read(file, table_path, &layout, error) && layout.count == 0)
        sf_refuse_path(file, table_path, error);

    sf_source *opened = sf_alloc(1, sizeof *opened);
    *opened = (sf_source){file, .datasets = layout.datasets, .dataset_count = layout.count,
                          .groups = layout.groups};
    /* The partition's own file holds the links and the names, wherever the cells are. */
    struct stat status;
    const uint64_t stamp = stat(path, &status) == 0 ? sf_file_stamp(&status) : 0;
    for (size_t i = 0; !error->status && i < opened->dataset_count; i++) {
        opened->datasets[i].stamp = sf_random(opened->datasets[i].stamp, stamp);
        add_fields(opened, &opened->datasets[i], error);
    }
    if (!error->status) reorder(opened, &layout.order, error);
    sf_strings_clear(&layout.order);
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
    sf_strings_clear(&source->groups);
    sf_strings_clear(&source->obstacles);
    sf_dictionary_clear(&source->index);
    sf_hdf_close(source->file);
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
