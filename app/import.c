#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "ingest/import.h"
#include "table/write/writer.h"

enum {
    OUTPUT,
    PARTITIONS,
    LIKE,
    TEXT,
    INTEGER,
    FLOAT,
    DATE,
    BOOLEAN,
    MISSING,
    NOT_MISSING,
    DECIMAL,
    DATE_ORDER,
    SEPARATOR,
    QUOTE,
    ENCODING,
    SKIP,
    HEADER,
    ROW_NAMES,
    COMMENTS,
    EMPTY_ROWS,
    SHORT_ROWS,
    TOTALS
};

static const sf_choice marks[] = {
    {"point", '.'}, {"comma", ','}, {".", '.'}, {",", ','}, {NULL, 0}};
static const sf_choice orders[] = {{"dmy", SF_DAY_FIRST},
                                   {"mdy", SF_MONTH_FIRST},
                                   {"ymd", SF_YEAR_FIRST},
                                   {NULL, SF_ORDER_UNKNOWN}};
static const sf_choice separators[] = {{"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}, {NULL, 0}};
static const sf_choice quotes[] = {{"none", 0}, {NULL, '"'}};
static const sf_choice answers[] = {{"yes", SF_YES}, {"no", SF_NO}, {NULL, SF_UNSAID}};
static const sf_choice drops[] = {{"drop", SF_YES}, {"keep", SF_NO}, {NULL, SF_UNSAID}};
static const sf_choice pads[] = {{"pad", true}, {"refuse", false}, {NULL, false}};

static char choose_character(const sf_arguments *arguments, size_t index, const sf_choice *choices,
                             sf_error *error)
{
    const char *text = sf_argument(arguments, index);
    if (text && strlen(text) == 1 &&
        (ispunct((unsigned char)*text) || isblank((unsigned char)*text)))
        return *text;
    return (char)sf_argument_choice(arguments, index, choices, error);
}

static sf_csv_rows_settings read_layout(const sf_arguments *arguments, sf_error *error)
{
    int64_t skip = 0;
    sf_argument_integer(arguments, SKIP, 0, INT32_MAX, &skip, error);
    const char *encoding = sf_argument(arguments, ENCODING);
    return (sf_csv_rows_settings){
        .encoding = encoding ? encoding : "UTF-8",
        .syntax = {choose_character(arguments, SEPARATOR, separators, error),
                   choose_character(arguments, QUOTE, quotes, error), (uint64_t)skip},
        .find_titles = !sf_argument(arguments, SKIP),
        .pad_short_rows = sf_argument_choice(arguments, SHORT_ROWS, pads, error),
        .has_header = (sf_answer)sf_argument_choice(arguments, HEADER, answers, error),
        .has_row_names = (sf_answer)sf_argument_choice(arguments, ROW_NAMES, answers, error),
        .drop_totals = (sf_answer)sf_argument_choice(arguments, TOTALS, drops, error),
        .drop_empty_rows = (sf_answer)sf_argument_choice(arguments, EMPTY_ROWS, drops, error),
        .drop_comments = (sf_answer)sf_argument_choice(arguments, COMMENTS, drops, error)};
}

static sf_csv_column_choices read_choices(const sf_arguments *arguments)
{
    return (sf_csv_column_choices){
        .typed = {[SF_AS_TEXT] = sf_argument_list(arguments, TEXT),
                  [SF_AS_INTEGER] = sf_argument_list(arguments, INTEGER),
                  [SF_AS_FLOAT] = sf_argument_list(arguments, FLOAT),
                  [SF_AS_DATE] = sf_argument_list(arguments, DATE),
                  [SF_AS_BOOLEAN] = sf_argument_list(arguments, BOOLEAN)},
        .missing = sf_argument_list(arguments, MISSING),
        .not_missing = sf_argument_list(arguments, NOT_MISSING)};
}

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    int64_t partitions = 0;
    sf_argument_integer(arguments, PARTITIONS, 1, SF_MAX_PARTITIONS, &partitions, error);
    sf_import_settings settings = {
        .paths = arguments->operands,
        .folder = sf_argument(arguments, OUTPUT),
        .partition_count = (size_t)partitions,
        .like = sf_argument(arguments, LIKE),
        .rows = read_layout(arguments, error),
        .notation = {(char)sf_argument_choice(arguments, DECIMAL, marks, error),
                     (sf_date_order)sf_argument_choice(arguments, DATE_ORDER, orders, error)},
        .choices = read_choices(arguments)};
    if (!error->status) sf_import(team, &settings, error);
    sf_csv_column_choices_clear(&settings.choices);
    return error->status;
}

const sf_command sf_import_command = {
    .name = "import",
    .operands = "TABLE.csv...",
    .summary = "Convert CSV files, plain or gzip, or - for standard input, to HDF5 partitions",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        {
            [OUTPUT] = {"output", "DIR", "The folder to create", 'o', true},
            [PARTITIONS] = {"partitions", "N",
                            "How many files to write (default: one for each 256 MiB)"},
            [LIKE] = {"like", "PART.h5", "Keep the columns and types of an earlier import"},
            [TEXT] = {"text", "COLUMNS", "Store these columns (names or globs) as text"},
            [INTEGER] = {"integer", "COLUMNS", "Store these columns as int64"},
            [FLOAT] = {"float", "COLUMNS", "Store these columns as float64"},
            [DATE] = {"date", "COLUMNS", "Store these columns as dates"},
            [BOOLEAN] = {"boolean", "COLUMNS",
                         "Store these columns as booleans; takes T/F, yes/no, 1/0"},
            [MISSING] = {"missing", "WORDS",
                         "Read these as missing; COLUMN:WORD is for one column"},
            [NOT_MISSING] = {"not-missing", "WORDS",
                             "Keep words such as NA as text; also takes COLUMN:WORD"},
            [DECIMAL] = {"decimal", "point|comma", "The decimal mark (default: from the cells)"},
            [DATE_ORDER] = {"date-order", "dmy|mdy|ymd", "How to read 3/4/2020 and 3/4/20"},
            [SEPARATOR] = {"separator", "CHAR|tab|space",
                           "The character between cells (default: found from the file)"},
            [QUOTE] = {"quote", "CHAR|none", "The character that quotes a cell (default: \")"},
            [ENCODING] = {"encoding", "NAME",
                          "The text's encoding, such as UTF-16 (default: UTF-8)"},
            [SKIP] = {"skip", "N", "Leave out the first N lines (default: titles and comments)"},
            [HEADER] = {"header", "yes|no", "Whether the first row names the columns"},
            [ROW_NAMES] = {"row-names", "yes|no",
                           "Whether rows start with a name the header lacks"},
            [COMMENTS] = {"comments", "drop|keep", "What to do with rows that start with #"},
            [EMPTY_ROWS] = {"empty-rows", "drop|keep", "What to do with rows of empty cells"},
            [SHORT_ROWS] = {"short-rows", "pad|refuse", "What to do with rows that lack cells"},
            [TOTALS] = {"totals", "drop|keep", "What to do with rows that start with Total"},
        },
    .run_parallel = run,
};
