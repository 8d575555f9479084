#include "stage/keyed/batch.h"

#include <string.h>

#include "table/table.h"

size_t sf_batch_number_slots(const sf_batch *batch, uint16_t *numbers, uint32_t *slots)
{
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
