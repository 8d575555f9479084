#include "ingest/types/missing.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* The ways in which NA, NAN, Na or Null can be a word among words: a country, an airport, an
 * element or a name. */
enum {
    TWO_CAPITALS = 1,
    THREE_CAPITALS = 2,
    TWO_SMALL_LETTERS = 4,
    CAPITALISED = 8,
    OTHER_SHAPE = 16
};

static bool is_capital(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static bool is_small(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

static unsigned shape_of(const char *text)
{
    if (is_small(text[0])) return is_small(text[1]) && !text[2] ? TWO_SMALL_LETTERS : OTHER_SHAPE;
    if (!is_capital(text[0])) return OTHER_SHAPE;
    if (is_small(text[1])) return is_capital(text[2]) ? OTHER_SHAPE : CAPITALISED;
    if (!is_capital(text[1])) return OTHER_SHAPE;
    if (!text[2]) return TWO_CAPITALS;
    return is_capital(text[2]) && !text[3] ? THREE_CAPITALS : OTHER_SHAPE;
}

bool sf_is_usual_missing_word(const char *text)
{
    switch (*text) {
    case '?': return !text[1];
    case '#': return strcasecmp(text, "#n/a") == 0;
    case '<': return strcasecmp(text, "<na>") == 0;
    case '-': return !isdigit((unsigned char)text[1]) && strcasecmp(text, "-nan") == 0;
    case 'N':
    case 'n':
        return strcasecmp(text, "na") == 0 || strcasecmp(text, "nan") == 0 ||
               strcasecmp(text, "n/a") == 0 || strcasecmp(text, "null") == 0;
    default: return false;
    }
}

void sf_missing_clear(sf_missing *missing)
{
    for (size_t i = 0; i < missing->spelling_count; i++) free(missing->spellings[i].text);
    free(missing->spellings);
    sf_strings_clear(&missing->added);
    sf_strings_clear(&missing->kept);
}

static const char *find_added(const sf_missing *missing, const char *text)
{
    for (size_t i = 0; i < missing->added.count; i++)
        if (strcasecmp(text, missing->added.items[i]) == 0) return missing->added.items[i];
    return NULL;
}

static bool is_bare_na(const char *text, bool bare)
{
    return bare && strcmp(text, "NA") == 0;
}

/* The count of spellings if it is none of them. */
static size_t find_spelling(const sf_missing *missing, const char *text, bool bare)
{
    size_t i = 0;
    while (i < missing->spelling_count &&
           (strcmp(missing->spellings[i].text, text) != 0 ||
            missing->spellings[i].is_bare_na != is_bare_na(text, bare)))
        i++;
    return i;
}

static void count_spelling(sf_missing *missing, const char *text, bool bare, sf_spelling_role role)
{
    const size_t i = find_spelling(missing, text, bare);
    if (i == missing->spelling_count) {
        missing->spellings = sf_grow(missing->spellings, i, sizeof *missing->spellings);
        missing->spellings[missing->spelling_count++] =
            (sf_spelling){sf_text_copy(text), 0, role, is_bare_na(text, bare)};
    }
    missing->spellings[i].count++;
}

bool sf_missing_observe(sf_missing *missing, const char *text, bool bare)
{
    const char *added = find_added(missing, text);
    if (!*text) {
        missing->empty_count++;
    } else if (added) {
        /* Counted as the user spelled it, or its letter cases could outgrow any memory. */
        count_spelling(missing, added, false, SF_SPELLING_ADDED);
    } else if (sf_is_usual_missing_word(text)) {
        count_spelling(missing, text, bare, SF_SPELLING_USUAL);
    } else {
        missing->shapes |= shape_of(text);
        missing->has_bare_cells |= bare;
        return false;
    }
    return true;
}

static bool is_kept(const sf_missing *missing, const sf_spelling *spelling)
{
    return spelling->role != SF_SPELLING_ADDED &&
           (sf_strings_find(&missing->kept, spelling->text) != SF_NOT_FOUND ||
            sf_strings_find(&missing->kept, SF_ALL_WORDS) != SF_NOT_FOUND);
}

bool sf_missing_keeps_any(const sf_missing *missing)
{
    for (size_t i = 0; i < missing->spelling_count; i++)
        if (is_kept(missing, &missing->spellings[i])) return true;
    return false;
}

/* NA is a code only where all cells are codes of its length. Programs seldom write Na or Null for
 * a missing value, so any other capitalised word speaks for those. R quotes all text, and
 * leaves NA bare. */
static bool is_like_other_words(const sf_missing *missing, const sf_spelling *spelling)
{
    if (spelling->is_bare_na && !missing->has_bare_cells) return false;
    const unsigned shape = shape_of(spelling->text);
    if (shape == CAPITALISED) return missing->shapes & CAPITALISED;
    return shape != OTHER_SHAPE && missing->shapes == shape;
}

void sf_missing_settle_text(sf_missing *missing)
{
    for (size_t i = 0; i < missing->spelling_count; i++) {
        sf_spelling *spelling = &missing->spellings[i];
        if (is_kept(missing, spelling))
            spelling->role = SF_SPELLING_KEPT;
        else if (spelling->role == SF_SPELLING_USUAL && is_like_other_words(missing, spelling))
            spelling->role = SF_SPELLING_ALIKE;
    }
    for (size_t i = 0; i < missing->spelling_count; i++) {
        const sf_spelling *spelling = &missing->spellings[i];
        if (spelling->role == SF_SPELLING_ALIKE && !is_kept(missing, spelling))
            sf_strings_add(&missing->kept, spelling->text);
    }
}

bool sf_missing_matches(const sf_missing *missing, const char *text, bool bare)
{
    if (!*text) return true;
    if (missing->spelling_count == 0) return false;
    if (find_added(missing, text)) return true;
    if (!sf_is_usual_missing_word(text)) return false;
    const size_t i = find_spelling(missing, text, bare);
    return i == missing->spelling_count || !sf_spelling_is_text(&missing->spellings[i]);
}
