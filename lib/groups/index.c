/* Each key has a coder. With several, each step then numbers the pairs of the number so far and the
 * next key's code, and the last step's numbers are the groups. */
#include "groups/index.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"
#include "groups/coder.h"

struct sf_group_index {
    const sf_schema *schema;
    size_t first, key_count;
    sf_key_coder *coders; /* [key_count] */
    sf_numbering *steps;  /* [key_count], but for the first; empty if a step has every pair */
};

/* Its pairs are two fields of bits. Those of an index are dense, so that a grid's cells are their
 * own numbers. */
struct sf_group_census {
    sf_group_index index;
    int *code_bits; /* [key_count] of the second field: no more than are needed, so that pairs lie
                       close */
    int64_t *rows;
    size_t capacity;
};

static sf_group_index empty_index(const sf_schema *schema, size_t first, size_t key_count)
{
    return (sf_group_index){schema, first, key_count, sf_alloc(key_count, sizeof(sf_key_coder)),
                            sf_alloc(key_count, sizeof(sf_numbering))};
}

static void clear_index(sf_group_index *self)
{
    for (size_t k = 0; k < self->key_count; k++) {
        sf_key_coder_clear(&self->coders[k]);
        sf_numbering_clear(&self->steps[k]);
    }
    free(self->coders);
    free(self->steps);
}

/* `numbers`, [groups], goes from those of the step before to this one's. */
static sf_numbering number_pairs(const sf_groups *groups, size_t k, uint32_t *numbers)
{
    uint64_t *pairs = sf_alloc_dense(groups->count, sizeof *pairs);
    size_t count = 0;
    for (size_t g = 0; g < groups->count; g++) {
        const uint64_t pair =
            numbers[g] * groups->keys[k].count + groups->codes[g * groups->key_count + k];
        if (count == 0 || pairs[count - 1] != pair) pairs[count++] = pair;
        numbers[g] = (uint32_t)count - 1;
    }
    const size_t firsts = count ? pairs[count - 1] / groups->keys[k].count + 1 : 0;
    if (count < firsts * groups->keys[k].count) return sf_numbering_of(pairs, count);
    free(pairs);
    return (sf_numbering){0};
}

sf_group_index *sf_group_index_create(const sf_groups *groups, const sf_schema *schema,
                                      size_t first)
{
    sf_group_index *index = sf_alloc(1, sizeof *index);
    *index = empty_index(schema, first, groups->key_count);
    for (size_t k = 0; k < groups->key_count; k++)
        index->coders[k] = sf_key_coder_of(&groups->keys[k]);
    if (groups->key_count == 1) return index;

    uint32_t *numbers = sf_alloc_dense(groups->count, sizeof *numbers);
    for (size_t g = 0; g < groups->count; g++) numbers[g] = groups->codes[g * groups->key_count];
    for (size_t k = 1; k < groups->key_count; k++)
        index->steps[k] = number_pairs(groups, k, numbers);
    free(numbers);
    return index;
}

void sf_group_index_destroy(sf_group_index *index)
{
    if (index) clear_index(index);
    free(index);
}

static sf_key_cells cells_of(const sf_group_index *self, const sf_tile *tile, size_t k)
{
    return sf_key_cells_of(self->schema, tile, self->first + k);
}

/* Takes `numbers` from those of the step before to those of step `k`. */
static void find_pairs(const sf_group_index *self, size_t k, const uint32_t *restrict codes,
                       size_t rows, uint32_t *restrict numbers)
{
    const uint32_t count = (uint32_t)sf_key_coder_count(&self->coders[k]);
    if (self->steps[k].count == 0) {
        for (size_t r = 0; r < rows; r++)
            numbers[r] = (numbers[r] * count + codes[r]) | -((numbers[r] | codes[r]) >> 31);
        return;
    }
    uint64_t pairs[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < rows; r++)
        pairs[r] = ((uint64_t)numbers[r] * count + codes[r]) | (uint64_t)(codes[r] >> 31) << 63;
    sf_numbering_find(&self->steps[k], pairs, rows, numbers);
}

void sf_group_index_find(const sf_group_index *index, const sf_tile *tile, sf_group *groups)
{
    sf_key_coder_find(&index->coders[0], cells_of(index, tile, 0), groups);
    for (size_t k = 1; k < index->key_count; k++) {
        uint32_t codes[SF_MAX_TILE_ROWS];
        sf_key_coder_find(&index->coders[k], cells_of(index, tile, k), codes);
        find_pairs(index, k, codes, tile->rows, groups);
    }
}

sf_group_census *sf_group_census_create(const sf_schema *schema, size_t first, size_t key_count)
{
    sf_group_census *census = sf_alloc(1, sizeof *census);
    census->index = empty_index(schema, first, key_count);
    census->code_bits = sf_alloc(key_count, sizeof *census->code_bits);
    for (size_t k = 0; k < key_count; k++)
        census->index.coders[k].kind = sf_key_kind_of(&schema->columns[first + k]);
    return census;
}

void sf_group_census_destroy(sf_group_census *census)
{
    if (!census) return;
    clear_index(&census->index);
    free(census->code_bits);
    free(census->rows);
    free(census);
}

static size_t group_count(const sf_group_index *self)
{
    return self->key_count == 1 ? sf_key_coder_count(self->coders)
                                : self->steps[self->key_count - 1].count;
}

/* Makes room in the pairs of step `k` for the codes that its key has by now. */
static int widen_pairs(sf_group_census *census, size_t k)
{
    const int before = census->code_bits[k];
    int bits = before;
    while (sf_key_coder_count(&census->index.coders[k]) > (size_t)1 << bits) bits++;
    if (bits == before) return bits;
    sf_numbering *step = &census->index.steps[k];
    for (uint64_t *pair = step->words; step->count && pair < step->words + step->count; pair++)
        *pair = *pair >> before << bits | (*pair & ((UINT64_C(1) << before) - 1));
    sf_numbering_refresh(step);
    return census->code_bits[k] = bits;
}

size_t sf_group_census_add(sf_group_census *census, const sf_tile *tile)
{
    sf_group_index *index = &census->index;
    uint32_t numbers[SF_MAX_TILE_ROWS], codes[SF_MAX_TILE_ROWS];
    uint64_t pairs[SF_MAX_TILE_ROWS];
    const size_t known = group_count(index), rows = tile->rows;
    sf_key_coder_add(&index->coders[0], cells_of(index, tile, 0), numbers);
    for (size_t k = 1; k < index->key_count; k++) {
        sf_key_coder_add(&index->coders[k], cells_of(index, tile, k), codes);
        const int bits = widen_pairs(census, k);
        for (size_t r = 0; r < rows; r++) pairs[r] = (uint64_t)numbers[r] << bits | codes[r];
        sf_numbering_add(&index->steps[k], pairs, rows, numbers);
    }
    const size_t count = group_count(index);
    if (count > census->capacity) {
        census->capacity = 2 * count;
        census->rows = sf_resize(census->rows, census->capacity, sizeof *census->rows);
    }
    for (size_t g = known; g < count; g++) census->rows[g] = 0;
    for (size_t r = 0; r < rows; r++) census->rows[numbers[r]]++;
    return count;
}

/* Sorts a step's pairs, given the places in order of their first and second halves, and returns the
 * place of each. `groups` gains the codes of key `k`, and as many groups as there are pairs. */
static uint32_t *sort_pairs(const sf_numbering *step, int bits, const uint32_t *firsts,
                            const uint32_t *seconds, size_t k, sf_groups *groups)
{
    const size_t count = step->count, width = groups->key_count;
    uint64_t(*items)[2] = sf_alloc_dense(count, sizeof *items);
    uint64_t *spare = sf_alloc_dense(count, sizeof *items);
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t pair = step->words[i];
        items[i][0] = (uint64_t)firsts[pair >> bits] << bits | seconds[pair & mask];
        items[i][1] = i;
        is_sorted &= i == 0 || items[i - 1][0] < items[i][0];
    }
    if (!is_sorted) sf_sort_by_key(*items, spare, count, 2);
    free(spare);

    uint32_t *places = sf_alloc_dense(count, sizeof *places);
    uint32_t *codes = sf_alloc_dense(count, width * sizeof *codes);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *before = groups->codes + (items[i][0] >> bits) * width;
        for (size_t j = 0; j < k; j++) codes[i * width + j] = before[j];
        codes[i * width + k] = (uint32_t)(items[i][0] & mask);
        places[items[i][1]] = (uint32_t)i;
    }
    free(items);
    free(groups->codes);
    groups->codes = codes;
    groups->count = count;
    return places;
}

/* Gives `groups` the key `k`, and returns the place in order of each of the census's codes. */
static uint32_t *take_key(sf_group_index *index, size_t k, sf_groups *groups)
{
    uint32_t *places = sf_alloc_dense(sf_key_coder_count(&index->coders[k]), sizeof *places);
    groups->keys[k] = sf_key_coder_finish(&index->coders[k], places);
    return places;
}

sf_groups sf_group_census_take(sf_group_census *census)
{
    sf_group_index *index = &census->index;
    sf_groups groups = sf_groups_create(index->schema->columns + index->first, index->key_count);
    uint32_t *places = take_key(index, 0, &groups);
    groups.count = groups.keys[0].count;
    groups.codes = sf_alloc_dense(groups.count, groups.key_count * sizeof *groups.codes);
    for (size_t g = 0; g < groups.count; g++) groups.codes[g * groups.key_count] = (uint32_t)g;
    for (size_t k = 1; k < index->key_count; k++) {
        uint32_t *firsts = places, *seconds = take_key(index, k, &groups);
        places = sort_pairs(&index->steps[k], census->code_bits[k], firsts, seconds, k, &groups);
        sf_numbering_clear(&index->steps[k]);
        census->code_bits[k] = 0;
        free(firsts);
        free(seconds);
    }
    groups.rows = sf_alloc_dense(groups.count, sizeof *groups.rows);
    for (size_t i = 0; i < groups.count; i++) groups.rows[places[i]] = census->rows[i];
    free(places);
    return groups;
}
