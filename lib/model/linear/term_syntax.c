#include "model/linear/term_syntax.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/unicode.h"

static const char blanks[] = " \t\n", punctuation[] = ",:()*+`";

static bool take(const char **at, char mark)
{
    *at += strspn(*at, blanks);
    if (**at != mark) return false;
    ++*at;
    return true;
}

/* A word, or anything in backticks. Null if there is none. */
static char *take_name(const char **at)
{
    const bool quoted = take(at, '`');
    const char *start = *at;
    size_t length = strcspn(start, quoted ? "`" : punctuation);
    *at += length;
    if (quoted && !take(at, '`')) return NULL;
    while (!quoted && length > 0 && strchr(blanks, start[length - 1])) length--;
    return length ? sf_format("%.*s", (int)length, start) : NULL;
}

static sf_status refuse_form(sf_error *error)
{
    return sf_fail(error, SF_INVALID,
                   "it takes terms such as spline(age, 5), poly(x, 3) and carrier:distance, with "
                   "commas between them; put an unusual name in backticks");
}

/* After the bracket that follows the function's name, which stands in `factor`. */
static sf_status take_arguments(const char **at, sf_written_factor *factor, sf_error *error)
{
    for (sf_basis_kind kind = SF_SPLINE; kind < SF_BASIS_KINDS; kind++)
        if (strcmp(factor->column, sf_basis_types[kind].name) == 0) factor->kind = kind;
    if (factor->kind == SF_NO_BASIS)
        return sf_fail(error, SF_INVALID,
                       "its functions are spline and poly; define any other under [columns]");
    free(factor->column);
    factor->column = take_name(at);
    char *size = factor->column && take(at, ',') ? take_name(at) : NULL;
    const sf_basis_type *type = &sf_basis_types[factor->kind];
    int64_t number = 0;
    if (!size || !sf_parse_integer(size, &number) || !take(at, ')') || number < 1 ||
        number > (int64_t)type->largest_size)
        sf_fail(error, SF_INVALID, "%s takes a column and %s from 1 to %zu, as in %s(x, 3)",
                type->name, type->size_name, type->largest_size, type->name);
    factor->size = (size_t)number;
    free(size);
    return error->status;
}

static sf_status take_term(const char **at, sf_written_term *term, sf_error *error)
{
    *term = (sf_written_term){0};
    do {
        if (term->count == SF_MAX_FACTORS)
            return sf_fail(error, SF_INVALID, "an interaction has at most %d parts",
                           SF_MAX_FACTORS);
        sf_written_factor *factor = &term->factors[term->count++];
        factor->column = take_name(at);
        if (!factor->column) return refuse_form(error);
        if (take(at, '(') && take_arguments(at, factor, error)) return error->status;
        for (const sf_written_factor *other = term->factors; other < factor; other++)
            if (sf_unicode_same(other->column, factor->column))
                return sf_fail(error, SF_INVALID,
                               "an interaction names '%.200s' twice; for its powers, use poly",
                               factor->column);
    } while (take(at, ':'));
    if (!take(at, '*')) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "write an interaction as a:b; the features are in the model already");
}

sf_status sf_term_parse(const char *text, sf_written_term *term, sf_error *error)
{
    if (take_term(&text, term, error) == SF_OK && *text) refuse_form(error);
    return error->status;
}

void sf_term_clear(sf_written_term *term)
{
    for (size_t i = 0; i < term->count; i++) free(term->factors[i].column);
    term->count = 0;
}

sf_strings sf_term_columns(const sf_strings *texts)
{
    sf_strings columns = {0};
    for (size_t t = 0; t < texts->count; t++) {
        sf_written_term term;
        sf_term_parse(texts->items[t], &term, &(sf_error){0});
        for (size_t i = 0; i < term.count; i++)
            if (sf_strings_find(&columns, term.factors[i].column) == SF_NOT_FOUND)
                sf_strings_add(&columns, term.factors[i].column);
        sf_term_clear(&term);
    }
    return columns;
}

const char *sf_term_find_basis(const sf_strings *texts)
{
    for (size_t t = 0; t < texts->count; t++) {
        sf_written_term term;
        sf_term_parse(texts->items[t], &term, &(sf_error){0});
        bool has_basis = false;
        for (size_t i = 0; i < term.count; i++) has_basis |= term.factors[i].kind != SF_NO_BASIS;
        sf_term_clear(&term);
        if (has_basis) return texts->items[t];
    }
    return NULL;
}

static char *spell(const sf_written_term *term)
{
    char *text = sf_text_copy("");
    for (size_t i = 0; i < term->count; i++) {
        const sf_written_factor *factor = &term->factors[i];
        const char *name = factor->column,
                   *quote = strpbrk(name, punctuation) || strpbrk(name, blanks) ? "`" : "";
        char *longer =
            factor->kind == SF_NO_BASIS
                ? sf_format("%s%s%s%s%s", text, i ? ":" : "", quote, name, quote)
                : sf_format("%s%s%s(%s%s%s, %zu)", text, i ? ":" : "",
                            sf_basis_types[factor->kind].name, quote, name, quote, factor->size);
        free(text);
        text = longer;
    }
    return text;
}

static sf_status parse_terms(const char *text, const sf_domain *domain, void *value,
                             sf_error *error)
{
    (void)domain;
    sf_strings *texts = value;
    *texts = (sf_strings){0};
    while (!error->status && *text) {
        if (take(&text, ',') || !*text) continue;
        sf_written_term term;
        if (take_term(&text, &term, error) == SF_OK) sf_strings_take(texts, spell(&term));
        if (!error->status && *text && *text != ',') refuse_form(error);
        sf_term_clear(&term);
    }
    return error->status;
}

static char *format_terms(const void *value, const sf_domain *domain)
{
    (void)domain;
    const sf_strings *texts = value;
    return texts->count ? sf_strings_join(texts, texts->count) : sf_text_copy("");
}

static void clear_terms(void *value)
{
    sf_strings_clear(value);
}

const sf_value_type sf_terms_setting = {parse_terms, format_terms, clear_terms};
