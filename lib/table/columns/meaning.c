#include "table/columns/meaning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "table/columns/units.h"

void sf_meaning_learn(sf_meaning *meaning, sf_facet facet, const char *text)
{
    if (!meaning->facets[facet] && text && *text) meaning->facets[facet] = sf_text_copy(text);
}

void sf_meaning_adopt(sf_meaning *meaning, const sf_meaning *other)
{
    for (sf_facet facet = 0; facet < SF_FACETS; facet++)
        sf_meaning_learn(meaning, facet, other->facets[facet]);
}

void sf_meaning_clear(sf_meaning *meaning)
{
    for (sf_facet facet = 0; facet < SF_FACETS; facet++) free(meaning->facets[facet]);
    *meaning = (sf_meaning){0};
}

static bool are_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool differ(const sf_meaning *own, const sf_meaning *other, sf_facet facet,
                   bool are_same(const char *, const char *), sf_conflict *conflict)
{
    static const char *const nouns[SF_FACETS] = {
        [SF_UNITS] = "the units", [SF_CALENDAR] = "the calendar", [SF_PACKING] = "its cells"};
    const char *a = own->facets[facet], *b = other->facets[facet];
    if (!a || !b || are_same(a, b)) return false;
    snprintf(conflict->own, sizeof conflict->own, "%s '%.200s'", nouns[facet], a);
    snprintf(conflict->other, sizeof conflict->other, "'%.200s'", b);
    conflict->remedy = "convert it";
    return true;
}

/* Whether the rows of `a` run along the dimension that the columns of `b` run along. */
static bool crosses(const sf_meaning *a, const sf_meaning *b)
{
    const char *rows = a->facets[SF_ROW_DIMENSION], *columns = b->facets[SF_COLUMN_DIMENSION];
    return rows && columns && are_equal(rows, columns);
}

static void print_dimensions(const sf_meaning *meaning, const char *start, char *text, size_t size)
{
    const char *rows = meaning->facets[SF_ROW_DIMENSION],
               *columns = meaning->facets[SF_COLUMN_DIMENSION];
    snprintf(text, size, "%s(%.100s, %.100s)", start, rows ? rows : "?", columns ? columns : "?");
}

bool sf_meanings_conflict(const sf_meaning *own, const sf_meaning *other, sf_conflict *conflict)
{
    if (differ(own, other, SF_CALENDAR, are_equal, conflict)) return true;
    if (differ(own, other, SF_UNITS, sf_units_are_same, conflict)) return true;
    if (differ(own, other, SF_PACKING, are_equal, conflict)) {
        conflict->remedy = "format 1 did not unpack such cells, so run its job again with --fresh";
        return true;
    }
    /* A matrix of one dimension against itself has no order to get wrong. */
    if (crosses(own, own) || crosses(other, other)) return false;
    if (!crosses(own, other) && !crosses(other, own)) return false;
    print_dimensions(own, "the dimensions ", conflict->own, sizeof conflict->own);
    print_dimensions(other, "", conflict->other, sizeof conflict->other);
    conflict->remedy = "transpose it";
    return true;
}
