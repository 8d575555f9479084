#include "rows/expression/loose_comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/dates.h"
#include "core/memory.h"
#include "rows/expression/tokens.h"

static bool is_quoted(const char *text)
{
    const size_t length = strlen(text);
    return length >= 2 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1;
}

static char *unquote(char *text)
{
    if (!is_quoted(text)) return text;
    text[strlen(text) - 1] = '\0';
    return text + 1;
}

/* Cuts the text at the first sign outside a quoted name, and returns what follows it, or null. */
static char *cut_at_sign(char *text, sf_token_kind *sign)
{
    char *quote_end = *text && strchr("\"'", *text) ? strchr(text + 1, *text) : NULL;
    for (char *next = quote_end ? quote_end : text; *next; next++) {
        size_t length = sf_sign_length(next, sign);
        if (!length && *next == '=') {
            *sign = SF_TOKEN_EQUAL;
            length = 1;
        }
        if (!length || *sign < SF_TOKEN_LESS || *sign > SF_TOKEN_NOT_EQUAL) continue;
        *next = '\0';
        return sf_text_trim(next + length);
    }
    return NULL;
}

static bool starts_as_expression(const sf_formulas *formulas, const char *text)
{
    const size_t length = sf_word_length(text);
    char *word = sf_format("%.*s", (int)length, text);
    const bool is_column = sf_formulas_type_of(formulas, word) != NULL;
    free(word);
    return is_column || text[length] == '(';
}

/* Bare words are text, as in Trinidad and Tobago. They are not if they hold a sign or a quote, or
 * if a column or a call stands at their start or after a logical operator. */
static bool is_bare_text(const sf_formulas *formulas, const char *value)
{
    if (!*value || strpbrk(value, "<>=\"`") || *value == '\'') return false;
    static const char *const operators[] = {" and ", " or ", " not "};
    for (size_t i = 0; i < SF_COUNT(operators); i++) {
        for (const char *at = value; (at = strcasestr(at, operators[i])); at++) {
            const char *operand = at + strlen(operators[i]);
            if (starts_as_expression(formulas, operand + strspn(operand, " "))) return false;
        }
    }
    return !starts_as_expression(formulas, value);
}

static char *spell_date(double seconds)
{
    const int64_t day = sf_floor_divide((int64_t)floor(seconds), SF_DAY_SECONDS);
    const sf_date date = sf_date_of(SF_PROLEPTIC_GREGORIAN, day);
    const double clock = seconds - (double)day * SF_DAY_SECONDS;
    const int minutes = (int)clock / 60;
    return sf_format("%04d-%02d-%02dT%02d:%02d:%012.9f", (int)date.year, (int)date.month,
                     (int)date.day, minutes / 60, minutes % 60, clock - 60 * minutes);
}

static bool is_one_token(const char *text)
{
    sf_token *tokens = sf_tokens_read(text, &(sf_error){0});
    const bool is_one = tokens && tokens[0].kind != SF_TOKEN_END && tokens[1].kind == SF_TOKEN_END;
    sf_tokens_destroy(tokens);
    return is_one;
}

/* The value as an expression writes it, or null if it is no plain value for such a column. */
static char *spell_value(const sf_formulas *formulas, sf_kind kind, char *value, bool always_text)
{
    if (kind == SF_TEXT)
        return always_text || is_quoted(value) || is_bare_text(formulas, value)
                   ? sf_quote_text(unquote(value))
                   : NULL;
    value = unquote(value);
    double number;
    if (sf_date_read(value, SF_ORDER_UNKNOWN, false, &number))
        return is_one_token(value) ? sf_text_copy(value) : spell_date(number);
    const bool is_plain = sf_parse_double(value, &number) || strcasecmp(value, "true") == 0 ||
                          strcasecmp(value, "false") == 0;
    return is_plain ? sf_text_copy(value) : NULL;
}

char *sf_loose_comparison_read(const sf_formulas *formulas, const char *text, bool always_text)
{
    sf_token_kind sign = SF_TOKEN_END;
    char *copy = sf_text_copy(text), *value = cut_at_sign(copy, &sign);
    const char *name = unquote(sf_text_trim(copy));
    const sf_type *type = value ? sf_formulas_type_of(formulas, name) : NULL;
    char *right = type ? spell_value(formulas, type->kind, value, always_text) : NULL;
    char *left = sf_quote_name(name);
    char *expression = right ? sf_format("%s %s %s", left, sf_token_spelling(sign), right) : NULL;
    free(left);
    free(right);
    free(copy);
    return expression;
}
