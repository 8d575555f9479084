/* Unicode can write one text in several ways: é is one code point, or e and an accent. Texts are
 * compared in the composed form, NFC. Bytes that are no UTF-8 stay as they are. */
#ifndef SF_CORE_UNICODE_H
#define SF_CORE_UNICODE_H

#include <stdbool.h>
#include <stddef.h>

/* The composed form for the caller to free, or null if it is the text itself. In most scripts, text
 * that is composed already costs one quick scan. */
char *sf_unicode_recompose(const char *text, size_t length);

/* The composed form in any case. The caller frees it. */
char *sf_unicode_compose(const char *text);

/* The decomposed form, NFD. The caller frees it. */
char *sf_unicode_decompose(const char *text);

/* The bytes at the start of `text` that are whole characters of UTF-8, none of them a zero. */
size_t sf_unicode_valid_length(const char *text, size_t length);

bool sf_unicode_is_ascii(const char *text);
bool sf_unicode_same(const char *a, const char *b);

/* A key that texts share if they differ only in case, spaces and full stops. The caller frees it.
 */
char *sf_unicode_loosen(const char *text);

#endif
