#include "groups/numbering.h"

#include <stdbool.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"
#include "groups/runs.h"

enum {
    FEWEST_SLOTS = 64,
    SMALL_SPAN = 1 << 24, /* words this close get a direct table even if they are sparse */
    CACHED = 1 << 15,     /* so many words stay in the cache */
    AHEAD = 16            /* words between the fetching of a slot, of its word, and their use */
};

static size_t home_of(const sf_numbering *self, uint64_t word)
{
    return sf_mix(word) & (self->slot_count - 1);
}

/* The entry that holds the word's number, or the empty one where it belongs. */
static inline uint32_t *entry_of(const sf_numbering *self, uint64_t word)
{
    if (word - self->lowest < self->span) return &self->direct[word - self->lowest];
    size_t place = home_of(self, word);
    while (self->slots[place] && self->words[self->slots[place] - 1] != word)
        place = (place + 1) & (self->slot_count - 1);
    return &self->slots[place];
}

static inline void fetch_ahead(const sf_numbering *self, const uint64_t *words, size_t left)
{
    if (left <= 2 * (size_t)AHEAD) return;
    const uint64_t far = words[2 * (size_t)AHEAD];
    if (far - self->lowest < self->span) {
        __builtin_prefetch(&self->direct[far - self->lowest]);
        return;
    }
    __builtin_prefetch(&self->slots[home_of(self, far)]);
    const uint32_t entry = self->slots[home_of(self, words[AHEAD])];
    __builtin_prefetch(&self->words[entry - (entry > 0)]);
}

/* Covers the words with a direct table if they are dense. The greatest may lie apart, as the word
 * for a missing key does. A numbering that `grows` gets room on both sides. */
static void choose_span(sf_numbering *self, bool grows)
{
    uint64_t least = UINT64_MAX, greatest = 0, second = 0;
    for (size_t i = 0; i < self->count; i++) {
        const uint64_t word = self->words[i], lesser = word < greatest ? word : greatest;
        least = word < least ? word : least;
        second = lesser > second ? lesser : second;
        greatest = word > greatest ? word : greatest;
    }
    const size_t widest = sf_max(sf_min(128 * self->count, SMALL_SPAN), 4 * self->count);
    const uint64_t reach = (greatest - least < widest ? greatest : second) - least;
    const bool is_dense = self->count > 1 && reach < widest;
    const size_t margin = grows ? reach / 2 + 1 : 0;
    self->lowest = least - margin;
    self->span = is_dense ? reach + 1 + 3 * margin : 0; /* words rise more often than they fall */
}

static void rebuild(sf_numbering *self, bool grows)
{
    free(self->direct);
    free(self->slots);
    choose_span(self, grows);
    self->hashed_count = 0;
    self->built_count = self->count;
    for (size_t i = 0; i < self->count; i++)
        self->hashed_count += self->words[i] - self->lowest >= self->span;

    /* A sparse table has few collisions, which the processor cannot foresee. The room for more
     * words follows the count of all, so that rebuilding takes a constant time for each. */
    const size_t expected = self->hashed_count + (grows ? self->count / 4 : 0);
    const size_t wanted = sf_max(sf_min(32 * expected, 4 * (size_t)CACHED), 2 * expected);
    for (self->slot_count = FEWEST_SLOTS; self->slot_count < wanted;) self->slot_count *= 2;
    self->direct = sf_alloc_dense(self->span + 1, sizeof *self->direct);
    self->slots = sf_alloc_dense(self->slot_count, sizeof *self->slots);
    for (size_t i = 0; i < self->count; i++) {
        fetch_ahead(self, self->words + i, self->count - i);
        *entry_of(self, self->words[i]) = (uint32_t)i + 1;
    }
}

sf_numbering sf_numbering_of(uint64_t *words, size_t count)
{
    sf_numbering numbering = {.count = count, .capacity = count};
    numbering.words = words;
    rebuild(&numbering, false);
    return numbering;
}

void sf_numbering_refresh(sf_numbering *numbering)
{
    rebuild(numbering, true);
}

void sf_numbering_clear(sf_numbering *numbering)
{
    free(numbering->words);
    free(numbering->direct);
    free(numbering->slots);
    *numbering = (sf_numbering){0};
}

/* Numbers words for as long as they come in long runs, and returns how many it did. */
static size_t follow_runs(const sf_numbering *self, const uint64_t *words, size_t count,
                          uint32_t *numbers)
{
    size_t i = 0;
    for (size_t runs = 0; i < count && sf_key_runs_pay(runs, i); runs++) {
        numbers[i] = *entry_of(self, words[i]) - 1;
        if (numbers[i] == SF_UNNUMBERED) break;
        i += sf_key_run_follow((sf_key_list){self->words, self->count},
                               (sf_key_list){words + i, count - i}, numbers + i);
    }
    return i;
}

/* Returns whether it found all. */
static bool find_words(const sf_numbering *numbering, const uint64_t *words, size_t count,
                       uint32_t *numbers)
{
    const sf_numbering self = *numbering; /* which the numbers cannot alias */
    const bool is_large = self.count > CACHED;
    uint32_t seen = 0;
    for (size_t i = follow_runs(&self, words, count, numbers); i < count; i++) {
        if (is_large) fetch_ahead(&self, words + i, count - i);
        numbers[i] = *entry_of(&self, words[i]) - 1;
        seen |= numbers[i];
    }
    return seen >> 31 == 0;
}

void sf_numbering_find(const sf_numbering *numbering, const uint64_t *words, size_t count,
                       uint32_t *numbers)
{
    if (numbering->count > 0)
        find_words(numbering, words, count, numbers);
    else
        memset(numbers, 0xff, count * sizeof *numbers);
}

static uint32_t add_word(sf_numbering *self, uint64_t word)
{
    uint32_t *entry = entry_of(self, word);
    if (*entry) return *entry - 1;
    if (self->count == self->capacity) {
        self->capacity = sf_max(2 * self->capacity, FEWEST_SLOTS);
        self->words = sf_resize(self->words, self->capacity, sizeof *self->words);
    }
    self->words[self->count++] = word;
    *entry = (uint32_t)self->count;
    if (word - self->lowest < self->span) return (uint32_t)self->count - 1;

    /* Words that have only just outgrown the direct table get a larger one. */
    const bool is_near = word - self->lowest + self->span < 3 * self->span;
    self->hashed_count++;
    const size_t slots_each = self->hashed_count < CACHED / 8 ? 16 : 2;
    if (slots_each * self->hashed_count > self->slot_count ||
        (is_near && self->count > self->built_count + self->built_count / 4))
        rebuild(self, true);
    return (uint32_t)self->count - 1;
}

void sf_numbering_add(sf_numbering *numbering, const uint64_t *words, size_t count,
                      uint32_t *numbers)
{
    if (!numbering->slots) rebuild(numbering, true);
    if (find_words(numbering, words, count, numbers)) return;
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == SF_UNNUMBERED) numbers[i] = add_word(numbering, words[i]);
}
