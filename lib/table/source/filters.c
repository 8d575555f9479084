#include "table/source/filters.h"

#include <errno.h>
#include <limits.h>
#include <lzf.h>

#include "core/memory.h"
#include "core/text.h"

/* The number in The HDF Group's register, and h5py's option that holds the size of a chunk. */
enum { FILTER_LZF = 32000, CHUNK_BYTES_OPTION = 2 };

static size_t undo_lzf(unsigned flags, size_t option_count, const unsigned *options, size_t bytes,
                       size_t *capacity, void **buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE) || bytes == 0) return 0;
    const size_t stated = option_count > CHUNK_BYTES_OPTION ? options[CHUNK_BYTES_OPTION] : 0;
    for (size_t room = sf_max(stated, bytes); room <= UINT_MAX; room *= 2) {
        void *plain = H5allocate_memory(room, false);
        if (!plain) return 0;
        const size_t size = lzf_decompress(*buffer, (unsigned)bytes, plain, (unsigned)room);
        const bool needs_room = size == 0 && errno == E2BIG;
        H5free_memory(size ? *buffer : plain);
        if (size) *buffer = plain, *capacity = room;
        if (!needs_room) return size;
    }
    return 0;
}

void sf_filters_start(void)
{
    static const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, FILTER_LZF, .decoder_present = true,
                                     .name = "lzf", .filter = undo_lzf};
    static bool started;
    if (!started) H5Zregister(&lzf);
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

static H5Z_filter_t filter_at(hid_t properties, int index)
{
    return H5Pget_filter2(properties, (unsigned)index, NULL, NULL, NULL, 0, NULL, NULL);
}

sf_codec sf_filters_codec(hid_t properties, bool *shuffled)
{
    const int count = H5Pget_nfilters(properties);
    unsigned options = 0; /* under which chunks at the edge are stored unfiltered */
    H5Pget_chunk_opts(properties, &options);
    *shuffled = count > 0 && filter_at(properties, 0) == H5Z_FILTER_SHUFFLE;
    if (count != 1 + *shuffled || options != 0) return SF_NO_CODEC;
    const H5Z_filter_t last = filter_at(properties, count - 1);
    return last == H5Z_FILTER_DEFLATE ? SF_GZIP : last == FILTER_LZF ? SF_LZF : SF_NO_CODEC;
}
