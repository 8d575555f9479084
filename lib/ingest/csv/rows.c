#include "ingest/csv/rows.h"

#include <inttypes.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/csv/header.h"

sf_status sf_csv_file_examine(sf_csv_file *file, sf_error *error)
{
    const sf_csv_rows_settings *settings = &file->settings;
    file->settings.syntax.plain_hash = settings->drop_comments == SF_NO;
    return sf_dialect_find(&file->source, &file->settings.syntax, settings->has_header != SF_NO,
                           settings->find_titles, settings->has_row_names, &file->dialect, error);
}

static sf_status read_header(sf_csv_rows *rows, sf_error *error)
{
    const sf_csv_file *file = rows->file;
    const sf_dialect *dialect = &file->dialect;
    const sf_csv_record *header = sf_csv_records_next(rows->records, error);
    if (!header || header->count + dialect->row_names != dialect->first_cells)
        return sf_fail(error, SF_INVALID, "%s changed while it was read", file->source.name);
    if (sf_header_check(header, file->settings.has_header == SF_YES, error))
        return sf_error_locate(error, "%s, line %" PRIu64, file->source.name, header->line);
    rows->names = sf_header_names(header, dialect->row_names,
                                  sf_min(dialect->column_count, dialect->first_cells));
    rows->hashed_header = header->hashed;
    rows->last_line = header->last_line;
    return SF_OK;
}

sf_status sf_csv_rows_open(const sf_csv_file *file, const sf_kernels *kernels, sf_csv_rows *rows,
                           sf_error *error)
{
    const sf_dialect *dialect = &file->dialect;
    *rows =
        (sf_csv_rows){file, .records = sf_csv_records_open(&file->source, &dialect->syntax, error),
                      .last_line = dialect->syntax.skip};
    if (!rows->records) return error->status;
    const size_t widest = file->settings.pad_short_rows ? dialect->column_count : 0;
    if (file->settings.has_header == SF_NO)
        rows->names = sf_header_names(NULL, false, sf_max(dialect->first_cells, widest));
    else if (read_header(rows, error))
        return error->status;
    const size_t cells =
        dialect->cell_count >= rows->names.count ? dialect->cell_count : dialect->first_cells;
    rows->block = sf_csv_block_create(kernels, &dialect->syntax, cells);
    return SF_OK;
}

void sf_csv_rows_close(sf_csv_rows *rows)
{
    sf_csv_block_destroy(&rows->block);
    sf_csv_records_close(rows->records);
    sf_strings_clear(&rows->names);
    *rows = (sf_csv_rows){0};
}

void sf_csv_rows_seek(sf_csv_rows *rows, uint64_t offset, uint64_t line)
{
    sf_csv_records_seek(rows->records, offset, line);
    *rows = (sf_csv_rows){rows->file,          rows->records,        rows->names,
                          rows->hashed_header, .block = rows->block, .last_line = line - 1};
}

uint64_t sf_csv_rows_offset(const sf_csv_rows *rows)
{
    return sf_stream_offset(sf_csv_records_stream(rows->records));
}

uint64_t sf_csv_rows_line(const sf_csv_rows *rows)
{
    return sf_csv_records_line_count(rows->records) + 1;
}

static void tally(sf_line_tally *lines, uint64_t count, uint64_t line)
{
    if (lines->count == 0) lines->first_line = line;
    lines->count += count;
}

void sf_csv_lines_add(sf_csv_lines *lines, const sf_csv_lines *more, uint64_t shift)
{
    for (sf_line_kind kind = 0; kind < SF_LINE_KINDS; kind++)
        tally(&lines->tallies[kind], more->tallies[kind].count,
              more->tallies[kind].first_line + shift);
    if (!more->has_values) return;
    lines->has_values = true;
    lines->totals_count += more->totals_count;
    lines->totals_line = more->totals_line ? more->totals_line + shift : 0;
}

sf_status sf_csv_lines_check(const sf_csv_lines *lines, const sf_csv_file *file, sf_error *error)
{
    /* In several rows, "Total" is a level like any other. */
    if (file->settings.drop_totals || !lines->totals_line || lines->totals_count > 1) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "%s, line %" PRIu64 ": the last row seems to hold totals; give --totals drop or "
                   "--totals keep",
                   file->source.name, lines->totals_line);
}

/* One row with a cell too many has a stray separator, even if its last cell is empty. Only a
 * separator that ends most of the lines is harmless. */
static bool fits(const sf_csv_rows *rows, const sf_csv_record *row)
{
    const sf_dialect *dialect = &rows->file->dialect;
    const size_t columns = rows->names.count;
    const bool usual = row->count == dialect->first_cells || row->count == dialect->cell_count ||
                       (row->count == columns && rows->file->settings.pad_short_rows);
    return usual && row->count >= columns && row->extent <= columns;
}

static sf_status refuse_length(const sf_csv_rows *rows, const sf_csv_record *row, sf_error *error)
{
    const sf_dialect *dialect = &rows->file->dialect;
    const char *remedy = "correct the row";
    if (row->count <= rows->names.count)
        remedy =
            "correct or remove the line, or give --short-rows pad if its last cells are missing";
    if (row->count == dialect->first_cells + 1 && row->count == dialect->cell_count &&
        !dialect->row_names && rows->file->settings.has_header != SF_NO)
        remedy = "add the name that the header lacks, or give --row-names yes if each row starts "
                 "with its name, or quote numbers that have a decimal comma";
    if (row->hashed) remedy = "give --comments drop if it is a comment, or correct the row";
    if (row->count == dialect->first_cells)
        sf_fail(error, SF_INVALID, "column %zu has a value but no name; name it in the header",
                row->extent);
    else
        sf_fail(error, SF_INVALID,
                "%zu cell%s, where line %" PRIu64 " has %zu%s; %s; or else check --separator, and "
                "--skip for lines above the header",
                row->count, row->count == 1 ? "" : "s", dialect->first_line,
                dialect->first_cells - dialect->row_names,
                dialect->row_names ? " and the row names one more" : "", remedy);
    return sf_error_locate(error, "%s, line %" PRIu64, rows->file->source.name, row->line);
}

/* A row may start with # too, as #N/A and #ff0000 do, so one that fits the table is kept. Where
 * there is one column, or spaces separate the cells, a comment fits too easily for that. */
static bool is_comment(const sf_csv_rows *rows, const sf_csv_record *row)
{
    if (!row->hashed) return false;
    if (rows->file->settings.drop_comments == SF_YES) return true;
    if (row->gives_units && rows->hashed_header) return true;
    if (!fits(rows, row)) return row->comment || row->count == 1;
    return row->comment && (rows->names.count == 1 || rows->file->dialect.syntax.separator == ' ');
}

static inline bool is_totals_word(const char *text, size_t length)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    for (size_t i = 0; i < SF_COUNT(words); i++)
        if (length == strlen(words[i]) && (*text | 0x20) == *words[i] &&
            strncasecmp(text, words[i], length) == 0)
            return true;
    return false;
}

static bool holds_totals(const sf_csv_record *row)
{
    const char *const *cell = row->cells;
    while (!**cell) cell++;
    return row->extent > 1 && is_totals_word(*cell, strlen(*cell));
}

static bool repeats_header(const sf_csv_rows *rows, const sf_csv_record *row)
{
    if (row->extent != rows->names.count) return false;
    for (size_t i = 0; i < row->extent; i++)
        if (strcmp(row->cells[i], rows->names.items[i]) != 0) return false;
    return true;
}

/* Counts the blank lines up to `line`. In a table of one column they may stand for empty cells. */
static void pass_blank_lines(sf_csv_rows *rows, uint64_t line)
{
    if (line <= rows->last_line) return;
    const bool cells = rows->names.count == 1 && rows->file->settings.drop_empty_rows == SF_NO;
    tally(cells ? &rows->undecided : &rows->lines.tallies[SF_DROPPED_BLANK], line - rows->last_line,
          rows->last_line + 1);
}

/* Returns whether the record is a row that holds anything; else it is counted, or refused. */
static bool admit(sf_csv_rows *rows, const sf_csv_record *row, sf_error *error)
{
    const sf_csv_rows_settings *settings = &rows->file->settings;
    sf_line_tally *tallies = rows->lines.tallies;
    if (is_comment(rows, row)) {
        tally(&tallies[SF_DROPPED_COMMENT], 1, row->line);
        return false;
    }
    if (row->extent == 0) {
        /* A stray tab or two is not a row of the table. */
        const bool whole = row->count >= rows->names.count || settings->pad_short_rows;
        tally(whole ? &rows->undecided : &tallies[SF_DROPPED_BLANK], 1, row->line);
        return false;
    }
    const bool totals = holds_totals(row);
    rows->lines.has_values = true;
    rows->lines.totals_count += totals;
    rows->lines.totals_line = totals ? row->line : 0;
    if (totals && settings->drop_totals == SF_YES) {
        tally(&tallies[SF_DROPPED_TOTALS], 1, row->line);
        return false;
    }
    if (settings->pad_short_rows && row->count < rows->names.count)
        tally(&tallies[SF_KEPT_SHORT_ROW], 1, row->line);
    else if (!fits(rows, row) && refuse_length(rows, row, error))
        return false;
    if (row->hashed && !settings->drop_comments) tally(&tallies[SF_KEPT_HASHED_ROW], 1, row->line);
    if (repeats_header(rows, row)) tally(&tallies[SF_KEPT_HEADER_COPY], 1, row->line);
    return true;
}

/* Empty rows among the others are rows whose values are missing. Those below the last are what a
 * spreadsheet adds for cells that were once in use. */
static void settle_empty_rows(sf_csv_rows *rows)
{
    const sf_answer drop = rows->file->settings.drop_empty_rows;
    const bool kept = drop ? drop == SF_NO : !rows->ended;
    const sf_line_tally empty = rows->undecided;
    tally(&rows->lines.tallies[kept ? SF_KEPT_EMPTY_ROW : SF_DROPPED_EMPTY_ROW], empty.count,
          empty.first_line);
    rows->empty_rows_due = kept ? empty.count : 0;
    rows->empty_row.line = empty.first_line;
    rows->undecided.count = 0;
}

/* Reads up to the next row that holds anything, or to the end. */
static void read_ahead(sf_csv_rows *rows, sf_error *error)
{
    for (const sf_csv_record *row;
         !rows->held && (row = sf_csv_records_next(rows->records, error));) {
        pass_blank_lines(rows, row->line - 1);
        rows->last_line = row->last_line;
        if (admit(rows, row, error)) rows->held = row;
    }
    rows->ended = !rows->held;
    if (rows->ended) pass_blank_lines(rows, sf_csv_records_line_count(rows->records));
    if (rows->undecided.count) settle_empty_rows(rows);
}

const sf_csv_record *sf_csv_rows_next(sf_csv_rows *rows, sf_error *error)
{
    if (!rows->held && !rows->ended) read_ahead(rows, error);
    if (error->status) return NULL;
    if (rows->empty_rows_due) {
        rows->empty_rows_due--;
        return &rows->empty_row;
    }
    const sf_csv_record *row = rows->held;
    rows->held = NULL;
    return row;
}

static bool has_rows_due(const sf_csv_rows *rows)
{
    return rows->held || rows->empty_rows_due;
}

bool sf_csv_rows_are_done(const sf_csv_rows *rows, uint64_t limit)
{
    return !has_rows_due(rows) && (rows->ended || sf_csv_rows_offset(rows) >= limit);
}

/* Whether `admit` would take a row of the block, and have nothing to say about it. */
static bool is_ordinary(const sf_csv_rows *rows, size_t row, size_t name_length)
{
    const sf_csv_block *block = &rows->block;
    size_t length = 0;
    for (size_t c = rows->names.count; c < block->cell_count && !length; c++)
        sf_csv_block_peek(block, row, c, &length);
    if (length) return false;

    const char *cell = NULL, *name = rows->names.items[0];
    for (size_t c = 0; c < rows->names.count && !length; c++)
        cell = sf_csv_block_peek(block, row, c, &length);
    if (!length || *cell == '#' || is_totals_word(cell, length)) return false;
    return length != name_length || *cell != *name || memcmp(cell, name, length) != 0;
}

/* An unusual quote may have another meaning too. One in the first name would hide a copy of the
 * header. */
static bool has_plain_quotes(const sf_csv_rows *rows)
{
    const char quote = rows->block.quote;
    return !quote || ((quote == '"' || quote == '\'') && quote != rows->block.separator &&
                      !strchr(rows->names.items[0], quote));
}

static bool may_take_block(const sf_csv_rows *rows)
{
    const bool is_in_table = rows->last_line == sf_csv_records_line_count(rows->records);
    return is_in_table && !has_rows_due(rows) && rows->block.cell_count >= rows->names.count &&
           has_plain_quotes(rows);
}

const sf_csv_block *sf_csv_rows_next_block(sf_csv_rows *rows, uint64_t limit)
{
    if (!may_take_block(rows)) return NULL;
    sf_stream *stream = sf_csv_records_stream(rows->records);
    sf_csv_block_cut(&rows->block, stream, limit - sf_stream_offset(stream));
    const size_t name_length = strlen(rows->names.items[0]);
    size_t count = 0;
    while (count < rows->block.row_count && is_ordinary(rows, count, name_length)) count++;
    const uint64_t lines = sf_csv_block_take(&rows->block, count, stream);
    if (count == 0) return NULL;

    sf_csv_records_pass_lines(rows->records, lines);
    rows->block_line = rows->last_line + 1;
    rows->last_line += lines;
    rows->lines.has_values = true;
    rows->lines.totals_line = 0;
    return &rows->block;
}
