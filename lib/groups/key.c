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
    if (islessgreater(a.number, b.number)) return (a.number > b.number) - (a.number < b.number);
    if (a.number == b.number) return (a.remainder > b.remainder) - (a.remainder < b.remainder);
    return !!isnan(a.number) - !!isnan(b.number);
}

sf_key sf_key_create(sf_key_kind kind, size_t capacity)
{
    if (kind == SF_TEXT_KEY)
        return (sf_key){.kind = kind, .starts = sf_alloc_dense(capacity, sizeof(size_t))};
    return (sf_key){.kind = kind,
                    .numbers = sf_alloc_dense(capacity, sizeof(double)),
                    .remainders = sf_alloc_dense(capacity, sizeof(int16_t))};
}

void sf_key_clear(sf_key *key)
{
    free(key->numbers);
    free(key->remainders);
    free(key->starts);
    free(key->pool.data);
    *key = (sf_key){.kind = key->kind};
}

static inline void set_value(sf_key *key, size_t code, sf_key_value value)
{
    if (key->kind == SF_TEXT_KEY) {
        key->starts[code] = key->pool.size;
        sf_buffer_put_text(&key->pool, value.text);
    } else {
        key->numbers[code] = value.number;
        key->remainders[code] = (int16_t)value.remainder;
    }
}

void sf_key_append(sf_key *key, sf_key_value value)
{
    set_value(key, key->count++, value);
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

/* Two keys of one kind of number mostly differ in their doubles, which then need no branch. */
static inline int compare_values(const sf_key *a, size_t i, const sf_key *b, size_t j,
                                 sf_key_kind kind)
{
    if (kind != SF_TEXT_KEY && a->kind == b->kind && !isunordered(a->numbers[i], b->numbers[j]) &&
        a->remainders[i] == b->remainders[j])
        return (a->numbers[i] > b->numbers[j]) - (a->numbers[i] < b->numbers[j]);
    return sf_key_value_compare(sf_key_as(a, i, kind), sf_key_as(b, j, kind));
}

/* Fills the codes that the values have among those of both, and returns how many those are. */
static size_t interleave(sf_key a, sf_key b, sf_key_kind kind, uint32_t *a_codes, uint32_t *b_codes)
{
    uint32_t count = 0;
    size_t i = 0, j = 0;
    for (; i < a.count && j < b.count; count++) {
        const int order = compare_values(&a, i, &b, j, kind);
        a_codes[i] = b_codes[j] = count;
        i += order <= 0;
        j += order >= 0;
    }
    while (i < a.count) a_codes[i++] = count++;
    while (j < b.count) b_codes[j++] = count++;
    return count;
}

/* In place, since a key of millions of values takes in many small ones. */
void sf_key_absorb(sf_key *key, const sf_key *more, uint32_t *codes, uint32_t *more_codes)
{
    const sf_key_kind kind = key->kind > more->kind ? key->kind : more->kind;
    const size_t count = interleave(*key, *more, kind, codes, more_codes);
    if (key->kind == SF_TEXT_KEY) {
        key->starts = sf_resize(key->starts, count, sizeof *key->starts);
        for (size_t i = key->count; i-- > 0;) key->starts[codes[i]] = key->starts[i];
    } else {
        key->numbers = sf_resize(key->numbers, count, sizeof *key->numbers);
        key->remainders = sf_resize(key->remainders, count, sizeof *key->remainders);
        for (size_t i = key->count; i-- > 0;) set_value(key, codes[i], sf_key_as(key, i, kind));
    }
    /* A number that both have may be set twice, but a text would take room twice. */
    for (size_t i = 0, j = 0; j < more->count; j++) {
        while (kind == SF_TEXT_KEY && i < key->count && codes[i] < more_codes[j]) i++;
        if (kind != SF_TEXT_KEY || i == key->count || codes[i] > more_codes[j])
            set_value(key, more_codes[j], sf_key_as(more, j, kind));
    }
    key->count = count;
    key->kind = kind;
}
