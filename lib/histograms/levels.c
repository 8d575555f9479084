#include "histograms/levels.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/memory.h"
#include "groups/coder.h"
#include "groups/groups.h"
#include "stage/keyed/key_scan.h"

/* The levels are the groups of one key. Their rows are not counted here, so each has 1. */
struct sf_axis_levels {
    const sf_schema *schema;
    size_t column;
    sf_groups settled;
    sf_key_coder coder;
    pthread_rwlock_t lock; /* of the coder */
};

void sf_level_moves_clear(sf_level_moves *moves)
{
    free(moves->settled);
    free(moves->added);
    *moves = (sf_level_moves){0};
}

static const sf_column *column_of(const sf_axis_levels *self)
{
    return &self->schema->columns[self->column];
}

sf_axis_levels *sf_axis_levels_create(const sf_schema *schema, size_t column)
{
    sf_axis_levels *self = sf_alloc(1, sizeof *self);
    *self = (sf_axis_levels){.schema = schema, .column = column};
    self->settled = sf_groups_create(column_of(self), 1);
    self->coder.kind = sf_key_kind_of(column_of(self));
    pthread_rwlock_init(&self->lock, NULL);
    return self;
}

void sf_axis_levels_destroy(sf_axis_levels *self)
{
    if (!self) return;
    pthread_rwlock_destroy(&self->lock);
    sf_key_coder_clear(&self->coder);
    sf_groups_clear(&self->settled);
    free(self);
}

static size_t count_present(const sf_key *key)
{
    if (key->count == 0) return 0;
    return key->count - sf_key_value_is_missing(sf_key_at(key, key->count - 1));
}

size_t sf_axis_levels_count(const sf_axis_levels *self)
{
    return count_present(self->settled.keys);
}

size_t sf_axis_levels_code(sf_axis_levels *self, const sf_tile *tile, int32_t *codes)
{
    const sf_key_cells cells = sf_key_cells_of(self->schema, tile, self->column);
    pthread_rwlock_rdlock(&self->lock);
    sf_key_coder_find(&self->coder, cells, (uint32_t *)codes);
    size_t count = sf_key_coder_count(&self->coder);
    pthread_rwlock_unlock(&self->lock);

    int any_new = 0;
    for (size_t r = 0; r < cells.count; r++) any_new |= (uint32_t)codes[r] == SF_UNNUMBERED;
    if (!any_new) return count;
    pthread_rwlock_wrlock(&self->lock);
    sf_key_coder_add(&self->coder, cells, (uint32_t *)codes);
    count = sf_key_coder_count(&self->coder);
    pthread_rwlock_unlock(&self->lock);
    return count;
}

/* Takes over the key. */
static sf_groups groups_of(sf_key key)
{
    const sf_groups groups = {key.count, 1, sf_copy(&key, 1, sizeof key),
                              sf_alloc(key.count, sizeof(uint32_t)),
                              sf_alloc(key.count, sizeof(int64_t))};
    for (size_t level = 0; level < key.count; level++) {
        groups.codes[level] = (uint32_t)level;
        groups.rows[level] = 1;
    }
    return groups;
}

static sf_level_moves add_levels(sf_axis_levels *self, const sf_key *added)
{
    const sf_level_moves moves = {sf_alloc(self->settled.count, sizeof(uint32_t)),
                                  sf_alloc(added->count, sizeof(uint32_t)), count_present(added)};
    sf_key both = *self->settled.keys;
    *self->settled.keys = (sf_key){0};
    sf_key_absorb(&both, added, moves.settled, moves.added);
    sf_groups_clear(&self->settled);
    self->settled = groups_of(both);
    return moves;
}

static sf_groups copy_of(const sf_groups *groups)
{
    sf_buffer buffer = {0};
    sf_groups_pack(groups, &buffer);
    const sf_groups copy = sf_groups_unpack(buffer.data);
    free(buffer.data);
    return copy;
}

sf_level_moves sf_axis_levels_settle(sf_axis_levels *self, const sf_team *team)
{
    const size_t count = sf_key_coder_count(&self->coder);
    uint32_t *places = sf_alloc(count, sizeof *places);
    sf_groups own = groups_of(sf_key_coder_finish(&self->coder, places));
    sf_groups all = sf_groups_of_team(team, copy_of(&own));
    sf_group *among_all = sf_groups_locate(&all, &own);
    sf_level_moves moves = add_levels(self, all.keys);
    for (size_t code = 0; code < count; code++) places[code] = moves.added[among_all[places[code]]];
    free(moves.added);
    moves.added = places;
    moves.added_count = count_present(own.keys);
    free(among_all);
    sf_groups_clear(&all);
    sf_groups_clear(&own);
    return moves;
}

void sf_axis_levels_save(const sf_axis_levels *self, sf_record *group)
{
    sf_groups_save(&self->settled, column_of(self), group);
}

sf_level_moves sf_axis_levels_restore(sf_axis_levels *self, const sf_record *group, sf_error *error)
{
    sf_groups saved;
    sf_level_moves moves = {0};
    if (sf_groups_load(group, column_of(self), 1, &saved, error) == SF_OK &&
        sf_key_check_union(self->settled.keys, saved.keys, column_of(self)->name, error) == SF_OK)
        moves = add_levels(self, saved.keys);
    sf_groups_clear(&saved);
    return moves;
}

void sf_axis_levels_write(const sf_axis_levels *self, sf_record *group, const char *path)
{
    sf_key key = *self->settled.keys;
    sf_groups present = self->settled;
    present.keys = &key;
    present.count = key.count = count_present(&key);
    if (present.count == 0) return;
    sf_record *saved = sf_record_create();
    sf_groups_save(&present, column_of(self), saved);
    sf_record_put_copy(group, path,
                       sf_record_find(sf_record_find(saved, "keys"), column_of(self)->name));
    sf_record_destroy(saved);
}
