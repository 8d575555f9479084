#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/decimal.h"
#include "core/memory.h"

char *sf_text_copy(const char *text)
{
    return sf_copy(text, strlen(text) + 1, 1);
}

char *sf_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return sf_allocated(length < 0 ? NULL : text);
}

char *sf_format_double(double value)
{
    char text[SF_DECIMAL_BYTES];
    sf_decimal_of_double(value, text);
    return sf_text_copy(text);
}

char *sf_format_bytes(double bytes)
{
    return bytes < 1e9 ? sf_format("%.0f MB", ceil(bytes / 1e6))
                       : sf_format("%.1f GB", bytes / 1e9);
}

char *sf_text_trim(char *text)
{
    for (size_t end = strlen(text); end > 0 && isblank((unsigned char)text[end - 1]);)
        text[--end] = '\0';
    return text + strspn(text, " \t");
}

/* The bytes in the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const unsigned char *text)
{
    static const unsigned lowest[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    if (*text < 0x80) return *text >= lowest[1] && *text != 0x7f;
    if (*text < 0xc0 || *text >= 0xf8) return 0;
    const size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    unsigned code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code >= lowest[length] && code <= 0x10ffff && !surrogate && !reorders ? length : 0;
}

char *sf_text_printable(const char *text)
{
    char *copy = sf_alloc(strlen(text) + 1, 4), *end = copy;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        const size_t length = printable_length(next);
        if (length) {
            end = mempcpy(end, next, length);
            next += length;
        } else {
            end += snprintf(end, 5, "\\x%02x", *next++);
        }
    }
    return copy;
}

bool sf_parse_double(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end;
}

bool sf_parse_integer(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && !*end) return errno == 0;

    double number;
    if (!sf_parse_double(text, &number) || number != floor(number) || fabs(number) > 0x1p53)
        return false;
    *value = (int64_t)number;
    return true;
}

int sf_compare_natural(const char *a, const char *b)
{
    const char *x = a, *y = b;
    while (*x && *y) {
        size_t x_digits = strspn(x, "0123456789"), y_digits = strspn(y, "0123456789");
        if (!x_digits || !y_digits) {
            if (*x != *y) break;
            x++, y++;
            continue;
        }
        for (; x_digits > 1 && *x == '0'; x_digits--) x++;
        for (; y_digits > 1 && *y == '0'; y_digits--) y++;
        if (x_digits != y_digits) return x_digits < y_digits ? -1 : 1;
        const int order = memcmp(x, y, x_digits);
        if (order) return order;
        x += x_digits, y += y_digits;
    }
    return *x != *y ? (unsigned char)*x - (unsigned char)*y : strcmp(a, b);
}

void sf_strings_take(sf_strings *list, char *text)
{
    list->items = sf_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = text;
}

void sf_strings_add(sf_strings *list, const char *text)
{
    sf_strings_take(list, sf_text_copy(text));
}

void sf_strings_extend(sf_strings *list, const sf_strings *more)
{
    for (size_t i = 0; i < more->count; i++) sf_strings_add(list, more->items[i]);
}

void sf_strings_clear(sf_strings *list)
{
    for (size_t i = 0; i < list->count; i++) free(list->items[i]);
    free(list->items);
    *list = (sf_strings){0};
}

static int compare_items(const void *a, const void *b)
{
    return sf_compare_natural(*(char *const *)a, *(char *const *)b);
}

void sf_strings_sort(sf_strings *list)
{
    if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_items);
}

size_t sf_strings_find(const sf_strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0) return i;
    return SF_NOT_FOUND;
}

/* The quote that closes the one at `text`, or null. Two in a row stand for one. */
static const char *closing_quote(const char *text)
{
    const char *end = strchr(text + 1, *text);
    while (end && end[1] == *text) end = strchr(end + 2, *text);
    return end;
}

static char *between_quotes(const char *start, const char *end)
{
    char *item = sf_alloc((size_t)(end - start), 1), *next = item;
    for (const char *from = start + 1; from < end; from += *from == *start ? 2 : 1) *next++ = *from;
    return item;
}

sf_strings sf_strings_split(const char *text)
{
    sf_strings list = {0};
    while (*(text += strspn(text, ", \t"))) {
        const char *start = text;
        const char *end = *text == '"' || *text == '\'' ? closing_quote(text) : NULL;
        const char *after = end ? end + 1 + strspn(end + 1, " \t") : NULL;
        if (after && (*after == ',' || !*after)) {
            if (end > start + 1) sf_strings_take(&list, between_quotes(start, end));
            text = after;
        } else {
            end = text += strcspn(text, ",");
            while (isblank((unsigned char)end[-1])) end--;
            sf_strings_take(&list, sf_format("%.*s", (int)(end - start), start));
        }
    }
    return list;
}

char *sf_strings_join(const sf_strings *list, size_t most)
{
    char *text = NULL;
    size_t length;
    FILE *stream = sf_allocated(open_memstream(&text, &length));
    for (size_t i = 0; i < sf_min(list->count, most); i++)
        fprintf(stream, "%s%s", i ? ", " : "", list->items[i]);
    if (list->count > most) fprintf(stream, " and %zu more", list->count - most);
    return sf_allocated(fclose(stream) ? NULL : text);
}

enum { COMPARED_BYTES = 64 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Exchanging two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, COMPARED_BYTES), columns = strnlen(b, COMPARED_BYTES);
    size_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1];
    for (size_t j = 0; j <= columns; j++) cost[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        cost[i][0] = i;
        for (size_t j = 1; j <= columns; j++) {
            cost[i][j] = sf_min(cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]),
                                sf_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = sf_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

static bool is_near(const char *a, const char *b, size_t edits)
{
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    return 3 * edits <= strnlen(longer, COMPARED_BYTES) ||
           (strlen(shorter) >= 3 && strcasestr(longer, shorter));
}

const char *sf_strings_nearest(const sf_strings *list, const char *text)
{
    const char *nearest = NULL;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < list->count; i++) {
        const size_t edits = edit_distance(list->items[i], text);
        if (edits >= fewest || !is_near(list->items[i], text, edits)) continue;
        nearest = list->items[i];
        fewest = edits;
    }
    return nearest;
}

sf_suggestion sf_suggest(const sf_strings *list, const char *text)
{
    sf_suggestion suggestion = {""};
    const char *nearest = sf_strings_nearest(list, text);
    if (nearest)
        snprintf(suggestion.text, sizeof suggestion.text, "; the nearest is '%.200s'", nearest);
    return suggestion;
}
