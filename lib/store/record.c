#include "store/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Doubles, integers and pointers to text alike. */
enum { ELEMENT_BYTES = 8 };
_Static_assert(sizeof(char *) == ELEMENT_BYTES, "shardfit needs a 64-bit platform");

sf_record *sf_record_create(void)
{
    return sf_alloc(1, sizeof(sf_record));
}

static void empty(sf_record *record)
{
    for (size_t i = 0; i < record->count && record->kind == SF_GROUP; i++)
        sf_record_destroy(record->members[i]);
    for (size_t i = 0; i < record->count && record->kind == SF_TEXTS; i++) free(record->texts[i]);
    if (record->kind != SF_BULK)
        free(record->data);
    else if (--record->bulk->holders == 0)
        record->bulk->destroy(record->bulk);
    *record = (sf_record){.name = record->name};
}

void sf_record_destroy(sf_record *record)
{
    if (!record) return;
    empty(record);
    free(record->name);
    free(record);
}

static size_t find_member(const sf_record *group, const char *name, size_t length)
{
    for (size_t i = 0; group->kind == SF_GROUP && i < group->count; i++) {
        const char *candidate = group->members[i]->name;
        if (strncmp(candidate, name, length) == 0 && !candidate[length]) return i;
    }
    return SF_NOT_FOUND;
}

const sf_record *sf_record_find(const sf_record *group, const char *path)
{
    if (!group) return NULL;
    const size_t length = strcspn(path, "/"), index = find_member(group, path, length);
    if (index == SF_NOT_FOUND) return NULL;
    const sf_record *member = group->members[index];
    return path[length] ? sf_record_find(member, path + length + 1) : member;
}

/* What is at `path`, or else a new group there. */
static sf_record *reach(sf_record *group, const char *path)
{
    if (group->kind != SF_GROUP) empty(group);
    const size_t length = strcspn(path, "/");
    size_t index = find_member(group, path, length);
    if (index == SF_NOT_FOUND) {
        index = group->count++;
        group->members = sf_resize(group->members, group->count, sizeof(sf_record *));
        group->members[index] = sf_record_create();
        group->members[index]->name = sf_format("%.*s", (int)length, path);
    }
    return path[length] ? reach(group->members[index], path + length + 1) : group->members[index];
}

sf_record *sf_record_group(sf_record *group, const char *path)
{
    sf_record *record = reach(group, path);
    if (record->kind != SF_GROUP) empty(record);
    return record;
}

static void set_shape(sf_record *array, sf_record_kind kind, size_t rank, const size_t *shape)
{
    array->kind = kind;
    array->rank = rank;
    array->count = 1;
    for (size_t axis = 0; axis < rank; axis++) array->count *= array->shape[axis] = shape[axis];
}

sf_record *sf_record_array(sf_record *group, const char *path, sf_record_kind kind, size_t rank,
                           const size_t *shape)
{
    sf_record *array = reach(group, path);
    empty(array);
    set_shape(array, kind, rank, shape);
    array->data = sf_alloc_dense(array->count, ELEMENT_BYTES);
    return array;
}

static void fill(sf_record *array, const void *values)
{
    if (array->kind == SF_TEXTS) {
        for (size_t i = 0; i < array->count; i++)
            array->texts[i] = sf_text_copy(((const char *const *)values)[i]);
    } else if (array->count) {
        memcpy(array->data, values, array->count * ELEMENT_BYTES);
    }
}

double *sf_record_doubles(sf_record *group, const char *path, size_t count)
{
    return sf_record_array(group, path, SF_DOUBLES, 1, &count)->doubles;
}

int64_t *sf_record_integers(sf_record *group, const char *path, size_t count)
{
    return sf_record_array(group, path, SF_INTEGERS, 1, &count)->integers;
}

sf_numbered_name sf_numbered(size_t index)
{
    sf_numbered_name name;
    snprintf(name.text, sizeof name.text, "%zu", index);
    return name;
}

void sf_record_put_double(sf_record *group, const char *path, double value)
{
    *sf_record_array(group, path, SF_DOUBLES, 0, NULL)->doubles = value;
}

void sf_record_put_integer(sf_record *group, const char *path, int64_t value)
{
    *sf_record_array(group, path, SF_INTEGERS, 0, NULL)->integers = value;
}

void sf_record_put_text(sf_record *group, const char *path, const char *text)
{
    *sf_record_array(group, path, SF_TEXTS, 0, NULL)->texts = sf_text_copy(text);
}

void sf_record_put_doubles(sf_record *group, const char *path, const double *values, size_t count)
{
    fill(sf_record_array(group, path, SF_DOUBLES, 1, &count), values);
}

void sf_record_put_integers(sf_record *group, const char *path, const void *values, size_t count)
{
    fill(sf_record_array(group, path, SF_INTEGERS, 1, &count), values);
}

void sf_record_put_texts(sf_record *group, const char *path, const sf_strings *texts)
{
    fill(sf_record_array(group, path, SF_TEXTS, 1, &texts->count), texts->items);
}

void sf_record_put_ranges(sf_record *group, const char *path, const sf_ranges *set)
{
    fill(sf_record_array(group, path, SF_INTEGERS, 2, (size_t[]){set->count, 2}), set->items);
}

void sf_record_put_bulk_array(sf_record *group, const char *path, sf_record_kind kind, size_t rank,
                              const size_t *shape, sf_bulk *bulk)
{
    sf_record *array = reach(group, path);
    bulk->holders++;
    empty(array);
    set_shape(array, SF_BULK, rank, shape);
    array->bulk = bulk;
    array->element_kind = kind;
}

void sf_record_put_bulk(sf_record *group, const char *path, size_t rows, size_t columns,
                        sf_bulk *bulk)
{
    sf_record_put_bulk_array(group, path, SF_DOUBLES, 2, (size_t[]){rows, columns}, bulk);
}

size_t sf_bulk_step(const sf_record *array, size_t first)
{
    enum { STEP_BYTES = 4 << 20 };
    const size_t width = array->count / array->shape[0];
    return sf_min(STEP_BYTES / ELEMENT_BYTES / width + 1, array->shape[0] - first);
}

sf_record *sf_record_rows(const sf_record *array, size_t first, size_t count, sf_error *error)
{
    size_t shape[SF_MAX_RANK];
    memcpy(shape, array->shape, sizeof shape);
    shape[0] = count;
    sf_record *rows = sf_record_create();
    set_shape(rows, sf_record_element_kind(array), sf_max(array->rank, 1), shape);
    if (array->kind == SF_BULK) {
        rows->doubles = array->bulk->fetch(array->bulk, first, count, error);
        return rows;
    }
    rows->data = sf_alloc(rows->count, ELEMENT_BYTES);
    if (rows->count) fill(rows, array->integers + first * (rows->count / count));
    return rows;
}

void sf_record_put_copy(sf_record *group, const char *path, const sf_record *original)
{
    if (original->kind == SF_BULK) {
        sf_record_put_bulk_array(group, path, sf_record_element_kind(original), original->rank,
                                 original->shape, original->bulk);
        return;
    }
    if (original->kind != SF_GROUP) {
        fill(sf_record_array(group, path, original->kind, original->rank, original->shape),
             original->data);
        return;
    }
    sf_record *copy = reach(group, path);
    empty(copy);
    sf_record_put_members(copy, original);
}

void sf_record_put_members(sf_record *group, const sf_record *original)
{
    for (size_t i = 0; i < original->count; i++)
        sf_record_put_copy(group, original->members[i]->name, original->members[i]);
}

sf_record *sf_record_take(sf_record *group, const char *name)
{
    const size_t index = find_member(group, name, strlen(name));
    if (index == SF_NOT_FOUND) return NULL;
    sf_record *member = group->members[index];
    group->count--;
    for (size_t i = index; i < group->count; i++) group->members[i] = group->members[i + 1];
    return member;
}

void sf_record_remove(sf_record *group, const char *name)
{
    sf_record_destroy(sf_record_take(group, name));
}

static sf_status reject(const char *path, const char *fault, sf_error *error)
{
    return sf_fail(error, SF_INVALID, "'%s' %s; the file was edited or damaged", path, fault);
}

sf_status sf_record_reject(const char *path, sf_error *error)
{
    return reject(path, "is not as shardfit wrote it", error);
}

const sf_record *sf_record_get(const sf_record *group, const char *path, sf_record_kind kind,
                               size_t count, sf_error *error)
{
    static int64_t nothing;
    static const sf_record absent = {.kind = SF_INTEGERS, .rank = 1, .data = &nothing};
    const sf_record *record = sf_record_find(group, path);
    if (!record && group && kind != SF_GROUP && (count == 0 || count == SF_ANY_COUNT))
        return &absent;
    if (record && record->kind == kind && (count == SF_ANY_COUNT || record->count == count))
        return record;
    reject(path,
           !record                ? "is absent"
           : record->kind != kind ? "has the wrong type"
                                  : "has the wrong size",
           error);
    return NULL;
}

sf_status sf_record_read(const sf_record *group, const char *path, sf_record_kind kind,
                         void *values, size_t count, sf_error *error)
{
    const sf_record *array = sf_record_get(group, path, kind, count, error);
    if (array && count) memcpy(values, array->data, count * ELEMENT_BYTES);
    return error->status;
}

double sf_record_double(const sf_record *group, const char *path, sf_error *error)
{
    double value = 0;
    sf_record_read(group, path, SF_DOUBLES, &value, 1, error);
    return value;
}

int64_t sf_record_integer(const sf_record *group, const char *path, sf_error *error)
{
    int64_t value = 0;
    sf_record_read(group, path, SF_INTEGERS, &value, 1, error);
    return value;
}

const char *sf_record_text(const sf_record *group, const char *path, sf_error *error)
{
    const sf_record *array = sf_record_get(group, path, SF_TEXTS, 1, error);
    return array ? *array->texts : "";
}

sf_strings sf_record_texts(const sf_record *group, const char *path, sf_error *error)
{
    const sf_record *array = sf_record_get(group, path, SF_TEXTS, SF_ANY_COUNT, error);
    return array ? (sf_strings){array->texts, array->count} : (sf_strings){0};
}

const int64_t *sf_record_starts(const sf_record *group, const char *path, size_t count,
                                size_t total, sf_error *error)
{
    const sf_record *starts = sf_record_get(group, path, SF_INTEGERS, count + 1, error);
    bool sound = starts && starts->integers[0] == 0 && starts->integers[count] == (int64_t)total;
    for (size_t i = 0; sound && i < count; i++)
        sound = starts->integers[i] <= starts->integers[i + 1];
    if (sound) return starts->integers;
    sf_record_reject(path, error);
    return NULL;
}

sf_status sf_record_read_members(const sf_record *saved, sf_record *group, sf_error *error)
{
    for (size_t i = 0; i < group->count; i++) {
        const sf_record *array = group->members[i];
        sf_record_read(saved, array->name, array->kind, array->data, array->count, error);
    }
    return error->status;
}

sf_status sf_record_ranges(const sf_record *group, const char *path, sf_ranges *set,
                           sf_error *error)
{
    const sf_record *bounds = sf_record_get(group, path, SF_INTEGERS, SF_ANY_COUNT, error);
    for (size_t i = 0; bounds && i + 1 < bounds->count; i += 2)
        sf_ranges_add(set, (sf_range){bounds->integers[i], bounds->integers[i + 1]});
    return error->status;
}
