/* Pieces of C source, appended to a buffer. Nothing here is collective. */
#ifndef SF_EXPORT_C_SYNTAX_H
#define SF_EXPORT_C_SYNTAX_H

#include "core/buffer.h"
#include "core/text.h"

/* The files of runtime/, as tools/cmake/Runtime.cmake completes them. */
extern const char sf_c_runtime_prelude[], sf_c_runtime_expressions[], sf_c_runtime_trees[],
    sf_c_runtime_linear[], sf_c_runtime_interface[];

void sf_c_put(sf_buffer *source, const char *format, ...) SF_PRINTF(2, 3);

/* Appends the whole of `part`, and frees it. */
void sf_c_put_part(sf_buffer *source, sf_buffer *part);

/* A constant that has the very bits of the value. */
typedef struct {
    char text[40];
} sf_c_constant;
sf_c_constant sf_c_double(double value);

/* A string literal of ASCII with these bytes, for the caller to free. It has no trigraph, and may
 * also stand in a comment. All text from the data must go through it. */
char *sf_c_string(const char *text);

/* A line in a list of names. `units` may be null. */
void sf_c_put_name(sf_buffer *source, const char *name, const char *units);

/* An array is "TYPE NAME[] = {", items, and the close. One without items gets a zero. */
void sf_c_item(sf_buffer *source, const char *format, ...) SF_PRINTF(2, 3);
void sf_c_close(sf_buffer *source);

/* The items and the close. */
void sf_c_put_doubles(sf_buffer *source, const double *values, size_t count);

#endif
