/* A card with a program on it, and one queue of work that it does in order. Nothing here is
 * collective, and all of it is for the main thread.
 *
 * A function without an `error` treats a failure as that of the machine: the process says so and
 * exits with status 1, as when memory runs out. */
#ifndef SF_OPENCL_QUEUE_H
#define SF_OPENCL_QUEUE_H

#include <stdbool.h>

#include "opencl/cards.h"

typedef struct sf_queue sf_queue;

typedef struct {
    const char *source, *options;
    const char *const *kernel_names; /* outlive the queue; a kernel is known by its index here */
    size_t kernel_count, group_items;
} sf_program;

/* `*queue` is set, and must be closed, whatever the outcome. */
sf_status sf_queue_open(const sf_card *card, const sf_program *program, sf_queue **queue,
                        sf_error *error);

/* Accepts null. */
void sf_queue_close(sf_queue *queue);

/* Starts as {0}. */
typedef struct {
    void *id; /* a cl_mem */
    size_t bytes;
    void *host; /* only if it is pinned */
} sf_card_buffer;

/* Zeroed memory on the card. Returns false if there is no room. */
bool sf_queue_allocate(sf_queue *queue, size_t bytes, sf_card_buffer *buffer);

/* Memory of the host, which the card copies at full speed. */
sf_card_buffer sf_queue_pin(sf_queue *queue, size_t bytes);

/* Accepts {0}, and leaves it. */
void sf_queue_free(sf_queue *queue, sf_card_buffer *buffer);

/* These four return at once. The host's memory belongs to the queue until sf_queue_finish. */
void sf_queue_zero(sf_queue *queue, sf_card_buffer buffer, size_t bytes);
void sf_queue_write(sf_queue *queue, sf_card_buffer buffer, size_t offset, const void *data,
                    size_t bytes);
void sf_queue_read(sf_queue *queue, sf_card_buffer buffer, size_t offset, void *data, size_t bytes);

enum { SF_MOST_KERNEL_BUFFERS = 8 };
typedef struct {
    size_t kernel, groups;
    const void *call; /* the first argument */
    size_t call_bytes;
    sf_card_buffer buffers[SF_MOST_KERNEL_BUFFERS]; /* the others */
    size_t traffic; /* the bytes that it has to read and write, for the profile */
} sf_launch;
void sf_queue_launch(sf_queue *queue, const sf_launch *launch);

void sf_queue_finish(sf_queue *queue);

/* Of a kernel, or of one kind of copy. */
typedef struct {
    const char *name;
    size_t calls;
    double seconds, bytes;
} sf_timing;

/* From now on, waits for each piece of work and adds its time by the card's clock to the returned
 * array, which is the queue's. */
const sf_timing *sf_queue_profile(sf_queue *queue, size_t *count);

#endif
