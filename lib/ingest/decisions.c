#include "ingest/decisions.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "ingest/csv/header.h"

enum { LISTED_SPELLINGS = 50 };

static const struct {
    const char *action, *noun, *detail, *remedy;
} line_kinds[SF_LINE_KINDS] = {
    [SF_DROPPED_BLANK] = {"left out", "blank line", "", NULL},
    [SF_DROPPED_COMMENT] = {"left out", "comment line", "",
                            "--comments keep reads such lines as rows"},
    [SF_DROPPED_EMPTY_ROW] = {"left out", "row", " of empty cells",
                              "--empty-rows keep keeps such rows"},
    [SF_DROPPED_TOTALS] = {"left out", "row", " of totals", NULL},
    [SF_KEPT_EMPTY_ROW] = {"kept", "row", " of empty cells, with every value missing",
                           "--empty-rows drop leaves such rows out"},
    [SF_KEPT_HASHED_ROW] = {"kept", "row", " starting with #",
                            "--comments drop leaves such lines out"},
    [SF_KEPT_SHORT_ROW] = {"padded", "short row", " with missing values", NULL},
    [SF_KEPT_HEADER_COPY] = {"kept", "row", " repeating the header",
                             "if files were joined, import them as several files"},
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void sf_log_header(const sf_csv_file *input, bool is_hashed)
{
    const sf_dialect *dialect = &input->dialect;
    const char *file = input->source.name;
    const uint64_t above = dialect->syntax.skip;
    if (above)
        sf_log("%s: left out %" PRIu64 " line%s above the table, which starts on line %" PRIu64
               "%s",
               file, above, plural(above), above + 1,
               input->settings.find_titles ? "; --skip N leaves out exactly N" : "");
    if (is_hashed)
        sf_log("%s: line %" PRIu64 " starts with #, and was read as the header; if it is a "
               "comment, give --skip %" PRIu64 " or --header no",
               file, dialect->first_line, dialect->first_line);
    if (dialect->row_names)
        sf_log("%s: the header is one cell shorter than the rows, as R writes it, so the first "
               "column is '%s'; if a name is missing elsewhere, add it to the header",
               file, SF_ROW_NAMES);
}

void sf_log_lines(const sf_csv_file *file, const sf_csv_lines *lines, size_t column_count)
{
    for (sf_line_kind kind = 0; kind < SF_LINE_KINDS; kind++) {
        const sf_line_tally *tally = &lines->tallies[kind];
        const char *remedy = line_kinds[kind].remedy;
        if (kind == SF_DROPPED_BLANK && column_count == 1)
            remedy = "--empty-rows keep reads such lines as missing values";
        if (tally->count == 0) continue;
        sf_log("%s: %s %" PRIu64 " %s%s%s (%s %" PRIu64 ")%s%s", file->source.name,
               line_kinds[kind].action, tally->count, line_kinds[kind].noun, plural(tally->count),
               line_kinds[kind].detail, tally->count == 1 ? "line" : "the first on line",
               tally->first_line, remedy ? "; " : "", remedy ? remedy : "");
    }
}

static const char *type_name(const sf_csv_column *column)
{
    switch (column->stored.type) {
    case SF_STORED_TEXT: return "text";
    case SF_STORED_BOOLEAN: return "boolean";
    case SF_STORED_INT64: return column->kind == SF_CELL_DATE ? "date as int64" : "int64";
    default:
        if (column->kind == SF_CELL_BOOLEAN) return "boolean as float64";
        return column->kind == SF_CELL_DATE ? "date as float64" : "float64";
    }
}

/* How the table's notation was applied to cells that could be read in two ways. */
static const char *notation_name(const sf_csv_column *column, const sf_notation *notation)
{
    char *const *examples = column->examples;
    if (column->kind == SF_CELL_DATE && examples[SF_CELL_DOUBTFUL_ORDER])
        return notation->date_order == SF_MONTH_FIRST ? ", month first" : ", day first";
    if (column->kind != SF_CELL_NUMBER) return "";
    if (notation->decimal_mark == ',')
        return examples[SF_CELL_DOUBTFUL_POINT] ? ", with points between thousands" : "";
    return examples[SF_CELL_DOUBTFUL_COMMA] ? ", with commas between thousands" : "";
}

static void log_type(const sf_csv_column *column, const sf_notation *notation)
{
    const sf_missing *missing = &column->missing;
    sf_strings counts = {0};
    if (missing->empty_count)
        sf_strings_take(&counts, sf_format("%" PRIu64 " empty", missing->empty_count));
    for (size_t i = 0; i < missing->spelling_count; i++) {
        const sf_spelling *spelling = &missing->spellings[i];
        if (!sf_spelling_is_text(spelling))
            sf_strings_take(&counts,
                            sf_format("%" PRIu64 " '%s'", spelling->count, spelling->text));
    }
    char *list = sf_strings_join(&counts, LISTED_SPELLINGS);
    sf_log("column '%s': %s%s; %" PRIu64 " missing%s%s", column->name, type_name(column),
           notation_name(column, notation), column->counts[SF_CELL_MISSING], *list ? ": " : "",
           list);
    free(list);
    sf_strings_clear(&counts);
}

static bool is_all_letters(const char *text)
{
    while (isalpha((unsigned char)*text)) text++;
    return !*text;
}

/* Among numbers, dates and booleans, NA can only be missing. */
static void log_doubtful_spellings(const sf_csv_column *column)
{
    if (column->kind != SF_CELL_WORD && (column->counts[column->kind] || column->like)) return;
    for (size_t i = 0; i < column->missing.spelling_count; i++) {
        const sf_spelling *spelling = &column->missing.spellings[i];
        if (spelling->role == SF_SPELLING_ALIKE)
            sf_log("  '%s' is text in %" PRIu64 " cell%s, since other cells are spelled like it; "
                   "if it means missing, give --missing '%s:%s'",
                   spelling->text, spelling->count, plural(spelling->count), column->name,
                   spelling->text);
        else if (spelling->role == SF_SPELLING_USUAL && is_all_letters(spelling->text))
            sf_log("  if '%s' is text here, give --not-missing '%s:%s'", spelling->text,
                   column->name, spelling->text);
    }
}

static void log_doubtful_type(const sf_csv_column *column)
{
    char *const *examples = column->examples;
    const char *name = column->name, *code = sf_csv_column_code(column);
    const uint64_t numbers = column->counts[SF_CELL_NUMBER];
    if (column->chosen) return;
    if (column->kind == SF_CELL_WORD) {
        if (code)
            sf_log("  %s looks like a code, so the column is text; for numbers, give --integer "
                   "'%s' or --float '%s'",
                   code, name, name);
        else if (numbers)
            sf_log("  %s is one of %" PRIu64 " number%s among words, so the column is text; for "
                   "numbers, list the words under --missing",
                   examples[SF_CELL_NUMBER], numbers, plural(numbers));
        if (examples[SF_CELL_NONE])
            sf_log("  %s is text; if it means missing, give --missing '%s:None'",
                   examples[SF_CELL_NONE], name);
    } else if (column->row_count && !column->counts[column->kind]) {
        if (!column->like)
            sf_log("  the column has no values; --text, --integer, --date or --boolean gives it "
                   "another type");
    } else if (!examples[SF_CELL_SIGN_OR_MARK]) {
        const char *doubt = examples[SF_CELL_BARE_EXPONENT];
        if (!doubt && !examples[SF_CELL_FINITE]) doubt = examples[SF_CELL_NUMBER];
        if (doubt)
            sf_log("  %s was read as a number; if it is a code, give --text '%s'", doubt, name);
    }
}

void sf_log_columns(const sf_csv_column *columns, size_t count, const sf_notation *notation,
                    const sf_csv_file *first)
{
    bool all_text = true;
    for (size_t c = 0; c < count; c++) {
        log_type(&columns[c], notation);
        log_doubtful_type(&columns[c]);
        log_doubtful_spellings(&columns[c]);
        all_text = all_text && columns[c].kind == SF_CELL_WORD && !columns[c].like;
    }
    if (all_text && first->settings.find_titles && !first->settings.has_header)
        sf_log("%s: line %" PRIu64 " was taken for the header, but every column is text; if it is "
               "a title, give --skip %" PRIu64 ", and if it is a row, --header no",
               first->source.name, first->dialect.first_line, first->dialect.first_line);
}
