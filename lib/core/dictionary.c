#include "core/dictionary.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/memory.h"

struct sf_dictionary_entry {
    uint64_t hash;
    size_t offset, length;
};

sf_word sf_word_of(const void *bytes, size_t length)
{
    return (sf_word){bytes, length, XXH3_64bits(bytes, length)};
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

sf_word sf_dictionary_word(const sf_dictionary *dictionary, size_t number)
{
    const struct sf_dictionary_entry *entry = &dictionary->entries[number];
    return (sf_word){dictionary->pool.data + entry->offset, entry->length, entry->hash};
}

/* The slot that holds the word, or the empty one where it belongs. */
static uint32_t *find_slot(const sf_dictionary *dictionary, sf_word word)
{
    for (size_t place = word.hash;; place++) {
        uint32_t *slot = &dictionary->slots[place & (dictionary->slot_count - 1)];
        if (!*slot) return slot;
        const sf_word held = sf_dictionary_word(dictionary, *slot - 1);
        if (held.hash == word.hash && held.length == word.length &&
            memcmp(held.bytes, word.bytes, word.length) == 0)
            return slot;
    }
}

size_t sf_dictionary_find(const sf_dictionary *dictionary, sf_word word)
{
    const uint32_t slot = dictionary->count ? *find_slot(dictionary, word) : 0;
    return slot ? slot - 1 : SF_NOT_FOUND;
}

/* The entry in the word's first slot, or else the first of all. */
static const struct sf_dictionary_entry *likely_entry(const sf_dictionary *dictionary, sf_word word,
                                                      size_t step)
{
    const uint32_t slot = dictionary->slots[(word.hash + step) & (dictionary->slot_count - 1)];
    return &dictionary->entries[slot - (slot > 0)];
}

/* A word's slot, its entry and its bytes are three misses of the cache in a row. Those of a run of
 * words overlap. */
void sf_dictionary_find_many(const sf_dictionary *dictionary, const sf_word *words, size_t count,
                             size_t *numbers)
{
    enum { RUN = 64, CACHED = 1 << 12 };
    for (size_t first = 0; first < count; first += RUN) {
        const size_t end = sf_min(first + RUN, count);
        const size_t fetched = dictionary->count > CACHED ? end : first;
        for (size_t i = first; i < fetched; i++)
            __builtin_prefetch(&dictionary->slots[words[i].hash & (dictionary->slot_count - 1)]);
        for (size_t i = first; i < fetched; i++) {
            __builtin_prefetch(likely_entry(dictionary, words[i], 0));
            __builtin_prefetch(likely_entry(dictionary, words[i], 1));
        }
        for (size_t i = first; i < fetched; i++) {
            const size_t step = likely_entry(dictionary, words[i], 0)->hash != words[i].hash;
            __builtin_prefetch(dictionary->pool.data +
                               likely_entry(dictionary, words[i], step)->offset);
        }
        for (size_t i = first; i < end; i++) numbers[i] = sf_dictionary_find(dictionary, words[i]);
    }
}

static void double_slots(sf_dictionary *dictionary)
{
    free(dictionary->slots);
    dictionary->slot_count = sf_max(2 * dictionary->slot_count, 64);
    dictionary->slots = sf_alloc(dictionary->slot_count, sizeof *dictionary->slots);
    for (size_t number = 0; number < dictionary->count; number++)
        *find_slot(dictionary, sf_dictionary_word(dictionary, number)) = (uint32_t)number + 1;
}

size_t sf_dictionary_append(sf_dictionary *dictionary, sf_word word)
{
    dictionary->entries =
        sf_grow(dictionary->entries, dictionary->count, sizeof *dictionary->entries);
    dictionary->entries[dictionary->count] =
        (struct sf_dictionary_entry){word.hash, dictionary->pool.size, word.length};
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
    uint32_t *slot = find_slot(dictionary, word);
    if (!*slot) *slot = (uint32_t)sf_dictionary_append(dictionary, word) + 1;
    return *slot - 1;
}

void sf_dictionary_clear(sf_dictionary *dictionary)
{
    free(dictionary->entries);
    free(dictionary->slots);
    free(dictionary->pool.data);
    *dictionary = (sf_dictionary){0};
}
