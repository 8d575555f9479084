#include "store/checksum.h"

#include <string.h>
#include <xxhash.h>

static const char own_name[] = "checksum";

static uint64_t hash_array(const sf_record *array, uint64_t hash)
{
    hash =
        XXH3_64bits_withSeed(array->shape, array->rank * sizeof *array->shape, hash + array->kind);
    for (size_t i = 0; array->kind == SF_TEXTS && i < array->count; i++)
        hash = XXH3_64bits_withSeed(array->texts[i], strlen(array->texts[i]), hash);
    if (array->kind == SF_TEXTS || array->kind == SF_BULK) return hash;
    return XXH3_64bits_withSeed(array->data, array->count * sizeof(double), hash);
}

/* A file has the members in another order, and leaves out those that are empty. */
uint64_t sf_checksum_of(const sf_record *group, uint64_t seed)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < group->count; i++) {
        const sf_record *member = group->members[i];
        if (member->count == 0 || strcmp(member->name, own_name) == 0) continue;
        const uint64_t place = XXH3_64bits_withSeed(member->name, strlen(member->name), seed);
        sum += member->kind == SF_GROUP ? sf_checksum_of(member, place) : hash_array(member, place);
    }
    return sum;
}

void sf_checksum_add(sf_record *group)
{
    sf_record_put_integer(group, own_name, (int64_t)sf_checksum_of(group, 0));
}

const sf_record *sf_checksum_get(const sf_record *parent, const char *path, sf_error *error)
{
    const sf_record *group = sf_record_get(parent, path, SF_GROUP, SF_ANY_COUNT, error);
    if (!group) return NULL;
    if ((uint64_t)sf_record_integer(group, own_name, error) == sf_checksum_of(group, 0))
        return group;
    sf_fail(error, SF_INVALID, "'%s' does not match its checksum; the file was edited or damaged",
            path);
    return NULL;
}
