/* Undoes the filters through which HDF5 stores a chunk, on any thread and without HDF5. Nothing in
 * the stored bytes or in the options is trusted. */
#ifndef SF_TABLE_STORAGE_CODECS_H
#define SF_TABLE_STORAGE_CODECS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/error.h"
#include "table/storage/work_buffer.h"

/* The numbers in The HDF Group's register of filters. */
typedef enum {
    SF_GZIP = 1,
    SF_SHUFFLE = 2,
    SF_FLETCHER32 = 3,
    SF_SZIP = 4,
    SF_LZF = 32000,
    SF_BLOSC = 32001,
    SF_LZ4 = 32004,
    SF_BITSHUFFLE = 32008,
    SF_ZSTD = 32015
} sf_codec;

enum { SF_CODEC_OPTIONS = 5, SF_MOST_CODECS = 8 };

typedef struct {
    sf_codec codec;
    unsigned options[SF_CODEC_OPTIONS]; /* the first of the filter's, and then zeros */
} sf_codec_step;

/* In the order in which the writer applied them. */
typedef struct {
    size_t count;
    sf_codec_step steps[SF_MOST_CODECS];
} sf_pipeline;

/* One thread's buffers and contexts. Starts as {0}. */
typedef struct {
    sf_work_buffer stages[2], block;
    struct libdeflate_decompressor *gzip;
    struct ZSTD_DCtx_s *zstd;
} sf_decoder;

void sf_decoder_clear(sf_decoder *decoder);

/* Null for a filter that is none of these. */
const char *sf_codec_name(int filter);

/* For any codec but a checksum. Returns how many bytes it wrote; or 0 if the input is damaged, or
 * if they would be more than `room`. */
size_t sf_codec_undo(const sf_codec_step *step, sf_decoder *decoder, const char *input,
                     size_t bytes, char *output, size_t room);

/* Fills all of `chunk`, or records SF_INVALID with the cause. `skipped` has a bit for each step
 * that the writer left out. */
sf_status sf_pipeline_undo(const sf_pipeline *pipeline, uint32_t skipped, sf_decoder *decoder,
                           const char *input, size_t bytes, char *chunk, size_t chunk_bytes,
                           sf_error *error);

#endif
