/* Recursive descent. After a mistake the parser sees only the end, so every rule returns. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/memory.h"
#include "rows/expression/syntax.h"

typedef struct {
    sf_syntax *syntax;
    const sf_token *next, *end;
    size_t phrase_count, depth;
    sf_error *error;
} parser;

static sf_phrase *parse_level(parser *self, sf_precedence level);

static void refuse(parser *self, const sf_token *token, const char *message)
{
    sf_fail_at(self->error, self->syntax->source, token->place, "%s", message);
    self->next = self->end;
}

static bool accept(parser *self, sf_token_kind kind)
{
    if (self->next->kind != kind) return false;
    self->next++;
    return true;
}

static sf_phrase *new_phrase(parser *self, sf_phrase_kind kind, sf_precedence level,
                             const sf_token *token)
{
    sf_phrase *phrase = &self->syntax->phrases[self->phrase_count++];
    *phrase = (sf_phrase){.kind = kind, .level = level, .token = token, .place = token->place};
    return phrase;
}

static void add_part(sf_phrase *phrase, sf_phrase *part)
{
    *(phrase->last ? &phrase->last->next : &phrase->first) = part;
    phrase->last = part;
    phrase->part_count++;
    phrase->place = sf_min(phrase->place, part->place);
}

static sf_phrase *parse_nested(parser *self, sf_precedence level)
{
    if (++self->depth > SF_DEEPEST_NESTING) {
        sf_fail_at(self->error, self->syntax->source, self->next->place,
                   "the expression is nested more than %d deep; make a column of a part of it",
                   SF_DEEPEST_NESTING);
        self->next = self->end;
    }
    sf_phrase *phrase = parse_level(self, level);
    self->depth--;
    return phrase;
}

/* For a token that follows a whole value, and cannot. */
static void refuse_extra(parser *self)
{
    const sf_token *token = self->next;
    if (token->kind == SF_TOKEN_CLOSE) {
        refuse(self, token, "this bracket closes nothing");
    } else if (token->kind == SF_TOKEN_COMMA) {
        refuse(self, token,
               "a comma belongs only in a function's arguments, or in a list after 'in'");
    } else if (token->kind == SF_TOKEN_NAME && strcasecmp(token->text, "is") == 0) {
        refuse(self, token, "write missing(x) to test for a missing value, and == to compare");
    } else {
        refuse(self, token,
               "an operator is needed before this; write a name with spaces in `backticks`, and "
               "text in \"quotes\"");
    }
}

static void close_bracket(parser *self, const sf_token *opening)
{
    if (self->next == self->end) refuse(self, opening, "this bracket is never closed");
    if (!accept(self, SF_TOKEN_CLOSE)) refuse_extra(self);
}

/* From after the opening bracket. A comma may follow the last item. */
static void parse_list(parser *self, sf_phrase *phrase)
{
    const sf_token *opening = self->next - 1;
    while (self->next->kind != SF_TOKEN_CLOSE) {
        add_part(phrase, parse_nested(self, SF_LEVEL_OR));
        if (!accept(self, SF_TOKEN_COMMA)) break;
    }
    close_bracket(self, opening);
}

static sf_phrase *parse_atom(parser *self)
{
    const sf_token *token = self->next;
    if (accept(self, SF_TOKEN_OPEN)) {
        sf_phrase *inner = parse_nested(self, SF_LEVEL_OR);
        close_bracket(self, token);
        return inner;
    }
    sf_phrase *phrase = new_phrase(self, SF_PHRASE_LEAF, SF_LEVEL_ATOM, token);
    if (token == self->end) {
        refuse(self, token, "the expression ends where a value is needed");
    } else if (token->kind > SF_TOKEN_FALSE) {
        refuse(self, token, "a value is needed here: a column, a number, a text or a date");
    } else {
        self->next++;
    }
    if (token->kind == SF_TOKEN_NAME && accept(self, SF_TOKEN_OPEN)) {
        phrase->kind = SF_PHRASE_CALL;
        parse_list(self, phrase);
    }
    return phrase;
}

/* Whether the token joins two parts at this level. */
static bool joins(sf_token_kind kind, sf_precedence level)
{
    switch (level) {
    case SF_LEVEL_OR: return kind == SF_TOKEN_OR;
    case SF_LEVEL_AND: return kind == SF_TOKEN_AND;
    case SF_LEVEL_COMPARISON: return kind >= SF_TOKEN_LESS && kind <= SF_TOKEN_NOT_EQUAL;
    case SF_LEVEL_SUM: return kind == SF_TOKEN_PLUS || kind == SF_TOKEN_MINUS;
    case SF_LEVEL_PRODUCT: return kind >= SF_TOKEN_TIMES && kind <= SF_TOKEN_MODULO;
    default: return kind == SF_TOKEN_POWER;
    }
}

static sf_phrase *parse_chain(parser *self, sf_phrase *first, sf_precedence level)
{
    if (!joins(self->next->kind, level)) return first;
    sf_phrase *chain = new_phrase(self, SF_PHRASE_CHAIN, level, self->next);
    add_part(chain, first);
    while (joins(self->next->kind, level)) {
        const sf_token *joint = self->next++;
        /* An exponent may have a sign, and takes any further powers with it. */
        add_part(chain, level == SF_LEVEL_POWER ? parse_nested(self, SF_LEVEL_SIGN)
                                                : parse_level(self, level + 1));
        chain->last->joint = joint;
    }
    return chain;
}

static bool is_at_in(const parser *self)
{
    return self->next[self->next->kind == SF_TOKEN_NOT].kind == SF_TOKEN_IN;
}

static sf_phrase *parse_in(parser *self, sf_phrase *value)
{
    sf_phrase *phrase = new_phrase(self, SF_PHRASE_IN, SF_LEVEL_COMPARISON, self->next);
    add_part(phrase, value);
    self->next += self->next->kind == SF_TOKEN_NOT ? 2 : 1;
    if (accept(self, SF_TOKEN_OPEN)) parse_list(self, phrase);
    if (phrase->part_count == 1)
        refuse(self, phrase->token, "'in' needs a list of values in brackets, as in x in (1, 2)");
    return phrase;
}

static sf_phrase *parse_comparison(parser *self)
{
    sf_phrase *first = parse_level(self, SF_LEVEL_SUM);
    sf_phrase *phrase =
        is_at_in(self) ? parse_in(self, first) : parse_chain(self, first, SF_LEVEL_COMPARISON);
    if (is_at_in(self) || joins(self->next->kind, SF_LEVEL_COMPARISON))
        refuse(self, self->next, "'in' cannot be chained with a comparison; join them with 'and'");
    return phrase;
}

static sf_phrase *parse_prefix(parser *self, sf_precedence level)
{
    const sf_token_kind kind = self->next->kind;
    const bool has_prefix =
        level == SF_LEVEL_NOT ? kind == SF_TOKEN_NOT : joins(kind, SF_LEVEL_SUM);
    if (!has_prefix) return parse_level(self, level + 1);
    sf_phrase *phrase = new_phrase(self, SF_PHRASE_PREFIX, level, self->next++);
    add_part(phrase, parse_nested(self, level));
    return phrase;
}

static sf_phrase *parse_level(parser *self, sf_precedence level)
{
    switch (level) {
    case SF_LEVEL_NOT:
    case SF_LEVEL_SIGN: return parse_prefix(self, level);
    case SF_LEVEL_COMPARISON: return parse_comparison(self);
    case SF_LEVEL_ATOM: return parse_atom(self);
    default: return parse_chain(self, parse_level(self, level + 1), level);
    }
}

sf_status sf_syntax_parse(const char *source, sf_syntax *syntax, sf_error *error)
{
    *syntax = (sf_syntax){.source = source};
    if (strlen(source) > SF_LONGEST_EXPRESSION)
        return sf_fail_at(error, source, SF_LONGEST_EXPRESSION,
                          "the expression is longer than %d bytes; make a column of a part of it",
                          SF_LONGEST_EXPRESSION);
    syntax->tokens = sf_tokens_read(source, error);
    if (!syntax->tokens) return error->status;

    parser self = {.syntax = syntax, .next = syntax->tokens, .end = syntax->tokens, .error = error};
    while (self.end->kind != SF_TOKEN_END) self.end++;
    /* Each phrase has a token of its own, but for the one that stands in for a mistake. */
    syntax->phrases = sf_alloc((size_t)(self.end - self.next) + 1, sizeof *syntax->phrases);
    syntax->root = parse_level(&self, SF_LEVEL_OR);
    if (self.next != self.end) refuse_extra(&self);
    return error->status;
}

void sf_syntax_clear(sf_syntax *syntax)
{
    sf_tokens_destroy(syntax->tokens);
    free(syntax->phrases);
    *syntax = (sf_syntax){0};
}

void sf_syntax_list_names(const sf_syntax *syntax, sf_strings *names)
{
    for (const sf_token *token = syntax->tokens; token->kind != SF_TOKEN_END; token++)
        if (token->kind == SF_TOKEN_NAME && token[1].kind != SF_TOKEN_OPEN &&
            sf_strings_find(names, token->text) == SF_NOT_FOUND)
            sf_strings_add(names, token->text);
}

bool sf_syntax_is_random(const sf_syntax *syntax)
{
    for (const sf_token *token = syntax->tokens; token->kind != SF_TOKEN_END; token++)
        if (token->kind == SF_TOKEN_NAME && token[1].kind == SF_TOKEN_OPEN &&
            strcasecmp(token->text, "random") == 0)
            return true;
    return false;
}
