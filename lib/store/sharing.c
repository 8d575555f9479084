#include "store/sharing.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "store/stored_array.h"

static void pack_members(const sf_record *group, sf_buffer *buffer)
{
    for (size_t i = 0; i < group->count; i++) {
        const sf_record *member = group->members[i];
        sf_buffer_put(buffer, member, sizeof *member);
        sf_buffer_put_text(buffer, member->name);
        if (member->kind == SF_GROUP) pack_members(member, buffer);
        for (size_t k = 0; member->kind == SF_TEXTS && k < member->count; k++)
            sf_buffer_put_text(buffer, member->texts[k]);
        if (member->kind == SF_DOUBLES || member->kind == SF_INTEGERS)
            sf_buffer_put(buffer, member->data, member->count * sizeof(double));
    }
}

static void unpack_members(const char **cursor, size_t count, sf_record *group)
{
    for (size_t i = 0; i < count; i++) {
        sf_record form; /* its pointers are another rank's */
        sf_buffer_get(cursor, &form, sizeof form);
        const char *name = sf_buffer_get_text(cursor);
        if (form.kind == SF_GROUP) {
            unpack_members(cursor, form.count, sf_record_group(group, name));
        } else if (form.kind == SF_BULK) {
            sf_stored_array_mirror(&form, group, name);
        } else {
            sf_record *array = sf_record_array(group, name, form.kind, form.rank, form.shape);
            for (size_t k = 0; form.kind == SF_TEXTS && k < form.count; k++)
                array->texts[k] = sf_text_copy(sf_buffer_get_text(cursor));
            if (form.kind != SF_TEXTS)
                sf_buffer_get(cursor, array->data, form.count * sizeof(double));
        }
    }
}

/* These two make an sf_merger. */
static void *pack(void *group, size_t *bytes)
{
    sf_buffer buffer = {0};
    sf_buffer_put(&buffer, &((sf_record *)group)->count, sizeof(size_t));
    pack_members(group, &buffer);
    *bytes = buffer.size;
    return buffer.data;
}

static void absorb(void *group, const void *data, size_t bytes)
{
    (void)bytes;
    const char *cursor = data;
    size_t count;
    sf_buffer_get(&cursor, &count, sizeof count);
    unpack_members(&cursor, count, group);
}

void sf_record_broadcast(const sf_team *team, sf_record *group)
{
    size_t bytes;
    void *data = pack(group, &bytes);
    sf_team_broadcast_new(team, &data, &bytes);
    if (team->rank != 0) absorb(group, data, bytes);
    free(data);
}

void sf_record_unite(const sf_team *team, sf_record *group)
{
    size_t bytes;
    void *data = sf_team_merge(team, group, (sf_merger){pack, absorb}, &bytes);
    if (team->rank != 0) absorb(group, data, bytes);
    free(data);
}
