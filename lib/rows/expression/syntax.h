/* An expression as it is written, before its names are looked up. Not collective. */
#ifndef SF_ROWS_EXPRESSION_SYNTAX_H
#define SF_ROWS_EXPRESSION_SYNTAX_H

#include "core/text.h"
#include "rows/expression/tokens.h"

enum {
    SF_LONGEST_EXPRESSION = 16384, /* in bytes */
    SF_DEEPEST_NESTING = 64        /* of brackets, calls, signs and exponents */
};

/* From the loosest to the tightest, as in Python. */
typedef enum {
    SF_LEVEL_OR,
    SF_LEVEL_AND,
    SF_LEVEL_NOT,
    SF_LEVEL_COMPARISON,
    SF_LEVEL_SUM,
    SF_LEVEL_PRODUCT,
    SF_LEVEL_SIGN,
    SF_LEVEL_POWER,
    SF_LEVEL_ATOM
} sf_precedence;

typedef enum {
    SF_PHRASE_LEAF,   /* a literal or a name */
    SF_PHRASE_PREFIX, /* not, − or + before its part */
    SF_PHRASE_CHAIN,  /* parts joined by operators of one level, as in a − b + c or a < b <= c */
    SF_PHRASE_IN,     /* a value, then the list; the token is `in`, or the `not` of `not in` */
    SF_PHRASE_CALL    /* the token names a function, and the parts are its arguments */
} sf_phrase_kind;

typedef struct sf_phrase {
    sf_phrase_kind kind;
    sf_precedence level;
    const sf_token *token;
    const sf_token *joint; /* in a chain: the operator before this part */
    size_t place;          /* where it starts */
    size_t part_count;
    struct sf_phrase *first, *last, *next; /* its parts, and the part that follows it */
} sf_phrase;

typedef struct {
    const char *source; /* borrowed */
    sf_token *tokens;
    sf_phrase *phrases;
    const sf_phrase *root;
} sf_syntax;

/* Clear the syntax afterwards, whatever the outcome. */
sf_status sf_syntax_parse(const char *source, sf_syntax *syntax, sf_error *error);
void sf_syntax_clear(sf_syntax *syntax);

/* One text for all ways to write the expression that differ in spaces, needless brackets, quotes,
 * the case of keywords and functions, and the notation of numbers. It parses to the same
 * expression. The caller frees it. */
char *sf_syntax_spell(const sf_syntax *syntax);

/* The same from the text; or a copy of the text, if it is no expression. */
char *sf_expression_spell(const char *text);

/* Adds the names of the columns that it mentions, unless the list has them. */
void sf_syntax_list_names(const sf_syntax *syntax, sf_strings *names);

/* Whether it calls `random`, and so depends on the numbers of the rows. */
bool sf_syntax_is_random(const sf_syntax *syntax);

#endif
