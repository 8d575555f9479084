/* Rows as the router delivers them. Not collective. */
#ifndef SF_STAGE_KEYED_BATCH_H
#define SF_STAGE_KEYED_BATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t slot;  /* its group's place among those that this rank owns, or among the replicated */
    uint32_t block; /* the last bits of its number */
    double values[];
} sf_routed_row;

/* So many bytes after the last row of a batch can be read, as a vector kernel may. */
enum { SF_BATCH_SLACK = 64 };

/* Rows of any groups. While a batch is delivered, no other thread has rows for its slots. */
typedef struct {
    char *rows;
    size_t count, row_bytes;
    size_t thread;
    bool is_replicated;
    const size_t *starts; /* of the slots' states, in words; null if all have one size */
} sf_batch;

static inline const sf_routed_row *sf_batch_row(const sf_batch *batch, size_t r)
{
    return (const sf_routed_row *)(batch->rows + r * batch->row_bytes);
}

/* Where a row's state starts, in words, among states that have `state_words` unless they are held.
 */
static inline size_t sf_batch_state_start(const sf_batch *batch, size_t r, size_t state_words)
{
    const size_t slot = sf_batch_row(batch, r)->slot;
    return batch->starts ? batch->starts[slot] : slot * state_words;
}

/* For a batch of one block. Numbers its slots in the order that they come, and returns how many
 * there are. `numbers` gets that of each row, and `slots` the slot of each number. */
size_t sf_batch_number_slots(const sf_batch *batch, uint16_t *numbers, uint32_t *slots);

#endif
