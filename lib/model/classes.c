#include "model/classes.h"

#include <assert.h>
#include <string.h>

/* The first place whose key is not below `key`. */
static int64_t place_of(const sf_class_list *list, uint64_t key)
{
    int64_t low = 0;
    for (int64_t left = list->count; left > 0;) {
        const int64_t half = left / 2;
        const bool above = list->items[low + half].key < key;
        low += above ? half + 1 : 0;
        left = above ? left - half - 1 : half;
    }
    return low;
}

size_t sf_classes_find(const sf_class_list *list, uint64_t key)
{
    const int64_t place = place_of(list, key);
    return place < list->count && list->items[place].key == key ? (size_t)place : SF_NOT_FOUND;
}

static void move_tail(sf_class_list *list, int64_t from, int64_t to)
{
    memmove(list->items + to, list->items + from,
            (size_t)(list->count - from) * sizeof *list->items);
    list->count += to - from;
}

void sf_classes_note(sf_class_list *list, uint64_t key, sf_row row)
{
    assert(list->room > 0 && list->room <= SF_MAX_CLASSES + 1);
    size_t place = sf_classes_find(list, key);
    if (place == SF_NOT_FOUND) {
        if (list->count == list->room) {
            if (row > list->items[list->latest].first_row) return;
            move_tail(list, list->latest + 1, list->latest);
        }
        place = (size_t)place_of(list, key);
        move_tail(list, (int64_t)place, (int64_t)place + 1);
    } else if (row >= list->items[place].first_row) {
        return;
    }
    list->items[place].key = key;
    list->items[place].first_row = row;
    list->latest = 0;
    for (int64_t i = 1; i < list->count; i++)
        if (list->items[i].first_row > list->items[list->latest].first_row) list->latest = i;
}

void sf_classes_unite(void *into, const void *from)
{
    const sf_class_list *other = from;
    for (int64_t i = 0; i < other->count; i++)
        sf_classes_note(into, other->items[i].key, other->items[i].first_row);
}

void sf_classes_save(const sf_class_list *list, sf_record *state, const char *path)
{
    sf_record_put_integers(state, path, list->items, 2 * (size_t)list->count);
}

sf_status sf_classes_restore(sf_class_list *list, const sf_record *state, const char *path,
                             sf_error *error)
{
    const sf_record *saved = sf_record_get(state, path, SF_INTEGERS, SF_ANY_COUNT, error);
    for (size_t i = 0; saved && i + 1 < saved->count; i += 2)
        sf_classes_note(list, (uint64_t)saved->integers[i], saved->integers[i + 1]);
    return error->status;
}
