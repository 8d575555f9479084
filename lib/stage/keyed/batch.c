#include "stage/keyed/batch.h"

#include <string.h>

#include "table/table.h"

/* For slots below DIRECT_SLOTS, which need no hash. Returns SF_NOT_FOUND if there is another. */
enum { DIRECT_SLOTS = 2048 };
static size_t number_directly(sf_batch batch, uint16_t *restrict numbers, uint32_t *restrict slots)
{
    uint16_t table[DIRECT_SLOTS] = {0}; /* a number + 1, or 0 */
    size_t count = 0;
    for (size_t r = 0; r < batch.count; r++) {
        const uint32_t slot = sf_batch_row(&batch, r)->slot;
        if (slot >= DIRECT_SLOTS) return SF_NOT_FOUND;
        if (__builtin_expect(!table[slot], false)) {
            slots[count++] = slot;
            table[slot] = (uint16_t)count;
        }
        numbers[r] = (uint16_t)(table[slot] - 1);
    }
    return count;
}

size_t sf_batch_number_slots(const sf_batch *batch, uint16_t *numbers, uint32_t *slots)
{
    const size_t direct =
        batch->is_replicated ? number_directly(*batch, numbers, slots) : SF_NOT_FOUND;
    if (direct != SF_NOT_FOUND) return direct;

    uint16_t table[2 * SF_MAX_BLOCK_ROWS]; /* a number + 1, or 0 */
    int bits = 1;
    while ((size_t)1 << bits < 2 * batch->count) bits++;
    const size_t mask = ((size_t)1 << bits) - 1;
    memset(table, 0, (mask + 1) * sizeof *table);
    const sf_batch rows = *batch;
    size_t count = 0;
    for (size_t r = 0; r < rows.count; r++) {
        const uint32_t slot = sf_batch_row(&rows, r)->slot;
        size_t place = (slot + (slot >> bits) * UINT32_C(0x9e3779b9)) & mask;
        while (table[place] && slots[table[place] - 1] != slot) place = (place + 1) & mask;
        if (!table[place]) {
            slots[count++] = slot;
            table[place] = (uint16_t)count;
        }
        numbers[r] = (uint16_t)(table[place] - 1);
    }
    return count;
}
