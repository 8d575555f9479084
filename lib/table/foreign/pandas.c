#include "table/foreign/pandas.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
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
    for (size_t i = 0; i < dataset->member_count; i++)
        if (dataset->members[i].cell.storage == SF_VARIABLE_TEXT) return false;
    char *rows = sf_alloc(count, dataset->row_bytes);
    const bool read = sf_dataset_fetch(dataset, 0, count, rows, &(sf_error){0}) == SF_OK;
    for (size_t r = 0; read && r < count; r++)
        sf_strings_take(labels,
                        cell_label(&member->cell, rows + r * dataset->row_bytes + member->offset));
    free(rows);
    return read;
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
