/* The words and signs of an expression. */
#ifndef SF_ROWS_EXPRESSION_TOKENS_H
#define SF_ROWS_EXPRESSION_TOKENS_H

#include "core/calendar.h"
#include "core/error.h"

/* A number, and what rounding took from it if it is an integer beyond 2⁵³. */
typedef struct {
    double value, remainder;
} sf_exact;

typedef enum {
    SF_TOKEN_END,
    SF_TOKEN_NUMBER,
    SF_TOKEN_TEXT,
    SF_TOKEN_DATE,
    SF_TOKEN_NAME,
    SF_TOKEN_TRUE,
    SF_TOKEN_FALSE,
    SF_TOKEN_OR,
    SF_TOKEN_AND,
    SF_TOKEN_NOT,
    SF_TOKEN_IN,
    SF_TOKEN_LESS,
    SF_TOKEN_LESS_EQUAL,
    SF_TOKEN_GREATER,
    SF_TOKEN_GREATER_EQUAL,
    SF_TOKEN_EQUAL,
    SF_TOKEN_NOT_EQUAL,
    SF_TOKEN_PLUS,
    SF_TOKEN_MINUS,
    SF_TOKEN_TIMES,
    SF_TOKEN_DIVIDE,
    SF_TOKEN_MODULO,
    SF_TOKEN_POWER,
    SF_TOKEN_OPEN,
    SF_TOKEN_CLOSE,
    SF_TOKEN_COMMA
} sf_token_kind;

typedef struct {
    sf_token_kind kind;
    size_t place, length; /* in bytes of the source */
    char *text;           /* of a name, a text or a date, without quotes */
    sf_exact number;      /* of a date: the seconds after its midnight in UTC */
    sf_date date;         /* not yet checked, since that takes a calendar */
} sf_token;

/* An array that ends with SF_TOKEN_END, or null after a mistake. */
sf_token *sf_tokens_read(const char *source, sf_error *error);

/* Accepts null. */
void sf_tokens_destroy(sf_token *tokens);

/* The usual way to write a keyword or a sign. */
const char *sf_token_spelling(sf_token_kind kind);

/* The length of the longest sign that `text` starts with, or 0. Sets `kind` if there is one. */
size_t sf_sign_length(const char *text, sf_token_kind *kind);

/* The length of the bare name or keyword that `text` starts with, or 0. */
size_t sf_word_length(const char *text);

/* These write a name, in backticks if it needs them, and a text. The caller frees the result. */
char *sf_quote_name(const char *name);
char *sf_quote_text(const char *text);

#endif
