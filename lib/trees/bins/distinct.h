/* Some distinct values of a feature: all if they are few, and else the first that turn up when its
 * rows are drawn at random. A row's turn is a hash of its number, and a value takes the earliest
 * turn of its rows. So the choice depends neither on the values' bits nor on the order in which
 * rows are seen, and a value that fills most rows takes only one place. Nothing here is collective.
 */
#ifndef SF_TREES_BINS_DISTINCT_H
#define SF_TREES_BINS_DISTINCT_H

#include "kernels/kernels.h"
#include "rows/tile.h"
#include "store/record.h"

/* A list that is not full holds every value. Results depend on this. */
enum { SF_LISTED_VALUES = SF_MAX_BINS + 1 };

/* Keys (see sf_key_of) in the order of their turns, then zeros. Starts as {0}. */
typedef struct {
    uint64_t keys[SF_LISTED_VALUES], turns[SF_LISTED_VALUES];
} sf_distinct_list;

static inline bool sf_distinct_is_full(const sf_distinct_list *list)
{
    return list->keys[SF_LISTED_VALUES - 1] != 0;
}

/* An sf_combine. */
void sf_distinct_unite(void *into, const void *from);

/* `lists` is [count]. */
void sf_distinct_save(const sf_distinct_list *lists, size_t count, sf_record *state);
sf_status sf_distinct_restore(sf_distinct_list *lists, size_t count, const sf_record *state,
                              sf_error *error);

/* What one thread gathers for a list. The members are private. Starts as {0}. */
enum { SF_DISTINCT_ROOM = 384, SF_DISTINCT_SLOTS = 1024 };
typedef struct {
    size_t count;
    uint64_t last_turn;                /* that can still be listed; 0 while any can */
    uint16_t slots[SF_DISTINCT_SLOTS]; /* an open-addressed index of the items; 0 for none */
    struct sf_distinct_item {
        uint64_t key, turn;
    } items[1 + SF_DISTINCT_ROOM];
} sf_distinct_set;

/* The turns of a tile's rows. The members are private. */
typedef struct {
    size_t count, early_count;
    uint64_t turns[SF_MAX_TILE_ROWS];
    uint16_t early[SF_MAX_TILE_ROWS]; /* the rows that a full set might still take */
} sf_distinct_turns;

/* For the `set_count` sets that will take the tile. Rows of weight 0 get no turn. */
void sf_distinct_draw(const sf_tile *tile, const double *weights, const sf_distinct_set *sets,
                      size_t set_count, sf_distinct_turns *turns);

/* Passes over missing values. */
void sf_distinct_fold(sf_distinct_set *set, const double *values, const sf_distinct_turns *turns);

/* Adds the values of a set to a list. */
void sf_distinct_collect(sf_distinct_list *list, sf_distinct_set *set);

#endif
