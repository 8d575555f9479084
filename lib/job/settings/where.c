#include "job/settings/where.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/dates.h"
#include "core/memory.h"
#include "core/unicode.h"

/* A longer sign comes before the one that it starts with. */
static const struct {
    const char *sign;
    unsigned outcomes;
} comparisons[] = {
    {"<=", SF_BELOW | SF_EQUAL},
    {">=", SF_ABOVE | SF_EQUAL},
    {"==", SF_EQUAL},
    {"!=", SF_BELOW | SF_ABOVE},
    {"<>", SF_BELOW | SF_ABOVE},
    {"≤", SF_BELOW | SF_EQUAL},
    {"≥", SF_ABOVE | SF_EQUAL},
    {"≠", SF_BELOW | SF_ABOVE},
    {"<", SF_BELOW},
    {">", SF_ABOVE},
    {"=", SF_EQUAL},
};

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
static char *cut_at_sign(char *text, unsigned *outcomes)
{
    char *quote_end = *text && strchr("\"'", *text) ? strchr(text + 1, *text) : NULL;
    for (char *next = quote_end ? quote_end : text; *next; next++) {
        for (size_t i = 0; i < SF_COUNT(comparisons); i++) {
            const size_t length = strlen(comparisons[i].sign);
            if (strncmp(next, comparisons[i].sign, length) != 0) continue;
            *outcomes = comparisons[i].outcomes;
            *next = '\0';
            return sf_text_trim(next + length);
        }
    }
    return NULL;
}

static double number_of(const char *operand)
{
    double number;
    if (sf_parse_double(operand, &number) ||
        sf_date_read(operand, SF_ORDER_UNKNOWN, false, &number))
        return number;
    return strcasecmp(operand, "true") == 0 ? 1 : strcasecmp(operand, "false") == 0 ? 0 : NAN;
}

sf_status sf_where_parse(const char *text, sf_holdout *holdout, sf_selection *selection,
                         sf_error *error)
{
    char *copy = sf_text_copy(text), *operand = cut_at_sign(copy, &holdout->outcomes);
    selection->compares = true;
    selection->divider = sf_text_copy(unquote(sf_text_trim(copy)));
    if (!operand || !*operand || !*selection->divider ||
        (!is_quoted(operand) && strpbrk(operand, "<>="))) {
        sf_fail(error, SF_INVALID,
                "[validation] where is '%.200s'; it takes one comparison of a column with a value, "
                "such as month >= 11",
                text);
    } else {
        operand = unquote(operand);
        holdout->number = number_of(operand);
        const long double exact = strtold(operand, NULL);
        selection->boundary = (double)exact == holdout->number ? exact : holdout->number;
        char *composed = sf_unicode_compose(operand);
        holdout->text = sf_text_number(sf_word_of_text(composed));
        free(composed);
    }
    free(copy);
    return error->status;
}
