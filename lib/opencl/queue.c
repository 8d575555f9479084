#include "opencl/queue.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "opencl/api.h"

/* The timings of the kernels come after these. */
enum { WRITING, READING, ZEROING, FIRST_KERNEL };

/* NVIDIA's driver hangs or fails on a fill of 2 GB or more, so no fill or copy is so large. */
enum { PIECE_BYTES = 1 << 30 };

struct sf_queue {
    sf_opencl_api api;
    sf_card card;
    cl_context context;
    cl_command_queue commands;
    cl_program program;
    cl_kernel *kernels;
    size_t kernel_count, group_items;

    sf_timing *timings;    /* [FIRST_KERNEL + kernel_count] */
    cl_event event, *wait; /* the second points to the first while profiling, and is else null */
};

static void require(const sf_queue *self, cl_int code, const char *activity)
{
    if (code == CL_SUCCESS) return;
    fprintf(stderr,
            "shardfit: %s failed with OpenCL error %d (%s); run the job again, on another node or "
            "with [trees] device = cpu\n",
            self->card.name, code, activity);
    _Exit(SF_FAILED);
}

static sf_status refuse_program(const sf_queue *self, cl_int code, sf_error *error)
{
    size_t size = 0;
    self->api.get_build_info(self->program, self->card.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = sf_alloc(size + 1, 1);
    self->api.get_build_info(self->program, self->card.id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    sf_fail(error, SF_INVALID, "%s cannot compile the kernels (OpenCL error %d: %.1200s)",
            self->card.name, code, log);
    free(log);
    return error->status;
}

sf_status sf_queue_open(const sf_card *card, const sf_program *program, sf_queue **queue,
                        sf_error *error)
{
    sf_queue *self = *queue = sf_alloc(1, sizeof *self);
    *self =
        (sf_queue){.card = *card,
                   .kernels = sf_alloc(program->kernel_count, sizeof(cl_kernel)),
                   .kernel_count = program->kernel_count,
                   .group_items = program->group_items,
                   .timings = sf_alloc(FIRST_KERNEL + program->kernel_count, sizeof(sf_timing))};
    self->timings[WRITING].name = "(to the card)";
    self->timings[READING].name = "(from the card)";
    self->timings[ZEROING].name = "(zeroing)";
    if (sf_opencl_load(&self->api, error)) return error->status;

    cl_int code;
    cl_device_id id = card->id;
    const char *source = program->source;
    self->context = self->api.create_context(NULL, 1, &id, NULL, NULL, &code);
    if (!code) self->commands = self->api.create_queue(self->context, id, 0, &code);
    if (!code) self->program = self->api.create_program(self->context, 1, &source, NULL, &code);
    if (code)
        return sf_fail(error, SF_INVALID,
                       "%s cannot be opened (OpenCL error %d), perhaps as another process holds it",
                       card->name, code);
    code = self->api.build_program(self->program, 1, &id, program->options, NULL, NULL);
    for (size_t i = 0; !code && i < program->kernel_count; i++) {
        self->timings[FIRST_KERNEL + i].name = program->kernel_names[i];
        self->kernels[i] = self->api.create_kernel(self->program, program->kernel_names[i], &code);
    }
    return code ? refuse_program(self, code, error) : SF_OK;
}

void sf_queue_close(sf_queue *queue)
{
    if (!queue) return;
    if (queue->commands) {
        sf_queue_finish(queue);
        queue->api.release_queue(queue->commands);
    }
    for (size_t i = 0; i < queue->kernel_count; i++)
        if (queue->kernels[i]) queue->api.release_kernel(queue->kernels[i]);
    if (queue->program) queue->api.release_program(queue->program);
    if (queue->context) queue->api.release_context(queue->context);
    free(queue->timings);
    free(queue->kernels);
    free(queue);
}

/* Of the piece that starts `done` bytes into `bytes`. */
static size_t piece_bytes(size_t done, size_t bytes)
{
    return sf_min(bytes - done, PIECE_BYTES);
}

static cl_int zero_piece(const sf_queue *self, sf_card_buffer buffer, size_t done, size_t bytes,
                         cl_event *event)
{
    const cl_ulong zero = 0;
    return self->api.fill(self->commands, buffer.id, &zero, sizeof zero, done,
                          sf_round_up(piece_bytes(done, bytes), sizeof zero), 0, NULL, event);
}

bool sf_queue_allocate(sf_queue *queue, size_t bytes, sf_card_buffer *buffer)
{
    cl_int code;
    *buffer = (sf_card_buffer){.bytes = sf_round_up(sf_max(bytes, 1), sizeof(cl_ulong))};
    buffer->id =
        queue->api.create_buffer(queue->context, CL_MEM_READ_WRITE, buffer->bytes, NULL, &code);
    /* Drivers find the memory only when it is first used. */
    for (size_t done = 0; !code && done < buffer->bytes; done += PIECE_BYTES)
        code = zero_piece(queue, *buffer, done, buffer->bytes, NULL);
    if (!code) code = queue->api.finish(queue->commands);
    if (code != CL_MEM_OBJECT_ALLOCATION_FAILURE && code != CL_OUT_OF_RESOURCES &&
        code != CL_INVALID_BUFFER_SIZE)
        require(queue, code, "allocating");
    return code == CL_SUCCESS;
}

sf_card_buffer sf_queue_pin(sf_queue *queue, size_t bytes)
{
    cl_int code;
    sf_card_buffer buffer = {.bytes = sf_max(bytes, 1)};
    buffer.id =
        queue->api.create_buffer(queue->context, CL_MEM_ALLOC_HOST_PTR, buffer.bytes, NULL, &code);
    if (!code)
        buffer.host =
            queue->api.map(queue->commands, buffer.id, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                           buffer.bytes, 0, NULL, NULL, &code);
    require(queue, code, "pinning the host's memory");
    return buffer;
}

void sf_queue_free(sf_queue *queue, sf_card_buffer *buffer)
{
    if (buffer->host) queue->api.unmap(queue->commands, buffer->id, buffer->host, 0, NULL, NULL);
    if (buffer->id) queue->api.release_buffer(buffer->id);
    *buffer = (sf_card_buffer){0};
}

/* After each piece of work is queued, with the code that this gave. */
static void account(sf_queue *self, cl_int code, size_t activity, size_t bytes)
{
    sf_timing *timing = &self->timings[activity];
    require(self, code, timing->name);
    if (!self->wait) return;
    sf_queue_finish(self);
    cl_ulong start = 0, end = 0;
    self->api.get_event_time(self->event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    self->api.get_event_time(self->event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    self->api.release_event(self->event);
    timing->calls++;
    timing->seconds += (double)(end - start) * 1e-9;
    timing->bytes += (double)bytes;
}

void sf_queue_zero(sf_queue *queue, sf_card_buffer buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        const cl_int code = zero_piece(queue, buffer, done, bytes, queue->wait);
        account(queue, code, ZEROING, piece_bytes(done, bytes));
    }
}

void sf_queue_write(sf_queue *queue, sf_card_buffer buffer, size_t offset, const void *data,
                    size_t bytes)
{
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        const size_t piece = piece_bytes(done, bytes);
        const cl_int code =
            queue->api.write(queue->commands, buffer.id, CL_FALSE, offset + done, piece,
                             (const char *)data + done, 0, NULL, queue->wait);
        account(queue, code, WRITING, piece);
    }
}

void sf_queue_read(sf_queue *queue, sf_card_buffer buffer, size_t offset, void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        const size_t piece = piece_bytes(done, bytes);
        const cl_int code = queue->api.read(queue->commands, buffer.id, CL_FALSE, offset + done,
                                            piece, (char *)data + done, 0, NULL, queue->wait);
        account(queue, code, READING, piece);
    }
}

void sf_queue_launch(sf_queue *queue, const sf_launch *launch)
{
    if (launch->groups == 0) return;
    cl_kernel kernel = queue->kernels[launch->kernel];
    const size_t items = launch->groups * queue->group_items;
    cl_int code = queue->api.set_argument(kernel, 0, launch->call_bytes, launch->call);
    for (cl_uint i = 0; !code && i < SF_MOST_KERNEL_BUFFERS && launch->buffers[i].id; i++)
        code = queue->api.set_argument(kernel, i + 1, sizeof(cl_mem), &launch->buffers[i].id);
    if (!code)
        code = queue->api.launch(queue->commands, kernel, 1, NULL, &items, &queue->group_items, 0,
                                 NULL, queue->wait);
    account(queue, code, FIRST_KERNEL + launch->kernel, launch->traffic);
}

void sf_queue_finish(sf_queue *queue)
{
    require(queue, queue->api.finish(queue->commands), "waiting for its work");
}

const sf_timing *sf_queue_profile(sf_queue *queue, size_t *count)
{
    cl_int code;
    sf_queue_finish(queue);
    queue->api.release_queue(queue->commands);
    queue->commands =
        queue->api.create_queue(queue->context, queue->card.id, CL_QUEUE_PROFILING_ENABLE, &code);
    require(queue, code, "starting a profile");
    queue->wait = &queue->event;
    *count = FIRST_KERNEL + queue->kernel_count;
    return queue->timings;
}
