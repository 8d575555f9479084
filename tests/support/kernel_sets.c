#include "support/kernel_sets.h"

#include <math.h>

#include "core/bits.h"
#include "core/memory.h"
#include "support/check.h"

sf_kernels sets[3];
size_t set_count;

int find_sets(void **state)
{
    (void)state;
    const char *const names[] = {"portable", "avx2", "avx512"};
    for (size_t i = 0; i < SF_COUNT(names); i++) {
        if (sf_kernels_select(names[i], &sets[set_count], &(sf_error){0}) == SF_OK)
            set_count++;
        else
            print_message("This CPU does not run the %s kernels\n", names[i]);
    }
    return set_count == 0;
}

double *random_values(uint64_t seed, size_t count, size_t gap)
{
    double *values = sf_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = gap && i % gap == 1   ? NAN
                    : gap && i % gap == 2 ? 0
                                          : 8 * sf_random_uniform(seed, i) - 4;
    return values;
}

uint8_t *random_bytes(uint64_t seed, size_t count)
{
    uint8_t *bytes = sf_alloc(count, 1);
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)sf_random(seed, i);
    return bytes;
}

sf_bin_set random_set(uint64_t seed)
{
    sf_bin_set set;
    for (size_t i = 0; i < SF_COUNT(set.words); i++) set.words[i] = (uint32_t)sf_random(seed, i);
    return set;
}
