#include "core/buffer.h"

#include <string.h>

#include "core/memory.h"

void sf_buffer_put(sf_buffer *buffer, const void *data, size_t bytes)
{
    if (bytes == 0) return;
    if (buffer->size + bytes > buffer->capacity) {
        buffer->capacity = 2 * (buffer->size + bytes);
        buffer->data = sf_resize(buffer->data, buffer->capacity, 1);
    }
    memcpy(buffer->data + buffer->size, data, bytes);
    buffer->size += bytes;
}

void sf_buffer_put_text(sf_buffer *buffer, const char *text)
{
    sf_buffer_put(buffer, text, strlen(text) + 1);
}

void sf_buffer_put_words(sf_buffer *buffer, const char *words)
{
    sf_buffer_put(buffer, words, strlen(words));
}

void sf_buffer_get(const char **cursor, void *data, size_t bytes)
{
    memcpy(data, *cursor, bytes);
    *cursor += bytes;
}

const char *sf_buffer_get_text(const char **cursor)
{
    const char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}
