#include "groups/key.h"

#include <float.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/sort.h"

sf_key_kind sf_key_kind_of(const sf_column *column)
{
    if (column->kind == SF_TEXT) return SF_TEXT_KEY;
    if (column->kind == SF_BOOLEAN) return SF_BOOLEAN_KEY;
    if (sf_storage_is_integer(column->storage)) return SF_INTEGER_KEY;
    return column->epsilon > DBL_EPSILON && !column->is_derived ? SF_FLOAT32_KEY : SF_FLOAT64_KEY;
}

const char *sf_key_kind_name(sf_key_kind kind)
{
    return (const char *[]){"text", "boolean", "integer", "float64", "float32"}[kind];
}

int sf_key_value_compare(sf_key_value a, sf_key_value b)
{
    if (a.text && b.text) return *a.text && *b.text ? strcmp(a.text, b.text) : !*a.text - !*b.text;
    if (a.number < b.number) return -1;
    if (a.number > b.number) return 1;
    if (a.number == b.number) return (a.remainder > b.remainder) - (a.remainder < b.remainder);
    return !!isnan(a.number) - !!isnan(b.number);
}

sf_key sf_key_create(sf_key_kind kind, size_t capacity)
{
    if (kind == SF_TEXT_KEY)
        return (sf_key){.kind = kind, .starts = sf_alloc_dense(capacity, sizeof(size_t))};
    return (sf_key){.kind = kind,
                    .numbers = sf_alloc_dense(capacity, sizeof(double)),
                    .remainders = sf_alloc(capacity, sizeof(int16_t))};
}

void sf_key_clear(sf_key *key)
{
    free(key->numbers);
    free(key->remainders);
    free(key->starts);
    free(key->pool.data);
    *key = (sf_key){.kind = key->kind};
}

void sf_key_append(sf_key *key, sf_key_value value)
{
    if (key->kind == SF_TEXT_KEY) {
        key->starts[key->count] = key->pool.size;
        sf_buffer_put_text(&key->pool, value.text);
    } else {
        key->numbers[key->count] = value.number;
        if (value.remainder != 0) key->remainders[key->count] = (int16_t)value.remainder;
    }
    key->count++;
}

sf_key_value sf_key_as(const sf_key *key, size_t code, sf_key_kind kind)
{
    sf_key_value value = sf_key_at(key, code);
    if (kind == SF_FLOAT32_KEY && fabs(value.number) < 0x1p24)
        value.number = (float)value.number + 0.0;
    return value;
}

static bool stays_distinct(const sf_key *key, sf_key_kind kind)
{
    for (size_t code = 1; kind == SF_FLOAT32_KEY && key->kind != kind && code < key->count; code++)
        if (sf_key_value_compare(sf_key_as(key, code - 1, kind), sf_key_as(key, code, kind)) == 0)
            return false;
    return true;
}

sf_status sf_key_check_union(const sf_key *a, const sf_key *b, const char *name, sf_error *error)
{
    if (stays_distinct(a, b->kind) && stays_distinct(b, a->kind)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "'%s' is float32 in some partitions, and others have values that float32 cannot "
                   "tell apart; store it in one type",
                   name);
}

typedef struct {
    uint64_t digit, code;
} sorted_item;

/* Values compare as their digits do, from depth 0: eight bytes of a text, or a number and then its
 * remainder. Distinct values differ before either runs out. */
static uint64_t digit_of(sf_key_value value, size_t depth)
{
    if (!value.text) return sf_key_of(depth == 0 ? value.number : value.remainder);
    const unsigned char *next = (const unsigned char *)value.text + 8 * depth;
    uint64_t digit = 0;
    for (int i = 0; i < 8; i++, next += *next != 0) digit = digit << 8 | *next;
    return digit;
}

static void sort_by_digit(sorted_item *items, sorted_item *spare, size_t count)
{
    enum { FEW = 64 };
    size_t in_order = 1;
    while (in_order < count && items[in_order - 1].digit <= items[in_order].digit) in_order++;
    if (in_order < count && count > FEW) {
        sf_sort_by_key((uint64_t *)items, (uint64_t *)spare, count, 2);
        return;
    }
    for (size_t i = in_order; i < count; i++) {
        const sorted_item item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].digit > item.digit; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

/* The items agree in all digits before `depth`. */
static void sort_items(const sf_key *key, sorted_item *items, sorted_item *spare, size_t count,
                       size_t depth)
{
    do {
        for (size_t i = 0; i < count; i++)
            items[i].digit = digit_of(sf_key_at(key, items[i].code), depth);
        sort_by_digit(items, spare, count);
        depth++;
    } while (items[0].digit == items[count - 1].digit);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].digit == items[first].digit) end++;
        if (end - first > 1) sort_items(key, items + first, spare, end - first, depth);
    }
}

void sf_key_sort(sf_key *key, uint32_t *codes)
{
    sorted_item *items = sf_alloc_dense(key->count, sizeof *items);
    sorted_item *spare = sf_alloc_dense(key->count, sizeof *spare);
    size_t known = 0;
    for (size_t code = 0; code < key->count; code++) {
        const bool is_missing = sf_key_value_is_missing(sf_key_at(key, code));
        items[is_missing ? key->count - 1 : known++].code = code;
    }
    if (known > 1) sort_items(key, items, spare, known, 0);
    free(spare);

    sf_key sorted = sf_key_create(key->kind, key->count);
    for (size_t i = 0; i < key->count; i++) {
        sf_key_append(&sorted, sf_key_at(key, items[i].code));
        codes[items[i].code] = (uint32_t)i;
    }
    free(items);
    sf_key_clear(key);
    *key = sorted;
}

sf_key sf_key_union(const sf_key *a, const sf_key *b, uint32_t *a_codes, uint32_t *b_codes)
{
    sf_key both = sf_key_create(a->kind > b->kind ? a->kind : b->kind, a->count + b->count);
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        const int order = i == a->count   ? 1
                          : j == b->count ? -1
                                          : sf_key_value_compare(sf_key_as(a, i, both.kind),
                                                                 sf_key_as(b, j, both.kind));
        const sf_key_value value =
            order <= 0 ? sf_key_as(a, i, both.kind) : sf_key_as(b, j, both.kind);
        if (order <= 0) a_codes[i++] = (uint32_t)both.count;
        if (order >= 0) b_codes[j++] = (uint32_t)both.count;
        sf_key_append(&both, value);
    }
    return both;
}
