#include "table/dataset/filters.h"

#include <limits.h>

#include "core/text.h"

/* HDF5 does not say how large the result is, so the room grows until it fits. */
static size_t undo(sf_codec codec, unsigned flags, size_t option_count, const unsigned *options,
                   size_t bytes, size_t *capacity, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE) || bytes == 0) return 0;
    sf_codec_step step = {.codec = codec};
    for (size_t i = 0; i < sf_min(option_count, SF_CODEC_OPTIONS); i++)
        step.options[i] = options[i];
    sf_decoder decoder = {0};
    size_t size = 0;
    for (size_t room = 4 * bytes; size == 0 && room / 4 <= UINT_MAX; room *= 4) {
        void *plain = H5allocate_memory(room, false);
        if (!plain) break;
        size = sf_codec_undo(&step, &decoder, *buffer, bytes, plain, room);
        H5free_memory(size ? *buffer : plain);
        if (size) *buffer = plain, *capacity = room;
    }
    sf_decoder_clear(&decoder);
    return size;
}

/* HDF5 does not tell a filter its own number either. */

static size_t undo_lzf(unsigned flags, size_t count, const unsigned *options, size_t bytes,
                       size_t *capacity, void **buffer)
{
    return undo(SF_LZF, flags, count, options, bytes, capacity, buffer);
}

static size_t undo_blosc(unsigned flags, size_t count, const unsigned *options, size_t bytes,
                         size_t *capacity, void **buffer)
{
    return undo(SF_BLOSC, flags, count, options, bytes, capacity, buffer);
}

static size_t undo_lz4(unsigned flags, size_t count, const unsigned *options, size_t bytes,
                       size_t *capacity, void **buffer)
{
    return undo(SF_LZ4, flags, count, options, bytes, capacity, buffer);
}

static size_t undo_bitshuffle(unsigned flags, size_t count, const unsigned *options, size_t bytes,
                              size_t *capacity, void **buffer)
{
    return undo(SF_BITSHUFFLE, flags, count, options, bytes, capacity, buffer);
}

static size_t undo_zstd(unsigned flags, size_t count, const unsigned *options, size_t bytes,
                        size_t *capacity, void **buffer)
{
    return undo(SF_ZSTD, flags, count, options, bytes, capacity, buffer);
}

void sf_filters_start(void)
{
    static const struct {
        sf_codec codec;
        H5Z_func_t undo;
    } filters[] = {{SF_LZF, undo_lzf},
                   {SF_BLOSC, undo_blosc},
                   {SF_LZ4, undo_lz4},
                   {SF_BITSHUFFLE, undo_bitshuffle},
                   {SF_ZSTD, undo_zstd}};
    static bool started;
    for (size_t i = 0; !started && i < SF_COUNT(filters); i++) {
        const int number = (int)filters[i].codec;
        H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, number, .decoder_present = true,
                                    .name = sf_codec_name(number), .filter = filters[i].undo});
    }
    started = true;
}

char *sf_filters_obstacle(hid_t properties)
{
    for (unsigned i = 0; (int)i < H5Pget_nfilters(properties); i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(properties, i, NULL, NULL, NULL, sizeof name - 1, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return sf_format("it needs the HDF5 filter %d (%s), which is not installed; point "
                             "HDF5_PLUGIN_PATH at it",
                             filter, name);
    }
    return NULL;
}

bool sf_filters_describe(hid_t properties, sf_pipeline *pipeline)
{
    const int count = H5Pget_nfilters(properties);
    if (count < 0 || count > SF_MOST_CODECS) return false;
    *pipeline = (sf_pipeline){.count = (size_t)count};
    for (unsigned i = 0; i < pipeline->count; i++) {
        sf_codec_step *step = &pipeline->steps[i];
        const H5Z_filter_t filter = H5Pget_filter2(properties, i, NULL, &(size_t){SF_CODEC_OPTIONS},
                                                   step->options, 0, NULL, NULL);
        if (!sf_codec_name(filter)) return false;
        step->codec = (sf_codec)filter;
    }
    return true;
}
