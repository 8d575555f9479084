#include "table/foreign/pandas.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/columns/level_keys.h"
#include "table/dataset/elements.h"
#include "table/source/attributes.h"

enum { MOST_LABEL_BYTES = 256 << 20 };

sf_pickle sf_pandas_attribute(hid_t object, const char *name)
{
    char *text = sf_attribute_text(object, name);
    const sf_pickle pickle = sf_pickle_read(text, strlen(text));
    free(text);
    return pickle;
}

static char *plain_label(const sf_python *label)
{
    switch (label->kind) {
    case SF_PY_NONE: return sf_text_copy("None");
    case SF_PY_BOOLEAN: return sf_text_copy(label->integer ? "True" : "False");
    case SF_PY_INTEGER: return sf_format("%" PRId64, label->integer);
    case SF_PY_FLOAT: return sf_format_double(label->number);
    case SF_PY_TEXT:
        return strnlen(label->text, SF_LONGEST_LABEL + 1) > SF_LONGEST_LABEL
                   ? NULL
                   : sf_text_copy(label->text);
    default: return NULL;
    }
}

char *sf_pandas_label(const sf_python *label)
{
    if (!label) return NULL;
    if (label->kind != SF_PY_SEQUENCE) return plain_label(label);
    char *name = label->count ? plain_label(*label->items) : NULL;
    for (size_t i = 1; name && i < label->count; i++) {
        char *part = plain_label(label->items[i]), *start = name;
        const bool fits = part && strlen(start) + strlen(part) < SF_LONGEST_LABEL;
        name = fits ? sf_format("%s_%s", start, part) : NULL;
        free(start);
        free(part);
    }
    return name;
}

bool sf_pandas_add_labels(const sf_python *list, sf_strings *labels)
{
    if (!list || list->kind != SF_PY_SEQUENCE || list->count > SF_MAX_COLUMNS) return false;
    for (size_t i = 0; i < list->count; i++) {
        char *label = sf_pandas_label(list->items[i]);
        if (!label) return false;
        sf_strings_take(labels, label);
    }
    return true;
}

static char *cell_label(const sf_cell_type *type, const char *cell)
{
    if (type->storage == SF_FIXED_TEXT) return sf_allocated(strndup(cell, type->size));
    if (type->storage == SF_VARIABLE_TEXT) {
        size_t length;
        return sf_text_copy(sf_cell_text(type, cell, &length));
    }
    if (type->kind == SF_BOOLEAN) return sf_text_copy(*cell ? "True" : "False");
    const int64_t bits =
        sf_storage_is_integer(type->storage) ? sf_cell_integer(type->storage, cell) : 0;
    if (type->storage == SF_UINT64) return sf_format("%" PRIu64, (uint64_t)bits);
    if (sf_storage_is_integer(type->storage)) return sf_format("%" PRId64, bits);
    double number;
    sf_cells_to_doubles(type->storage, cell, 0, 1, &number);
    return sf_format_double(number);
}

bool sf_pandas_add_cells(const sf_dataset *dataset, const sf_member *member, sf_strings *labels)
{
    const size_t count = (size_t)dataset->row_count;
    if (dataset->obstacle || dataset->rank != 1 || count > SF_MAX_LEVELS ||
        count * dataset->row_bytes > MOST_LABEL_BYTES || member->obstacle)
        return false;
    char *rows = sf_alloc(count, dataset->row_bytes);
    const bool read = count == 0 || !sf_dataset_fetch(dataset, 0, count, rows, &(sf_error){0});
    sf_texts texts = {0};
    sf_elements_adopt_texts(dataset, rows, count, &texts);
    for (size_t r = 0; read && r < count; r++)
        sf_strings_take(labels,
                        cell_label(&member->cell, rows + r * dataset->row_bytes + member->offset));
    sf_texts_clear(&texts);
    free(rows);
    return read;
}

bool sf_pandas_read_categories(const sf_dataset *list, const sf_member *item, sf_member *codes)
{
    sf_cell_type *cell = &codes->cell;
    if (cell->kind != SF_NUMBER || !sf_storage_is_integer(cell->storage) ||
        (list && !(item && sf_pandas_add_cells(list, item, &cell->member_names)))) {
        codes->obstacle = list && list->row_count > SF_MAX_LEVELS
                              ? "it has more categories than a column may have levels"
                              : "its list of categories cannot be read";
        return false;
    }
    cell->kind = SF_TEXT;
    cell->member_values = sf_alloc(cell->member_names.count, sizeof *cell->member_values);
    for (size_t i = 0; i < cell->member_names.count; i++) cell->member_values[i] = (int64_t)i;
    sf_coding_add_fill(&codes->coding, -1);
    return true;
}

sf_strings sf_pandas_set_names_aside(sf_member *field)
{
    field->coding.stored_names = field->cell.member_names;
    field->cell.member_names = (sf_strings){0};
    return field->coding.stored_names;
}

void sf_pandas_name_float32(sf_member *field)
{
    const sf_strings stored = sf_pandas_set_names_aside(field);
    for (size_t i = 0; i < stored.count; i++) {
        char *name = sf_number_name(stored.items[i], FLT_EPSILON);
        sf_strings_take(&field->cell.member_names, name ? name : sf_text_copy(stored.items[i]));
    }
    field->cell.epsilon = FLT_EPSILON;
}

void sf_pandas_apply_type(sf_member *member, const char *type)
{
    if (sf_is_time_type(type) &&
        (member->cell.storage != SF_INT64 || !sf_coding_set_time(&member->coding, type)))
        member->obstacle = "it holds times in a form that is not known";
}

bool sf_pandas_is_utf8(hid_t group)
{
    static const char *const names[] = {"", "N.", "utf-8", "utf8", "utf_8", "ascii"};
    char *encoding = sf_attribute_text(group, "encoding");
    bool known = false;
    for (size_t i = 0; i < SF_COUNT(names); i++) known |= strcasecmp(encoding, names[i]) == 0;
    free(encoding);
    return known;
}
