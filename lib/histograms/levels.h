/* The levels of a column that is an axis, learned during the one pass.
 *
 * A rank's threads give levels codes in the order that they meet them. Settling adds those of all
 * ranks to one sorted list, and says where each level has moved. Only `settle` is collective. */
#ifndef SF_HISTOGRAMS_LEVELS_H
#define SF_HISTOGRAMS_LEVELS_H

#include "rows/tile.h"

typedef struct sf_axis_levels sf_axis_levels;

/* The new places of the levels that were settled before, and of those that were added. */
typedef struct {
    uint32_t *settled, *added;
    size_t added_count; /* less the missing value, which has no cell */
} sf_level_moves;

void sf_level_moves_clear(sf_level_moves *moves);

/* For a column of the schema that is read as a key. */
sf_axis_levels *sf_axis_levels_create(const sf_schema *schema, size_t column);

/* Accepts null. */
void sf_axis_levels_destroy(sf_axis_levels *self);

/* Of the settled levels. */
size_t sf_axis_levels_count(const sf_axis_levels *self);

/* Fills `codes`, [rows], and returns how many codes there are; one may be that of the missing
 * value. Threads may call this at once. */
size_t sf_axis_levels_code(sf_axis_levels *self, const sf_tile *tile, int32_t *codes);

/* Collective. The levels that it adds are this rank's codes, which then start again. */
sf_level_moves sf_axis_levels_settle(sf_axis_levels *self, const sf_team *team);

/* Restoring adds the saved levels to the settled ones. */
void sf_axis_levels_save(const sf_axis_levels *self, sf_record *group);
sf_level_moves sf_axis_levels_restore(sf_axis_levels *self, const sf_record *group,
                                      sf_error *error);

/* Writes their values, as text or numbers. */
void sf_axis_levels_write(const sf_axis_levels *self, sf_record *group, const char *path);

#endif
