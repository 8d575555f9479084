#include "runtime/team.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "core/log.h"
#include "core/memory.h"
#include "runtime/waiting.h"

/* Keeps counts inside an int, and bounds the buffers that MPI allocates for a reduction. */
enum { MESSAGE_BYTES = 16 << 20 };

#ifdef NDEBUG
enum { CHECKS_ORDER = false };
#else
enum { CHECKS_ORDER = true };
#endif

void sf_team_check_order(const sf_team *team, sf_call call)
{
    if (!CHECKS_ORDER || team->size == 1) return;
    const double start = sf_clock();
    sf_error error = {0};
    if (sf_calls_compare(team->comm, call, &error)) {
        sf_log_error(&error);
        sf_team_exit(team, EX_SOFTWARE);
    }
    team->traffic->seconds += sf_clock() - start;
}

static void await_collective(const sf_team *team, MPI_Request *request, size_t bytes)
{
    sf_await_timed(request, &team->traffic->seconds);
    team->traffic->collectives++;
    team->traffic->bytes += (int64_t)bytes;
}

static int narrow(size_t count)
{
    assert(count <= INT_MAX);
    return (int)count;
}

static void broadcast_from(const sf_team *team, size_t root, void *data, size_t bytes)
{
    for (size_t done = 0; team->size > 1 && done < bytes; done += MESSAGE_BYTES) {
        const size_t part = sf_min(bytes - done, MESSAGE_BYTES);
        MPI_Request request;
        MPI_Ibcast((char *)data + done, narrow(part), MPI_BYTE, narrow(root), team->comm, &request);
        await_collective(team, &request, part);
    }
}

static void reduce(const sf_team *team, void *items, size_t count, size_t size, MPI_Datatype type,
                   MPI_Op operation)
{
    const size_t step = sf_max(MESSAGE_BYTES / size, 1);
    for (size_t done = 0; team->size > 1 && done < count; done += step) {
        const size_t part = sf_min(count - done, step);
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, (char *)items + done * size, narrow(part), type, operation,
                       team->comm, &request);
        await_collective(team, &request, part * size);
    }
}

sf_team sf_team_split(const sf_team *team, size_t index)
{
    sf_team_check_order(team, (sf_call){__func__, 0, __builtin_return_address(0)});
    sf_team part = *team;
    part.comm = MPI_COMM_NULL;
    if (team->size == 1) return part;
    int rank, size;
    MPI_Comm_split(team->comm, narrow(index), narrow(team->rank), &part.comm);
    MPI_Comm_rank(part.comm, &rank);
    MPI_Comm_size(part.comm, &size);
    part.rank = (size_t)rank;
    part.size = (size_t)size;
    return part;
}

void sf_team_disband(sf_team *part)
{
    if (part->comm != MPI_COMM_NULL) MPI_Comm_free(&part->comm);
}

sf_status sf_team_agree(const sf_team *team, sf_error *error)
{
    sf_team_check_order(team, (sf_call){__func__, 0, __builtin_return_address(0)});
    int first = narrow(error->status ? team->rank : team->size);
    reduce(team, &first, 1, sizeof first, MPI_INT, MPI_MIN);
    if ((size_t)first < team->size) broadcast_from(team, (size_t)first, error, sizeof *error);
    return error->status;
}

void sf_team_broadcast(const sf_team *team, void *data, size_t bytes)
{
    sf_team_check_order(team, (sf_call){__func__, bytes, __builtin_return_address(0)});
    broadcast_from(team, 0, data, bytes);
}

void sf_team_broadcast_new(const sf_team *team, void **data, size_t *bytes)
{
    sf_team_check_order(team, (sf_call){__func__, 0, __builtin_return_address(0)});
    broadcast_from(team, 0, bytes, sizeof *bytes);
    if (team->rank != 0) *data = sf_resize(*data, *bytes, 1);
    broadcast_from(team, 0, *data, *bytes);
}

void sf_team_sum(const sf_team *team, int64_t *values, size_t count)
{
    sf_team_check_order(team,
                        (sf_call){__func__, count * sizeof *values, __builtin_return_address(0)});
    reduce(team, values, count, sizeof *values, MPI_UINT64_T, MPI_SUM);
}

void sf_team_max(const sf_team *team, uint64_t *values, size_t count)
{
    sf_team_check_order(team,
                        (sf_call){__func__, count * sizeof *values, __builtin_return_address(0)});
    /* Compared as signed numbers, since some MPI releases get MPI_MAX of unsigned ones wrong. */
    if (team->size == 1) return;
    for (size_t i = 0; i < count; i++) values[i] ^= UINT64_C(1) << 63;
    reduce(team, values, count, sizeof *values, MPI_INT64_T, MPI_MAX);
    for (size_t i = 0; i < count; i++) values[i] ^= UINT64_C(1) << 63;
}

void sf_team_sum_doubles(const sf_team *team, double *values, size_t count)
{
    sf_team_check_order(team,
                        (sf_call){__func__, count * sizeof *values, __builtin_return_address(0)});
    reduce(team, values, count, sizeof *values, MPI_DOUBLE, MPI_SUM);
}

/* An MPI operation takes no argument of ours, so the reduction in flight leaves its own here. */
static struct {
    sf_combine *combine;
    size_t size;
} in_flight;

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void combine_items(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    for (size_t i = 0; i < (size_t)*count; i++)
        in_flight.combine((char *)into + i * in_flight.size, (char *)from + i * in_flight.size);
}

void sf_team_combine(const sf_team *team, void *items, size_t count, size_t size,
                     sf_combine *combine)
{
    sf_team_check_order(team, (sf_call){__func__, count * size, __builtin_return_address(0)});
    if (team->size == 1) return;
    MPI_Datatype type;
    MPI_Op operation;
    MPI_Type_contiguous(narrow(size), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(combine_items, 1, &operation);
    in_flight.combine = combine;
    in_flight.size = size;
    reduce(team, items, count, size, type, operation);
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
}

typedef struct {
    MPI_Request *items;
    size_t count;
} requests;

static MPI_Request *add_request(requests *list)
{
    list->items = sf_grow(list->items, list->count, sizeof(MPI_Request));
    return &list->items[list->count++];
}

/* In messages of bounded size, since MPI_Alltoallv has 32-bit counts and offsets. */
void *sf_team_exchange(const sf_team *team, const void *items, size_t size, const size_t *starts,
                       size_t *count)
{
    sf_team_check_order(team, (sf_call){__func__, size, __builtin_return_address(0)});
    if (team->size == 1) {
        *count = starts[1] - starts[0];
        return sf_copy(*count ? (const char *)items + starts[0] * size : items, *count, size);
    }
    uint64_t *sent = sf_alloc(2 * team->size, sizeof *sent), *received = sent + team->size;
    for (size_t rank = 0; rank < team->size; rank++) sent[rank] = starts[rank + 1] - starts[rank];
    MPI_Request request;
    MPI_Ialltoall(sent, 1, MPI_UINT64_T, received, 1, MPI_UINT64_T, team->comm, &request);
    await_collective(team, &request, team->size * sizeof *sent);
    *count = 0;
    for (size_t rank = 0; rank < team->size; rank++) *count += received[rank];

    char *all = sf_alloc(*count, size), *into = all;
    requests pending = {0};
    for (size_t rank = 0; rank < team->size; into += received[rank++] * size)
        for (size_t done = 0, bytes = received[rank] * size; done < bytes; done += MESSAGE_BYTES)
            MPI_Irecv(into + done, narrow(sf_min(bytes - done, MESSAGE_BYTES)), MPI_BYTE,
                      narrow(rank), 0, team->comm, add_request(&pending));
    /* Each rank starts with itself, so that they do not all send to one at once. */
    for (size_t step = 0; step < team->size; step++) {
        const size_t rank = (team->rank + step) % team->size;
        for (size_t done = 0, bytes = sent[rank] * size; done < bytes; done += MESSAGE_BYTES)
            MPI_Isend((const char *)items + starts[rank] * size + done,
                      narrow(sf_min(bytes - done, MESSAGE_BYTES)), MPI_BYTE, narrow(rank), 0,
                      team->comm, add_request(&pending));
    }
    for (size_t i = 0; i < pending.count; i++)
        sf_await_timed(&pending.items[i], &team->traffic->seconds);

    const size_t moved = sf_max(starts[team->size] - starts[0], *count) - sent[team->rank];
    team->traffic->collectives++;
    team->traffic->bytes += (int64_t)(moved * size);
    free(pending.items);
    free(sent);
    return all;
}

static void send_bytes(const sf_team *team, size_t rank, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += MESSAGE_BYTES) {
        MPI_Request request;
        MPI_Isend((const char *)data + done, narrow(sf_min(bytes - done, MESSAGE_BYTES)), MPI_BYTE,
                  narrow(rank), 0, team->comm, &request);
        sf_await_timed(&request, &team->traffic->seconds);
    }
    team->traffic->bytes += (int64_t)bytes;
}

static void receive_bytes(const sf_team *team, size_t rank, void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += MESSAGE_BYTES) {
        MPI_Request request;
        MPI_Irecv((char *)data + done, narrow(sf_min(bytes - done, MESSAGE_BYTES)), MPI_BYTE,
                  narrow(rank), 0, team->comm, &request);
        sf_await_timed(&request, &team->traffic->seconds);
    }
    team->traffic->bytes += (int64_t)bytes;
}

void *sf_team_merge(const sf_team *team, void *state, sf_merger merger, size_t *bytes)
{
    sf_team_check_order(team, (sf_call){__func__, 0, __builtin_return_address(0)});
    if (team->size > 1) team->traffic->collectives++;
    size_t distance = 1;
    for (; distance < team->size && !(team->rank & distance); distance *= 2) {
        if (team->rank + distance >= team->size) continue;
        receive_bytes(team, team->rank + distance, bytes, sizeof *bytes);
        void *part = sf_alloc(*bytes, 1);
        receive_bytes(team, team->rank + distance, part, *bytes);
        merger.absorb(state, part, *bytes);
        free(part);
    }
    void *data = merger.pack(state, bytes);
    if (team->rank != 0) {
        send_bytes(team, team->rank - distance, bytes, sizeof *bytes);
        send_bytes(team, team->rank - distance, data, *bytes);
    }
    sf_team_broadcast_new(team, &data, bytes);
    return data;
}
