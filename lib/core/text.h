/* Strings and lists of strings. A returned `char *` belongs to the caller. */
#ifndef SF_CORE_TEXT_H
#define SF_CORE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

#define SF_NOT_FOUND SIZE_MAX

char *sf_text_copy(const char *text);
char *sf_format(const char *format, ...) SF_PRINTF(1, 2);

/* The shortest of 15 to 17 digits that reads back as the same double. */
char *sf_format_double(double value);

/* Such as "340 MB" or "1.5 GB". */
char *sf_format_bytes(double bytes);

/* Cuts spaces and tabs from the end, and returns the place after those at the start. */
char *sf_text_trim(char *text);

/* A copy that is safe to print: control characters and invalid UTF-8 become \xNN. */
char *sf_text_printable(const char *text);

/* Whole-string conversions. An integer may be written 1e6 or 100.0. */
bool sf_parse_double(const char *text, double *value);
bool sf_parse_integer(const char *text, int64_t *value);

/* Like strcmp, but runs of digits compare as numbers: part-2 comes before part-10. */
int sf_compare_natural(const char *a, const char *b);

/* Starts as {0} and owns its items. */
typedef struct {
    char **items;
    size_t count;
} sf_strings;

void sf_strings_add(sf_strings *list, const char *text);
void sf_strings_take(sf_strings *list, char *text);
void sf_strings_extend(sf_strings *list, const sf_strings *more);
void sf_strings_clear(sf_strings *list);
void sf_strings_sort(sf_strings *list); /* in natural order */
size_t sf_strings_find(const sf_strings *list, const char *text);

/* Splits at commas and trims. Quotes keep commas and spaces in an item; empty items are dropped. */
sf_strings sf_strings_split(const char *text);

/* "a, b, c", or "a, b and 7 more" when there are over `most`. */
char *sf_strings_join(const sf_strings *list, size_t most);

/* The item that takes the fewest edits to become `text`, ignoring case. Null unless one is near: a
 * third of it differs at most, or one of the two holds the other. */
const char *sf_strings_nearest(const sf_strings *list, const char *text);

/* For a message about an unknown name: "; the nearest is 'ITEM'", or nothing if none is near. */
typedef struct {
    char text[224];
} sf_suggestion;
sf_suggestion sf_suggest(const sf_strings *list, const char *text);

#endif
