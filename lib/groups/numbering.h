/* Numbers distinct 64-bit words 0, 1, 2… in the order that they were added, many at a time. Words
 * that lie close together are found by their place in an array, and the others by a hash. Not
 * collective. */
#ifndef SF_GROUPS_NUMBERING_H
#define SF_GROUPS_NUMBERING_H

#include <stddef.h>
#include <stdint.h>

/* The number of a word that was never added. */
#define SF_UNNUMBERED UINT32_MAX

/* Starts as {0}. Any number of threads may read one that nobody changes. */
typedef struct {
    uint64_t *words; /* [count] by number */
    size_t count, capacity;

    /* Both tables hold a number + 1, or 0. The first is for the `span` words from `lowest`, and
     * then has a 0. */
    uint32_t *direct, *slots;
    uint64_t lowest;
    size_t span, slot_count, hashed_count;
    size_t built_count; /* of words, when the tables were made */
} sf_numbering;

/* Takes over `words`, which are distinct. */
sf_numbering sf_numbering_of(uint64_t *words, size_t count);

/* Makes the tables anew, once the caller has changed the words. */
void sf_numbering_refresh(sf_numbering *numbering);

void sf_numbering_clear(sf_numbering *numbering);

/* Both fill `numbers`, [count]. The second first adds the words that are new. */
void sf_numbering_find(const sf_numbering *numbering, const uint64_t *words, size_t count,
                       uint32_t *numbers);
void sf_numbering_add(sf_numbering *numbering, const uint64_t *words, size_t count,
                      uint32_t *numbers);

#endif
