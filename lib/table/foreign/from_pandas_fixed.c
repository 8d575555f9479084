/* pandas' fixed format. A frame has the labels of its columns in axis0, its index in axis1, and for
 * each block of one type blockN_items and blockN_values. A series has index and values. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/dataset/opening.h"
#include "table/foreign/pandas_objects.h"
#include "table/source/attributes.h"

enum { MOST_INDEX_LEVELS = 32 };

static bool is_fixed(hid_t group)
{
    return H5Aexists(group, "pandas_type") > 0 && H5Aexists(group, "table_type") <= 0;
}

/* An array without elements is mostly stored as one arbitrary number, and its shape. */
static bool is_empty(const sf_dataset *array)
{
    return !array->obstacle &&
           (array->row_count == 0 || array->width == 0 || H5Aexists(array->id, "shape") > 0);
}

/* 0 for an index that is no MultiIndex. */
static size_t count_levels(hid_t group, const char *index)
{
    char *name = sf_format("%s_nlevels", index);
    const double count = sf_attribute_number(group, name, 0);
    free(name);
    return count >= 1 && count <= MOST_INDEX_LEVELS ? (size_t)count : 0;
}

/* Takes over `link`. */
static sf_dataset open_array(hid_t group, char *link)
{
    const sf_dataset array = sf_dataset_open(group, link, link);
    free(link);
    return array;
}

/* Takes over `link`. */
static bool read_array(hid_t group, char *link, sf_strings *labels)
{
    sf_dataset array = open_array(group, link);
    sf_pickle objects = {0};
    if (sf_pandas_holds_objects(&array)) objects = sf_pandas_read_objects(&array);
    const bool read =
        is_empty(&array) || sf_pandas_add_labels(objects.value, labels) ||
        (array.member_count == 1 && sf_pandas_add_cells(&array, array.members, labels));
    sf_pickle_clear(&objects);
    sf_dataset_clear(&array);
    return read && labels->count <= SF_MAX_COLUMNS;
}

/* Adds one level of a MultiIndex to the labels. */
static bool join_level(hid_t group, const char *index, size_t level, sf_strings *labels)
{
    sf_strings words = {0}, codes = {0};
    bool read = read_array(group, sf_format("%s_level%zu", index, level), &words) &&
                read_array(group, sf_format("%s_label%zu", index, level), &codes) &&
                (level == 0 || codes.count == labels->count);
    for (size_t i = 0; read && i < codes.count; i++) {
        int64_t code = -1;
        sf_parse_integer(codes.items[i], &code);
        const char *word = code >= 0 && (size_t)code < words.count ? words.items[code] : "nan";
        read = strlen(word) <= SF_LONGEST_LABEL;
        if (level == 0) {
            sf_strings_add(labels, word);
        } else {
            char *start = labels->items[i];
            labels->items[i] = sf_format("%s_%s", start, word);
            free(start);
        }
    }
    sf_strings_clear(&codes);
    sf_strings_clear(&words);
    return read;
}

static sf_status read_labels(hid_t group, const char *index, sf_strings *labels, sf_error *error)
{
    const size_t levels = count_levels(group, index);
    bool read = levels > 0 || read_array(group, sf_text_copy(index), labels);
    for (size_t i = 0; read && i < levels; i++) read = join_level(group, index, i, labels);
    if (read && sf_pandas_is_utf8(group)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the labels of pandas' columns in %s cannot be read; save at most %d columns, "
                   "whose labels are short UTF-8 texts or numbers",
                   index, SF_MAX_COLUMNS);
}

static int64_t count_rows(hid_t group, const char *index)
{
    sf_dataset array =
        open_array(group, sf_format("%s%s", index, count_levels(group, index) ? "_label0" : ""));
    sf_pickle objects = {0};
    if (sf_pandas_holds_objects(&array)) objects = sf_pandas_read_objects(&array);
    const int64_t count = is_empty(&array) ? 0
                          : objects.value  ? (int64_t)objects.value->count
                                           : array.row_count;
    sf_pickle_clear(&objects);
    sf_dataset_clear(&array);
    return count;
}

/* Takes over `block` and `labels`. */
static sf_status add_block(hid_t group, const char *index, sf_dataset block, sf_strings labels,
                           sf_layout *layout, sf_error *error)
{
    if (block.member_count == 0 || labels.count == 0) {
        sf_fail(error, SF_INVALID, "pandas' block %s is absent or damaged", block.name);
        sf_dataset_clear(&block);
        sf_strings_clear(&labels);
        return error->status;
    }
    if (sf_pandas_holds_objects(&block)) {
        block = sf_pandas_object_columns(block, count_rows(group, index), labels.count);
    } else if (is_empty(&block)) {
        block.row_count = 0;
    } else {
        if (block.rank == 2 && sf_attribute_number(block.id, "transposed", 1) == 0)
            sf_dataset_transpose(&block);
        char *type = sf_attribute_text(block.id, "value_type");
        sf_pandas_apply_type(block.members, type);
        free(type);
        if (block.members->name) sf_dataset_obstruct(&block, "it holds complex numbers");
        if (block.members->column_count != labels.count)
            sf_dataset_obstruct(&block, "its block has %zu labels for %zu columns", labels.count,
                                block.members->column_count);
    }
    block.members->column_names = labels;
    for (size_t i = 1; i < block.member_count; i++) block.members[i].is_hidden = true;
    sf_layout_add(layout, block);
    return SF_OK;
}

static sf_status lay_out_frame(hid_t group, sf_layout *layout, sf_error *error)
{
    read_labels(group, "axis0", &layout->order, error);
    /* The blocks go on until each column has been in one. */
    for (size_t b = 0, columns = 0; !error->status && columns < layout->order.count; b++) {
        char *items = sf_format("block%zu_items", b);
        sf_strings labels = {0};
        read_labels(group, items, &labels, error);
        columns += labels.count;
        add_block(group, "axis1", open_array(group, sf_format("block%zu_values", b)), labels,
                  layout, error);
        free(items);
    }
    return error->status;
}

/* Its name is stored as it is if it is text, and else as a pickle. */
static sf_status lay_out_series(hid_t group, sf_layout *layout, sf_error *error)
{
    sf_pickle pickle = sf_pandas_attribute(group, "name");
    char *name = pickle.value ? sf_pandas_label(pickle.value) : sf_attribute_text(group, "name");
    const bool named = name && *name && !(pickle.value && pickle.value->kind == SF_PY_NONE);
    sf_strings labels = {0};
    sf_strings_add(&labels, named ? name : "values");
    free(name);
    sf_pickle_clear(&pickle);
    return add_block(group, "index", sf_dataset_open(group, "values", "values"), labels, layout,
                     error);
}

static sf_status lay_out(hid_t group, sf_layout *layout, sf_error *error)
{
    char *type = sf_attribute_text(group, "pandas_type");
    if (strcmp(type, "frame") == 0)
        lay_out_frame(group, layout, error);
    else if (strcmp(type, "series") == 0)
        lay_out_series(group, layout, error);
    else
        sf_fail(error, SF_INVALID, "the table is pandas' '%s'; save it as a DataFrame", type);
    free(type);
    return error->status;
}

const sf_convention sf_from_pandas_fixed = {.owns = is_fixed, .lay_out = lay_out};
