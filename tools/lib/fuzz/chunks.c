/* The input is a line that describes a chunk, and then its stored bytes. The line is the size of
 * the chunk, and for each filter its number and five options. With no filter the bytes are taken
 * for references to texts, followed by their heap. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "store/heap.h"
#include "table/storage/codecs.h"
#include "table/storage/texts.h"
#include "target.h"

enum { MOST_CHUNK_BYTES = 1 << 16, LINE_BYTES = 256 };

static size_t parse_line(char *line, sf_pipeline *pipeline)
{
    const size_t bytes = strtoul(line, &line, 10) % MOST_CHUNK_BYTES;
    for (pipeline->count = 0; pipeline->count < SF_MOST_CODECS; pipeline->count++) {
        sf_codec_step *step = &pipeline->steps[pipeline->count];
        const int filter = (int)strtol(line, &line, 10);
        if (!sf_codec_name(filter)) break;
        step->codec = (sf_codec)filter;
        for (size_t i = 0; i < SF_CODEC_OPTIONS; i++)
            step->options[i] = (unsigned)strtoul(line, &line, 10);
    }
    return bytes;
}

/* What is accepted must have been written whole, so it cannot depend on what the buffer held. */
static void decode_chunk(const sf_pipeline *pipeline, const char *stored, size_t bytes,
                         size_t chunk_bytes)
{
    char *chunks[2];
    sf_error error = {0};
    for (int i = 0; i < 2; i++) {
        sf_decoder decoder = {0};
        chunks[i] = memset(sf_resize(NULL, chunk_bytes, 1), i, chunk_bytes);
        sf_pipeline_undo(pipeline, 0, &decoder, stored, bytes, chunks[i], chunk_bytes, &error);
        sf_decoder_clear(&decoder);
    }
    if (!error.status && memcmp(chunks[0], chunks[1], chunk_bytes) != 0)
        report("a part of the chunk was left as it was", &error);
    judge(&error);
    free(chunks[0]);
    free(chunks[1]);
}

static void resolve_texts(const char *stored, size_t size, size_t bytes)
{
    sf_open_file file = {memfd_create("heap", 0), .serial = 1, .status.st_size = (off_t)size};
    if (write(file.descriptor, stored, size) != (ssize_t)size) abort();
    const size_t count = sf_min(bytes, size) / SF_HEAP_REFERENCE_BYTES;
    const char **cells = sf_alloc(count, sizeof *cells);
    sf_texts texts = {0};
    sf_requester requester = {.remote_until = bytes % 2 ? SIZE_MAX : 0};
    sf_error error = {0};
    sf_texts_resolve(
        &texts, &requester, &file,
        (sf_text_cells){stored, (char *)cells, SF_HEAP_REFERENCE_BYTES, sizeof *cells, count},
        &error);
    for (size_t i = 0; !error.status && i < count; i++)
        if (cells[i] && strlen(cells[i]) > size) report("a text is longer than its file", &error);
    judge(&error);
    sf_requester_clear(&requester);
    sf_texts_clear(&texts);
    free(cells);
    close(file.descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\n', sf_min(size, LINE_BYTES));
    if (!end) return 0;
    char line[LINE_BYTES] = "";
    const size_t length = (size_t)(end - data);
    memcpy(line, data, length);
    sf_pipeline pipeline;
    const size_t bytes = parse_line(line, &pipeline);
    if (pipeline.count == 0)
        resolve_texts((const char *)end + 1, size - length - 1, bytes);
    else if (bytes > 0)
        decode_chunk(&pipeline, (const char *)end + 1, size - length - 1, bytes);
    return 0;
}
