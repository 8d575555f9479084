#include "show/tidy/csv.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "core/memory.h"

/* That a thread spells at a time. */
enum { PIECE_CELLS = 1 << 15 };

typedef struct {
    sf_buffer text;
    size_t guarded;
    bool is_terminal;
} piece;

static bool looks_like_number(const char *text)
{
    return !text[strspn(text, "+-.0123456789eE")] && sf_parse_double(text, &(double){0});
}

/* A spreadsheet looks past white space, and does no harm with a plain number. */
static bool looks_like_formula(const char *text)
{
    const char *first = text + strspn(text, " \t\r\n");
    if (!*first || !strchr("=+-@", *first)) return *text == '\t' || *text == '\r';
    return !looks_like_number(text);
}

static void put_text(piece *self, const char *text)
{
    char *printable = self->is_terminal ? sf_text_printable(text) : NULL;
    const bool is_guarded = looks_like_formula(text);
    const char *rest = printable ? printable : text;
    /* Spreadsheets split at semicolons and tabs too, and can be told to keep "007" as text. */
    const bool is_quoted = is_guarded || strpbrk(rest, ",;\t\"\r\n#") || looks_like_number(text);
    self->guarded += is_guarded;
    if (is_quoted) sf_buffer_put_words(&self->text, is_guarded ? "\"'" : "\"");
    for (const char *quote; (quote = strchr(rest, '"')); rest = quote + 1) {
        sf_buffer_put(&self->text, rest, (size_t)(quote - rest));
        sf_buffer_put_words(&self->text, "\"\"");
    }
    sf_buffer_put_words(&self->text, rest);
    if (is_quoted) sf_buffer_put_words(&self->text, "\"");
    free(printable);
}

static void put_cell(piece *self, const sf_tidy_column *column, sf_tidy_cell cell)
{
    if (cell.kind == SF_TEXTS) {
        put_text(self, cell.text);
        return;
    }
    char number[SF_SPELLING_BYTES];
    sf_buffer_put(&self->text, number, sf_tidy_spell(column, cell, number));
}

static void put_rows(piece *self, const sf_tidy *table, size_t first, size_t end)
{
    for (size_t row = first; row < end; row++) {
        const sf_places places = sf_tidy_places(table, row);
        const size_t start = self->text.size;
        for (size_t c = 0; c < table->column_count; c++) {
            if (c) sf_buffer_put(&self->text, ",", 1);
            put_cell(self, &table->columns[c], sf_tidy_cell_at(table, &table->columns[c], &places));
        }
        /* Readers pass over an empty line. */
        sf_buffer_put_words(&self->text, self->text.size == start ? "\"\"\n" : "\n");
    }
}

/* Returns how many of its texts were guarded. */
static size_t flush_piece(FILE *stream, piece *self)
{
    const size_t guarded = self->guarded;
    if (self->text.size) fwrite(self->text.data, 1, self->text.size, stream);
    self->text.size = self->guarded = 0;
    return guarded;
}

static size_t write_header(FILE *stream, const sf_tidy *table)
{
    piece header = {.is_terminal = isatty(fileno(stream))};
    for (size_t c = 0; c < table->column_count; c++) {
        put_text(&header, table->columns[c].name);
        sf_buffer_put_words(&header.text, c + 1 < table->column_count ? "," : "\n");
    }
    const size_t guarded = flush_piece(stream, &header);
    free(header.text.data);
    return guarded;
}

static size_t write_rows(FILE *stream, const sf_tidy *table, size_t begin, size_t end)
{
    const size_t step = PIECE_CELLS / sf_max(table->column_count, 1) + 1;
    size_t guarded = 0;
#pragma omp parallel if (end - begin > step)
    {
        piece own = {.is_terminal = isatty(fileno(stream))};
#pragma omp for ordered schedule(dynamic)
        for (size_t first = begin; first < end; first += step) {
            put_rows(&own, table, first, sf_min(first + step, end));
#pragma omp ordered
            guarded += flush_piece(stream, &own);
        }
        free(own.text.data);
    }
    return guarded;
}

static size_t place_count(const sf_tidy *table)
{
    return sf_tidy_rows(table) == 0 ? 0 : table->axis_count ? table->extents.at[0] : 1;
}

/* Writes one step of the first axis from `first`, and returns how many texts it guarded. */
static size_t write_step(FILE *stream, const sf_tidy *table, size_t first, sf_error *error)
{
    const size_t places = place_count(table);
    if (first >= places) return 0;
    const size_t count = sf_min(sf_tidy_step(table), places - first),
                 inner = sf_tidy_rows(table) / places;
    if (sf_tidy_fetch(table, first, count, error)) return 0;
    return write_rows(stream, table, first * inner, (first + count) * inner);
}

static void log_guarded(size_t guarded)
{
    if (guarded)
        sf_log("%zu text%s a leading apostrophe, so that a spreadsheet runs no formula", guarded,
               guarded == 1 ? " has" : "s have");
}

sf_status sf_csv_write(FILE *stream, const sf_tidy *table, sf_error *error)
{
    size_t guarded = write_header(stream, table);
    for (size_t first = 0; first < place_count(table) && !error->status && !ferror(stream);
         first += sf_tidy_step(table))
        guarded += write_step(stream, table, first, error);
    log_guarded(guarded);
    return error->status;
}

/* Collective. Each rank takes one step. Rank 0 writes its own, and then those of the others. */
static size_t write_round(const sf_team *team, FILE *stream, const sf_tidy *table, size_t first,
                          sf_error *error)
{
    char *text = NULL;
    size_t bytes = 0, *starts = sf_alloc(team->size + 1, sizeof *starts);
    FILE *own = stream ? stream : sf_allocated(open_memstream(&text, &bytes));
    const size_t guarded = write_step(own, table, first + team->rank * sf_tidy_step(table), error);
    if (!stream && (ferror(own) | fclose(own))) sf_fail(error, SF_FAILED, "out of memory");
    for (size_t rank = 1; rank <= team->size; rank++) starts[rank] = bytes;
    char *others = sf_team_exchange(team, text, 1, starts, &bytes);
    if (stream) fwrite(others, 1, bytes, stream);
    free(others);
    free(starts);
    free(text);
    return guarded;
}

sf_status sf_csv_write_together(const sf_team *team, FILE *stream, const sf_tidy *table,
                                sf_error *error)
{
    int64_t guarded = stream ? (int64_t)write_header(stream, table) : 0, failures = 0;
    for (size_t first = 0; first < place_count(table) && !failures;
         first += team->size * sf_tidy_step(table)) {
        guarded += (int64_t)write_round(team, stream, table, first, error);
        failures = error->status || (stream && ferror(stream));
        sf_team_sum(team, &failures, 1);
    }
    sf_team_sum(team, &guarded, 1);
    log_guarded((size_t)guarded);
    return sf_team_agree(team, error);
}
