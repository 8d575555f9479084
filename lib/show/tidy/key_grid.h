/* Groups as the cells of a grid that has an axis for each key. Nothing here is collective. */
#ifndef SF_SHOW_TIDY_KEY_GRID_H
#define SF_SHOW_TIDY_KEY_GRID_H

#include "store/record.h"

typedef struct {
    size_t count;   /* of its distinct values */
    size_t *groups; /* [count] a group that has each of them, in their order */
    bool is_number;
} sf_grid_key;

typedef struct {
    size_t key_count;
    sf_grid_key *keys;
    uint32_t *places; /* [groups][key_count] */
} sf_key_grid;

/* Of /groups. Clear the grid whatever the outcome. */
sf_status sf_key_grid_load(const sf_record *results, sf_key_grid *grid, sf_error *error);

/* Accepts {0}. */
void sf_key_grid_clear(sf_key_grid *grid);

/* The last key varies fastest. */
static inline size_t sf_key_grid_cell(const sf_key_grid *grid, size_t group)
{
    size_t cell = 0;
    for (size_t k = 0; k < grid->key_count; k++)
        cell = cell * grid->keys[k].count + grid->places[group * grid->key_count + k];
    return cell;
}

#endif
