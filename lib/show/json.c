#include "show/show.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* JSON holds UTF-8 only; other bytes are spelled out. */
static json_t *text_to_json(const char *text)
{
    json_t *value = json_string(text);
    if (value) return value;
    char *printable = sf_text_printable(text);
    value = json_string(printable);
    free(printable);
    return value;
}

static json_t *array_to_json(const sf_record *array, size_t axis, size_t *next)
{
    if (axis < sf_min(array->rank, SF_MAX_RANK)) {
        json_t *list = sf_allocated(json_array());
        for (size_t i = 0; i < array->shape[axis]; i++)
            json_array_append_new(list, array_to_json(array, axis + 1, next));
        return list;
    }
    const size_t i = (*next)++;
    if (array->kind == SF_TEXTS) return sf_allocated(text_to_json(array->texts[i]));
    if (array->kind == SF_INTEGERS) return sf_allocated(json_integer(array->integers[i]));
    return isfinite(array->doubles[i]) ? sf_allocated(json_real(array->doubles[i])) : json_null();
}

static json_t *to_json(const sf_record *record)
{
    if (record->kind != SF_GROUP) return array_to_json(record, 0, &(size_t){0});
    json_t *object = sf_allocated(json_object());
    for (size_t i = 0; i < record->count; i++) {
        const sf_record *member = record->members[i];
        if (member->kind != SF_BULK && strcmp(member->name, "mergeable") != 0 &&
            strcmp(member->name, "nodes") != 0 && strcmp(member->name, "bins") != 0)
            json_object_set_new(object, member->name, to_json(member));
    }
    return object;
}

void sf_show_json(sf_record *const *results, char *const *paths, size_t count)
{
    json_t *all = sf_allocated(json_array());
    for (size_t i = 0; i < count; i++) {
        json_t *object = to_json(results[i]);
        json_object_set_new(object, "file", text_to_json(paths[i]));
        json_array_append_new(all, object);
    }
    json_dumpf(count == 1 ? json_array_get(all, 0) : all, stdout,
               JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(all);
}
