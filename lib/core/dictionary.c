#include "core/dictionary.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/memory.h"

uint64_t sf_hash_of(const void *bytes, size_t length)
{
    return XXH3_64bits(bytes, length);
}

sf_word sf_word_of_text(const char *text)
{
    return sf_word_of(text, strlen(text));
}

char *sf_dictionary_add_unique(sf_dictionary *dictionary, const char *name)
{
    const size_t count = dictionary->count;
    char *unique = sf_text_copy(name);
    for (size_t n = 2; sf_dictionary_add(dictionary, sf_word_of_text(unique)) < count; n++) {
        free(unique);
        unique = sf_format("%s_%zu", name, n);
    }
    return unique;
}

/* SF_NOT_FOUND for an empty slot. */
static inline size_t number_in(const sf_dictionary *dictionary, uint32_t slot)
{
    return (slot & (dictionary->slot_count - 1)) - 1;
}

static inline uint32_t tag_of(const sf_dictionary *dictionary, uint64_t hash)
{
    return (uint32_t)(hash >> 32 & ~(dictionary->slot_count - 1));
}

/* The first slot from `place` on that is empty or has the hash's tag. */
static inline uint32_t *probe(const sf_dictionary *dictionary, uint64_t hash, size_t place)
{
    const size_t mask = dictionary->slot_count - 1;
    for (;; place++) {
        uint32_t *slot = &dictionary->slots[place & mask];
        if (!*slot || (*slot & ~mask) == tag_of(dictionary, hash)) return slot;
    }
}

static inline bool holds(const sf_dictionary *dictionary, size_t number, const sf_word *word)
{
    const sf_word held = sf_dictionary_word(dictionary, number);
    return held.hash == word->hash && held.length == word->length &&
           memcmp(held.bytes, word->bytes, word->length) == 0;
}

/* The slot that holds the word, or the empty one where it belongs. */
static inline uint32_t *find_slot(const sf_dictionary *dictionary, const sf_word *word)
{
    uint32_t *slot = probe(dictionary, word->hash, word->hash);
    while (*slot && !holds(dictionary, number_in(dictionary, *slot), word))
        slot = probe(dictionary, word->hash, (size_t)(slot - dictionary->slots) + 1);
    return slot;
}

size_t sf_dictionary_find(const sf_dictionary *dictionary, sf_word word)
{
    return dictionary->count ? number_in(dictionary, *find_slot(dictionary, &word)) : SF_NOT_FOUND;
}

/* A word's slot, its entry and its bytes are three misses of the cache in a row. Those of a run of
 * words overlap. */
static void find_run(const sf_dictionary *dictionary, const sf_word *words, size_t count,
                     size_t *restrict numbers)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&dictionary->slots[words[i].hash & (dictionary->slot_count - 1)]);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = number_in(dictionary, *probe(dictionary, words[i].hash, words[i].hash));
        if (numbers[i] == SF_NOT_FOUND) continue;
        __builtin_prefetch(&dictionary->entries[numbers[i]].hash);
        __builtin_prefetch(&dictionary->entries[numbers[i]].length);
    }
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] == SF_NOT_FOUND) continue;
        const sf_word held = sf_dictionary_word(dictionary, numbers[i]);
        __builtin_prefetch(held.bytes);
        __builtin_prefetch(held.bytes + held.length);
    }
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != SF_NOT_FOUND && !holds(dictionary, numbers[i], &words[i]))
            numbers[i] = sf_dictionary_find(dictionary, words[i]);
}

void sf_dictionary_find_many(const sf_dictionary *dictionary, const sf_word *words, size_t count,
                             size_t *numbers)
{
    enum { RUN = 128 };
    for (size_t i = 0; dictionary->count == 0 && i < count; i++) numbers[i] = SF_NOT_FOUND;
    for (size_t first = 0; dictionary->count > 0 && first < count; first += RUN)
        find_run(dictionary, words + first, sf_min(RUN, count - first), numbers + first);
}

/* There is room for half as many entries as there are slots, or as a list would have. */
static void double_room(sf_dictionary *dictionary)
{
    dictionary->slot_count = sf_max(2 * dictionary->slot_count, 16);
    sf_dictionary_entry *entries = sf_alloc_dense(dictionary->slot_count / 2, sizeof *entries);
    if (dictionary->count)
        memcpy(entries, dictionary->entries, dictionary->count * sizeof *entries);
    free(dictionary->entries);
    dictionary->entries = entries;
}

static void double_slots(sf_dictionary *dictionary)
{
    free(dictionary->slots);
    double_room(dictionary);
    dictionary->slots = sf_alloc_dense(dictionary->slot_count, sizeof *dictionary->slots);
    for (size_t number = 0; number < dictionary->count; number++) {
        const sf_word word = sf_dictionary_word(dictionary, number);
        *find_slot(dictionary, &word) = tag_of(dictionary, word.hash) | (uint32_t)(number + 1);
    }
}

size_t sf_dictionary_append(sf_dictionary *dictionary, sf_word word)
{
    if (2 * dictionary->count >= dictionary->slot_count) double_room(dictionary);
    dictionary->entries[dictionary->count] =
        (sf_dictionary_entry){word.hash, dictionary->pool.size, word.length};
    sf_buffer_put(&dictionary->pool, word.bytes, word.length);
    if (dictionary->pool.size < dictionary->pool.capacity)
        dictionary->pool.data[dictionary->pool.size++] = '\0';
    else
        sf_buffer_put_text(&dictionary->pool, "");
    return dictionary->count++;
}

void sf_dictionary_rewind(sf_dictionary *dictionary)
{
    dictionary->count = dictionary->pool.size = 0;
}

size_t sf_dictionary_add(sf_dictionary *dictionary, sf_word word)
{
    if (2 * dictionary->count >= dictionary->slot_count) double_slots(dictionary);
    uint32_t *slot = find_slot(dictionary, &word);
    if (!*slot)
        *slot =
            tag_of(dictionary, word.hash) | (uint32_t)(sf_dictionary_append(dictionary, word) + 1);
    return number_in(dictionary, *slot);
}

void sf_dictionary_clear(sf_dictionary *dictionary)
{
    free(dictionary->entries);
    free(dictionary->slots);
    free(dictionary->pool.data);
    *dictionary = (sf_dictionary){0};
}
