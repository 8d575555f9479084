#include "ingest/types/column.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* The bytes that HDF5 adds to a string of variable length. */
enum { VARIABLE_OVERHEAD = 32 };

const char *const sf_type_options[SF_CHOSEN_TYPES] = {[SF_AS_FLOAT] = "float",
                                                      [SF_AS_INTEGER] = "integer",
                                                      [SF_AS_DATE] = "date",
                                                      [SF_AS_BOOLEAN] = "boolean",
                                                      [SF_AS_TEXT] = "text"};

static const char *const kind_names[SF_CELL_KINDS] = {
    [SF_CELL_NUMBER] = "a number", [SF_CELL_DATE] = "a date", [SF_CELL_BOOLEAN] = "true or false"};

static const char *const remedies[SF_CELL_KINDS] = {
    [SF_CELL_DRESSED_NUMBER] = "remove units and symbols, check --decimal",
    [SF_CELL_UNREAD_DATE] = "give its order with --date-order dmy, mdy or ymd"};

void sf_csv_column_clear(sf_csv_column *column)
{
    for (size_t trait = 0; trait < SF_CELL_TRAITS; trait++) free(column->examples[trait]);
    free(column->only_word);
    free(column->missing_words);
    free(column->kept_words);
    sf_missing_clear(&column->missing);
}

bool sf_csv_column_must_be(const sf_csv_column *column, sf_chosen_type type)
{
    const sf_stored_type stored = type == SF_AS_TEXT ? SF_STORED_TEXT : SF_STORED_BOOLEAN;
    return column->chosen == type || (column->like && column->like->type == stored);
}

static bool holds_identifiers(const sf_csv_column *column)
{
    return column->examples[SF_CELL_IDENTIFIER] && !column->chosen &&
           !column->examples[SF_CELL_POINT_FRACTION] && !column->examples[SF_CELL_COMMA_FRACTION];
}

/* 12E3 is a code if all the numbers have that form, or if all the cells have one length. */
static bool holds_exponent_codes(const sf_csv_column *column)
{
    const uint64_t present = column->row_count - column->counts[SF_CELL_MISSING];
    return column->examples[SF_CELL_EXPONENT_CODE] && !column->examples[SF_CELL_SIGN_OR_MARK] &&
           (column->bare_exponent_count == column->counts[SF_CELL_NUMBER] ||
            column->text_bytes == present * column->longest);
}

const char *sf_csv_column_code(const sf_csv_column *column)
{
    if (holds_identifiers(column)) return column->examples[SF_CELL_IDENTIFIER];
    return holds_exponent_codes(column) ? column->examples[SF_CELL_EXPONENT_CODE] : NULL;
}

/* `most` is how many cells are of the commonest kind of value. */
static bool holds_words(const sf_csv_column *column, uint64_t most)
{
    const uint64_t words = column->counts[SF_CELL_WORD];
    if (most == 0) return words > 0 || sf_missing_keeps_any(&column->missing);
    /* Beside other words and no finite number, Inf is a word. */
    if (words > 0 && most == column->counts[SF_CELL_NUMBER] && !column->examples[SF_CELL_FINITE])
        return true;
    /* One word among values, however often it comes, is likely to mean "missing". */
    return (words > most && column->has_varied_words) || sf_csv_column_code(column);
}

sf_cell_trait sf_csv_column_kind(const sf_csv_column *column)
{
    const uint64_t *counts = column->counts;
    const uint64_t numbers = counts[SF_CELL_NUMBER] + counts[SF_CELL_DRESSED_NUMBER];
    const uint64_t dates = counts[SF_CELL_DATE] + counts[SF_CELL_UNREAD_DATE];
    const uint64_t booleans = counts[SF_CELL_BOOLEAN],
                   most = sf_max(numbers, sf_max(dates, booleans));
    const sf_stored_dataset *like = column->like;
    if (sf_csv_column_must_be(column, SF_AS_TEXT)) return SF_CELL_WORD;
    if (sf_csv_column_must_be(column, SF_AS_BOOLEAN)) return SF_CELL_BOOLEAN;
    if (column->chosen == SF_AS_DATE || (like && like->units)) return SF_CELL_DATE;
    if (column->chosen == SF_AS_INTEGER) return SF_CELL_NUMBER;
    if (like)
        return like->type == SF_STORED_FLOAT64 && booleans > numbers ? SF_CELL_BOOLEAN
                                                                     : SF_CELL_NUMBER;
    if (!column->chosen && holds_words(column, most)) return SF_CELL_WORD;
    return most == numbers ? SF_CELL_NUMBER : most == dates ? SF_CELL_DATE : SF_CELL_BOOLEAN;
}

static sf_status refuse_other_kinds(const sf_csv_column *column, sf_error *error)
{
    for (sf_cell_trait kind = SF_CELL_WORD; kind > SF_CELL_MISSING; kind--) {
        if (kind == column->kind || !column->counts[kind]) continue;
        const char *remedy =
            remedies[kind] ? remedies[kind] : "correct it, list it under --missing";
        const bool on_top = column->counts[kind] == 1 && column->first_row_traits >> kind & 1;
        return sf_fail(error, SF_INVALID,
                       "%s is not read as %s (%" PRIu64 " of %" PRIu64 " cells are); %s, or give "
                       "--text '%s'%s%s",
                       column->examples[kind], kind_names[column->kind],
                       column->counts[column->kind], column->row_count, remedy, column->name,
                       column->like ? " here and to the import that --like names" : "",
                       on_top ? "; if this line is the header, give --skip, and if it holds units, "
                                "remove it"
                              : "");
    }
    return SF_OK;
}

/* As sf_strings_split reads it; null for no words. */
static char *list_words(const sf_strings *words)
{
    if (words->count == 0) return NULL;
    sf_strings items = {0};
    for (size_t i = 0; i < words->count; i++) {
        char *item = sf_alloc(2 * strlen(words->items[i]) + sizeof "\"\"", 1), *end = item;
        *end++ = '"';
        for (const char *letter = words->items[i]; *letter; *end++ = *letter++)
            if (*letter == '"') *end++ = '"';
        *end = '"';
        sf_strings_take(&items, item);
    }
    char *list = sf_strings_join(&items, items.count);
    sf_strings_clear(&items);
    return list;
}

static void keep_spellings_as_text(sf_csv_column *column)
{
    sf_missing_settle_text(&column->missing);
    for (size_t i = 0; i < column->missing.spelling_count; i++) {
        const sf_spelling *spelling = &column->missing.spellings[i];
        if (!sf_spelling_is_text(spelling)) continue;
        column->counts[SF_CELL_MISSING] -= spelling->count;
        column->counts[SF_CELL_WORD] += spelling->count;
        column->text_bytes += spelling->count * strlen(spelling->text);
        column->longest = sf_max(column->longest, strlen(spelling->text));
    }
    column->stored.kept_words = column->kept_words = list_words(&column->missing.kept);
}

static void decide_text(sf_csv_column *column)
{
    keep_spellings_as_text(column);
    const size_t mean = column->text_bytes / sf_max(column->row_count, 1);
    const size_t width = sf_max(column->longest, column->like ? sf_max(column->like->width, 1) : 1);
    const bool wasteful =
        column->like ? !column->like->width : width > 2 * mean + VARIABLE_OVERHEAD;
    column->stored.type = SF_STORED_TEXT;
    column->stored.width = wasteful || width > SF_WIDEST_TEXT ? 0 : width;
}

static sf_stored_type natural_type(const sf_csv_column *column, bool fraction)
{
    const bool complete = !column->counts[SF_CELL_MISSING];
    if (column->chosen == SF_AS_INTEGER) return SF_STORED_INT64;
    if (column->chosen == SF_AS_FLOAT || fraction) return SF_STORED_FLOAT64;
    if (column->kind == SF_CELL_BOOLEAN) return complete ? SF_STORED_BOOLEAN : SF_STORED_FLOAT64;
    return complete || column->examples[SF_CELL_LARGE] ? SF_STORED_INT64 : SF_STORED_FLOAT64;
}

/* Refuses a cell that the type of the earlier import would alter. */
static sf_status check_like(const sf_csv_column *column, const char *fraction, sf_error *error)
{
    const sf_stored_type type = column->like->type;
    const bool exact = !fraction && column->chosen != SF_AS_FLOAT;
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

/* Refuses a cell that --integer would alter. */
static sf_status check_integers(const sf_csv_column *column, const char *fraction, sf_error *error)
{
    const char *misfit = fraction ? fraction : column->examples[SF_CELL_OVERFLOW];
    if (!misfit) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "%s is no whole number that int64 holds; give --float '%s' or --text '%s' in "
                   "place of --integer",
                   misfit, column->name, column->name);
}

sf_status sf_csv_column_decide(sf_csv_column *column, const sf_notation *notation, sf_error *error)
{
    const sf_stored_dataset *like = column->like;
    column->kind = sf_csv_column_kind(column);
    column->missing_words = list_words(&column->missing.added);
    column->stored = (sf_stored_dataset){column->name, .missing_words = column->missing_words};
    if (column->kind == SF_CELL_WORD) {
        decide_text(column);
        return SF_OK;
    }
    const char *fraction = column->examples[notation->decimal_mark == ',' ? SF_CELL_COMMA_FRACTION
                                                                          : SF_CELL_POINT_FRACTION];
    if (refuse_other_kinds(column, error)) return error->status;
    if (column->chosen == SF_AS_INTEGER && check_integers(column, fraction, error))
        return error->status;
    if (like && check_like(column, fraction, error)) return error->status;
    column->stored.type = like ? like->type : natural_type(column, fraction);
    const char *altered = column->examples[SF_CELL_PADDED];
    if (!altered && column->stored.type == SF_STORED_FLOAT64)
        altered = column->examples[SF_CELL_INEXACT];
    if (altered && !like && !column->chosen)
        return sf_fail(error, SF_INVALID,
                       "%s would lose digits as a number, and may be an identifier; give --text "
                       "'%s' or --float '%s'",
                       altered, column->name, column->name);
    column->stored.units = column->kind == SF_CELL_DATE ? SF_DATE_UNITS : NULL;
    column->stored.has_fill = column->stored.type == SF_STORED_INT64 &&
                              (column->counts[SF_CELL_MISSING] || (like && like->has_fill));
    return SF_OK;
}
