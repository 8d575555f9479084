#include "export/c/syntax.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/decimal.h"
#include "core/memory.h"

enum { LINE_BYTES = 100 };

static SF_PRINTF(1, 0) char *format_list(const char *format, va_list arguments)
{
    char *text;
    return sf_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

void sf_c_put(sf_buffer *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    sf_buffer_put_words(source, text);
    free(text);
}

void sf_c_put_part(sf_buffer *source, sf_buffer *part)
{
    if (part->size) sf_buffer_put(source, part->data, part->size);
    free(part->data);
    *part = (sf_buffer){0};
}

sf_c_constant sf_c_double(double value)
{
    if (isnan(value)) return (sf_c_constant){"NAN"};
    if (isinf(value)) return value > 0 ? (sf_c_constant){"INFINITY"} : (sf_c_constant){"-INFINITY"};
    sf_c_constant constant;
    const size_t length = sf_decimal_of_double(value, constant.text);
    if (!strpbrk(constant.text, ".e")) memcpy(constant.text + length, ".0", sizeof ".0");
    return constant;
}

char *sf_c_string(const char *text)
{
    sf_buffer literal = {0};
    sf_buffer_put_words(&literal, "\"");
    for (const char *next = text; *next; next++) {
        const bool marks_comment =
            *next == '*' && (next[1] == '/' || (next > text && next[-1] == '/'));
        const bool is_plain = *next >= ' ' && *next <= '~' && !strchr("\"\\?", *next);
        if (is_plain && !marks_comment)
            sf_buffer_put(&literal, next, 1);
        else if (*next == '"')
            sf_buffer_put_words(&literal, "\\\"");
        else
            sf_c_put(&literal, "\\%03o", (unsigned char)*next);
    }
    sf_buffer_put_text(&literal, "\"");
    return literal.data;
}

void sf_c_put_name(sf_buffer *source, const char *name, const char *units)
{
    char *literal = sf_c_string(name), *remark = units && *units ? sf_c_string(units) : NULL;
    if (remark)
        sf_c_put(source, "    %s, /* in %s */\n", literal, remark);
    else
        sf_c_put(source, "    %s,\n", literal);
    free(remark);
    free(literal);
}

static bool is_just_open(const sf_buffer *source)
{
    return source->data[source->size - 1] == '{';
}

void sf_c_item(sf_buffer *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *item = format_list(format, arguments);
    va_end(arguments);
    const char *line = memrchr(source->data, '\n', source->size);
    const size_t used = source->size - (line ? (size_t)(line - source->data) : 0);
    const bool wraps = is_just_open(source) || used + strlen(item) + 1 > LINE_BYTES;
    sf_buffer_put_words(source, wraps ? "\n    " : " ");
    sf_buffer_put_words(source, item);
    sf_buffer_put_words(source, ",");
    free(item);
}

void sf_c_close(sf_buffer *source)
{
    sf_buffer_put_words(source, is_just_open(source) ? "0};\n" : "\n};\n");
}

void sf_c_put_doubles(sf_buffer *source, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) sf_c_item(source, "%s", sf_c_double(values[i]).text);
    sf_c_close(source);
}
