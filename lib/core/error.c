#include "core/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

sf_status sf_fail(sf_error *error, sf_status status, const char *format, ...)
{
    if (error->status) return error->status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

/* Moves back to the first byte of a UTF-8 character. */
static size_t character_start(const char *text, size_t at)
{
    for (int step = 0; step < 3 && at > 0 && (text[at] & 0xc0) == 0x80; step++) at--;
    return at;
}

static void keep_excerpt(sf_error *error, const char *text, size_t place)
{
    enum { BEFORE = 60, WIDTH = 90 };
    const size_t start = place > BEFORE ? character_start(text, place - BEFORE) : 0;
    size_t end = start + strnlen(text + start, WIDTH);
    if (text[end]) end = character_start(text, end);
    const char *opening = start ? "..." : "";
    snprintf(error->excerpt, sizeof error->excerpt, "%s%.*s%s", opening, (int)(end - start),
             text + start, text[end] ? "..." : "");
    error->caret = strlen(opening) + place - start;
    for (char *next = error->excerpt; *next; next++)
        if (isspace((unsigned char)*next)) *next = ' ';
}

sf_status sf_fail_at(sf_error *error, const char *text, size_t place, const char *format, ...)
{
    if (error->status) return error->status;
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    keep_excerpt(error, text, place);
    return sf_fail(error, SF_INVALID, "%s", message);
}

sf_status sf_error_locate(sf_error *error, const char *format, ...)
{
    if (!error->status) return SF_OK;
    char place[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);

    const sf_error cause = *error;
    error->status = SF_OK;
    return sf_fail(error, cause.status, "%s: %s", place, cause.message);
}
