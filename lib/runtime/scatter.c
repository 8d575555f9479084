/* Sums across the ranks of which each keeps a part, as for the histograms of trees. */
#include "runtime/team.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runtime/packing.h"
#include "runtime/waiting.h"

/* A message holds a piece of so many pairs: enough to repay it, and few enough to be added while it
 * is in cache. Each thread has a few under way. tools/lib/scaling/model.py knows these. */
enum { FEWEST_PIECE_PAIRS = 512, MOST_PIECE_PAIRS = 4096, THREAD_PIECES = 4 };

/* A piece's tag is its place among those under way, and MPI promises no more tags. */
enum { MOST_PIECES = 32767 };

size_t sf_team_part(const sf_team *team)
{
    size_t first = 0;
    for (size_t bit = 1, parts = team->size; parts > 1; bit *= 2) {
        const size_t lower = (parts + 1) / 2;
        if (team->rank & bit) first += lower;
        parts = team->rank & bit ? parts - lower : lower;
    }
    return first;
}

typedef struct {
    int64_t *values;
    size_t count;
} stretch;

/* One direction of a trade, with a buffer and a request for each piece that is under way. */
typedef struct {
    stretch rest;
    size_t piece_words, room, window;
    uint8_t *buffers;
    MPI_Request *requests;
    size_t bytes; /* so far */
} flow;

/* Both ends cut a stretch alike. */
static flow open_flow(const sf_team *team, stretch all)
{
    assert(all.count % 2 == 0);
    const size_t pairs = all.count / 2, threads = team->most_threads,
                 each =
                     sf_min(sf_round_up(pairs / threads + 1, FEWEST_PIECE_PAIRS), MOST_PIECE_PAIRS),
                 window = sf_min(sf_min(THREAD_PIECES * threads, MOST_PIECES),
                                 (pairs + each - 1) / each),
                 room = sf_packed_room(each);
    return (flow){all,
                  2 * each,
                  room,
                  window,
                  sf_resize(NULL, window, room),
                  sf_alloc(window, sizeof(MPI_Request)),
                  0};
}

static void close_flow(const flow *self)
{
    free(self->requests);
    free(self->buffers);
}

static size_t pieces_under_way(const flow *self)
{
    return sf_min((self->rest.count + self->piece_words - 1) / self->piece_words, self->window);
}

static stretch piece_of(const flow *self, size_t index)
{
    const size_t first = index * self->piece_words;
    return (stretch){self->rest.values + first,
                     sf_min(self->rest.count - first, self->piece_words)};
}

static void advance(flow *self, size_t bytes)
{
    const size_t words = sf_min(self->window * self->piece_words, self->rest.count);
    self->rest = (stretch){self->rest.values + words, self->rest.count - words};
    self->bytes += bytes;
}

/* Each piece leaves as soon as a thread has packed it, and is added as soon as it has arrived,
 * while the later ones travel. No thread waits for the peer before all pieces have been sent. */
static void trade_pieces(const sf_team *team, int peer, flow *out, flow *in)
{
    const size_t sending = pieces_under_way(out), receiving = pieces_under_way(in);
    for (size_t i = 0; i < receiving; i++)
        MPI_Irecv(in->buffers + i * in->room, (int)in->room, MPI_BYTE, peer, (int)i, team->comm,
                  &in->requests[i]);
    size_t sent = 0, received = 0;
#pragma omp parallel num_threads(team->threads) reduction(+ : sent, received) \
    if (sending > 1 || receiving > 1)
    {
#pragma omp for schedule(dynamic)
        for (size_t i = 0; i < sending; i++) {
            const stretch piece = piece_of(out, i);
            uint8_t *packed = out->buffers + i * out->room;
            const size_t bytes = sf_pack_pairs(piece.values, piece.count / 2, packed);
#pragma omp critical(scatter)
            MPI_Isend(packed, (int)bytes, MPI_BYTE, peer, (int)i, team->comm, &out->requests[i]);
            sent += bytes;
        }
#pragma omp for schedule(dynamic) nowait
        for (size_t i = 0; i < receiving; i++) {
            const stretch piece = piece_of(in, i);
#pragma omp critical(scatter)
            sf_await_timed(&in->requests[i], &team->traffic->seconds);
            received +=
                sf_add_packed_pairs(in->buffers + i * in->room, piece.count / 2, piece.values);
        }
    }
    for (size_t i = 0; i < sending; i++) sf_await_timed(&out->requests[i], &team->traffic->seconds);
    advance(out, sent);
    advance(in, received);
}

/* Sends `given` to `peer`, and adds what that gives to `kept`. */
static void trade(const sf_team *team, size_t peer, stretch given, stretch kept)
{
    flow out = open_flow(team, given), in = open_flow(team, kept);
    while (out.rest.count > 0 || in.rest.count > 0) trade_pieces(team, (int)peer, &out, &in);
    team->traffic->bytes += (int64_t)sf_max(out.bytes, in.bytes);
    close_flow(&in);
    close_flow(&out);
}

/* Recursive halving. The ranks that agree in their bits below `bit` share some parts: those without
 * the bit go on with the lower half of them, and the others with the upper. Neighbours trade first,
 * so the longest messages stay on their host.
 *
 * For long arrays MPICH's own reduce-scatter has every rank send straight to each part's owner.
 * That takes a step for each rank, and where most parts are empty it floods the few owners. */
void sf_team_sum_scatter(const sf_team *team, int64_t *values, const size_t *starts)
{
    sf_team_check_order(team, (sf_call){__func__, starts[team->size] * sizeof *values,
                                        __builtin_return_address(0)});
    team->traffic->scatters++;
    if (team->size == 1) return;
    team->traffic->collectives++;
    const size_t rank = team->rank;
    const stretch nothing = {values, 0};
    for (size_t bit = 1, parts = team->size; parts > 1; bit *= 2) {
        const size_t lower = (parts + 1) / 2;
        const stretch halves[] = {{values + starts[0], starts[lower] - starts[0]},
                                  {values + starts[lower], starts[parts] - starts[lower]}};
        const bool upper = rank & bit;
        /* Of an odd number of ranks, the last has no partner, and gives to the one before it. */
        if ((rank ^ bit) < team->size)
            trade(team, rank ^ bit, halves[!upper], halves[upper]);
        else
            trade(team, rank - bit, halves[1], nothing);
        if (upper && rank + bit < team->size && rank + 2 * bit >= team->size)
            trade(team, rank + bit, nothing, halves[1]);
        if (upper) starts += lower;
        parts = upper ? parts - lower : lower;
    }
    memmove(values, values + starts[0], (starts[1] - starts[0]) * sizeof *values);
}
