/* Which cells of one column mean that a value is missing, and how often each spelling came. */
#ifndef SF_INGEST_TYPES_MISSING_H
#define SF_INGEST_TYPES_MISSING_H

#include "core/text.h"

/* In a list of kept words, this stands for all the usual ones. */
#define SF_ALL_WORDS "*"

/* NA, null and their like, in any letter case. */
bool sf_is_usual_missing_word(const char *text);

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

#endif
