#include "core/unicode.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "core/memory.h"
#include "core/text.h"

/* The first byte of U+0300, below which nothing is an accent or has another composed form. */
enum { FIRST_ACCENT_BYTE = 0xcc };

/* The same holds of these letters. */
static bool is_settled(utf8proc_int32_t point)
{
    static const utf8proc_int32_t ranges[][2] = {
        {0, 0x2ff},       {0x388, 0x482},   {0x5d0, 0x5ea},   {0x621, 0x64a},
        {0xe01, 0xe37},   {0x1e00, 0x1eff}, {0x2010, 0x2027}, {0x3041, 0x3096},
        {0x30a1, 0x30ff}, {0x4e00, 0x9fff}, {0xac00, 0xd7a3}};
    for (size_t i = 0; i < SF_COUNT(ranges); i++)
        if (point <= ranges[i][1]) return point >= ranges[i][0];
    return false;
}

static bool is_surely_composed(const utf8proc_uint8_t *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < FIRST_ACCENT_BYTE) continue;
        utf8proc_int32_t point;
        if (utf8proc_iterate(text + i, (utf8proc_ssize_t)(length - i), &point) < 0) return true;
        if (!is_settled(point)) return false;
    }
    return true;
}

/* Null for what is no UTF-8. */
static char *map(const char *text, size_t length, utf8proc_option_t options)
{
    utf8proc_uint8_t *mapped;
    if (utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &mapped,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE | options) == UTF8PROC_ERROR_NOMEM)
        sf_allocated(NULL);
    return (char *)mapped;
}

char *sf_unicode_recompose(const char *text, size_t length)
{
    if (is_surely_composed((const utf8proc_uint8_t *)text, length)) return NULL;
    char *composed = map(text, length, 0);
    if (composed && (strncmp(composed, text, length) != 0 || composed[length])) return composed;
    free(composed);
    return NULL;
}

char *sf_unicode_compose(const char *text)
{
    char *composed = sf_unicode_recompose(text, strlen(text));
    return composed ? composed : sf_text_copy(text);
}

char *sf_unicode_decompose(const char *text)
{
    char *decomposed = (char *)utf8proc_NFD((const utf8proc_uint8_t *)text);
    return decomposed ? decomposed : sf_text_copy(text);
}

bool sf_unicode_same(const char *a, const char *b)
{
    if (strcmp(a, b) == 0) return true;
    if (sf_unicode_is_ascii(a) && sf_unicode_is_ascii(b)) return false;
    char *first = sf_unicode_compose(a), *second = sf_unicode_compose(b);
    const bool same = strcmp(first, second) == 0;
    free(second);
    free(first);
    return same;
}

bool sf_unicode_is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80) text++;
    return !*text;
}

/* The bytes of the character at `text`, or 0. */
static size_t character_length(const uint8_t *text, size_t room)
{
    const uint8_t first = *text;
    if (first < 0xc2) return first > 0 && first < 0x80;
    const size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    if (first > 0xf4 || length > room) return 0;
    /* The second byte tells forms that are too long, surrogates, and what lies beyond Unicode. */
    const uint8_t lowest = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    const uint8_t highest = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    if (text[1] < lowest || text[1] > highest) return 0;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xc0) != 0x80) return 0;
    return length;
}

static inline bool are_plain_bytes(const uint8_t *text, size_t count)
{
    uint8_t all = 0;
    for (size_t i = 0; i < count; i++) all |= (uint8_t)(text[i] | (text[i] - 1));
    return all < 0x80;
}

size_t sf_unicode_valid_length(const char *text, size_t length)
{
    enum { LONG_RUN = 512, SHORT_RUN = 16 };
    const uint8_t *bytes = (const uint8_t *)text;
    for (size_t done = 0; done < length;) {
        while (done + LONG_RUN <= length && are_plain_bytes(bytes + done, LONG_RUN))
            done += LONG_RUN;
        for (const size_t end = sf_min(done + LONG_RUN, length); done < end;) {
            while (done + SHORT_RUN <= end && are_plain_bytes(bytes + done, SHORT_RUN))
                done += SHORT_RUN;
            for (const size_t stop = sf_min(done + SHORT_RUN, end); done < stop;) {
                const size_t step = character_length(bytes + done, length - done);
                if (!step) return done;
                done += step;
            }
        }
    }
    return length;
}

char *sf_unicode_loosen(const char *text)
{
    /* The compatible form also makes every kind of space the plain one. */
    char *key = sf_unicode_is_ascii(text)
                    ? NULL
                    : map(text, strlen(text), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
    if (!key) key = sf_text_copy(text);
    size_t length = 0;
    for (const unsigned char *next = (unsigned char *)key; *next; next++) {
        const bool decimal_point = *next == '.' && isdigit(next[1]); /* 1.5 is not 15 */
        if (decimal_point || (*next != '.' && !isspace(*next)))
            key[length++] = (char)tolower(*next);
    }
    key[length] = '\0';
    return key;
}
