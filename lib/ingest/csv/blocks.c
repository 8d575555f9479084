#include "ingest/csv/blocks.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* A window and its marks should stay in the cache, and yet hold enough rows of a wide table. */
enum {
    SMALLEST_WINDOW = 64,
    USUAL_WINDOW = 1 << 16,
    WINDOW_PER_COLUMN = 512,
    LARGEST_WINDOW = 1 << 24
};

static size_t usual_window(const sf_csv_block *block)
{
    return sf_min(sf_max(USUAL_WINDOW, block->cell_count * WINDOW_PER_COLUMN), LARGEST_WINDOW);
}

sf_csv_block sf_csv_block_create(const sf_kernels *kernels, const sf_csv_syntax *syntax,
                                 size_t cell_count)
{
    return (sf_csv_block){kernels, syntax->separator, syntax->quote, cell_count,
                          .window = USUAL_WINDOW};
}

void sf_csv_block_destroy(sf_csv_block *block)
{
    if (block->capacity) free(block->marks.cell_ends - 1);
    free(block->marks.row_ends);
    free(block->marks.breaks);
}

static void reserve(sf_csv_block *block, size_t bytes)
{
    if (bytes <= block->capacity) return;
    sf_csv_block_destroy(block);
    block->capacity = bytes;
    block->marks.row_ends = sf_resize(NULL, bytes + SF_CSV_SLACK, sizeof(uint32_t));
    block->marks.breaks = sf_resize(NULL, bytes + SF_CSV_SLACK, sizeof(uint32_t));
    uint32_t *ends = sf_resize(NULL, 1 + bytes + SF_CSV_SLACK, sizeof *ends);
    *ends = UINT32_MAX; /* every cell starts one byte after the end of another */
    block->marks.cell_ends = ends + 1;
}

/* The end of the cell before the row, and then those of its own. */
static const uint32_t *ends_of(const sf_csv_block *block, size_t row)
{
    return block->marks.cell_ends - 1 + row * block->cell_count;
}

static uint32_t start_of(const sf_csv_block *block, size_t row)
{
    return *ends_of(block, row) + 1;
}

/* A cell past the limit is refused elsewhere, and a run of spaces is a single separator. */
static bool has_odd_cell(const sf_csv_block *block, size_t row)
{
    const uint32_t *ends = ends_of(block, row);
    for (size_t c = 0; c < block->cell_count; c++) {
        const uint32_t start = ends[c] + 1;
        if (ends[c + 1] - start >= SF_CSV_MAX_CELL) return true;
        if (block->separator == ' ' && (unsigned char)block->text[start] <= ' ') return true;
    }
    return false;
}

static size_t count_regular_rows(const sf_csv_block *block, uint64_t most)
{
    const sf_csv_marks *marks = &block->marks;
    size_t row = 0;
    for (; row < sf_min(marks->row_count, marks->cell_count / block->cell_count); row++) {
        const uint32_t start = start_of(block, row), length = marks->row_ends[row] - start;
        if (start >= most || *ends_of(block, row + 1) != marks->row_ends[row]) break;
        const bool is_suspect = length >= SF_CSV_MAX_CELL || block->separator == ' ';
        if (is_suspect && has_odd_cell(block, row)) break;
    }
    return row;
}

void sf_csv_block_cut(sf_csv_block *block, sf_stream *stream, uint64_t most)
{
    /* Asking for less than a window spares most copies of the text that is left. */
    for (size_t wanted = block->window / 4;; wanted = block->window *= 2) {
        const size_t length = sf_min(sf_stream_fill(stream, wanted), block->window);
        reserve(block, block->window);
        block->text = sf_stream_unread(stream)->next;
        block->kernels->cut_cells(block->text, length, block->separator, block->quote,
                                  &block->marks);
        if (block->marks.row_count || block->marks.is_cut_short) break;
        if (length < wanted || block->window >= LARGEST_WINDOW) break;
    }
    block->row_count = count_regular_rows(block, most);
}

/* The line feeds inside quotes before a row, given that there are at least `known`. */
static size_t breaks_before(const sf_csv_block *block, size_t row, size_t known)
{
    const sf_csv_marks *marks = &block->marks;
    while (known < marks->break_count && marks->breaks[known] < start_of(block, row)) known++;
    return known;
}

uint64_t sf_csv_block_take(sf_csv_block *block, size_t row_count, sf_stream *stream)
{
    const size_t bytes = start_of(block, row_count);
    /* What follows an irregular row is cut again, so the window shrinks where they are many. */
    const bool interrupted = row_count < block->marks.row_count || block->marks.is_cut_short;
    block->window = interrupted ? sf_max(2 * bytes, SMALLEST_WINDOW) : 2 * block->window;
    block->window = sf_min(block->window, usual_window(block));
    block->row_count = row_count;
    sf_stream_unread(stream)->next += bytes;
    return row_count + breaks_before(block, row_count, 0);
}

void sf_csv_block_lines(const sf_csv_block *block, size_t first, size_t count, uint64_t *lines)
{
    size_t breaks = breaks_before(block, first, 0);
    const uint64_t origin = *lines - breaks;
    for (size_t i = 1; i <= count; i++) {
        breaks = breaks_before(block, first + i, breaks);
        lines[i] = origin + i + breaks;
    }
}

static inline bool may_be_blank(char byte)
{
    return (signed char)byte <= ' ';
}

/* Returns whether the cell was quoted. */
static inline bool strip(const char *text, char quote, uint32_t *start, uint32_t *length)
{
    const uint32_t quoted = text[*start] == quote;
    *start += quoted;
    *length -= 2 * quoted;
    const char *cell = text + *start;
    if (may_be_blank(*cell) || may_be_blank(*(cell + *length - 1))) {
        size_t trimmed = *length;
        *start = (uint32_t)(sf_csv_trim(cell, &trimmed) - text);
        *length = (uint32_t)trimmed;
    }
    return quoted;
}

/* A carriage return outside quotes is always the first half of a line's end. */
static inline uint32_t ends_in_return(const char *text, uint32_t start, uint32_t length)
{
    return (*(text + start + length - 1) == '\r') & (length > 0);
}

const char *sf_csv_block_peek(const sf_csv_block *block, size_t row, size_t column, size_t *length)
{
    const uint32_t *ends = ends_of(block, row) + column;
    uint32_t start = ends[0] + 1, size = ends[1] - start;
    size -= ends_in_return(block->text, start, size);
    if (block->marks.may_need_trimming) strip(block->text, block->quote, &start, &size);
    *length = size;
    return block->text + start;
}

/* Returns the new length. */
static uint32_t undouble(char *cell, uint32_t length, char quote)
{
    char *to = memchr(cell, quote, length);
    if (!to) return length;
    for (const char *from = to; from < cell + length; from += *from == quote ? 2 : 1) *to++ = *from;
    return (uint32_t)(to - cell);
}

void sf_csv_block_fetch(const sf_csv_block *block, size_t first, size_t count, size_t column,
                        sf_csv_cells *cells)
{
    char *text = block->text;
    const char quote = block->quote;
    const size_t stride = block->cell_count;
    const uint32_t *ends = ends_of(block, first) + column;
    uint32_t *restrict starts = cells->starts, *restrict lengths = cells->lengths;
    cells->spans = (sf_spans){text, starts, lengths, count};
    for (size_t i = 0; i < count; i++, ends += stride) {
        starts[i] = ends[0] + 1;
        lengths[i] = ends[1] - starts[i];
    }
    if (column + 1 == stride)
        for (size_t i = 0; i < count; i++)
            lengths[i] -= ends_in_return(text, starts[i], lengths[i]);

    memset(cells->quoted, false, count);
    if (!block->marks.may_need_trimming) return;
    for (size_t i = 0; i < count; i++)
        cells->quoted[i] = strip(text, quote, &starts[i], &lengths[i]);
    if (!block->marks.has_doubled_quotes) return;
    for (size_t i = 0; i < count; i++)
        if (cells->quoted[i]) lengths[i] = undouble(text + starts[i], lengths[i], quote);
}
