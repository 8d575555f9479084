/* Compiles literals and operators. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/unicode.h"
#include "rows/expression/compiler.h"

/* A longer list is searched, which is slower than this many vector comparisons. */
enum { LONGEST_COMPARED_LIST = 6 };

static sf_term compile_text(sf_compiler *compiler, const sf_token *token)
{
    if (!*token->text)
        sf_fail_at(compiler->error, compiler->source, token->place,
                   "empty text is a missing value, which equals nothing; write missing(x) to test "
                   "for it");
    char *composed = sf_unicode_compose(token->text);
    const size_t number =
        sf_dictionary_add(&compiler->formulas->code.texts, sf_word_of_text(composed));
    free(composed);
    sf_term term = sf_term_number(compiler, (double)number, token->place);
    term.type = (sf_type){.kind = SF_TEXT};
    return term;
}

static sf_term compile_date(sf_compiler *compiler, const sf_token *token, sf_time_scale scale)
{
    if (!sf_calendar_has(scale.calendar, token->date)) {
        sf_fail_at(compiler->error, compiler->source, token->place, "the calendar has no such day");
        return sf_term_number(compiler, 0, token->place);
    }
    const int64_t days = sf_day_of(scale.calendar, token->date) - scale.origin_day;
    const double clock = token->number.value - scale.origin_seconds;
    const double midnight = (double)days * SF_DAY_SECONDS;
    sf_exact number = {(midnight + clock) / (double)scale.seconds, 0};
    if (scale.ticks > 1) {
        const __int128_t ticks = (__int128_t)days * SF_DAY_SECONDS * scale.ticks +
                                 (int64_t)rint(clock * (double)scale.ticks);
        number.value = (double)ticks;
        number.remainder = (double)(ticks - (__int128_t)number.value);
    }
    sf_term term = sf_term_constant(compiler, number, token->place);
    term.type.time = scale;
    return term;
}

static sf_term compile_leaf(sf_compiler *compiler, const sf_token *token)
{
    if (token->kind == SF_TOKEN_NAME) return sf_compile_name(compiler, token);
    if (token->kind == SF_TOKEN_TEXT) return compile_text(compiler, token);
    if (token->kind == SF_TOKEN_DATE) return compile_date(compiler, token, SF_UNIX_TIME);
    if (token->kind == SF_TOKEN_NUMBER)
        return sf_term_constant(compiler, token->number, token->place);
    sf_term truth = sf_term_number(compiler, token->kind == SF_TOKEN_TRUE, token->place);
    truth.type.kind = SF_BOOLEAN;
    return truth;
}

static bool is_date(const sf_phrase *phrase)
{
    return phrase->token->kind == SF_TOKEN_DATE;
}

static bool is_from_time(sf_term term)
{
    return term.type.time.seconds || term.type.time.calendar == SF_UNKNOWN_CALENDAR;
}

/* Compiles the dates last, on the scale of the first time among the other parts. */
static sf_term *compile_parts(sf_compiler *compiler, const sf_phrase *first, size_t count)
{
    sf_term *terms = sf_alloc(count, sizeof *terms);
    sf_term time = {0};
    const sf_phrase *part = first;
    for (size_t i = 0; i < count; i++, part = part->next) {
        if (!is_date(part)) terms[i] = sf_compile(compiler, part);
        if (!time.type.time.seconds && is_from_time(terms[i])) time = terms[i];
    }
    part = first;
    for (size_t i = 0; i < count; i++, part = part->next)
        if (is_date(part))
            terms[i] = compile_date(compiler, part->token, sf_need_dates(compiler, time));
    return terms;
}

sf_term *sf_compile_alike(sf_compiler *compiler, const sf_phrase *first, size_t count)
{
    sf_term *terms = compile_parts(compiler, first, count), time = terms[0];
    const bool is_text = terms[0].type.kind == SF_TEXT;
    for (size_t i = 1; i < count; i++) {
        if ((terms[i].type.kind == SF_TEXT) != is_text)
            sf_fail_at(compiler->error, compiler->source, terms[i].place, "%s",
                       is_text ? "this is numeric, but the first value is text; write text in "
                                 "\"quotes\", and a column's name bare or in `backticks`"
                               : "this is text, but the first value is numeric; write numbers and "
                                 "dates without quotes");
        sf_need_same_time(compiler, time, terms[i]);
        if (!time.type.time.seconds) time = terms[i];
    }
    return terms;
}

static sf_term compare(sf_compiler *compiler, sf_token_kind sign, sf_term a, sf_term b)
{
    /* A float32 0.1 equals the 0.1 that a user types. */
    const double epsilon = sf_term_value(compiler, b)   ? a.type.epsilon
                           : sf_term_value(compiler, a) ? b.type.epsilon
                                                        : 0;
    a = sf_term_narrow(compiler, a, epsilon);
    b = sf_term_narrow(compiler, b, epsilon);
    switch (sign) {
    case SF_TOKEN_LESS: return sf_term_binary(compiler, SF_OP_LESS, a, b);
    case SF_TOKEN_LESS_EQUAL: return sf_term_binary(compiler, SF_OP_LESS_EQUAL, a, b);
    case SF_TOKEN_GREATER: return sf_term_binary(compiler, SF_OP_LESS, b, a);
    case SF_TOKEN_GREATER_EQUAL: return sf_term_binary(compiler, SF_OP_LESS_EQUAL, b, a);
    case SF_TOKEN_EQUAL: return sf_term_binary(compiler, SF_OP_EQUAL, a, b);
    default: return sf_term_binary(compiler, SF_OP_NOT_EQUAL, a, b);
    }
}

static sf_term compile_comparisons(sf_compiler *compiler, const sf_phrase *chain)
{
    sf_term *terms = sf_compile_alike(compiler, chain->first, chain->part_count), all = {0};
    size_t i = 1;
    for (const sf_phrase *part = chain->first->next; part; part = part->next, i++) {
        if (terms[i].type.kind == SF_TEXT && part->joint->kind < SF_TOKEN_EQUAL)
            sf_fail_at(compiler->error, compiler->source, part->joint->place,
                       "text is compared only by == and !=, and by 'in'");
        const sf_term link = compare(compiler, part->joint->kind, terms[i - 1], terms[i]);
        all = i == 1 ? link : sf_term_binary(compiler, SF_OP_AND, all, link);
    }
    free(terms);
    return all;
}

static int compare_members(const void *a, const void *b)
{
    return sf_exact_compare(*(const sf_exact *)a, *(const sf_exact *)b);
}

static sf_term search_list(sf_compiler *compiler, sf_term value, const sf_term *items, size_t count)
{
    const double epsilon = value.type.epsilon;
    sf_exact *members = sf_alloc(count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        members[i] = *sf_term_value(compiler, sf_term_narrow(compiler, items[i], epsilon));
    qsort(members, count, sizeof *members, compare_members);
    const size_t table = sf_code_table(&compiler->formulas->code, members, count, sizeof *members);
    free(members);
    return sf_term_look_up(compiler, SF_OP_MEMBER, sf_term_narrow(compiler, value, epsilon), table,
                           (sf_type){SF_BOOLEAN, .is_integer = true});
}

static sf_term compile_in(sf_compiler *compiler, const sf_phrase *phrase)
{
    sf_term *terms = sf_compile_alike(compiler, phrase->first, phrase->part_count);
    const sf_term *items = terms + 1;
    const size_t count = phrase->part_count - 1;
    bool searches = count > LONGEST_COMPARED_LIST;
    for (size_t i = 0; i < count; i++) {
        const sf_exact *constant = sf_term_value(compiler, items[i]);
        searches &= constant && !isnan(constant->value);
    }
    sf_term found = searches ? search_list(compiler, terms[0], items, count)
                             : compare(compiler, SF_TOKEN_EQUAL, terms[0], items[0]);
    for (size_t i = 1; !searches && i < count; i++)
        found = sf_term_binary(compiler, SF_OP_OR, found,
                               compare(compiler, SF_TOKEN_EQUAL, terms[0], items[i]));
    free(terms);
    return phrase->token->kind == SF_TOKEN_NOT ? sf_term_unary(compiler, SF_OP_NOT, found) : found;
}

static sf_term raise_to(sf_compiler *compiler, sf_term base, sf_term exponent)
{
    const sf_exact *constant = sf_term_value(compiler, exponent);
    if (constant && constant->value == 2)
        return sf_term_binary(compiler, SF_OP_MULTIPLY, base, base);
    if (constant && constant->value == 0.5) return sf_term_unary(compiler, SF_OP_SQRT, base);
    return sf_term_binary(compiler, SF_OP_POWER, base, exponent);
}

/* The inverse of a power of two is exact, and a product is far quicker than a quotient. */
static sf_term divide(sf_compiler *compiler, sf_term a, sf_term b)
{
    const sf_exact *divisor = sf_term_value(compiler, b);
    int exponent;
    if (!divisor || divisor->remainder != 0 || frexp(divisor->value, &exponent) != 0.5 ||
        exponent < 2 || exponent > DBL_MAX_EXP - 2)
        return sf_term_binary(compiler, SF_OP_DIVIDE, a, b);
    return sf_term_binary(compiler, SF_OP_MULTIPLY, a,
                          sf_term_number(compiler, 1 / divisor->value, b.place));
}

static sf_term join(sf_compiler *compiler, sf_token_kind sign, sf_term a, sf_term b)
{
    switch (sign) {
    case SF_TOKEN_OR: return sf_term_binary(compiler, SF_OP_OR, a, b);
    case SF_TOKEN_AND: return sf_term_binary(compiler, SF_OP_AND, a, b);
    case SF_TOKEN_PLUS: return sf_term_binary(compiler, SF_OP_ADD, a, b);
    case SF_TOKEN_MINUS:
        sf_need_same_time(compiler, a, b);
        return sf_term_binary(compiler, SF_OP_SUBTRACT, a, b);
    case SF_TOKEN_TIMES: return sf_term_binary(compiler, SF_OP_MULTIPLY, a, b);
    case SF_TOKEN_DIVIDE: return divide(compiler, a, b);
    case SF_TOKEN_MODULO: return sf_term_binary(compiler, SF_OP_MODULO, a, b);
    default: return raise_to(compiler, a, b);
    }
}

static void check_operand(sf_compiler *compiler, const sf_phrase *phrase, sf_term operand)
{
    if (phrase->level <= SF_LEVEL_NOT) {
        sf_need_condition(compiler, operand);
    } else {
        sf_need_number(compiler, operand);
    }
}

static sf_term compile_chain(sf_compiler *compiler, const sf_phrase *chain)
{
    if (chain->level == SF_LEVEL_COMPARISON) return compile_comparisons(compiler, chain);
    sf_term *terms = compile_parts(compiler, chain->first, chain->part_count), result = terms[0];
    size_t i = 0;
    for (const sf_phrase *part = chain->first; part; part = part->next, i++) {
        check_operand(compiler, chain, terms[i]);
        if (i > 0) result = join(compiler, part->joint->kind, result, terms[i]);
    }
    free(terms);
    return result;
}

static sf_term compile_prefix(sf_compiler *compiler, const sf_phrase *phrase)
{
    sf_term operand = sf_compile(compiler, phrase->first);
    check_operand(compiler, phrase, operand);
    if (phrase->token->kind == SF_TOKEN_NOT) return sf_term_unary(compiler, SF_OP_NOT, operand);
    if (phrase->token->kind == SF_TOKEN_MINUS)
        return sf_term_unary(compiler, SF_OP_NEGATE, operand);
    operand.type.kind = SF_NUMBER;
    return operand;
}

static sf_term compile_by_kind(sf_compiler *compiler, const sf_phrase *phrase)
{
    switch (phrase->kind) {
    case SF_PHRASE_LEAF: return compile_leaf(compiler, phrase->token);
    case SF_PHRASE_PREFIX: return compile_prefix(compiler, phrase);
    case SF_PHRASE_CHAIN: return compile_chain(compiler, phrase);
    case SF_PHRASE_IN: return compile_in(compiler, phrase);
    default: return sf_compile_call(compiler, phrase);
    }
}

sf_term sf_compile(sf_compiler *compiler, const sf_phrase *phrase)
{
    sf_term term = compile_by_kind(compiler, phrase);
    term.place = phrase->place;
    return term;
}
