/* What the short cells of one text column were decoded to. Most such columns repeat a few texts,
 * and finding a cell here takes a small part of the time that decoding it again would. */
#ifndef SF_ROWS_MEMO_H
#define SF_ROWS_MEMO_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "core/memory.h"

enum { SF_MEMO_CELL_BYTES = 32, SF_MEMO_WORDS = SF_MEMO_CELL_BYTES / sizeof(uint64_t) };

/* For all the memos of a reader together: their entries, and the memory that those may take. */
enum { SF_MEMO_ENTRIES = 1 << 15, SF_MEMO_BYTES = 4 << 20 };

/* Pieces that cover the cell, and so with its length tell it from any other. */
typedef struct {
    uint64_t words[SF_MEMO_WORDS];
    uint32_t length, hash;
} sf_memo_key;

typedef struct {
    sf_memo_key key;
    double value;
    uint64_t digest; /* the hash of the text as it is stored */
} sf_memo_entry;

/* Starts as {0}, and then holds nothing until `most` is set. */
typedef struct {
    size_t count, most; /* of entries, which is SF_MEMO_ENTRIES at the most */
    sf_memo_entry *entries;
    uint16_t *slots; /* an entry's number + 1, or 0 */
    size_t slot_count;
    size_t lookups, misses; /* since it became full */
} sf_memo;

/* For up to SF_MEMO_CELL_BYTES. No byte after the cell is read, and since lengths vary at random,
 * only the very shortest take another branch. */
static inline sf_memo_key sf_memo_key_of(const char *cell, size_t length)
{
    static const uint64_t factors[SF_MEMO_WORDS] = {0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9,
                                                    0x94d049bb133111eb, 0xd6e8feb86659fd93};
    sf_memo_key key = {.length = (uint32_t)length};
    if (length >= sizeof(uint32_t)) {
        for (size_t i = 0; i < SF_MEMO_WORDS; i++) {
            uint32_t low, high;
            memcpy(&low, cell + sf_min(8 * i, length - sizeof low), sizeof low);
            memcpy(&high, cell + sf_min(8 * i + 4, length - sizeof high), sizeof high);
            key.words[i] = (uint64_t)high << 32 | low;
        }
    } else if (length > 0) {
        const unsigned char *bytes = (const unsigned char *)cell;
        key.words[0] =
            bytes[0] | (uint64_t)bytes[length / 2] << 8 | (uint64_t)bytes[length - 1] << 16;
    }
    uint64_t sum = length;
    for (size_t i = 0; i < SF_MEMO_WORDS; i++) sum += key.words[i] * factors[i];
    key.hash = (uint32_t)((sum ^ sum >> 32) * factors[0] >> 32);
    return key;
}

/* Null if it is not there. */
static inline const sf_memo_entry *sf_memo_find(const sf_memo *memo, const sf_memo_key *key)
{
    for (size_t place = key->hash; memo->count > 0; place++) {
        const size_t slot = memo->slots[place & (memo->slot_count - 1)];
        if (!slot) break;
        const sf_memo_entry *entry = &memo->entries[slot - 1];
        uint64_t difference = entry->key.length ^ key->length;
        for (size_t i = 0; i < SF_MEMO_WORDS; i++)
            difference |= entry->key.words[i] ^ key->words[i];
        if (!difference) return entry;
    }
    return NULL;
}

/* For a cell that is not there. A full memo counts it as a miss instead. */
void sf_memo_add(sf_memo *memo, const char *cell, size_t length, double value, uint64_t digest);

/* Whether so many more cells should be sought in it. They should not once it is full and most
 * cells have been missing, as in a column of millions of texts. */
bool sf_memo_pays(sf_memo *memo, size_t count);

/* Forgets every cell, and keeps `most`. */
void sf_memo_clear(sf_memo *memo);

#endif
