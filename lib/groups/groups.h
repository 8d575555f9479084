/* The groups of some rows: the distinct combinations of their keys, sorted by the first key and
 * then by the next. Not collective. */
#ifndef SF_GROUPS_GROUPS_H
#define SF_GROUPS_GROUPS_H

#include "groups/key.h"

enum { SF_MAX_GROUPS = 1 << 27 };

/* A group's place among the groups. */
typedef uint32_t sf_group;
#define SF_NO_GROUP UINT32_MAX

typedef struct {
    size_t count, key_count;
    sf_key *keys;    /* [key_count] */
    uint32_t *codes; /* [count][key_count] in those keys */
    int64_t *rows;   /* [count] */
} sf_groups;

/* None, with keys of the kinds of these columns. */
sf_groups sf_groups_create(const sf_column *columns, size_t key_count);

/* Accepts {0}. */
void sf_groups_clear(sf_groups *groups);

static inline sf_key_value sf_groups_value(const sf_groups *groups, size_t group, size_t key)
{
    return sf_key_at(&groups->keys[key], groups->codes[group * groups->key_count + key]);
}

/* Rounds the keys whose columns are float32, so that the rows of those find their groups. Refuses
 * as sf_key_check_union does. */
sf_status sf_groups_match(sf_groups *groups, const sf_column *columns, sf_error *error);

/* Adds the groups and rows of `more`, which it clears. */
void sf_groups_absorb(sf_groups *groups, sf_groups *more);

/* [part->count], rising, for the caller to free: the group of `all` that has the keys of each of
 * `part`. Null if there is none for some. */
sf_group *sf_groups_locate(const sf_groups *all, const sf_groups *part);

/* To travel between ranks. */
void sf_groups_pack(const sf_groups *groups, sf_buffer *buffer);
sf_groups sf_groups_unpack(const char *packed);

/* An estimate of what every rank takes for them, for their index, and for their keys in results. */
double sf_groups_bytes(const sf_groups *groups);

/* The groups' part of /groups: see docs/groups.md. `columns` is [key_count]. */
void sf_groups_save(const sf_groups *groups, const sf_column *columns, sf_record *group);

/* Refuses keys that are not those of `columns` by name, or are text where those are numbers or the
 * reverse. Clear the groups afterwards, whatever the outcome. */
sf_status sf_groups_load(const sf_record *group, const sf_column *columns, size_t key_count,
                         sf_groups *groups, sf_error *error);

#endif
