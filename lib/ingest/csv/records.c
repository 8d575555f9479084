#include "ingest/csv/records.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/csv/units_line.h"

enum {
    LENIENT = CSV_EMPTY_IS_NULL,
    STRICT = LENIENT | CSV_STRICT | CSV_STRICT_FINI,
    PARSER_GROWTH = 4096,
    FEWEST_CELLS = 64
};

struct sf_csv_records {
    const char *name;
    sf_csv_syntax syntax;
    sf_stream *stream;
    struct csv_parser parser;
    sf_unread *unread;
    uint64_t line;
    bool ended, complete;
    bool in_quotes;  /* the cell under way began with a quote */
    char first_byte; /* of the record, or 0 while only blanks have come */
    sf_csv_record record;
    size_t longest; /* of the record's cells */
    char *text;     /* the cells, one after another */
    size_t length, capacity;
    size_t *starts; /* [most_cells] in `text`, which moves as it grows */
    size_t most_cells;
};

static void start_parser(sf_csv_records *records)
{
    csv_init(&records->parser, STRICT);
    csv_set_delim(&records->parser, (unsigned char)records->syntax.separator);
    csv_set_quote(&records->parser, (unsigned char)records->syntax.quote);
    csv_set_blk_size(&records->parser, PARSER_GROWTH);
}

sf_csv_records *sf_csv_records_open(const sf_csv_source *source, const sf_csv_syntax *syntax,
                                    sf_error *error)
{
    sf_stream *stream = sf_stream_open(source, error);
    if (!stream) return NULL;
    sf_csv_records *records = sf_alloc(1, sizeof *records);
    *records = (sf_csv_records){source->name, *syntax, stream, .unread = sf_stream_unread(stream),
                                .line = 1};
    start_parser(records);
    return records;
}

void sf_csv_records_seek(sf_csv_records *records, uint64_t offset, uint64_t line)
{
    sf_stream_seek(records->stream, offset);
    csv_free(&records->parser);
    start_parser(records);
    records->syntax.skip = 0;
    records->line = line;
    records->ended = records->in_quotes = false;
}

void sf_csv_records_close(sf_csv_records *records)
{
    if (!records) return;
    csv_free(&records->parser);
    sf_stream_close(records->stream);
    free(records->record.cells);
    free(records->record.bare);
    free(records->starts);
    free(records->text);
    free(records);
}

static bool is_no_break_space(const char *text)
{
    return memcmp(text, "\u00a0", 2) == 0;
}

const char *sf_csv_trim(const char *text, size_t *length)
{
    size_t start = 0, end = *length;
    while (start < end) {
        if (text[start] == ' ' || text[start] == '\t')
            start++;
        else if (text[end - 1] == ' ' || text[end - 1] == '\t')
            end--;
        else if (end - start > 1 && is_no_break_space(text + start))
            start += 2;
        else if (end - start > 1 && is_no_break_space(text + end - 2))
            end -= 2;
        else
            break;
    }
    *length = end - start;
    return text + start;
}

/* Notes what a first cell that starts with # says of its record. "# of" stands for "number of". */
static void note_hash(sf_csv_records *records, const char *cell, size_t length)
{
    if (records->syntax.plain_hash || (length > 5 && strncasecmp(cell, "# of ", 5) == 0)) return;
    records->record.hashed = true;
    records->record.comment = length == 1 || strchr(" \t#", cell[1]);
}

static void make_room_for_cells(sf_csv_records *records)
{
    sf_csv_record *record = &records->record;
    const size_t count = records->most_cells = sf_max(2 * records->most_cells, FEWEST_CELLS);
    records->starts = sf_resize(records->starts, count, sizeof *records->starts);
    record->cells = sf_resize(record->cells, count, sizeof *record->cells);
    record->bare = sf_resize(record->bare, count, sizeof *record->bare);
}

static void add_cell(void *bytes, size_t length, void *context)
{
    sf_csv_records *records = context;
    const char *cell = bytes ? bytes : "";
    const bool spaced = records->syntax.separator == ' ';
    const bool bare = !records->in_quotes;
    records->in_quotes = false;
    if (!bytes && spaced) return; /* only an empty cell without quotes is null */
    cell = sf_csv_trim(cell, &length);
    if (records->record.count == 0 && records->first_byte == '#' && !records->record.hashed &&
        length > 0) {
        note_hash(records, cell, length);
        if (spaced && length == 1 && records->record.hashed) return;
    }

    const size_t index = records->record.count++;
    if (index >= SF_CSV_MAX_COLUMNS) return;
    if (index == records->most_cells) make_room_for_cells(records);
    if (records->length + length >= records->capacity) {
        records->capacity = 2 * (records->length + length + 1);
        records->text = sf_resize(records->text, records->capacity, 1);
    }
    if (length > 0) {
        memcpy(records->text + records->length, cell, length);
        records->record.extent = index + 1;
    }
    records->starts[index] = records->length;
    records->record.bare[index] = bare;
    records->length += length;
    records->text[records->length++] = '\0';
    records->longest = sf_max(records->longest, length);
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    sf_csv_records *records = context;
    sf_csv_record *record = &records->record;
    records->complete = true;
    record->last_line = records->line;
    record->quoted = records->first_byte == records->syntax.quote;
    /* Before other cells, a lone # is the name of a column. */
    if (record->hashed && record->count > 1 && records->syntax.separator != ' ' &&
        strcmp(records->text, "#") == 0)
        record->hashed = record->comment = false;
}

/* Returns false where text follows a closing quote. */
static bool parse_piece(sf_csv_records *records, const char *text, size_t length)
{
    struct csv_parser *parser = &records->parser;
    for (size_t done = 0;; done++) {
        done += csv_parse(parser, text + done, length - done, add_cell, end_record, records);
        if (done == length) return true;
        if (csv_error(parser) != CSV_EPARSE) sf_allocated(NULL); /* its buffer could not grow */
        if (parser->quoted && !records->record.comment) return false;
        /* Strict mode also stops at a quote inside a bare cell (5" disk), which is harmless. */
        csv_set_opts(parser, LENIENT);
        csv_parse(parser, text + done, 1, add_cell, end_record, records);
        csv_set_opts(parser, STRICT);
    }
}

/* libcsv tells whether it is inside quotes only between calls, so each piece ends after the quote
 * that opens a cell. The next quote closes that cell, or is doubled within it. */
static bool parse(sf_csv_records *records, const char *text, size_t length)
{
    const char quote = records->syntax.quote, *end = text + length;
    for (const char *next = text; text < end;) {
        const char *opening = quote ? memchr(next, quote, (size_t)(end - next)) : NULL;
        const char *stop = opening ? opening + 1 : end;
        if (!parse_piece(records, text, (size_t)(stop - text))) return false;
        records->in_quotes = records->parser.quoted;
        text = next = stop;
        const char *closing = records->in_quotes ? memchr(text, quote, (size_t)(end - text)) : NULL;
        if (closing) next = closing + 1;
    }
    return true;
}

/* A comment ends with its line, whatever quotes it holds. */
static void end_comment(sf_csv_records *records)
{
    csv_set_opts(&records->parser, LENIENT);
    csv_fini(&records->parser, add_cell, end_record, records);
    csv_set_opts(&records->parser, STRICT);
}

static void check_limits(sf_csv_records *records, sf_error *error)
{
    if (records->record.count > SF_CSV_MAX_COLUMNS)
        sf_fail(error, SF_INVALID, "the row is over the limit of %d columns", SF_CSV_MAX_COLUMNS);
    if (records->longest > SF_CSV_MAX_CELL ||
        csv_get_buffer_size(&records->parser) > SF_CSV_MAX_CELL + PARSER_GROWTH)
        sf_fail(error, SF_INVALID,
                "a cell is over the limit of %d bytes; look for a quote that is never closed",
                SF_CSV_MAX_CELL);
    if (records->length > SF_CSV_MAX_RECORD)
        sf_fail(error, SF_INVALID, "the row is over the limit of %d bytes", SF_CSV_MAX_RECORD);
}

/* The line feed after a carriage return belongs to the same line. */
static void finish_line_end(sf_csv_records *records)
{
    if (!sf_stream_fill(records->stream, 1) || *records->unread->next != '\n') return;
    if (records->line > records->syntax.skip && !records->complete) parse(records, "\n", 1);
    records->unread->next++;
}

/* The parser gets no more than a line at a time, so it completes at most one record. */
static void read_line(sf_csv_records *records, sf_error *error)
{
    const char *text = records->unread->next;
    const size_t content = strcspn(text, "\r\n");
    const char ending = text[content];
    const size_t length = content + (ending != '\0');
    if (records->line > records->syntax.skip && !parse(records, text, length))
        sf_fail(error, SF_INVALID,
                "text follows a closing quote; close every quoted cell and double the quotes "
                "inside it, or give --separator or --quote none");
    if (records->record.comment && ending && !records->complete) end_comment(records);
    records->unread->next += length;
    if (ending == '\r' && !error->status) finish_line_end(records);
    if (ending) records->line++;
    check_limits(records, error);
}

static void read_stretch(sf_csv_records *records, sf_error *error)
{
    if (sf_stream_fill(records->stream, 1)) return;
    records->ended = true;
    if (sf_stream_check_end(records->stream, error))
        records->record.line = records->line;
    else if (records->record.comment)
        end_comment(records);
    else if (csv_fini(&records->parser, add_cell, end_record, records))
        sf_fail(error, SF_INVALID, "a quote is never closed; close it, or give --quote none");
    check_limits(records, error);
}

/* The parser passes over blank lines, so a record starts on the first line that is not one. */
static void find_start(sf_csv_records *records)
{
    records->record.line = records->line;
    const char *text = records->unread->next, next = text[strspn(text, " \t")];
    if (records->line > records->syntax.skip && next != '\r' && next != '\n')
        records->first_byte = next;
}

const sf_csv_record *sf_csv_records_next(sf_csv_records *records, sf_error *error)
{
    sf_csv_record *record = &records->record;
    do {
        if (records->ended || error->status) return NULL;
        *record = (sf_csv_record){.cells = record->cells, .bare = record->bare};
        records->length = records->longest = 0;
        records->complete = false;
        records->first_byte = '\0';
        while (!records->ended && !records->complete && !error->status) {
            if (!records->first_byte) find_start(records);
            if (*records->unread->next)
                read_line(records, error);
            else
                read_stretch(records, error);
        }
        if (sf_error_locate(error, "%s, line %" PRIu64, records->name, record->line)) return NULL;
    } while (record->count == 0 && !record->comment);

    for (size_t i = 0; i < record->count; i++)
        record->cells[i] = records->text + records->starts[i];
    record->gives_units = record->hashed && sf_cells_give_units(record->cells, record->extent);
    return record;
}

uint64_t sf_csv_records_line_count(const sf_csv_records *records)
{
    return records->line - 1;
}

sf_stream *sf_csv_records_stream(const sf_csv_records *records)
{
    return records->stream;
}

void sf_csv_records_pass_lines(sf_csv_records *records, uint64_t count)
{
    records->line += count;
}
