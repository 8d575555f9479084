#include "rows/expression/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/dates.h"
#include "core/memory.h"
#include "core/text.h"

#define DIGITS "0123456789"

typedef struct {
    const char *text;
    sf_token_kind kind;
} spelling;

static const spelling keywords[] = {{"true", SF_TOKEN_TRUE}, {"false", SF_TOKEN_FALSE},
                                    {"or", SF_TOKEN_OR},     {"and", SF_TOKEN_AND},
                                    {"not", SF_TOKEN_NOT},   {"in", SF_TOKEN_IN}};

/* A kind's usual sign comes first. */
static const spelling signs[] = {
    {"<", SF_TOKEN_LESS},       {"<=", SF_TOKEN_LESS_EQUAL},    {"≤", SF_TOKEN_LESS_EQUAL},
    {">", SF_TOKEN_GREATER},    {">=", SF_TOKEN_GREATER_EQUAL}, {"≥", SF_TOKEN_GREATER_EQUAL},
    {"!=", SF_TOKEN_NOT_EQUAL}, {"<>", SF_TOKEN_NOT_EQUAL},     {"≠", SF_TOKEN_NOT_EQUAL},
    {"==", SF_TOKEN_EQUAL},     {"+", SF_TOKEN_PLUS},           {"-", SF_TOKEN_MINUS},
    {"*", SF_TOKEN_TIMES},      {"/", SF_TOKEN_DIVIDE},         {"%", SF_TOKEN_MODULO},
    {"^", SF_TOKEN_POWER},      {"**", SF_TOKEN_POWER},         {"(", SF_TOKEN_OPEN},
    {")", SF_TOKEN_CLOSE},      {",", SF_TOKEN_COMMA}};

/* What other languages write. */
static const struct {
    char sign;
    const char *advice;
} foreign_signs[] = {{'=', "write == to compare two values"},
                     {'&', "write 'and' instead of & or &&"},
                     {'|', "write 'or' instead of | or ||"},
                     {'!', "write 'not' instead of !"},
                     {'~', "write 'not' instead of ~"},
                     {'[', "write a list in round brackets, as in x in (1, 2)"},
                     {'?', "write a choice as if(condition, a, b)"}};

const char *sf_token_spelling(sf_token_kind kind)
{
    for (size_t i = 0; i < SF_COUNT(keywords); i++)
        if (keywords[i].kind == kind) return keywords[i].text;
    for (size_t i = 0; i < SF_COUNT(signs); i++)
        if (signs[i].kind == kind) return signs[i].text;
    return "";
}

size_t sf_sign_length(const char *text, sf_token_kind *kind)
{
    size_t longest = 0;
    for (const spelling *sign = signs; sign < signs + SF_COUNT(signs); sign++) {
        const size_t length = strlen(sign->text);
        if (length <= longest || strncmp(text, sign->text, length) != 0) continue;
        longest = length;
        *kind = sign->kind;
    }
    return longest;
}

static bool is_in_word(const char *text)
{
    const unsigned char byte = (unsigned char)*text;
    sf_token_kind sign;
    return byte >= 0x80 ? !sf_sign_length(text, &sign)
                        : isalnum(byte) || byte == '_' || byte == '.';
}

size_t sf_word_length(const char *text)
{
    if (strspn(text, DIGITS ".")) return 0;
    size_t length = 0;
    while (is_in_word(text + length)) length++;
    return length;
}

static sf_token_kind kind_of_word(const char *word)
{
    for (size_t i = 0; i < SF_COUNT(keywords); i++)
        if (strcasecmp(word, keywords[i].text) == 0) return keywords[i].kind;
    return SF_TOKEN_NAME;
}

static char *enclose(const char *text, char quote)
{
    char *quoted = sf_alloc(2 * strlen(text) + 3, 1), *end = quoted;
    *end++ = quote;
    for (; *text; text++) {
        if (*text == quote) *end++ = quote;
        *end++ = *text;
    }
    *end = quote;
    return quoted;
}

char *sf_quote_name(const char *name)
{
    const bool bare = *name && !name[sf_word_length(name)] && kind_of_word(name) == SF_TOKEN_NAME;
    return bare ? sf_text_copy(name) : enclose(name, '`');
}

char *sf_quote_text(const char *text)
{
    return enclose(text, '"');
}

/* A quote that is written twice stands for itself. */
static void read_quoted(const char *source, sf_token *token, sf_error *error)
{
    const char *start = source + token->place, *next = start + 1;
    for (; *next && (*next != *start || next[1] == *start); next++) next += *next == *start;
    if (!*next) {
        sf_fail_at(error, source, token->place, "this %c is never closed", *start);
        return;
    }
    token->kind = *start == '`' ? SF_TOKEN_NAME : SF_TOKEN_TEXT;
    token->length = (size_t)(next + 1 - start);
    char *end = token->text = sf_alloc(token->length, 1);
    for (const char *byte = start + 1; byte < next; byte += 1 + (*byte == *start)) *end++ = *byte;
}

/* The length of the start of `text` that fits the pattern, or 0. There, 9 stands for a digit and #
 * for one or two. */
static size_t match(const char *text, const char *pattern)
{
    const char *next = text;
    for (; *pattern; pattern++, next++) {
        const bool wants_digit = *pattern == '9' || *pattern == '#';
        if (wants_digit ? !isdigit((unsigned char)*next) : *next != *pattern) return 0;
        next += *pattern == '#' && isdigit((unsigned char)next[1]);
    }
    return (size_t)(next - text);
}

/* Of a time of day with its zone, after a date. */
static size_t clock_length(const char *text)
{
    if (!*text || !strchr("Tt ", *text) || !match(text + 1, "#:99")) return 0;
    const char *next = text + 1 + strspn(text + 1, DIGITS ":.");
    if (*next == 'Z' || *next == 'z') {
        next++;
    } else if (*next == '+' || *next == '-') {
        next += 1 + strspn(next + 1, DIGITS ":");
    }
    return (size_t)(next - text);
}

static void read_date(const char *source, sf_token *token, sf_error *error)
{
    const char *start = source + token->place;
    char *end;
    token->kind = SF_TOKEN_DATE;
    token->date.year = strtol(start, &end, 10);
    token->date.month = strtol(end + 1, &end, 10);
    token->date.day = strtol(end + 1, &end, 10);
    const size_t clock = clock_length(end);
    token->length = (size_t)(end - start) + clock;
    token->text = sf_format("%.*s", (int)token->length, start);

    /* The day may be one that only a model's calendar has, so the time is read on another. */
    char *moment = sf_format("1970-01-01%.*s", (int)clock, end);
    if (is_in_word(start + token->length) ||
        !sf_date_read(moment, SF_ORDER_UNKNOWN, false, &token->number.value))
        sf_fail_at(error, source, token->place,
                   "write a date as 2024-10-31, and a time as 2024-10-31T08:30:00");
    free(moment);
}

static void read_number(const char *source, sf_token *token, sf_error *error)
{
    const char *start = source + token->place;
    char *end;
    token->kind = SF_TOKEN_NUMBER;
    token->number.value = strtod(start, &end);
    token->length = (size_t)(end - start);
    if (is_in_word(end) || strspn(start, DIGITS ".eE+-") < token->length)
        sf_fail_at(error, source, token->place,
                   "this is not a number; write a name that starts with a digit in `backticks`");
    if (strspn(start, DIGITS) != token->length) return;
    errno = 0;
    const __int128_t whole = strtoull(start, NULL, 10);
    if (!errno) token->number.remainder = (double)(whole - (__int128_t)token->number.value);
}

static void refuse_sign(const char *source, size_t place, sf_error *error)
{
    const char *advice = "this sign has no meaning here; write a name that has it in `backticks`";
    for (size_t i = 0; i < SF_COUNT(foreign_signs); i++)
        if (foreign_signs[i].sign == source[place]) advice = foreign_signs[i].advice;
    sf_fail_at(error, source, place, "%s", advice);
}

static sf_token read_token(const char *source, size_t place, sf_error *error)
{
    const char *start = source + place;
    sf_token token = {.kind = SF_TOKEN_END, .place = place};
    token.length = sf_sign_length(start, &token.kind);
    if (token.length || !*start) return token;
    if (strchr("\"'`", *start)) {
        read_quoted(source, &token, error);
    } else if (match(start, "9999-#-#")) {
        read_date(source, &token, error);
    } else if (match(start, "9") || match(start, ".9")) {
        read_number(source, &token, error);
    } else if (sf_word_length(start)) {
        token.length = sf_word_length(start);
        token.text = sf_format("%.*s", (int)token.length, start);
        token.kind = kind_of_word(token.text);
    } else {
        refuse_sign(source, place, error);
    }
    return token;
}

sf_token *sf_tokens_read(const char *source, sf_error *error)
{
    sf_token *tokens = sf_alloc(strlen(source) + 1, sizeof *tokens);
    size_t place = 0;
    for (sf_token *token = tokens; !error->status; token++) {
        place += strspn(source + place, " \t\r\n");
        *token = read_token(source, place, error);
        if (token->kind == SF_TOKEN_END) break;
        place += token->length;
    }
    if (!error->status) return tokens;
    sf_tokens_destroy(tokens);
    return NULL;
}

void sf_tokens_destroy(sf_token *tokens)
{
    for (sf_token *token = tokens; token && token->kind != SF_TOKEN_END; token++) free(token->text);
    free(tokens);
}
