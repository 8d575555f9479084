#include "groups/runs.h"

#include <string.h>

#include "core/memory.h"

enum { KEY_BYTES = 8 };

/* The C library compares with the widest vectors, but does not tell where it stopped. */
static size_t common_length(const char *a, const char *b, size_t most)
{
    size_t length = 0;
    for (size_t step = 512; step > 0; step /= 8) {
        while (length < most) {
            const size_t more = sf_min(step, most - length);
            if (memcmp(a + length * KEY_BYTES, b + length * KEY_BYTES, more * KEY_BYTES) != 0)
                break;
            length += more;
        }
    }
    return length;
}

size_t sf_key_run_follow(sf_key_list known, sf_key_list sought, uint32_t *numbers)
{
    const uint32_t first = *numbers;
    const char *keys = sought.keys;
    if (sought.count > 1 && memcmp(keys, keys + KEY_BYTES, KEY_BYTES) == 0) {
        const size_t length = 1 + common_length(keys, keys + KEY_BYTES, sought.count - 1);
        for (size_t i = 0; i < length; i++) numbers[i] = first;
        return length;
    }
    if (first >= known.count) return 1;
    const size_t length = common_length(keys, (const char *)known.keys + (size_t)first * KEY_BYTES,
                                        sf_min(sought.count, known.count - first));
    for (size_t i = 0; i < length; i++) numbers[i] = first + (uint32_t)i;
    return sf_max(length, 1);
}
