#include "ingest/types/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\u00a0"
#define NARROW_SPACE "\u202f"
#define MINUS_SIGN "\u2212"

/* The length of the item of `list` that `text` starts with, or 0. */
static size_t match(const char *text, const char *const *list)
{
    for (; *text && *list; list++)
        if (*text == **list && strncmp(text, *list, strlen(*list)) == 0) return strlen(*list);
    return 0;
}

static size_t count_digits(const char *text)
{
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9') count++;
    return count;
}

static size_t copy_digits(const char **text, char **end)
{
    const size_t count = count_digits(*text);
    *end = mempcpy(*end, *text, count);
    *text += count;
    return count;
}

/* Copies the digits before the decimal mark, without what separates thousands. */
static size_t copy_whole_part(const char **text, char mark, char **end)
{
    const char *const separators[] = {mark == '.' ? "," : ".", " ",          "'",
                                      NO_BREAK_SPACE,          NARROW_SPACE, NULL};
    const bool padded = **text == '0';
    size_t count = copy_digits(text, end);
    if (count == 0 || count > 3 || padded || !**text || **text == mark) return count;
    const char *first = *text;
    const size_t length = match(first, separators);
    while (length && strncmp(*text, first, length) == 0 && count_digits(*text + length) == 3) {
        *text += length;
        count += copy_digits(text, end);
    }
    return count;
}

static bool read_integer(const char *digits, size_t count, bool negative, int64_t *integer)
{
    *integer = 0;
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(*integer, 10, integer) ||
            __builtin_add_overflow(*integer, digits[i] - '0', integer))
            return false;
    if (negative) *integer = -*integer;
    return true;
}

/* Takes the rest of a number that has an exponent. */
static bool read_exponent(const char *text, char *end, sf_number *number)
{
    const size_t signs = text[1] == '+' || text[1] == '-', digits = count_digits(text + 1 + signs);
    if (digits == 0 || text[1 + signs + digits]) return false;
    memcpy(end, text, signs + digits + 2);
    number->exponent = true;
    number->sign_or_mark = number->sign_or_mark || signs;
    const double value = strtod(number->plain, NULL);
    number->whole = value == floor(value) && fabs(value) <= 0x1p53;
    number->integer = number->whole ? (int64_t)value : 0;
    return isfinite(value);
}

bool sf_number_read(const char *text, char mark, sf_number *number)
{
    static const char *const signs[] = {"-", "+", MINUS_SIGN, NULL};
    if (strnlen(text, SF_LONGEST_NUMBER + 1) > SF_LONGEST_NUMBER) return false;
    const size_t sign = *text >= '0' && *text <= '9' ? 0 : match(text, signs);
    const bool negative = sign && *text != '+';
    char *end = number->plain;
    if (negative) *end++ = '-';
    text += sign;
    number->whole = number->identifier = number->exponent = false;
    number->infinite = *text == 'i' || *text == 'I';
    if (number->infinite) {
        memcpy(end, "inf", sizeof "inf");
        return strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0;
    }

    const char *digits = end;
    const size_t count = copy_whole_part(&text, mark, &end);
    const bool marked = *text == mark;
    if (marked) *end++ = '.', text++;
    number->sign_or_mark = sign || marked;
    const char *fraction = end;
    const size_t decimals = marked ? copy_digits(&text, &end) : 0;
    *end = '\0';
    if (count + decimals == 0) return false;
    if (*text) return (*text == 'e' || *text == 'E') && read_exponent(text, end, number);

    while (*fraction == '0') fraction++;
    number->whole = !*fraction && read_integer(digits, count, negative, &number->integer);
    number->identifier = !marked && (!number->whole || (!sign && count > 1 && *digits == '0'));
    return true;
}

double sf_number_value(const sf_number *number)
{
    /* An integer has no negative zero. */
    return number->whole && number->integer ? (double)number->integer : strtod(number->plain, NULL);
}

bool sf_number_is_dressed(const char *text)
{
    static const char *const symbols[] = {"$", "€", "£", "¥", "%", "(", ")", "-", MINUS_SIGN, NULL};
    static const char *const spaces[] = {" ", NO_BREAK_SPACE, NARROW_SPACE, NULL};
    for (size_t length; (length = match(text, symbols) + match(text, spaces));) text += length;
    const size_t length = strspn(text, "0123456789.,");
    if (length == 0 || length > SF_LONGEST_NUMBER) return false;

    char bare[SF_LONGEST_NUMBER + 1];
    *(char *)mempcpy(bare, text, length) = '\0';
    sf_number number;
    if (!sf_number_read(bare, '.', &number) && !sf_number_read(bare, ',', &number)) return false;
    const char *rest = text + length;
    const size_t space = match(rest, spaces);
    return space ? !strchr(rest + space, ' ') : !rest[match(rest, symbols)];
}
