#include "table/storage/fletcher.h"

#include <stdint.h>
#include <string.h>

#include "core/memory.h"

/* After so many steps, a lane's sum of sums still fits 32 bits. */
enum { MODULUS = 65535, LANES = 32, MOST_STEPS = 256 };

typedef struct {
    uint64_t words, running; /* the sum of the 16-bit words, and of that sum after each word */
} sums;

/* A multiple of the modulus becomes the modulus, so only zeros sum to 0. */
static uint64_t reduce(uint64_t sum)
{
    return sum ? (sum - 1) % MODULUS + 1 : 0;
}

static void add_steps(sums *total, const char *data, size_t steps)
{
    uint32_t words[LANES] = {0}, running[LANES] = {0};
    for (size_t step = 0; step < steps; step++) {
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++) {
            uint16_t word;
            memcpy(&word, data + (step * LANES + lane) * sizeof word, sizeof word);
            words[lane] += word;
            running[lane] += words[lane];
        }
    }
    total->running += steps * LANES * total->words;
    for (size_t lane = 0; lane < LANES; lane++) {
        total->words += words[lane];
        total->running += (uint64_t)LANES * running[lane] - lane * words[lane];
    }
    *total = (sums){reduce(total->words), reduce(total->running)};
}

/* Of little-endian words. */
static uint32_t checksum(const char *data, size_t bytes)
{
    const size_t step_bytes = LANES * sizeof(uint16_t);
    sums total = {0};
    size_t done = 0;
    for (size_t steps; (steps = sf_min((bytes - done) / step_bytes, MOST_STEPS));
         done += steps * step_bytes)
        add_steps(&total, data + done, steps);
    for (; done < bytes; done += sizeof(uint16_t)) {
        uint16_t word = 0;
        memcpy(&word, data + done, sf_min(sizeof word, bytes - done));
        total.words += word;
        total.running += total.words;
    }
    return (uint32_t)(reduce(total.running) << 16 | reduce(total.words));
}

/* HDF5 sums big-endian words, which exchanges the bytes of each sum. Before 1.6.3 it did not. */
bool sf_fletcher_matches(const char *data, size_t bytes)
{
    if (bytes < SF_FLETCHER_BYTES) return false;
    uint32_t stored;
    memcpy(&stored, data + bytes - sizeof stored, sizeof stored);
    const uint32_t sum = checksum(data, bytes - sizeof stored);
    return stored == ((sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff)) || stored == sum;
}
