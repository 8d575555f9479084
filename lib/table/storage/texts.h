/* Text of variable length, read from a file's global heap on any thread and without HDF5.
 * store/heap.h describes the form in the file. */
#ifndef SF_TABLE_STORAGE_TEXTS_H
#define SF_TABLE_STORAGE_TEXTS_H

#include "table/storage/requests.h"
#include "table/storage/work_buffer.h"

/* Owns the texts to which cells point. They end in a zero, and never move. Starts as {0}. */
typedef struct {
    sf_work_buffer *blocks;
    size_t block_count, blocks_used;
    char *next;  /* in the last block that is used */
    size_t room; /* after that */

    /* The collection that was read last, since the next cells mostly begin in it. */
    uint64_t file, address;
    sf_work_buffer collection, starts;
    size_t collection_bytes, object_count;
    sf_work_buffer runs;
} sf_texts;

/* Returns a copy. */
const char *sf_texts_add(sf_texts *texts, const char *text, size_t length);

/* `count` stored references, and the cells that are to point to their texts, at any alignment. */
typedef struct {
    const char *references;
    char *cells;
    size_t reference_step, cell_step, count;
} sf_text_cells;

/* A text that was never written becomes null. The message of a failure gives only the cause. */
sf_status sf_texts_resolve(sf_texts *texts, sf_requester *requester, const sf_open_file *file,
                           sf_text_cells cells, sf_error *error);

/* Forgets the texts, and keeps their memory for others. */
void sf_texts_reset(sf_texts *texts);

void sf_texts_clear(sf_texts *texts);

#endif
