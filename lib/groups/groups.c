#include "groups/groups.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

sf_groups sf_groups_create(const sf_column *columns, size_t key_count)
{
    sf_groups groups = {.key_count = key_count, .keys = sf_alloc(key_count, sizeof(sf_key))};
    for (size_t k = 0; k < key_count; k++) groups.keys[k].kind = sf_key_kind_of(&columns[k]);
    return groups;
}

void sf_groups_clear(sf_groups *groups)
{
    for (size_t k = 0; k < groups->key_count; k++) sf_key_clear(&groups->keys[k]);
    free(groups->keys);
    free(groups->codes);
    free(groups->rows);
    *groups = (sf_groups){0};
}

static bool have_same_keys(const sf_groups *all, size_t i, const sf_groups *part, size_t j)
{
    for (size_t k = 0; k < all->key_count; k++) {
        const sf_key_value own =
            sf_key_as(&part->keys[k], part->codes[j * part->key_count + k], all->keys[k].kind);
        if (sf_key_value_compare(sf_groups_value(all, i, k), own) != 0) return false;
    }
    return true;
}

/* Gives `a` the union of their keys `k`, and both its codes. */
static void share_key(sf_groups *a, sf_groups *b, size_t k)
{
    uint32_t *a_codes = sf_alloc_dense(a->keys[k].count, sizeof *a_codes);
    uint32_t *b_codes = sf_alloc_dense(b->keys[k].count, sizeof *b_codes);
    sf_key_absorb(&a->keys[k], &b->keys[k], a_codes, b_codes);
    sf_key_clear(&b->keys[k]);
    const size_t width = a->key_count;
    for (size_t i = k; i < a->count * width; i += width) a->codes[i] = a_codes[a->codes[i]];
    for (size_t i = k; i < b->count * width; i += width) b->codes[i] = b_codes[b->codes[i]];
    free(a_codes);
    free(b_codes);
}

sf_status sf_groups_match(sf_groups *groups, const sf_column *columns, sf_error *error)
{
    sf_groups none = sf_groups_create(columns, groups->key_count);
    for (size_t k = 0; !error->status && k < groups->key_count; k++)
        if (none.keys[k].kind == SF_FLOAT32_KEY &&
            sf_key_check_union(&groups->keys[k], &none.keys[k], columns[k].name, error) == SF_OK)
            share_key(groups, &none, k);
    sf_groups_clear(&none);
    return error->status;
}

static int compare_codes(const uint32_t *a, const uint32_t *b, size_t count)
{
    size_t k = 0;
    while (k + 1 < count && a[k] == b[k]) k++;
    return (a[k] > b[k]) - (a[k] < b[k]);
}

/* Both have the codes of the first's keys. It works in place from the end, and then closes the gap
 * that the groups of both have left. */
static void merge_groups(sf_groups *a, const sf_groups *b)
{
    const size_t width = a->key_count, most = a->count + b->count;
    uint32_t *codes = a->codes = sf_resize(a->codes, most, width * sizeof *codes);
    int64_t *rows = a->rows = sf_resize(a->rows, most, sizeof *rows);
    size_t i = a->count, next = most;
    for (size_t j = b->count; j > 0;) {
        const uint32_t *right = b->codes + (j - 1) * width;
        const int order = i == 0 ? -1 : compare_codes(codes + (i - 1) * width, right, width);
        const uint32_t *last = order > 0 ? codes + (i - 1) * width : right;
        next--;
        for (size_t k = 0; k < width; k++) codes[next * width + k] = last[k];
        rows[next] = (order >= 0 ? rows[--i] : 0) + (order <= 0 ? b->rows[--j] : 0);
    }
    memmove(codes + i * width, codes + next * width, (most - next) * width * sizeof *codes);
    memmove(rows + i, rows + next, (most - next) * sizeof *rows);
    a->count = i + most - next;
}

/* The same for one key, whose codes are the groups themselves. */
static void merge_single_keys(sf_groups *a, const sf_groups *b)
{
    const size_t count = a->keys->count;
    int64_t *rows = sf_alloc_dense(count, sizeof *rows);
    for (size_t i = 0; i < a->count; i++) rows[a->codes[i]] = a->rows[i];
    for (size_t j = 0; j < b->count; j++) rows[b->codes[j]] += b->rows[j];
    free(a->rows);
    a->rows = rows;
    a->codes = sf_resize(a->codes, count, sizeof *a->codes);
    for (size_t g = 0; g < count; g++) a->codes[g] = (uint32_t)g;
    a->count = count;
}

void sf_groups_absorb(sf_groups *groups, sf_groups *more)
{
    if (groups->count == 0) {
        const sf_groups none = *groups;
        *groups = *more;
        *more = none;
    } else if (more->count > 0) {
        for (size_t k = 0; k < groups->key_count; k++) share_key(groups, more, k);
        (groups->key_count == 1 ? merge_single_keys : merge_groups)(groups, more);
    }
    sf_groups_clear(more);
}

sf_group *sf_groups_locate(const sf_groups *all, const sf_groups *part)
{
    sf_group *places = sf_alloc_dense(part->count, sizeof *places);
    size_t found = 0;
    for (size_t i = 0; i < all->count && found < part->count; i++)
        if (have_same_keys(all, i, part, found)) places[found++] = (sf_group)i;
    if (found == part->count) return places;
    free(places);
    return NULL;
}

void sf_groups_pack(const sf_groups *groups, sf_buffer *buffer)
{
    sf_buffer_put(buffer, groups, sizeof *groups);
    sf_buffer_put(buffer, groups->keys, groups->key_count * sizeof *groups->keys);
    sf_buffer_put(buffer, groups->codes, groups->count * groups->key_count * sizeof(uint32_t));
    sf_buffer_put(buffer, groups->rows, groups->count * sizeof(int64_t));
    for (const sf_key *key = groups->keys; key < groups->keys + groups->key_count; key++) {
        const size_t texts = key->kind == SF_TEXT_KEY ? key->count : 0;
        sf_buffer_put(buffer, key->numbers, (key->count - texts) * sizeof(double));
        sf_buffer_put(buffer, key->remainders, (key->count - texts) * sizeof(int16_t));
        sf_buffer_put(buffer, key->starts, texts * sizeof(size_t));
        sf_buffer_put(buffer, key->pool.data, key->pool.size);
    }
}

static void *take(const char **cursor, size_t count, size_t size)
{
    void *items = sf_alloc_dense(count, size);
    sf_buffer_get(cursor, items, count * size);
    return items;
}

sf_groups sf_groups_unpack(const char *packed)
{
    sf_groups groups;
    sf_buffer_get(&packed, &groups, sizeof groups);
    groups.keys = take(&packed, groups.key_count, sizeof *groups.keys);
    groups.codes = take(&packed, groups.count * groups.key_count, sizeof(uint32_t));
    groups.rows = take(&packed, groups.count, sizeof(int64_t));
    for (sf_key *key = groups.keys; key < groups.keys + groups.key_count; key++) {
        const size_t texts = key->kind == SF_TEXT_KEY ? key->count : 0;
        key->numbers = take(&packed, key->count - texts, sizeof(double));
        key->remainders = take(&packed, key->count - texts, sizeof(int16_t));
        key->starts = take(&packed, texts, sizeof(size_t));
        key->pool.data = take(&packed, key->pool.size, 1);
        key->pool.capacity = key->pool.size;
    }
    return groups;
}

double sf_groups_bytes(const sf_groups *groups)
{
    /* Twice the rows, and for each key a code, its value in the results, and a step of the index.
     */
    double bytes = (double)groups->count * (16 + 12 * (double)groups->key_count);
    bytes += (double)groups->count * 24 * (double)(groups->key_count - 1);
    for (const sf_key *key = groups->keys; key < groups->keys + groups->key_count; key++) {
        bytes += (double)key->count * (key->kind == SF_TEXT_KEY ? 56 : 32);
        if (key->pool.size == 0) continue;
        const double length = (double)key->pool.size / (double)key->count;
        bytes += 2 * (double)key->pool.size + (double)groups->count * (length + 24);
    }
    return bytes;
}
