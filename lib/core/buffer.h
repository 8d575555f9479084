/* Values packed into bytes, to travel between ranks of one build. Never stored. */
#ifndef SF_CORE_BUFFER_H
#define SF_CORE_BUFFER_H

#include <stddef.h>

/* Starts as {0}; free `data` afterwards. */
typedef struct {
    char *data;
    size_t size, capacity;
} sf_buffer;

void sf_buffer_put(sf_buffer *buffer, const void *data, size_t bytes);
void sf_buffer_put_text(sf_buffer *buffer, const char *text);

/* These read what the two above wrote, and advance `*cursor`. */
void sf_buffer_get(const char **cursor, void *data, size_t bytes);
const char *sf_buffer_get_text(const char **cursor);

/* Without the terminating zero, for building up a longer text. */
void sf_buffer_put_words(sf_buffer *buffer, const char *words);

#endif
