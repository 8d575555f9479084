#include "job/predict/grouping.h"

#include "core/memory.h"
#include "stage/stage.h"
#include "store/bulk.h"
#include "store/checksum.h"

sf_status sf_grouping_fetch(const sf_team *team, sf_record *results, const char *stage,
                            const char *members, sf_error *error)
{
    sf_record *group = sf_record_group(sf_record_group(results, SF_GROUPS_GROUP), stage);
    sf_strings wanted = sf_strings_split(members);
    for (size_t i = group->count; i-- > 0;) {
        const sf_record *member = group->members[i];
        if (member->kind != SF_TEXTS && sf_strings_find(&wanted, member->name) == SF_NOT_FOUND)
            sf_record_remove(group, member->name);
    }
    sf_strings_clear(&wanted);
    return sf_bulk_load_all(team, group, error);
}

sf_status sf_grouping_open(sf_grouping *self, const sf_record *results, const sf_schema *schema,
                           sf_error *error)
{
    const sf_record *group = sf_record_find(results, SF_GROUPS_GROUP);
    const sf_record *keys = sf_record_get(group, "keys", SF_GROUP, SF_ANY_COUNT, error);
    if (!keys) return error->status;
    const size_t key_count = sf_min(sf_record_texts(group, "by", error).count, schema->key_count);
    sf_groups groups = {0};
    sf_groups_load(group, schema->columns + schema->first_key, key_count, &groups, error);
    if (!error->status) sf_groups_match(&groups, schema->columns + schema->first_key, error);
    if (!error->status)
        *self = (sf_grouping){sf_group_index_create(&groups, schema, schema->first_key),
                              groups.count, sf_checksum_of(keys, 0)};
    sf_groups_clear(&groups);
    return error->status;
}

void sf_grouping_close(sf_grouping *self)
{
    sf_group_index_destroy(self->index);
}
