/* Which cells of one column mean that a value is missing, and how often each spelling came. */
#ifndef SF_INGEST_TYPES_MISSING_H
#define SF_INGEST_TYPES_MISSING_H

#include "core/buffer.h"
#include "core/text.h"

/* In a list of kept words, this stands for all the usual ones. */
#define SF_ALL_WORDS "*"

/* NA, null and their like, in any letter case. */
bool sf_is_usual_missing_word(const char *text);

/* The ways in which NA, NAN, Na or Null can be a word among words: a country, an airport, an
 * element or a name. */
enum {
    SF_TWO_CAPITALS = 1,
    SF_THREE_CAPITALS = 2,
    SF_TWO_SMALL_LETTERS = 4,
    SF_CAPITALISED = 8,
    SF_OTHER_SHAPE = 16
};

static inline bool sf_has_letter_at(const char *text, size_t length, size_t place, char a)
{
    return place < length && (unsigned char)(text[place] - a) < 26;
}

static inline unsigned sf_shape_of(const char *text, size_t length)
{
    if (sf_has_letter_at(text, length, 0, 'a'))
        return length == 2 && sf_has_letter_at(text, length, 1, 'a') ? SF_TWO_SMALL_LETTERS
                                                                     : SF_OTHER_SHAPE;
    if (!sf_has_letter_at(text, length, 0, 'A')) return SF_OTHER_SHAPE;
    const bool third_is_capital = sf_has_letter_at(text, length, 2, 'A');
    if (sf_has_letter_at(text, length, 1, 'a'))
        return third_is_capital ? SF_OTHER_SHAPE : SF_CAPITALISED;
    if (!sf_has_letter_at(text, length, 1, 'A')) return SF_OTHER_SHAPE;
    if (length == 2) return SF_TWO_CAPITALS;
    return length == 3 && third_is_capital ? SF_THREE_CAPITALS : SF_OTHER_SHAPE;
}

typedef enum {
    SF_SPELLING_USUAL, /* missing, as it is a usual word */
    SF_SPELLING_ADDED, /* missing, as the user said */
    SF_SPELLING_KEPT,  /* text, as the user said */
    SF_SPELLING_ALIKE  /* text, as it is spelled like the column's other words */
} sf_spelling_role;

typedef struct {
    char *text;
    uint64_t count;
    sf_spelling_role role;
    bool is_bare_na; /* which is counted apart from "NA" in quotes */
} sf_spelling;

/* Starts as {0}. */
typedef struct {
    sf_strings added; /* further words for a missing value, in any letter case */
    sf_strings kept;  /* usual words that are text in a column of text, exactly as spelled */
    uint64_t empty_count;
    sf_spelling *spellings; /* a few dozen at most, besides the added words */
    size_t spelling_count;
    unsigned shapes;     /* of the column's other cells */
    bool has_bare_cells; /* among those */
} sf_missing;

void sf_missing_clear(sf_missing *missing);

/* Whether the cell may be missing, which depends on the column's type. Counts it if so. `bare`
 * says that it had no quotes. */
bool sf_missing_observe(sf_missing *missing, const char *text, bool bare);

/* Moves the counts and spellings into a report, and adds those of a report on later cells. */
void sf_missing_pack(sf_missing *missing, sf_buffer *report);
void sf_missing_absorb(sf_missing *missing, const char **report);

/* Whether the user has asked to keep a word that has been observed. */
bool sf_missing_keeps_any(const sf_missing *missing);

/* For a column that has turned out to be text: settles which spellings are text too. */
void sf_missing_settle_text(sf_missing *missing);

static inline bool sf_spelling_is_text(const sf_spelling *spelling)
{
    return spelling->role >= SF_SPELLING_KEPT;
}

/* Whether an observed cell is missing. */
bool sf_missing_matches(const sf_missing *missing, const char *text, bool bare);

/* A quick test that turns most other cells away. */
static inline bool sf_missing_may_match(const sf_missing *missing, const char *text, size_t length)
{
    const char first = *text;
    if (length <= sizeof "null" - 1 && ((first | 0x20) == 'n' || first < 'A')) return true;
    for (size_t i = 0; i < missing->added.count; i++)
        if ((first | 0x20) == (*missing->added.items[i] | 0x20)) return true;
    return false;
}

#endif
