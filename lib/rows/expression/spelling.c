/* The canonical spelling. Results hold it, so it never changes. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "rows/expression/syntax.h"

static void spell(const sf_phrase *phrase, sf_precedence loosest, sf_buffer *out);

static void put_and_free(sf_buffer *out, char *text)
{
    sf_buffer_put_words(out, text);
    free(text);
}

static char *spell_number(sf_exact number)
{
    if (isinf(number.value)) return sf_text_copy("1e999");
    const bool is_word = number.value < 0x1p64 || number.remainder != 0;
    if (!is_word || number.value != floor(number.value)) return sf_format_double(number.value);
    return sf_format("%" PRIu64, (uint64_t)((__int128_t)number.value + (int64_t)number.remainder));
}

static char *spell_date(const sf_token *token)
{
    const sf_date date = token->date;
    if (token->number.value == 0)
        return sf_format("%04d-%02d-%02d", (int)date.year, (int)date.month, (int)date.day);
    char *text = sf_text_copy(token->text);
    for (char *next = text; *next; next++)
        *next = (char)(*next == ' ' ? 'T' : toupper((unsigned char)*next));
    return text;
}

static char *spell_leaf(const sf_token *token)
{
    switch (token->kind) {
    case SF_TOKEN_NUMBER: return spell_number(token->number);
    case SF_TOKEN_TEXT: return sf_quote_text(token->text);
    case SF_TOKEN_DATE: return spell_date(token);
    case SF_TOKEN_NAME: return sf_quote_name(token->text);
    default: return sf_text_copy(sf_token_spelling(token->kind));
    }
}

static char *spell_function(const sf_token *token)
{
    char *name = sf_quote_name(token->text);
    for (char *next = name; *next; next++) *next = (char)tolower((unsigned char)*next);
    return name;
}

static void spell_list(const sf_phrase *first, sf_buffer *out)
{
    sf_buffer_put_words(out, "(");
    for (const sf_phrase *item = first; item; item = item->next) {
        spell(item, SF_LEVEL_OR, out);
        if (item->next) sf_buffer_put_words(out, ", ");
    }
    sf_buffer_put_words(out, ")");
}

static void spell_chain(const sf_phrase *chain, sf_buffer *out)
{
    const bool is_power = chain->level == SF_LEVEL_POWER;
    const bool groups_leftwards = !is_power && chain->level != SF_LEVEL_COMPARISON;
    spell(chain->first, groups_leftwards ? chain->level : chain->level + 1, out);
    for (const sf_phrase *part = chain->first->next; part; part = part->next) {
        put_and_free(out, sf_format(" %s ", sf_token_spelling(part->joint->kind)));
        spell(part, is_power ? SF_LEVEL_SIGN : chain->level + 1, out);
    }
}

/* In brackets if it binds more loosely than `loosest`. */
static void spell(const sf_phrase *phrase, sf_precedence loosest, sf_buffer *out)
{
    const sf_token_kind kind = phrase->token->kind;
    if (phrase->level < loosest) sf_buffer_put_words(out, "(");
    switch (phrase->kind) {
    case SF_PHRASE_LEAF: put_and_free(out, spell_leaf(phrase->token)); break;
    case SF_PHRASE_CHAIN: spell_chain(phrase, out); break;
    case SF_PHRASE_PREFIX:
        sf_buffer_put_words(out, kind == SF_TOKEN_NOT ? "not " : sf_token_spelling(kind));
        spell(phrase->first, phrase->level, out);
        break;
    case SF_PHRASE_IN:
        spell(phrase->first, SF_LEVEL_SUM, out);
        sf_buffer_put_words(out, kind == SF_TOKEN_NOT ? " not in " : " in ");
        spell_list(phrase->first->next, out);
        break;
    case SF_PHRASE_CALL:
        put_and_free(out, spell_function(phrase->token));
        spell_list(phrase->first, out);
        break;
    }
    if (phrase->level < loosest) sf_buffer_put_words(out, ")");
}

char *sf_syntax_spell(const sf_syntax *syntax)
{
    sf_buffer out = {0};
    spell(syntax->root, SF_LEVEL_OR, &out);
    sf_buffer_put_text(&out, "");
    return out.data;
}

char *sf_expression_spell(const char *text)
{
    sf_syntax syntax;
    const bool parses = sf_syntax_parse(text, &syntax, &(sf_error){0}) == SF_OK;
    char *spelling = parses ? sf_syntax_spell(&syntax) : sf_text_copy(text);
    sf_syntax_clear(&syntax);
    return spelling;
}
