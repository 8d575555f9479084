#include "ingest/types/missing.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static unsigned shape_of(const char *text)
{
    return sf_shape_of(text, strnlen(text, sizeof "NAN"));
}

static inline bool equals_in_any_case(const char *text, const char *small)
{
    for (; *small; text++, small++)
        if (*text != *small && (*small < 'a' || *text != *small - 'a' + 'A')) return false;
    return !*text;
}

bool sf_is_usual_missing_word(const char *text)
{
    switch (*text) {
    case '?': return !text[1];
    case '#': return equals_in_any_case(text, "#n/a");
    case '<': return equals_in_any_case(text, "<na>");
    case '-': return equals_in_any_case(text, "-nan");
    case 'N':
    case 'n':
        return equals_in_any_case(text, "na") || equals_in_any_case(text, "nan") ||
               equals_in_any_case(text, "n/a") || equals_in_any_case(text, "null");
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
    return bare && text[0] == 'N' && text[1] == 'A' && !text[2];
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

static void count_spelling(sf_missing *missing, const char *text, bool bare, sf_spelling_role role,
                           uint64_t count)
{
    const size_t i = find_spelling(missing, text, bare);
    if (i == missing->spelling_count) {
        missing->spellings = sf_grow(missing->spellings, i, sizeof *missing->spellings);
        missing->spellings[missing->spelling_count++] =
            (sf_spelling){sf_text_copy(text), 0, role, is_bare_na(text, bare)};
    }
    missing->spellings[i].count += count;
}

bool sf_missing_observe(sf_missing *missing, const char *text, bool bare)
{
    const char *added = find_added(missing, text);
    if (!*text) {
        missing->empty_count++;
    } else if (added) {
        /* Counted as the user spelled it, or its letter cases could outgrow any memory. */
        count_spelling(missing, added, false, SF_SPELLING_ADDED, 1);
    } else if (sf_is_usual_missing_word(text)) {
        count_spelling(missing, text, bare, SF_SPELLING_USUAL, 1);
    } else {
        missing->shapes |= shape_of(text);
        missing->has_bare_cells |= bare;
        return false;
    }
    return true;
}

void sf_missing_pack(sf_missing *missing, sf_buffer *report)
{
    sf_buffer_put(report, missing, sizeof *missing);
    missing->empty_count = 0;
    for (size_t i = 0; i < missing->spelling_count; i++) {
        sf_spelling *spelling = &missing->spellings[i];
        sf_buffer_put(report, spelling, sizeof *spelling);
        sf_buffer_put_text(report, spelling->text);
        free(spelling->text);
    }
    missing->spelling_count = 0;
}

/* The pointers in a report mean nothing. */
void sf_missing_absorb(sf_missing *missing, const char **report)
{
    sf_missing more;
    sf_buffer_get(report, &more, sizeof more);
    missing->empty_count += more.empty_count;
    missing->shapes |= more.shapes;
    missing->has_bare_cells |= more.has_bare_cells;
    for (size_t i = 0; i < more.spelling_count; i++) {
        sf_spelling spelling;
        sf_buffer_get(report, &spelling, sizeof spelling);
        const char *text = sf_buffer_get_text(report);
        count_spelling(missing, text, spelling.is_bare_na, spelling.role, spelling.count);
    }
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
    if (shape == SF_CAPITALISED) return missing->shapes & SF_CAPITALISED;
    return shape != SF_OTHER_SHAPE && missing->shapes == shape;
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
