/* Arrays that a record owns, so that they are saved and restored as one. Not collective. */
#ifndef SF_LINEAR_GLM_ARRAYS_H
#define SF_LINEAR_GLM_ARRAYS_H

#include <stdio.h>

#include "store/record.h"

/* Zeroed. */
static inline double *sf_record_doubles(sf_record *group, const char *name, size_t count)
{
    return sf_record_array(group, name, SF_DOUBLES, 1, &count)->doubles;
}

/* Fills each array of `group` from the one of its name in `saved`. */
static inline sf_status sf_record_read_members(const sf_record *saved, sf_record *group,
                                               sf_error *error)
{
    for (size_t i = 0; i < group->count; i++) {
        const sf_record *array = group->members[i];
        sf_record_read(saved, array->name, array->kind, array->data, array->count, error);
    }
    return error->status;
}

/* The name of a group that is one of a list. */
typedef struct {
    char text[24];
} sf_numbered_name;

static inline sf_numbered_name sf_numbered(size_t index)
{
    sf_numbered_name name;
    snprintf(name.text, sizeof name.text, "%zu", index);
    return name;
}

#endif
