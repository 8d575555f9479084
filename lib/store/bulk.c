#include "store/bulk.h"

#include <string.h>

/* Collective. */
static void load_array(const sf_team *team, sf_record *group, const char *name, sf_error *error)
{
    sf_record *held = sf_record_create();
    sf_record_put_copy(held, "array", sf_record_find(group, name));
    const sf_record *array = *held->members;
    double *next =
        sf_record_array(group, name, sf_record_element_kind(array), array->rank, array->shape)
            ->doubles;
    for (size_t first = 0, step; !error->status && first < array->shape[0]; first += step) {
        step = sf_bulk_step(array, first);
        sf_record *part = sf_record_rows(array, first, step, error);
        if (team && sf_team_agree(team, error) == SF_OK)
            sf_team_broadcast(team, part->data, part->count * sizeof *next);
        memcpy(next, part->data, part->count * sizeof *next);
        next += part->count;
        sf_record_destroy(part);
    }
    sf_record_destroy(held);
}

sf_status sf_bulk_load_all(const sf_team *team, sf_record *group, sf_error *error)
{
    for (size_t i = 0; !error->status && i < group->count; i++) {
        sf_record *member = group->members[i];
        if (member->kind == SF_GROUP) sf_bulk_load_all(team, member, error);
        if (member->kind == SF_BULK) load_array(team, group, member->name, error);
    }
    return error->status;
}
