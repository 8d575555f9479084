/* Numbers distinct byte strings 0, 1, 2… in the order that they were added. */
#ifndef SF_CORE_DICTIONARY_H
#define SF_CORE_DICTIONARY_H

#include <stddef.h>
#include <stdint.h>

#include "core/buffer.h"
#include "core/text.h"

/* Borrowed bytes and their hash. */
typedef struct {
    const char *bytes;
    size_t length;
    uint64_t hash;
} sf_word;

uint64_t sf_hash_of(const void *bytes, size_t length);

/* This and sf_dictionary_word are inline, since a word that a call returns takes long to read. */
static inline sf_word sf_word_of(const void *bytes, size_t length)
{
    return (sf_word){bytes, length, sf_hash_of(bytes, length)};
}

sf_word sf_word_of_text(const char *text);

typedef struct {
    uint64_t hash;
    size_t offset, length;
} sf_dictionary_entry;

/* Starts as {0}. Any number of threads may read one that nobody changes. */
typedef struct {
    size_t count, slot_count;
    sf_dictionary_entry *entries;
    uint32_t *slots; /* 0, or an entry's number + 1 below some bits of its hash */
    sf_buffer pool;
} sf_dictionary;

/* The word's number, or SF_NOT_FOUND. */
size_t sf_dictionary_find(const sf_dictionary *dictionary, sf_word word);

/* The word's number, after adding it if it is new. */
size_t sf_dictionary_add(sf_dictionary *dictionary, sf_word word);

/* Fills `numbers` as sf_dictionary_find would. In a large dictionary it is several times as quick.
 */
void sf_dictionary_find_many(const sf_dictionary *dictionary, const sf_word *words, size_t count,
                             size_t *numbers);

/* For a dictionary that is only a list, in which nothing is ever sought. The first gives a word the
 * next number even if it is there already, and the second forgets all words but keeps their room.
 */
size_t sf_dictionary_append(sf_dictionary *dictionary, sf_word word);
void sf_dictionary_rewind(sf_dictionary *dictionary);

/* Adds `name`, or if that is there the first of name_2, name_3… that is not. The caller frees the
 * one that was added. */
char *sf_dictionary_add_unique(sf_dictionary *dictionary, const char *name);

/* Its bytes end in a zero, and move when a word is added. */
static inline sf_word sf_dictionary_word(const sf_dictionary *dictionary, size_t number)
{
    const sf_dictionary_entry *entry = &dictionary->entries[number];
    return (sf_word){dictionary->pool.data + entry->offset, entry->length, entry->hash};
}

void sf_dictionary_clear(sf_dictionary *dictionary);

#endif
