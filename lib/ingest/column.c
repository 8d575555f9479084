#include "ingest/column.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"

enum {
    VARIABLE_OVERHEAD = 32, /* bytes that HDF5 adds to a string of variable length */
    WIDEST_FIXED = 1024
};

static const char *const kind_names[SF_CELL_KINDS] = {
    [SF_CELL_NUMBER] = "a number", [SF_CELL_DATE] = "a date", [SF_CELL_BOOLEAN] = "true or false"};

static const char *const remedies[SF_CELL_KINDS] = {
    [SF_CELL_DRESSED_NUMBER] = "remove units and symbols, check --decimal",
    [SF_CELL_UNREAD_DATE] = "give its order with --date-order dmy, mdy or ymd"};

void sf_column_clear(sf_column *column)
{
    for (size_t trait = 0; trait < SF_CELL_TRAITS; trait++) free(column->examples[trait]);
    free(column->only_word);
}

static bool must_be_text(const sf_column *column)
{
    return column->as_text || (column->like && column->like->type == SF_STORED_TEXT);
}

void sf_column_observe(sf_column *column, const char *text, const sf_notation *notation,
                       const char *file, uint64_t line)
{
    const sf_cell cell =
        must_be_text(column) ? (sf_cell){SF_CELL_WORD, 0} : sf_cell_examine(text, notation);
    const size_t length = cell.kind == SF_CELL_MISSING ? 0 : strlen(text);
    column->row_count++;
    column->counts[cell.kind]++;
    column->text_bytes += length;
    column->longest = sf_max(column->longest, length);

    if (cell.kind == SF_CELL_WORD && column->counts[SF_CELL_WORD] == 1) {
        column->only_word = sf_text_copy(text);
    } else if (cell.kind == SF_CELL_WORD && column->only_word &&
               strcmp(column->only_word, text) != 0) {
        free(column->only_word);
        column->only_word = NULL;
    }
    for (unsigned fresh = cell.traits & ~column->traits; fresh; fresh &= fresh - 1)
        column->examples[__builtin_ctz(fresh)] =
            sf_format("%s, line %" PRIu64 ", column '%s': '%.60s'", file, line, column->name, text);
    column->traits |= cell.traits;
}

static bool holds_identifiers(const sf_column *column)
{
    return column->examples[SF_CELL_IDENTIFIER] && !column->as_float &&
           !column->examples[SF_CELL_POINT_FRACTION] && !column->examples[SF_CELL_COMMA_FRACTION];
}

sf_cell_trait sf_column_kind(const sf_column *column)
{
    const uint64_t *counts = column->counts;
    const uint64_t numbers = counts[SF_CELL_NUMBER] + counts[SF_CELL_DRESSED_NUMBER];
    const uint64_t dates = counts[SF_CELL_DATE] + counts[SF_CELL_UNREAD_DATE];
    const uint64_t booleans = counts[SF_CELL_BOOLEAN],
                   most = sf_max(numbers, sf_max(dates, booleans));
    const sf_stored_dataset *like = column->like;
    if (must_be_text(column)) return SF_CELL_WORD;
    if (like && like->units) return SF_CELL_DATE;
    if (like && like->type == SF_STORED_BOOLEAN) return SF_CELL_BOOLEAN;
    if (like)
        return like->type == SF_STORED_FLOAT64 && booleans > numbers ? SF_CELL_BOOLEAN
                                                                     : SF_CELL_NUMBER;

    /* One word among values, however often it comes, is likely to mean "missing". */
    const bool words_lead = counts[SF_CELL_WORD] > most && !(column->only_word && most > 0);
    if (!column->as_float && (words_lead || holds_identifiers(column))) return SF_CELL_WORD;
    return most == numbers ? SF_CELL_NUMBER : most == dates ? SF_CELL_DATE : SF_CELL_BOOLEAN;
}

static sf_status refuse_strays(const sf_column *column, sf_error *error)
{
    for (sf_cell_trait kind = SF_CELL_WORD; kind > SF_CELL_MISSING; kind--) {
        if (kind == column->kind || !column->counts[kind]) continue;
        const char *remedy =
            remedies[kind] ? remedies[kind] : "correct it, list it under --missing";
        return sf_fail(error, SF_INVALID,
                       "%s is not read as %s (%" PRIu64 " of %" PRIu64 " cells are); %s, or give "
                       "--text '%s'%s",
                       column->examples[kind], kind_names[column->kind],
                       column->counts[column->kind], column->row_count, remedy, column->name,
                       column->like ? " here and to the import that --like names" : "");
    }
    return SF_OK;
}

static void decide_text(sf_column *column)
{
    const size_t mean = column->text_bytes / sf_max(column->row_count, 1);
    const size_t width = sf_max(column->longest, column->like ? sf_max(column->like->width, 1) : 1);
    const bool wasteful =
        column->like ? !column->like->width : width > 2 * mean + VARIABLE_OVERHEAD;
    column->stored.type = SF_STORED_TEXT;
    column->stored.width = wasteful || width > WIDEST_FIXED ? 0 : width;

    if (holds_identifiers(column))
        sf_log("%s is an identifier, so the column is text", column->examples[SF_CELL_IDENTIFIER]);
    else if (column->counts[SF_CELL_NUMBER])
        sf_log("%s is one of %" PRIu64 " numbers among more words, so the column is text",
               column->examples[SF_CELL_NUMBER], column->counts[SF_CELL_NUMBER]);
}

static sf_stored_type natural_type(const sf_column *column, bool fraction)
{
    const bool complete = !column->counts[SF_CELL_MISSING];
    if (column->as_float || fraction) return SF_STORED_FLOAT64;
    if (column->kind == SF_CELL_BOOLEAN) return complete ? SF_STORED_BOOLEAN : SF_STORED_FLOAT64;
    return complete || column->examples[SF_CELL_LARGE] ? SF_STORED_INT64 : SF_STORED_FLOAT64;
}

/* Refuses a cell that the type of the earlier import would alter. */
static sf_status check_like(const sf_column *column, const char *fraction, sf_error *error)
{
    const sf_stored_type type = column->like->type;
    const bool exact = !fraction && !column->as_float;
    const struct {
        bool applies;
        const char *example, *type, *option;
    } misfits[] = {
        {holds_identifiers(column), column->examples[SF_CELL_IDENTIFIER], "numeric", "text"},
        {type == SF_STORED_INT64, fraction, "int64", "float"},
        {type == SF_STORED_BOOLEAN, column->examples[SF_CELL_MISSING], "boolean", "float"},
        {type == SF_STORED_FLOAT64 && exact, column->examples[SF_CELL_LARGE], "float64", "text"},
    };
    for (size_t i = 0; i < SF_COUNT(misfits); i++)
        if (misfits[i].applies && misfits[i].example)
            sf_fail(error, SF_INVALID,
                    "%s does not fit the %s column that --like gives; repeat that import with "
                    "--%s '%s'",
                    misfits[i].example, misfits[i].type, misfits[i].option, column->name);
    return error->status;
}

sf_status sf_column_decide(sf_column *column, const sf_notation *notation, sf_error *error)
{
    const sf_stored_dataset *like = column->like;
    if (like && ((column->as_text && like->type != SF_STORED_TEXT) ||
                 (column->as_float && like->type != SF_STORED_FLOAT64)))
        return sf_fail(error, SF_INVALID,
                       "--%s names the column '%s', to which --like gives another type; repeat "
                       "that import with the same option",
                       column->as_text ? "text" : "float", column->name);
    column->kind = sf_column_kind(column);
    column->stored = (sf_stored_dataset){.name = column->name};
    if (column->kind == SF_CELL_WORD) {
        decide_text(column);
        return SF_OK;
    }
    const char *fraction = column->examples[notation->decimal_mark == ',' ? SF_CELL_COMMA_FRACTION
                                                                          : SF_CELL_POINT_FRACTION];
    if (refuse_strays(column, error) || (like && check_like(column, fraction, error)))
        return error->status;
    column->stored.type = like ? like->type : natural_type(column, fraction);
    const char *altered = column->examples[SF_CELL_PADDED];
    if (!altered && column->stored.type == SF_STORED_FLOAT64)
        altered = column->examples[SF_CELL_INEXACT];
    if (altered && !like && !column->as_float)
        return sf_fail(error, SF_INVALID,
                       "%s would lose digits as a number, and may be an identifier; give --text "
                       "'%s' or --float '%s'",
                       altered, column->name, column->name);
    column->stored.units = column->kind == SF_CELL_DATE ? SF_DATE_UNITS : NULL;
    column->stored.has_fill = column->stored.type == SF_STORED_INT64 &&
                              (column->counts[SF_CELL_MISSING] || (like && like->has_fill));
    if (column->row_count && !column->counts[column->kind])
        sf_log("the column '%s' has no values", column->name);
    return SF_OK;
}
