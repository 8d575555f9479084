#include "table/storage/codecs.h"

#include <blosc.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lzf.h>
#include <string.h>
#include <szlib.h>
#include <zstd.h>

#include "table/storage/fletcher.h"
#include "table/storage/planes.h"

/* What is left of the input. */
typedef struct {
    const char *data;
    size_t bytes;
} span;

/* As sf_codec_undo. */
typedef size_t undoer(const unsigned *options, sf_decoder *decoder, span input, char *output,
                      size_t room);

/* Null if there are fewer. */
static const char *take(span *input, size_t bytes)
{
    if (bytes > input->bytes) return NULL;
    *input = (span){input->data + bytes, input->bytes - bytes};
    return input->data - bytes;
}

/* Big-endian; SIZE_MAX if the input ends. */
static size_t take_number(span *input, size_t bytes)
{
    const char *digits = take(input, bytes);
    size_t number = digits ? 0 : SIZE_MAX;
    for (size_t i = 0; digits && i < bytes; i++) number = number << 8 | (unsigned char)digits[i];
    return number;
}

/* A block that follows its length. Its data is null if the input ends. */
static span take_block(span *input)
{
    const size_t bytes = take_number(input, 4);
    return (span){take(input, bytes), bytes};
}

static size_t undo_gzip(const unsigned *options, sf_decoder *decoder, span input, char *output,
                        size_t room)
{
    (void)options;
    if (!decoder->gzip) decoder->gzip = sf_allocated(libdeflate_alloc_decompressor());
    size_t size;
    const enum libdeflate_result result =
        libdeflate_zlib_decompress(decoder->gzip, input.data, input.bytes, output, room, &size);
    return result == LIBDEFLATE_SUCCESS ? size : 0;
}

/* Bytes after the last whole element stay where they are. */
static size_t undo_shuffle(const unsigned *options, sf_decoder *decoder, span input, char *output,
                           size_t room)
{
    (void)decoder;
    const size_t size = options[0];
    if (size == 0 || input.bytes > room) return 0;
    const size_t count = input.bytes / size;
    sf_join_byte_planes(input.data, count, size, output);
    memcpy(output + count * size, input.data + count * size, input.bytes % size);
    return input.bytes;
}

/* libaec trusts its parameters. */
static bool is_sound_szip(const SZ_com_t *szip, size_t size)
{
    const int bits = szip->bits_per_pixel, block = szip->pixels_per_block;
    const size_t pixel_bytes = bits > 32 ? 8 : bits > 16 ? 4 : bits > 8 ? 2 : 1;
    return bits > 0 && (bits <= 32 || bits == 64) && size % pixel_bytes == 0 && block > 0 &&
           block % 2 == 0 && block <= SZ_MAX_PIXELS_PER_BLOCK &&
           szip->pixels_per_scanline >= block &&
           szip->pixels_per_scanline <= SZ_MAX_PIXELS_PER_SCANLINE;
}

/* The size comes first, and is little-endian. */
static size_t undo_szip(const unsigned *options, sf_decoder *decoder, span input, char *output,
                        size_t room)
{
    (void)decoder;
    SZ_com_t szip = {.options_mask = (int)options[0],
                     .pixels_per_block = (int)options[1],
                     .bits_per_pixel = (int)options[2],
                     .pixels_per_scanline = (int)options[3]};
    size_t size = __builtin_bswap32((uint32_t)take_number(&input, 4));
    if (size == 0 || size > room || !is_sound_szip(&szip, size)) return 0;
    return SZ_BufftoBuffDecompress(output, &size, input.data, input.bytes, &szip) == SZ_OK ? size
                                                                                           : 0;
}

static size_t undo_lzf(const unsigned *options, sf_decoder *decoder, span input, char *output,
                       size_t room)
{
    (void)options, (void)decoder;
    return lzf_decompress(input.data, (unsigned)sf_min(input.bytes, UINT_MAX), output,
                          (unsigned)sf_min(room, UINT_MAX));
}

static size_t undo_blosc(const unsigned *options, sf_decoder *decoder, span input, char *output,
                         size_t room)
{
    (void)options, (void)decoder;
    if (input.bytes < BLOSC_MIN_HEADER_LENGTH) return 0;
    size_t size, packed_bytes, block_bytes;
    blosc_cbuffer_sizes(input.data, &size, &packed_bytes, &block_bytes);
    if (packed_bytes > input.bytes || size > room) return 0;
    if (blosc_cbuffer_validate(input.data, packed_bytes, &size) < 0) return 0;
    return blosc_decompress_ctx(input.data, output, size, 1) == (int)size ? size : 0;
}

static size_t undo_zstd(const unsigned *options, sf_decoder *decoder, span input, char *output,
                        size_t room)
{
    (void)options;
    if (!decoder->zstd) decoder->zstd = sf_allocated(ZSTD_createDCtx());
    const size_t size = ZSTD_decompressDCtx(decoder->zstd, output, room, input.data, input.bytes);
    return ZSTD_isError(size) ? 0 : size;
}

static bool undo_lz4_block(span block, char *output, size_t size)
{
    return block.bytes <= INT_MAX && size <= INT_MAX &&
           LZ4_decompress_safe(block.data, output, (int)block.bytes, (int)size) == (int)size;
}

/* The size, that of a block, and the blocks. One that would not shrink is stored as it is. */
static size_t undo_lz4(const unsigned *options, sf_decoder *decoder, span input, char *output,
                       size_t room)
{
    (void)options, (void)decoder;
    const size_t size = take_number(&input, 8), block_bytes = take_number(&input, 4);
    if (size > room || block_bytes == 0) return 0;
    for (size_t done = 0, step; done < size; done += step) {
        step = sf_min(block_bytes, size - done);
        const span block = take_block(&input);
        if (!block.data) return 0;
        if (block.bytes == step)
            memcpy(output + done, block.data, step);
        else if (!undo_lz4_block(block, output + done, step))
            return 0;
    }
    return size;
}

/* The places of bitshuffle's options, and the values of the last. */
enum { ELEMENT_OPTION = 2, BLOCK_OPTION, COMPRESSION_OPTION };
enum { BITS_ALONE = 0, BITS_IN_LZ4 = 2, BITS_IN_ZSTD = 3 };

/* The next block's bit planes, in the input or in `buffer`; or null. */
static const char *take_bit_planes(unsigned compression, sf_decoder *decoder, span *input,
                                   char *buffer, size_t bytes)
{
    if (compression == BITS_ALONE) return take(input, bytes);
    const span block = take_block(input);
    if (!block.data) return NULL;
    if (compression == BITS_IN_LZ4) return undo_lz4_block(block, buffer, bytes) ? buffer : NULL;
    if (compression != BITS_IN_ZSTD) return NULL;
    return undo_zstd(NULL, decoder, block, buffer, bytes) == bytes ? buffer : NULL;
}

/* Compressed blocks follow a header like LZ4's. A block has a multiple of 8 elements, and those
 * that are left over at the end are stored as they are. */
static size_t undo_bitshuffle(const unsigned *options, sf_decoder *decoder, span input,
                              char *output, size_t room)
{
    enum { USUAL_BLOCK_BYTES = 8192, LEAST_USUAL_BLOCK = 128 };
    const size_t element = options[ELEMENT_OPTION];
    const unsigned compression = options[COMPRESSION_OPTION];
    if (element == 0) return 0;
    const size_t size = compression ? take_number(&input, 8) : input.bytes;
    size_t block = compression ? take_number(&input, 4) / element : options[BLOCK_OPTION];
    if (block == 0) block = sf_max(USUAL_BLOCK_BYTES / element / 8 * 8, LEAST_USUAL_BLOCK);
    if (size > room || block % 8) return 0;

    size_t done = 0;
    for (size_t count; (count = sf_min(block, (size - done) / element / 8 * 8));
         done += count * element) {
        char *planes = sf_work_buffer_reserve(&decoder->block, count * element);
        const char *bits =
            take_bit_planes(compression, decoder, &input, output + done, count * element);
        if (!bits) return 0;
        sf_join_bit_planes(bits, count, element, planes);
        sf_join_byte_planes(planes, count, element, output + done);
    }
    const char *rest = take(&input, size - done);
    if (rest) memcpy(output + done, rest, size - done);
    return rest ? size : 0;
}

typedef struct {
    sf_codec codec;
    const char *name;
    undoer *undo;
} codec_type;

static const codec_type types[] = {
    {SF_GZIP, "gzip", undo_gzip},        {SF_SHUFFLE, "shuffle", undo_shuffle},
    {SF_FLETCHER32, "Fletcher32", NULL}, {SF_SZIP, "szip", undo_szip},
    {SF_LZF, "LZF", undo_lzf},           {SF_BLOSC, "Blosc", undo_blosc},
    {SF_LZ4, "LZ4", undo_lz4},           {SF_BITSHUFFLE, "bitshuffle", undo_bitshuffle},
    {SF_ZSTD, "zstd", undo_zstd},
};

static const codec_type *find_type(int filter)
{
    for (size_t i = 0; i < SF_COUNT(types); i++)
        if ((int)types[i].codec == filter) return &types[i];
    return NULL;
}

const char *sf_codec_name(int filter)
{
    const codec_type *type = find_type(filter);
    return type ? type->name : NULL;
}

size_t sf_codec_undo(const sf_codec_step *step, sf_decoder *decoder, const char *input,
                     size_t bytes, char *output, size_t room)
{
    if (bytes == 0) return 0;
    return find_type((int)step->codec)
        ->undo(step->options, decoder, (span){input, bytes}, output, room);
}

sf_status sf_pipeline_undo(const sf_pipeline *pipeline, uint32_t skipped, sf_decoder *decoder,
                           const char *input, size_t bytes, char *chunk, size_t chunk_bytes,
                           sf_error *error)
{
    /* Between two steps there may be checksums, headers, and data that compression made larger. */
    const size_t stage_bytes = 2 * chunk_bytes + 4096;
    const uint32_t applied = ~skipped & ((1U << pipeline->count) - 1);
    for (size_t i = pipeline->count, stage = 0; i-- > 0;) {
        const sf_codec_step *step = &pipeline->steps[i];
        if (!(applied >> i & 1)) continue;
        if (step->codec == SF_FLETCHER32) {
            if (!sf_fletcher_matches(input, bytes))
                return sf_fail(error, SF_INVALID, "its Fletcher32 checksum is wrong");
            bytes -= SF_FLETCHER_BYTES;
            continue;
        }
        const bool is_last = (applied & ((1U << i) - 1)) == 0;
        char *output =
            is_last ? chunk : sf_work_buffer_reserve(&decoder->stages[stage++ % 2], stage_bytes);
        bytes =
            sf_codec_undo(step, decoder, input, bytes, output, is_last ? chunk_bytes : stage_bytes);
        if (bytes == 0)
            return sf_fail(error, SF_INVALID, "%s cannot decode it",
                           sf_codec_name((int)step->codec));
        input = output;
    }
    if (bytes != chunk_bytes)
        return sf_fail(error, SF_INVALID, "it holds %zu bytes, not %zu", bytes, chunk_bytes);
    if (input != chunk) memcpy(chunk, input, bytes);
    return SF_OK;
}

void sf_decoder_clear(sf_decoder *decoder)
{
    free(decoder->stages[0].data);
    free(decoder->stages[1].data);
    free(decoder->block.data);
    libdeflate_free_decompressor(decoder->gzip);
    ZSTD_freeDCtx(decoder->zstd);
    *decoder = (sf_decoder){0};
}
