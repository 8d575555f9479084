#include "ingest/csv/source.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "core/memory.h"
#include "core/text.h"

enum { STRETCH = 1 << 16 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct sf_stream {
    const char *encoding;
    FILE *file;
    int cause; /* of a failed read */
    bool is_gzip, in_member, is_damaged;
    z_stream inflater; /* its input is what is left of `stored` */
    unsigned char stored[STRETCH];
    iconv_t converter;
    bool started;
    const char *fault; /* what follows the text that was last returned */
    size_t pending;    /* bytes of `raw` that are not converted yet */
    char raw[STRETCH], text[STRETCH + 1];
};

static sf_status spool(int input, sf_csv_source *source, sf_error *error)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    char *path = sf_format("%s/shardfit-XXXXXX", folder), bytes[STRETCH];
    source->spool = mkstemp(path);
    bool written = source->spool >= 0 && unlink(path) == 0;
    ssize_t count = 0;
    while (written && (count = read(input, bytes, sizeof bytes)) > 0) {
        errno = ENOSPC; /* what a short write means */
        written = write(source->spool, bytes, (size_t)count) == count;
        source->bytes += (uint64_t)count;
    }
    if (!written)
        sf_fail(error, SF_FAILED, "cannot copy %s to %s: %s; set TMPDIR to a folder with room",
                source->name, folder, strerror(errno));
    if (count < 0) sf_fail(error, SF_INVALID, "cannot read %s: %s", source->name, strerror(errno));
    free(path);
    return error->status;
}

sf_status sf_csv_source_open(const char *path, const char *encoding, sf_csv_source *source,
                             sf_error *error)
{
    const bool standard = strcmp(path, "-") == 0;
    *source = (sf_csv_source){standard ? "standard input" : path, encoding, .spool = -1};
    if (standard) return spool(STDIN_FILENO, source, error);

    struct stat status;
    const int input = open(path, O_RDONLY | O_CLOEXEC);
    if (input < 0 || fstat(input, &status)) {
        sf_fail(error, SF_INVALID, "cannot open %s: %s", path, strerror(errno));
    } else if (S_ISREG(status.st_mode)) {
        source->bytes = (uint64_t)status.st_size;
        source->modified = status.st_mtim;
    } else {
        spool(input, source, error);
    }
    if (input >= 0) close(input);
    return error->status;
}

void sf_csv_source_close(sf_csv_source *source)
{
    if (source->spool >= 0) close(source->spool);
    source->spool = -1;
}

sf_status sf_csv_source_check_unchanged(const sf_csv_source *source, sf_error *error)
{
    struct stat status;
    if (source->spool >= 0 ||
        (stat(source->name, &status) == 0 && (uint64_t)status.st_size == source->bytes &&
         status.st_mtim.tv_sec == source->modified.tv_sec &&
         status.st_mtim.tv_nsec == source->modified.tv_nsec))
        return SF_OK;
    return sf_fail(error, SF_INVALID, "%s changed while it was read; import it when it is whole",
                   source->name);
}

/* Returns how many stored bytes are at hand. */
static size_t refill(sf_stream *stream)
{
    if (stream->inflater.avail_in == 0 && !ferror(stream->file)) {
        stream->inflater.next_in = stream->stored;
        stream->inflater.avail_in = (uInt)fread(stream->stored, 1, STRETCH, stream->file);
        if (ferror(stream->file)) stream->cause = errno;
    }
    return stream->inflater.avail_in;
}

sf_stream *sf_stream_open(const sf_csv_source *source, sf_error *error)
{
    iconv_t converter = iconv_open("UTF-8", source->encoding);
    if ((intptr_t)converter == -1) {
        sf_fail(error, SF_INVALID, "there is no encoding '%s'; 'iconv --list' names them",
                source->encoding);
        return NULL;
    }
    sf_stream *stream = sf_alloc(1, sizeof *stream);
    stream->encoding = source->encoding;
    stream->converter = converter;
    if (source->spool < 0)
        stream->file = fopen(source->name, "rbe");
    else if (lseek(source->spool, 0, SEEK_SET) == 0)
        stream->file = fdopen(dup(source->spool), "rb");
    if (inflateInit2(&stream->inflater, MAX_WBITS + 16) != Z_OK) sf_allocated(NULL);
    if (stream->file) {
        stream->is_gzip =
            refill(stream) >= 2 && stream->stored[0] == 0x1f && stream->stored[1] == 0x8b;
        return stream;
    }
    sf_fail(error, SF_INVALID, "cannot open %s: %s", source->name, strerror(errno));
    sf_stream_close(stream);
    return NULL;
}

void sf_stream_close(sf_stream *stream)
{
    if (!stream) return;
    if (stream->file) fclose(stream->file);
    inflateEnd(&stream->inflater);
    iconv_close(stream->converter);
    free(stream);
}

/* Moves some stored bytes to the inflater's output, and returns false if they are damaged. Only
 * zeros may lie between and after gzip members; gzread would drop anything else in silence. */
static bool unpack(sf_stream *stream)
{
    z_stream *z = &stream->inflater;
    if (!stream->is_gzip) {
        const uInt count = z->avail_in < z->avail_out ? z->avail_in : z->avail_out;
        z->next_out = mempcpy(z->next_out, z->next_in, count);
        z->next_in += count, z->avail_in -= count, z->avail_out -= count;
        return true;
    }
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

/* Returns whether there are bytes left to convert. */
static bool read_raw(sf_stream *stream, bool *ended, sf_error *error)
{
    z_stream *z = &stream->inflater;
    const size_t room = STRETCH - stream->pending;
    z->next_out = (unsigned char *)stream->raw + stream->pending;
    z->avail_out = (uInt)room;
    while (!stream->is_damaged && z->avail_out > 0 && refill(stream) > 0)
        stream->is_damaged = !unpack(stream);
    *ended = z->avail_out == room;
    stream->pending += room - z->avail_out;
    if (stream->cause)
        sf_fail(error, SF_FAILED, "cannot read the rest of the file: %s", strerror(stream->cause));
    else if (*ended && room > 0 && stream->in_member)
        sf_fail(error, SF_INVALID, "the gzip data is %s", gzip_fault(stream));
    return !error->status && stream->pending > 0;
}

const char *sf_stream_read(sf_stream *stream, sf_error *error)
{
    if (stream->fault) {
        sf_fail(error, SF_INVALID,
                "%s is not %s text; remove it, or name the file's encoding, as in --encoding "
                "windows-1252 or --encoding UTF-16",
                stream->fault, stream->encoding);
        return NULL;
    }
    bool ended;
    if (!read_raw(stream, &ended, error)) return NULL;

    char *from = stream->raw, *to = stream->text;
    size_t room = STRETCH;
    if (iconv(stream->converter, &from, &stream->pending, &to, &room) == (size_t)-1 &&
        (errno == EILSEQ || (errno == EINVAL && ended)))
        stream->fault = "a byte";
    memmove(stream->raw, from, stream->pending);
    *to = '\0';
    /* A zero byte is valid UTF-8, but no text holds one, and it would cut a cell short. */
    if (stream->text + strlen(stream->text) != to) stream->fault = "a zero byte";

    const size_t mark = strlen(BYTE_ORDER_MARK);
    const bool marked = !stream->started && strncmp(stream->text, BYTE_ORDER_MARK, mark) == 0;
    stream->started = true;
    return stream->text + (marked ? mark : 0);
}

uint64_t sf_stream_offset(const sf_stream *stream)
{
    return (uint64_t)ftello(stream->file) - stream->inflater.avail_in;
}
