#include "groups/coder.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "groups/runs.h"

/* A number's word is its bits. These take the place of some NaNs, so that neighbouring whole
 * numbers have neighbouring words, and the missing value has the greatest. */
#define WORD_OF_ZERO UINT64_C(0x7ffc000000000000)
#define LARGE_WORDS UINT64_C(0xfff8000000000000) /* + the sign · 2³² + a number in `large` */
#define MISSING_WORD UINT64_MAX

/* Adding it leaves a small number's nearest integer in the last bits. */
static const double rounder = 0x1.8p52;

sf_key_cells sf_key_cells_of(const sf_schema *schema, const sf_tile *tile, size_t column)
{
    return (sf_key_cells){tile->rows, sf_tile_column(tile, column), tile->remainders[column],
                          schema->columns[column].is_derived ? tile->derived_texts
                                                             : tile->key_texts};
}

/* It chooses between doubles, and not between words, so that the compiler makes vectors of it. */
static inline uint64_t word_of_number(double number)
{
    const double shifted = number + rounder;
    const double integer = sf_double_of(sf_bits_of(shifted) - sf_bits_of(rounder) + WORD_OF_ZERO);
    const double other = isnan(number) ? sf_double_of(MISSING_WORD) : number;
    const double whole = fabs(number) < 0x1p50 ? shifted - rounder : 0.5;
    return sf_bits_of(whole == number ? integer : other);
}

static sf_key_value value_of_word(const sf_key_coder *self, uint64_t word)
{
    if (word == MISSING_WORD) return (sf_key_value){.number = NAN};
    if (!isnan(sf_double_of(word))) return (sf_key_value){.number = sf_double_of(word)};
    if (word < LARGE_WORDS) return (sf_key_value){.number = (double)(int64_t)(word - WORD_OF_ZERO)};
    const bool is_negative = word >> 32 & 1;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): such a word was numbered there */
    const long double size = self->large[is_negative].words[(uint32_t)word];
    const long double exact = is_negative ? -size : size;
    return (sf_key_value){NULL, (double)exact, (double)(exact - (double)exact)};
}

/* Here and below, `learner` is the coder itself if new values are to be added, and else null. */
static void number_words(const sf_numbering *known, sf_numbering *learner, const uint64_t *words,
                         size_t count, uint32_t *numbers)
{
    if (learner)
        sf_numbering_add(learner, words, count, numbers);
    else
        sf_numbering_find(known, words, count, numbers);
}

/* Replaces the words of the integers of one sign that have remainders. */
static void word_large_integers(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                                bool is_negative, uint64_t *words)
{
    uint64_t sizes[SF_MAX_TILE_ROWS];
    uint32_t rows[SF_MAX_TILE_ROWS], numbers[SF_MAX_TILE_ROWS];
    size_t count = 0;
    for (size_t r = 0; r < cells.count; r++) {
        if (cells.remainders[r] == 0 || !(is_negative ? cells.values[r] < 0 : cells.values[r] > 0))
            continue;
        /* Halves, since the double of the greatest integers is 2⁶⁴ itself. */
        sizes[count] =
            2 * (uint64_t)(fabs(cells.values[r]) / 2) +
            (uint64_t)(int64_t)(is_negative ? -cells.remainders[r] : cells.remainders[r]);
        rows[count++] = (uint32_t)r;
    }
    if (count == 0) return;
    number_words(&self->large[is_negative], learner ? &learner->large[is_negative] : NULL, sizes,
                 count, numbers);
    for (size_t i = 0; i < count; i++)
        words[rows[i]] = LARGE_WORDS | (uint64_t)is_negative << 32 | numbers[i];
}

/* But for what remainders add. */
static void word_values(sf_key_kind kind, sf_key_cells cells, uint64_t *restrict words)
{
    const double *values = cells.values;
    if (kind == SF_FLOAT32_KEY) {
        for (size_t r = 0; r < cells.count; r++)
            words[r] = word_of_number(fabs(values[r]) < 0x1p24 ? (float)values[r] : values[r]);
    } else {
        for (size_t r = 0; r < cells.count; r++) words[r] = word_of_number(values[r]);
    }
}

void sf_key_cells_hash(sf_key_kind kind, sf_key_cells cells, uint64_t *hashes)
{
    uint64_t words[SF_MAX_TILE_ROWS];
    word_values(kind, cells, words);
    for (size_t r = 0; r < cells.count; r++) {
        const double value = cells.values[r];
        if (kind == SF_TEXT_KEY && !isnan(value))
            words[r] = sf_dictionary_word(cells.texts, (size_t)value).hash;
        if (cells.remainders && !isnan(value))
            words[r] += sf_mix(sf_bits_of(cells.remainders[r] + 0.0));
        hashes[r] = sf_mix(hashes[r] + words[r]);
    }
}

static void word_numbers(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                         uint64_t *restrict words)
{
    word_values(self->kind, cells, words);
    for (int sign = 0; cells.remainders && sign < 2; sign++)
        word_large_integers(self, learner, cells, sign, words);
}

/* Lists the texts of the cells, and gives each cell's place in the list. Returns its length. */
static size_t list_texts(sf_key_cells cells, sf_word *words, uint32_t *places)
{
    /* A tile has few texts many times over, or else so many that this makes no difference. */
    enum { RECENT = 1024 };
    struct {
        uint32_t number, place; /* the first is 1 for the missing text, and 0 for none yet */
    } recent[RECENT] = {{0}};
    size_t count = 0;
    for (size_t r = 0; r < cells.count; r++) {
        const uint32_t number = isnan(cells.values[r]) ? 1 : (uint32_t)cells.values[r] + 2;
        if (recent[number % RECENT].number != number) {
            recent[number % RECENT].number = number;
            recent[number % RECENT].place = (uint32_t)count;
            words[count++] =
                number == 1 ? sf_word_of_text("") : sf_dictionary_word(cells.texts, number - 2);
        }
        places[r] = recent[number % RECENT].place;
    }
    return count;
}

static void code_texts(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                       uint32_t *codes)
{
    sf_word words[SF_MAX_TILE_ROWS];
    size_t numbers[SF_MAX_TILE_ROWS];
    const size_t count = list_texts(cells, words, codes);
    if (count == 0) return;
    sf_dictionary_find_many(&self->texts, words, count, numbers);
    for (size_t i = 0; learner && i < count; i++)
        if (numbers[i] == SF_NOT_FOUND) numbers[i] = sf_dictionary_add(&learner->texts, words[i]);
    for (size_t r = 0; r < cells.count; r++) codes[r] = (uint32_t)numbers[codes[r]];
}

/* An axis of a grid seldom has more values than these. A double does not settle a large integer. */
static void list_first_values(sf_key_coder *self)
{
    enum { MOST = 1 << 16 };
    while (self->first_count < sf_min(self->numbers.count, MOST)) {
        const sf_key_value value = value_of_word(self, self->numbers.words[self->first_count]);
        if (value.remainder != 0) break;
        self->first_values = sf_grow(self->first_values, self->first_count, sizeof(double));
        self->first_values[self->first_count++] = value.number;
    }
}

/* The way that serves any numbers. */
static void code_words(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                       uint32_t *codes)
{
    uint64_t words[SF_MAX_TILE_ROWS];
    word_numbers(self, learner, cells, words);
    number_words(&self->numbers, learner ? &learner->numbers : NULL, words, cells.count, codes);
    if (learner) list_first_values(learner);
}

/* Codes values for as long as they come in long runs, and returns how many it did. */
static size_t code_runs(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                        uint32_t *codes)
{
    size_t r = 0;
    for (size_t runs = 0; r < cells.count && sf_key_runs_pay(runs, r); runs++) {
        code_words(self, learner, (sf_key_cells){1, .values = cells.values + r}, codes + r);
        r += sf_key_run_follow((sf_key_list){self->first_values, self->first_count},
                               (sf_key_list){cells.values + r, cells.count - r}, codes + r);
    }
    return r;
}

static bool has_dense_integers(const sf_numbering *known)
{
    return known->span > 0 && known->span <= INT32_MAX &&
           known->lowest - WORD_OF_ZERO + (UINT64_C(1) << 49) < UINT64_C(1) << 50;
}

/* The usual key is a small integer that is known already, and this finds it in one step. The loop
 * that reads the table is kept short, so that many of its misses of the cache overlap. */
static void code_dense_integers(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                                uint32_t *restrict codes)
{
    const double lowest = (double)(int64_t)(self->numbers.lowest - WORD_OF_ZERO);
    const double span = (double)self->numbers.span;
    for (size_t r = 0; r < cells.count; r++) {
        const double value = cells.values[r],
                     place = value + rounder - rounder == value ? value - lowest : span;
        const double from_lowest = place >= 0 ? place : span;
        codes[r] = (uint32_t)(int32_t)(from_lowest < span ? from_lowest : span);
    }
    const uint32_t *direct = self->numbers.direct;
    uint32_t seen = 0;
    for (size_t r = 0; r < cells.count; r++) seen |= codes[r] = direct[codes[r]] - 1;
    if (seen >> 31 == 0) return;

    uint32_t other_rows[SF_MAX_TILE_ROWS], other_codes[SF_MAX_TILE_ROWS];
    size_t count = 0;
    for (size_t r = 0; r < cells.count; r++)
        if (codes[r] == SF_UNNUMBERED) other_rows[count++] = (uint32_t)r;
    if (count == 0) return;
    double others[SF_MAX_TILE_ROWS];
    for (size_t i = 0; i < count; i++) others[i] = cells.values[other_rows[i]];
    code_words(self, learner, (sf_key_cells){count, .values = others}, other_codes);
    for (size_t i = 0; i < count; i++) codes[other_rows[i]] = other_codes[i];
}

static void code_cells(const sf_key_coder *self, sf_key_coder *learner, sf_key_cells cells,
                       uint32_t *codes)
{
    if (self->kind == SF_TEXT_KEY) {
        code_texts(self, learner, cells, codes);
        return;
    }
    const size_t done = cells.remainders ? 0 : code_runs(self, learner, cells, codes);
    cells.values += done;
    cells.count -= done;
    if (!cells.remainders && has_dense_integers(&self->numbers))
        code_dense_integers(self, learner, cells, codes + done);
    else
        code_words(self, learner, cells, codes + done);
}

void sf_key_coder_find(const sf_key_coder *coder, sf_key_cells cells, uint32_t *codes)
{
    code_cells(coder, NULL, cells, codes);
}

void sf_key_coder_add(sf_key_coder *coder, sf_key_cells cells, uint32_t *codes)
{
    code_cells(coder, coder, cells, codes);
}

sf_key_coder sf_key_coder_of(const sf_key *key)
{
    sf_key_coder coder = {.kind = key->kind};
    if (key->kind == SF_TEXT_KEY) {
        for (size_t code = 0; code < key->count; code++)
            sf_dictionary_add(&coder.texts, sf_word_of_text(sf_key_at(key, code).text));
        return coder;
    }
    uint64_t *words = sf_alloc_dense(key->count, sizeof *words);
    for (size_t first = 0; first < key->count; first += SF_MAX_TILE_ROWS) {
        double remainders[SF_MAX_TILE_ROWS];
        const sf_key_cells cells = {sf_min(SF_MAX_TILE_ROWS, key->count - first),
                                    key->numbers + first, remainders, NULL};
        for (size_t r = 0; r < cells.count; r++) remainders[r] = key->remainders[first + r];
        word_numbers(&coder, &coder, cells, words + first);
    }
    coder.numbers = sf_numbering_of(words, key->count);
    list_first_values(&coder);
    return coder;
}

void sf_key_coder_clear(sf_key_coder *coder)
{
    sf_dictionary_clear(&coder->texts);
    sf_numbering_clear(&coder->numbers);
    sf_numbering_clear(&coder->large[0]);
    sf_numbering_clear(&coder->large[1]);
    free(coder->first_values);
    *coder = (sf_key_coder){.kind = coder->kind};
}

size_t sf_key_coder_count(const sf_key_coder *coder)
{
    return coder->kind == SF_TEXT_KEY ? coder->texts.count : coder->numbers.count;
}

/* Lists the values in order by going through the table of dense integers, if all are there. */
static bool finish_dense(const sf_key_coder *self, sf_key *key, uint32_t *codes)
{
    const sf_numbering *known = &self->numbers;
    if (!has_dense_integers(known) || known->hashed_count > 1) return false;
    uint32_t missing;
    sf_numbering_find(known, &(uint64_t){MISSING_WORD}, 1, &missing);
    if (known->hashed_count == 1 && missing == SF_UNNUMBERED) return false;
    const int64_t lowest = (int64_t)(known->lowest - WORD_OF_ZERO);
    size_t count = 0;
    for (size_t place = 0; place < known->span; place++) {
        if (!known->direct[place]) continue;
        codes[known->direct[place] - 1] = (uint32_t)count;
        key->numbers[count++] = (double)(lowest + (int64_t)place);
    }
    key->count = count;
    if (missing == SF_UNNUMBERED) return true;
    codes[missing] = (uint32_t)count;
    sf_key_append(key, (sf_key_value){.number = NAN});
    return true;
}

sf_key sf_key_coder_finish(sf_key_coder *coder, uint32_t *codes)
{
    const size_t count = sf_key_coder_count(coder);
    sf_key key = sf_key_create(coder->kind, count);
    const bool is_sorted = finish_dense(coder, &key, codes);
    for (size_t code = 0; !is_sorted && code < count; code++)
        sf_key_append(&key,
                      coder->kind == SF_TEXT_KEY
                          ? (sf_key_value){.text = sf_dictionary_word(&coder->texts, code).bytes}
                          : value_of_word(coder, coder->numbers.words[code]));
    sf_key_coder_clear(coder);
    if (!is_sorted) sf_key_sort(&key, codes);
    return key;
}
