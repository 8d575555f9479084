/* One key of some groups: a column's distinct values, in order. Numbers go by size, texts by their
 * code points, and the missing value comes last. Not collective. */
#ifndef SF_GROUPS_KEY_H
#define SF_GROUPS_KEY_H

#include <math.h>

#include "core/bits.h"
#include "table/columns/schema.h"

/* Fractions of the last are rounded to float32, so that partitions of both widths agree. */
typedef enum {
    SF_TEXT_KEY,
    SF_BOOLEAN_KEY,
    SF_INTEGER_KEY,
    SF_FLOAT64_KEY,
    SF_FLOAT32_KEY,
    SF_KEY_KINDS
} sf_key_kind;

sf_key_kind sf_key_kind_of(const sf_column *column);
const char *sf_key_kind_name(sf_key_kind kind);

/* A text, or else a number with its remainder as in sf_tile. "" and NaN are missing. */
typedef struct {
    const char *text;
    double number, remainder;
} sf_key_value;

static inline bool sf_key_value_is_missing(sf_key_value value)
{
    return value.text ? !*value.text : isnan(value.number);
}

/* Of two texts, or two numbers; as strcmp. */
int sf_key_value_compare(sf_key_value a, sf_key_value b);

/* A value's code is its place here. */
typedef struct {
    sf_key_kind kind;
    size_t count;
    double *numbers;
    int16_t *remainders;
    size_t *starts; /* of the texts in the pool */
    sf_buffer pool;
} sf_key;

/* Empty, with room for `capacity` values. */
sf_key sf_key_create(sf_key_kind kind, size_t capacity);
void sf_key_clear(sf_key *key);

/* The value comes after all that the key has. */
void sf_key_append(sf_key *key, sf_key_value value);

/* A text is borrowed. */
static inline sf_key_value sf_key_at(const sf_key *key, size_t code)
{
    if (key->kind == SF_TEXT_KEY) return (sf_key_value){.text = key->pool.data + key->starts[code]};
    return (sf_key_value){NULL, key->numbers[code], key->remainders[code]};
}

/* That value as a key of another kind would hold it. */
sf_key_value sf_key_as(const sf_key *key, size_t code, sf_key_kind kind);

/* Puts the distinct values of a key in order. `codes`, [count], gets the new code of each. */
void sf_key_sort(sf_key *key, uint32_t *codes);

/* Refuses two keys of the column `name` whose union would make one value of two in either. */
sf_status sf_key_check_union(const sf_key *a, const sf_key *b, const char *name, sf_error *error);

/* For keys that pass that check. Adds the values of `more`, and takes the later of their kinds.
 * Both lists get the new codes of the old ones. */
void sf_key_absorb(sf_key *key, const sf_key *more, uint32_t *codes, uint32_t *more_codes);

#endif
