/* The bytes of a file, plain or gzip, as UTF-8 text that can be read more than once. */
#ifndef SF_INGEST_CSV_SOURCE_H
#define SF_INGEST_CSV_SOURCE_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "core/error.h"

typedef struct {
    const char *name;     /* the path, or "standard input" */
    const char *encoding; /* iconv's name for it */
    int spool;            /* a nameless copy of what can be read only once, or -1 */
    uint64_t bytes;
    struct timespec modified;
} sf_csv_source;

/* "-" is standard input. Keeps both strings. Close the source whatever the outcome. */
sf_status sf_csv_source_open(const char *path, const char *encoding, sf_csv_source *source,
                             sf_error *error);
void sf_csv_source_close(sf_csv_source *source);

/* SF_INVALID if the file has been written to since it was opened. */
sf_status sf_csv_source_check_unchanged(const sf_csv_source *source, sf_error *error);

/* One reading from the start. A source has one at a time. */
typedef struct sf_stream sf_stream;

/* Null on failure. */
sf_stream *sf_stream_open(const sf_csv_source *source, sf_error *error);
void sf_stream_close(sf_stream *stream);

/* The next stretch of text, valid until the next call; null at the end or on failure. All that
 * precedes a fault is returned first, and the message leaves the place to the caller. */
const char *sf_stream_read(sf_stream *stream, sf_error *error);

/* How far into the source's bytes the reading is. */
uint64_t sf_stream_offset(const sf_stream *stream);

#endif
