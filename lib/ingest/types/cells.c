#include "ingest/types/cells.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/types/missing.h"
#include "ingest/types/numbers.h"

bool sf_cell_read_boolean(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    for (size_t i = 0; i < SF_COUNT(words); i++) {
        *value = i % 2;
        if (strcasecmp(text, words[i]) == 0) return true;
    }
    return false;
}

static unsigned trait_if(bool holds, sf_cell_trait trait)
{
    return (unsigned)holds << trait;
}

static sf_cell cell_of(sf_cell_trait kind, unsigned traits)
{
    return (sf_cell){kind, traits | 1U << kind};
}

/* How a number is written, as far as that tells it from a code. */
static unsigned spelling_traits(const char *text, const sf_number *number)
{
    if (number->infinite) return 0;
    const bool bare = !number->sign_or_mark && number->exponent;
    return 1U << SF_CELL_FINITE | trait_if(number->sign_or_mark, SF_CELL_SIGN_OR_MARK) |
           trait_if(bare, SF_CELL_BARE_EXPONENT) |
           trait_if(bare && isdigit((unsigned char)text[1]), SF_CELL_EXPONENT_CODE);
}

/* 0 unless `text` is a number with this mark. */
static unsigned number_traits(const char *text, char mark)
{
    sf_number number;
    if (!sf_number_read(text, mark, &number)) return 0;
    const bool fraction = !number.whole && !number.identifier;
    const bool padded = number.identifier || (*text == '0' && isdigit((unsigned char)text[1]));
    const bool large = number.whole && llabs(number.integer) > INT64_C(1) << 53;
    const bool inexact =
        large && !strpbrk(text, ".,eE") && (long double)number.integer != (double)number.integer;
    return 1U << SF_CELL_NUMBER | spelling_traits(text, &number) |
           trait_if(padded, SF_CELL_PADDED) | trait_if(inexact, SF_CELL_INEXACT) |
           trait_if(number.identifier, SF_CELL_IDENTIFIER) |
           trait_if(number.identifier && !number.whole, SF_CELL_OVERFLOW) |
           trait_if(large, SF_CELL_LARGE) |
           trait_if(fraction, mark == '.' ? SF_CELL_POINT_FRACTION : SF_CELL_COMMA_FRACTION);
}

static unsigned examine_number(const char *text, char mark)
{
    if (mark) return number_traits(text, mark);
    const unsigned point = number_traits(text, '.');
    const char *sign = text;
    while (*sign && *sign != '.' && *sign != ',') sign++; /* cells are too short for strpbrk */
    if (!*sign)
        return point | trait_if(point >> SF_CELL_POINT_FRACTION & 1, SF_CELL_COMMA_FRACTION);
    const unsigned comma = number_traits(text, ',');
    if (point && comma)
        return point | comma |
               1U << (*sign == '.' ? SF_CELL_DOUBTFUL_POINT : SF_CELL_DOUBTFUL_COMMA);
    return point | comma | trait_if(point, SF_CELL_NEEDS_POINT) |
           trait_if(comma, SF_CELL_NEEDS_COMMA);
}

/* 0 unless `text` is a date. Parts of a second count as a fraction under either mark. */
static unsigned examine_date(const char *text, sf_date_order order)
{
    double seconds, other = 0;
    const bool first = sf_date_read(text, order ? order : SF_DAY_FIRST, order, &seconds);
    const bool second = !order && sf_date_read(text, SF_MONTH_FIRST, false, &other);
    if (!first && !second) return 0;
    if (!first) seconds = other;
    const bool fraction = seconds != floor(seconds);
    return 1U << SF_CELL_DATE | trait_if(fraction, SF_CELL_POINT_FRACTION) |
           trait_if(fraction, SF_CELL_COMMA_FRACTION) |
           trait_if(!order && !second, SF_CELL_NEEDS_DAY_FIRST) |
           trait_if(!first, SF_CELL_NEEDS_MONTH_FIRST) |
           trait_if(second && seconds != other, SF_CELL_DOUBTFUL_ORDER);
}

static bool is_date_in_some_order(const char *text)
{
    double seconds;
    for (sf_date_order order = SF_DAY_FIRST; order <= SF_YEAR_FIRST; order++)
        if (sf_date_read(text, order, true, &seconds)) return true;
    return false;
}

sf_cell sf_cell_examine(const char *text, const sf_notation *notation)
{
    if (!*text || sf_is_usual_missing_word(text)) return cell_of(SF_CELL_MISSING, 0);
    return sf_cell_examine_present(text, notation);
}

sf_cell sf_cell_examine_present(const char *text, const sf_notation *notation)
{
    unsigned traits = examine_number(text, notation->decimal_mark);
    if (traits) return cell_of(SF_CELL_NUMBER, traits);
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return cell_of(SF_CELL_BOOLEAN, 0);
    if (!strpbrk(text, "0123456789"))
        return cell_of(SF_CELL_WORD,
                       trait_if(*text == 'N' && strcmp(text, "None") == 0, SF_CELL_NONE));
    if ((traits = examine_date(text, notation->date_order))) return cell_of(SF_CELL_DATE, traits);
    if (is_date_in_some_order(text)) return cell_of(SF_CELL_UNREAD_DATE, 0);
    return cell_of(sf_number_is_dressed(text) ? SF_CELL_DRESSED_NUMBER : SF_CELL_WORD, 0);
}
