#include "ingest/csv/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "core/memory.h"
#include "core/unicode.h"

enum { STRETCH = 1 << 17, LONGEST_CHARACTER = 4 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct sf_stream {
    const sf_csv_source *source;
    int file;
    uint64_t offset; /* of the next stored byte to read */
    sf_error fault;  /* what follows the text */
    bool started, ended;

    bool in_member, is_damaged;
    z_stream inflater; /* its input is what is left of `stored` */
    unsigned char *stored;

    iconv_t converter;
    char *raw;      /* [STRETCH] */
    size_t pending; /* its bytes that are not text yet */

    char *buffer;
    size_t capacity; /* between its slacks */
    sf_unread unread;
};

sf_stream *sf_stream_open(const sf_csv_source *source, sf_error *error)
{
    iconv_t converter = source->is_utf8 ? NULL : iconv_open("UTF-8", source->encoding);
    if ((intptr_t)converter == -1) {
        sf_fail(error, SF_INVALID, "there is no encoding '%s'; 'iconv --list' names them",
                source->encoding);
        return NULL;
    }
    sf_stream *stream = sf_alloc(1, sizeof *stream);
    stream->source = source;
    stream->converter = converter;
    stream->raw = sf_resize(NULL, STRETCH, 1);
    stream->buffer = sf_alloc(2, SF_STREAM_SLACK);
    stream->unread.next = stream->unread.end = stream->buffer + SF_STREAM_SLACK;
    if (source->is_gzip) {
        stream->stored = sf_resize(NULL, STRETCH, 1);
        if (inflateInit2(&stream->inflater, MAX_WBITS + 16) != Z_OK) sf_allocated(NULL);
    }
    stream->file =
        source->spool < 0 ? open(source->name, O_RDONLY | O_CLOEXEC) : dup(source->spool);
    if (stream->file >= 0) return stream;
    sf_fail(error, SF_INVALID, "cannot open %s: %s", source->name, strerror(errno));
    sf_stream_close(stream);
    return NULL;
}

void sf_stream_close(sf_stream *stream)
{
    if (!stream) return;
    if (stream->file >= 0) close(stream->file);
    if (stream->stored) inflateEnd(&stream->inflater);
    if (stream->converter) iconv_close(stream->converter);
    free(stream->stored);
    free(stream->raw);
    free(stream->buffer);
    free(stream);
}

static size_t read_stored(sf_stream *stream, void *bytes, size_t room)
{
    const ssize_t count = pread(stream->file, bytes, room, (off_t)stream->offset);
    if (count < 0) {
        sf_fail(&stream->fault, SF_FAILED, "cannot read the rest of the file: %s", strerror(errno));
        return 0;
    }
    stream->offset += (uint64_t)count;
    return (size_t)count;
}

/* Returns how many stored bytes are at hand. */
static size_t refill(sf_stream *stream)
{
    if (stream->inflater.avail_in == 0) {
        stream->inflater.next_in = stream->stored;
        stream->inflater.avail_in = (uInt)read_stored(stream, stream->stored, STRETCH);
    }
    return stream->inflater.avail_in;
}

/* Moves some stored bytes to the inflater's output, and returns false if they are damaged. Only
 * zeros may lie between and after gzip members; gzread would drop anything else in silence. */
static bool unpack(sf_stream *stream)
{
    z_stream *z = &stream->inflater;
    while (!stream->in_member && z->avail_in > 0 && *z->next_in == 0) z->next_in++, z->avail_in--;
    if (z->avail_in == 0) return true;
    const int code = inflate(z, Z_NO_FLUSH);
    stream->in_member = code != Z_STREAM_END;
    return code == Z_OK || (code == Z_STREAM_END && inflateReset(z) == Z_OK);
}

/* The inflater counts the bytes of the current member, whose first two must be gzip's mark. */
static const char *gzip_fault(const sf_stream *stream)
{
    const bool has_mark = stream->inflater.total_in > (stream->is_damaged ? 2 : 1);
    if (!has_mark) return "whole, but other data follows it; remove what was appended";
    return stream->is_damaged ? "damaged; fetch the file again" : "cut short; fetch the file again";
}

/* The next bytes of text in the source's encoding. Returns 0 at the end. */
static size_t read_raw(sf_stream *stream, char *bytes, size_t room)
{
    if (!stream->source->is_gzip) return read_stored(stream, bytes, room);
    z_stream *z = &stream->inflater;
    z->next_out = (unsigned char *)bytes;
    z->avail_out = (uInt)room;
    while (!stream->is_damaged && z->avail_out > 0 && refill(stream) > 0)
        stream->is_damaged = !unpack(stream);
    if (z->avail_out == room && room > 0 && stream->in_member)
        sf_fail(&stream->fault, SF_INVALID, "the gzip data is %s", gzip_fault(stream));
    return room - z->avail_out;
}

static void refuse_byte(sf_stream *stream, const char *byte)
{
    sf_fail(&stream->fault, SF_INVALID,
            "%s is not %s text; remove it, or name the file's encoding, as in --encoding "
            "windows-1252 or --encoding UTF-16",
            byte, stream->source->encoding);
}

/* These two put up to STRETCH bytes at `text`, and return their number. */
static size_t read_utf8(sf_stream *stream, char *text)
{
    memcpy(text, stream->raw, stream->pending);
    const size_t added = read_raw(stream, text + stream->pending, STRETCH - stream->pending);
    const size_t count = stream->pending + added, valid = sf_unicode_valid_length(text, count);
    stream->pending = count - valid;
    stream->ended = added == 0;
    /* A few bytes at the end may be the start of a character. */
    if (stream->pending >= (stream->ended ? 1 : LONGEST_CHARACTER))
        refuse_byte(stream, text[valid] ? "a byte" : "a zero byte");
    else
        memcpy(stream->raw, text + valid, stream->pending);
    return valid;
}

static size_t read_converted(sf_stream *stream, char *text)
{
    const size_t space = STRETCH - stream->pending;
    const size_t added = read_raw(stream, stream->raw + stream->pending, space);
    stream->pending += added;
    char *from = stream->raw, *to = text;
    size_t room = STRETCH;
    const bool refused =
        iconv(stream->converter, &from, &stream->pending, &to, &room) == (size_t)-1 &&
        (errno == EILSEQ || (errno == EINVAL && added == 0 && space > 0));
    memmove(stream->raw, from, stream->pending);
    stream->ended = added == 0 && stream->pending == 0;

    const size_t length = strnlen(text, STRETCH - room);
    if (length < STRETCH - room) refuse_byte(stream, "a zero byte");
    if (refused) refuse_byte(stream, "a byte");
    return length;
}

/* Moves the unread text to the start of a buffer that has room for `bytes` in all. */
static void make_room(sf_stream *stream, size_t bytes)
{
    sf_unread *unread = &stream->unread;
    const size_t length = (size_t)(unread->end - unread->next);
    memmove(stream->buffer + SF_STREAM_SLACK, unread->next, length);
    if (bytes > stream->capacity) {
        stream->capacity = bytes + bytes / 2;
        stream->buffer = sf_resize(stream->buffer, stream->capacity + 2UL * SF_STREAM_SLACK, 1);
    }
    unread->next = stream->buffer + SF_STREAM_SLACK;
    unread->end = unread->next + length;
}

static bool has_more(const sf_stream *stream)
{
    return !stream->ended && !stream->fault.status;
}

size_t sf_stream_fill(sf_stream *stream, size_t wanted)
{
    sf_unread *unread = &stream->unread;
    while ((size_t)(unread->end - unread->next) < wanted && has_more(stream)) {
        if (unread->next != stream->buffer + SF_STREAM_SLACK || stream->capacity < wanted + STRETCH)
            make_room(stream, wanted + STRETCH);
        unread->end += (stream->converter ? read_converted : read_utf8)(stream, unread->end);
        *unread->end = '\0';
        const size_t mark = strlen(BYTE_ORDER_MARK);
        if (!stream->started && strncmp(unread->next, BYTE_ORDER_MARK, mark) == 0)
            unread->next += mark;
        stream->started = true;
    }
    return (size_t)(unread->end - unread->next);
}

sf_unread *sf_stream_unread(sf_stream *stream)
{
    return &stream->unread;
}

sf_status sf_stream_check_end(const sf_stream *stream, sf_error *error)
{
    if (!stream->fault.status) return error->status;
    return sf_fail(error, stream->fault.status, "%s", stream->fault.message);
}

size_t sf_stream_peek(const sf_stream *stream, uint64_t offset, char *bytes, size_t count)
{
    const ssize_t copied = pread(stream->file, bytes, count, (off_t)offset);
    return copied < 0 ? 0 : (size_t)copied;
}

void sf_stream_seek(sf_stream *stream, uint64_t offset)
{
    stream->offset = offset;
    stream->fault.status = SF_OK;
    stream->started = true;
    stream->ended = false;
    stream->pending = 0;
    stream->unread.next = stream->unread.end;
}

uint64_t sf_stream_offset(const sf_stream *stream)
{
    if (!sf_csv_source_is_plain(stream->source)) return stream->offset - stream->inflater.avail_in;
    return stream->offset - stream->pending - (uint64_t)(stream->unread.end - stream->unread.next);
}
