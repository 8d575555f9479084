/* One reading of a source, plain or gzip and in any encoding, as UTF-8 text. */
#ifndef SF_INGEST_CSV_STREAM_H
#define SF_INGEST_CSV_STREAM_H

#include "ingest/csv/source.h"

/* So many bytes before and after the unread text may be read too. */
enum { SF_STREAM_SLACK = 2048 };

typedef struct sf_stream sf_stream;

/* The text that is at hand. Its reader moves `next` on, and may change what it has passed. The
 * first zero byte is the one at `end`. */
typedef struct {
    char *next, *end;
} sf_unread;

/* Null on failure. Any number of streams may read a source at once. */
sf_stream *sf_stream_open(const sf_csv_source *source, sf_error *error);
void sf_stream_close(sf_stream *stream);

/* Valid as long as the stream. */
sf_unread *sf_stream_unread(sf_stream *stream);

/* Returns how many bytes are unread. They are at least `wanted`, unless the text ends or has a
 * fault before that. They may have moved. */
size_t sf_stream_fill(sf_stream *stream, size_t wanted);

/* Once no text is left, gives the fault that ended it, if one did. The message leaves the place to
 * the caller. */
sf_status sf_stream_check_end(const sf_stream *stream, sf_error *error);

/* Copies stored bytes as they are, and returns how many it could get. */
size_t sf_stream_peek(const sf_stream *stream, uint64_t offset, char *bytes, size_t count);

/* Only in a source that is_plain. */
void sf_stream_seek(sf_stream *stream, uint64_t offset);

/* Where in the source's bytes the unread text starts; exact if the source is_plain. */
uint64_t sf_stream_offset(const sf_stream *stream);

#endif
