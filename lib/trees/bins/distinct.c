#include "trees/bins/distinct.h"

#include <math.h>
#include <string.h>

#include "core/bits.h"

typedef struct sf_distinct_item item;

/* The stream of random numbers. Results depend on it. */
#define TURNS (UINT64_MAX - 1)

/* Turns run from 1 to the first of these. */
#define LATEST_TURN (UINT64_MAX - 1)
#define NO_TURN UINT64_MAX

void sf_distinct_draw(const sf_tile *tile, const double *weights, const sf_distinct_set *sets,
                      size_t set_count, sf_distinct_turns *turns)
{
    uint64_t last_turn = 0;
    for (size_t i = 0; i < set_count; i++)
        last_turn = sets[i].last_turn > last_turn ? sets[i].last_turn : last_turn;
    const sf_tile own = *tile; /* which the turns cannot alias */
    size_t early_count = 0;
    for (size_t r = 0; r < own.rows; r++) {
        turns->turns[r] =
            weights[r] == 0 ? NO_TURN : 1 + sf_random(TURNS, (uint64_t)sf_tile_row(&own, r)) / 2;
        turns->early[early_count] = (uint16_t)r;
        early_count += turns->turns[r] <= last_turn;
    }
    turns->count = own.rows;
    turns->early_count = early_count;
}

/* Keys break ties, so that a rising transform of the values changes nothing. */
static int compare_items(const item *x, const item *y)
{
    if (x->turn != y->turn) return x->turn < y->turn ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

/* Cheaper than sf_mix. The halves are folded, since whole numbers differ only in their top bits. */
static inline size_t first_slot(uint64_t key)
{
    const uint64_t hash = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash / (UINT64_MAX / SF_DISTINCT_SLOTS + 1);
}

/* Returns whether the key is new. Item 0 has no key, and so matches none. */
static inline bool note(sf_distinct_set *set, item value)
{
    for (size_t slot = first_slot(value.key);; slot = (slot + 1) % SF_DISTINCT_SLOTS) {
        item *known = &set->items[set->slots[slot]];
        if (known->key == value.key) {
            if (value.turn < known->turn) known->turn = value.turn;
            return false;
        }
        if (set->slots[slot]) continue;
        set->slots[slot] = (uint16_t)++set->count;
        set->items[set->count] = value;
        return true;
    }
}

/* Turns are spread evenly, so placing each item by its share of the latest leaves little to do. */
static void sort_items(item *items, size_t count)
{
    enum { PLACES = SF_DISTINCT_ROOM };
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++) latest = items[i].turn > latest ? items[i].turn : latest;
    const uint64_t width = latest / PLACES + 1;
    uint16_t starts[PLACES + 1] = {0};
    item spare[SF_DISTINCT_ROOM];
    for (size_t i = 0; i < count; i++) starts[items[i].turn / width + 1]++;
    for (size_t place = 0; place < PLACES; place++) starts[place + 1] += starts[place];
    for (size_t i = 0; i < count; i++) spare[starts[items[i].turn / width]++] = items[i];
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && compare_items(&items[place - 1], &spare[i]) > 0; place--)
            items[place] = items[place - 1];
        items[place] = spare[i];
    }
}

/* Sorts the items, and drops those that can no longer be listed. */
static void prune(sf_distinct_set *set)
{
    const size_t kept = set->count < SF_LISTED_VALUES ? set->count : SF_LISTED_VALUES;
    sort_items(set->items + 1, set->count);
    memset(set->slots, 0, sizeof set->slots);
    set->count = 0;
    for (size_t i = 1; i <= kept; i++) note(set, set->items[i]);
    if (kept == SF_LISTED_VALUES) set->last_turn = set->items[kept].turn;
}

/* Lists the rows that may change the set. No branch waits for a look-up, so that the cache misses
 * of a wide table overlap. */
static size_t find_news(const sf_distinct_set *set, const double *values,
                        const sf_distinct_turns *turns, uint16_t *rows)
{
    const size_t all = turns->count;
    bool is_news[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < all; r++) {
        const uint64_t key = sf_key_of(values[r]);
        const item *known = &set->items[set->slots[first_slot(key)]];
        is_news[r] = (known->key != key) | (turns->turns[r] < known->turn);
    }
    size_t count = 0;
    for (size_t r = 0; r < all; r++) {
        rows[count] = (uint16_t)r;
        count += is_news[r];
    }
    return count;
}

void sf_distinct_fold(sf_distinct_set *set, const double *values, const sf_distinct_turns *turns)
{
    uint16_t news[SF_MAX_TILE_ROWS];
    const bool is_full = set->last_turn != 0;
    const uint16_t *rows = is_full ? turns->early : news;
    const size_t count = is_full ? turns->early_count : find_news(set, values, turns, news);
    uint64_t last_turn = is_full ? set->last_turn : LATEST_TURN;
    for (size_t i = 0; i < count; i++) {
        const size_t r = rows[i];
        if (turns->turns[r] > last_turn || isnan(values[r])) continue;
        const bool is_new = note(set, (item){sf_key_of(values[r]), turns->turns[r]});
        if (!is_new || set->count < SF_DISTINCT_ROOM) continue;
        prune(set);
        last_turn = set->last_turn;
    }
}

/* Past the end of a list, it follows every value. */
static item item_at(const sf_distinct_list *list, size_t place)
{
    const bool is_there = place < SF_LISTED_VALUES && list->keys[place];
    return is_there ? (item){list->keys[place], list->turns[place]} : (item){0, NO_TURN};
}

/* The set is sorted and pruned. */
static void list_items(const sf_distinct_set *set, sf_distinct_list *list)
{
    *list = (sf_distinct_list){0};
    for (size_t i = 0; i < set->count; i++) {
        list->keys[i] = set->items[1 + i].key;
        list->turns[i] = set->items[1 + i].turn;
    }
}

void sf_distinct_unite(void *into, const void *from)
{
    sf_distinct_set united = {0};
    for (size_t i = 0, j = 0; united.count < SF_LISTED_VALUES;) {
        const item own = item_at(into, i), other = item_at(from, j);
        const bool is_own = compare_items(&own, &other) <= 0;
        if (!(is_own ? own : other).key) break;
        note(&united, is_own ? own : other);
        i += is_own;
        j += !is_own;
    }
    list_items(&united, into);
}

void sf_distinct_collect(sf_distinct_list *list, sf_distinct_set *set)
{
    sf_distinct_list own;
    prune(set);
    list_items(set, &own);
    sf_distinct_unite(list, &own);
}

enum { LIST_WORDS = sizeof(sf_distinct_list) / sizeof(int64_t) };

void sf_distinct_save(const sf_distinct_list *lists, size_t count, sf_record *state)
{
    sf_record_put_integers(state, "distinct_lists", lists, count * LIST_WORDS);
}

/* Format 1 has keys without turns. They come last, so they stay only while there is room. */
static void restore_keys(sf_distinct_list *list, const int64_t keys[SF_MAX_BINS])
{
    sf_distinct_set set = {0};
    for (size_t k = 0; k < SF_MAX_BINS && keys[k]; k++)
        note(&set, (item){(uint64_t)keys[k], LATEST_TURN});
    sf_distinct_collect(list, &set);
}

sf_status sf_distinct_restore(sf_distinct_list *lists, size_t count, const sf_record *state,
                              sf_error *error)
{
    if (!sf_record_find(state, "distinct"))
        return sf_record_read(state, "distinct_lists", SF_INTEGERS, lists, count * LIST_WORDS,
                              error);
    const sf_record *keys =
        sf_record_get(state, "distinct", SF_INTEGERS, count * SF_MAX_BINS, error);
    for (size_t i = 0; keys && i < count; i++)
        restore_keys(&lists[i], keys->integers + i * SF_MAX_BINS);
    return error->status;
}
