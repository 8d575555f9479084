#include "ingest/types/notation.h"

/* The first cell with the trait in any column of that kind, or null. */
static const char *find(const sf_csv_column *columns, size_t count, sf_cell_trait kind,
                        sf_cell_trait trait)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i].examples[trait] && sf_csv_column_kind(&columns[i]) == kind)
            return columns[i].examples[trait];
    return NULL;
}

static char settle_mark(const sf_csv_column *columns, size_t count, sf_separators seen,
                        sf_error *error)
{
    const char *point = find(columns, count, SF_CELL_NUMBER, SF_CELL_NEEDS_POINT);
    const char *comma = find(columns, count, SF_CELL_NUMBER, SF_CELL_NEEDS_COMMA);
    const char *doubt = find(columns, count, SF_CELL_NUMBER, SF_CELL_DOUBTFUL_COMMA);
    if (!doubt && seen.semicolons)
        doubt = find(columns, count, SF_CELL_NUMBER, SF_CELL_DOUBTFUL_POINT);
    if (point && comma)
        sf_fail(error, SF_INVALID,
                "%s has a decimal comma, but %s has a decimal point; correct one, or list its "
                "column under --text",
                comma, point);
    /* Without semicolons, a decimal comma is too unusual to settle it for other cells. */
    if (comma && seen.others) doubt = find(columns, count, SF_CELL_NUMBER, SF_CELL_DOUBTFUL_POINT);
    if (doubt && !point && (!comma || seen.others))
        sf_fail(error, SF_INVALID,
                "%s has either a decimal mark or a separator of thousands; give --decimal point or "
                "--decimal comma",
                doubt);
    return comma ? ',' : '.';
}

static sf_date_order settle_order(const sf_csv_column *columns, size_t count, sf_error *error)
{
    const char *day = find(columns, count, SF_CELL_DATE, SF_CELL_NEEDS_DAY_FIRST);
    const char *month = find(columns, count, SF_CELL_DATE, SF_CELL_NEEDS_MONTH_FIRST);
    const char *doubt = find(columns, count, SF_CELL_DATE, SF_CELL_DOUBTFUL_ORDER);
    if (day && month)
        sf_fail(error, SF_INVALID,
                "%s has the day first, but %s has the month first; correct one, or list its "
                "column under --text",
                day, month);
    if (doubt && !day && !month)
        sf_fail(error, SF_INVALID,
                "%s has either the day or the month first; give --date-order dmy or "
                "--date-order mdy",
                doubt);
    return month ? SF_MONTH_FIRST : SF_DAY_FIRST;
}

sf_status sf_notation_settle(sf_notation *notation, const sf_csv_column *columns, size_t count,
                             sf_separators seen, sf_error *error)
{
    if (!notation->decimal_mark) notation->decimal_mark = settle_mark(columns, count, seen, error);
    if (!notation->date_order) notation->date_order = settle_order(columns, count, error);
    return error->status;
}
