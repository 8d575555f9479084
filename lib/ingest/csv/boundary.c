#include "ingest/csv/boundary.h"

#include <string.h>

#include "core/memory.h"

enum { STRETCH = 1 << 16 };

typedef enum { NO_QUOTES, OUTSIDE, INSIDE } quoting;

static bool is_edge(char byte, const sf_csv_syntax *syntax)
{
    return byte == syntax->separator || byte == '\n' || byte == '\r';
}

/* A quote between the edge of a cell and a letter opens that cell, so the number of quotes before
 * it tells where the text starts. Without such a one, quotes may as well stand for inches. */
static quoting quoting_at(const char *text, size_t length, const sf_csv_syntax *syntax)
{
    const char *end = text + length, quote = syntax->quote;
    bool odd = false;
    for (const char *at = text; quote && (at = memchr(at, quote, (size_t)(end - at))); at++) {
        const bool is_inner = at > text && at + 1 < end;
        if (is_inner && is_edge(at[-1], syntax) && !is_edge(at[1], syntax) && at[1] != quote)
            return odd ? INSIDE : OUTSIDE;
        odd = !odd;
    }
    return NO_QUOTES;
}

/* The place after the first end of a line outside quotes, or 0. */
static size_t find_line_start(const char *text, size_t length, char quote, quoting *state)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == quote && *state != NO_QUOTES) *state = *state == INSIDE ? OUTSIDE : INSIDE;
        if (*state != INSIDE && (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')))
            return i + 1;
    }
    return 0;
}

uint64_t sf_boundary_guess(const sf_stream *stream, const sf_csv_syntax *syntax, uint64_t offset,
                           uint64_t limit)
{
    char text[STRETCH + 1];
    quoting state = NO_QUOTES;
    for (uint64_t start = offset - 1; start < limit; start += STRETCH) {
        const size_t count = sf_stream_peek(stream, start, text, sizeof text);
        const size_t length = sf_min(count, STRETCH);
        if (count < sizeof text) text[count] = '\0';
        if (start < offset) state = quoting_at(text, length, syntax);
        const size_t place = find_line_start(text, length, syntax->quote, &state);
        if (place || length < STRETCH) return start + (place ? place : length);
    }
    return limit;
}
