/* The distinct values of a target that appear first, with the row where each does. The outcome does
 * not depend on the order in which rows are seen. Nothing here is collective. */
#ifndef SF_MODEL_CLASSES_H
#define SF_MODEL_CLASSES_H

#include "model/objective.h"
#include "store/record.h"
#include "table/table.h"

/* Starts as {.room = …}: one more than the classes allowed, so that the first row too many shows.
 */
typedef struct {
    int64_t room, count;
    int64_t latest; /* the index of the one that appears last */
    struct {
        uint64_t key; /* rising */
        sf_row first_row;
    } items[SF_MAX_CLASSES + 1];
} sf_class_list;

void sf_classes_note(sf_class_list *list, uint64_t key, sf_row row);

/* An sf_combine. */
void sf_classes_unite(void *into, const void *from);

/* The index of a key, or SF_NOT_FOUND. */
size_t sf_classes_find(const sf_class_list *list, uint64_t key);

void sf_classes_save(const sf_class_list *list, sf_record *state, const char *path);
sf_status sf_classes_restore(sf_class_list *list, const sf_record *state, const char *path,
                             sf_error *error);

#endif
