/* A rank's groups are cut into buckets, each a range whose states stay in the cache while one
 * thread delivers its rows. */
#include "stage/keyed/router.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/generic/lanes.h"

/* A thread's boxes: one for each bucket, one for the replicated groups, and one for each rank. */
enum { BUCKETS = 256, REPLICA_BOX = BUCKETS, FIRST_RANK_BOX };
#define NO_BOX UINT32_MAX

/* Of the rows that a thread posts in a slice, and all of a rank together. Boxes may keep so many
 * times as much room. */
enum { SLICE_BYTES = 16 << 20, RANK_BYTES = 64 << 20, SLACK = 3 };

typedef struct {
    char *rows;
    size_t size, capacity; /* in bytes */
} box;

struct sf_router {
    const sf_team *team;
    sf_route_plan plan;
    size_t block_rows, row_bytes, box_count;
    size_t slice_bytes; /* for each thread */
    int bucket_shift;
    bool replicates_all;

    /* Unless it replicates all or none: a place in the plan's list, by a group's last bits. */
    uint32_t *replicas, replica_mask;
    box **boxes; /* [threads][box_count] */
};

static size_t row_bytes_of(size_t width)
{
    return sizeof(sf_routed_row) + width * sizeof(double);
}

size_t sf_router_slice_blocks(const sf_team *team, const sf_table *table, size_t width)
{
    const size_t bytes = sf_min(SLICE_BYTES, RANK_BYTES / team->threads);
    return sf_max(bytes / (table->block_rows * row_bytes_of(width)), 1);
}

double sf_router_bytes(const sf_team *team, const sf_table *table, size_t width)
{
    const double rows = (double)(sf_router_slice_blocks(team, table, width) * table->block_rows *
                                 team->threads),
                 all = (double)table->rows[SF_VALIDATION].end;
    return (rows < all ? rows : all) * (double)row_bytes_of(width) *
           (team->size > 1 ? SLACK + 1 : SLACK - 1);
}

/* Returns whether the last bits tell the replicated groups apart. */
static bool place_replicas(sf_router *self)
{
    const sf_group *groups = self->plan.replicated;
    free(self->replicas);
    self->replicas = sf_alloc((size_t)self->replica_mask + 1, sizeof *self->replicas);
    for (uint32_t i = 1; i < self->plan.replicated_count; i++) {
        uint32_t *entry = &self->replicas[groups[i] & self->replica_mask];
        if (((groups[*entry] ^ groups[i]) & self->replica_mask) == 0) return false;
        *entry = i;
    }
    return true;
}

sf_router *sf_router_create(const sf_team *team, const sf_table *table, sf_route_plan plan)
{
    const sf_ownership *window = plan.ownership;
    sf_router *self = sf_alloc(1, sizeof *self);
    *self = (sf_router){.team = team,
                        .plan = plan,
                        .block_rows = table->block_rows,
                        .row_bytes = row_bytes_of(plan.width),
                        .box_count = FIRST_RANK_BOX + team->size,
                        .replicates_all = plan.replicated_count == window->end - window->first,
                        .boxes = sf_alloc(team->threads, sizeof(box *))};
    self->slice_bytes =
        sf_router_slice_blocks(team, table, plan.width) * table->block_rows * self->row_bytes;
    while (window->own_count >> self->bucket_shift >= BUCKETS) self->bucket_shift++;
    for (size_t thread = 0; thread < team->threads; thread++)
        self->boxes[thread] = sf_alloc_aligned(self->box_count, sizeof(box));
    while (!self->replicates_all && plan.replicated_count > 0 && !place_replicas(self))
        self->replica_mask = 2 * self->replica_mask + 1;
    return self;
}

static void free_boxes(const sf_router *self, box *boxes)
{
    for (size_t i = 0; i < self->box_count; i++) {
        free(boxes[i].rows);
        boxes[i] = (box){0};
    }
}

void sf_router_destroy(sf_router *router)
{
    if (!router) return;
    for (size_t thread = 0; thread < router->team->threads; thread++) {
        free_boxes(router, router->boxes[thread]);
        free(router->boxes[thread]);
    }
    free(router->boxes);
    free(router->replicas);
    free(router);
}

/* Sorted rows fill one bucket after another, so a box without room takes that of an idle bucket. */
static void make_room(box *boxes, box *self, size_t bytes)
{
    if (self->capacity == 0) {
        box *idle = self;
        for (box *other = boxes; other < boxes + BUCKETS; other++)
            if (other->size == 0 && other->capacity > idle->capacity) idle = other;
        *self = *idle;
        *idle = (box){0};
    }
    if (self->size + bytes <= self->capacity) return;
    self->capacity = (self->size + bytes) / 2 * 3 + 1024;
    self->rows = sf_resize(self->rows, self->capacity + SF_BATCH_SLACK, 1);
}

/* The place for so many more bytes in one of a thread's boxes. */
static inline char *extend(box *boxes, size_t index, size_t bytes)
{
    box *self = &boxes[index];
    if (self->size + bytes > self->capacity) make_room(boxes, self, bytes);
    self->size += bytes;
    return self->rows + self->size - bytes;
}

/* Where some rows of a tile go. */
enum { ADDRESSED_ROWS = 256 };
typedef struct {
    size_t first, count;
    uint32_t block;
    uint32_t boxes[ADDRESSED_ROWS], slots[ADDRESSED_ROWS];
} addresses;

/* A search in which all rows take each step together. `boxes` holds the ranks meanwhile. */
static void address_to_owners(const sf_router *self, const sf_group *groups, addresses *to)
{
    const sf_ownership window = *self->plan.ownership;
    const size_t count = to->count;
    for (size_t r = 0; r < count; r++) {
        to->boxes[r] = 0;
        to->slots[r] = groups[r] - (uint32_t)window.first;
    }
    for (size_t ranks = self->team->size, half; (half = ranks / 2) > 0; ranks -= half) {
        for (size_t r = 0; r < count; r++) {
            const uint32_t slot = groups[r] - (uint32_t)window.starts[to->boxes[r] + half];
            const uint32_t is_past = (slot >> 31) - 1; /* no branch could be foreseen */
            to->boxes[r] += (uint32_t)half & is_past;
            to->slots[r] = (slot & is_past) | (to->slots[r] & ~is_past);
        }
    }
    const uint32_t own = (uint32_t)self->team->rank, first = (uint32_t)window.first,
                   size = (uint32_t)(window.end - window.first);
    const int shift = self->bucket_shift;
    for (size_t r = 0; r < count; r++) {
        const uint32_t rank = to->boxes[r];
        const uint32_t place = rank == own ? to->slots[r] >> shift : FIRST_RANK_BOX + rank;
        to->boxes[r] = groups[r] - first < size ? place : NO_BOX;
    }
}

static void address_to_replicas(const sf_router *self, const sf_group *groups, addresses *to)
{
    const uint32_t *replicas = self->replicas, mask = self->replica_mask;
    const sf_group *replicated = self->plan.replicated;
    for (size_t r = 0, count = to->count; r < count; r++) {
        const uint32_t replica = replicas[groups[r] & mask];
        const uint32_t is_found = -(uint32_t)(replicated[replica] == groups[r]);
        to->boxes[r] = (REPLICA_BOX & is_found) | (to->boxes[r] & ~is_found);
        to->slots[r] = (replica & is_found) | (to->slots[r] & ~is_found);
    }
}

/* This and the next five are compiled anew for each small width. */
SF_SPECIALISED void pack_row(char *into, uint32_t slot, uint32_t block,
                             const double *const *columns, size_t r, size_t width)
{
    sf_routed_row *row = (sf_routed_row *)into;
    row->slot = slot;
    row->block = block;
    for (size_t c = 0; c < width; c++) row->values[c] = columns[c][r];
}

SF_SPECIALISED void pack_rows(box *boxes, const addresses *to, const double *const *columns,
                              size_t width)
{
    uint16_t rows[ADDRESSED_ROWS]; /* those that go somewhere */
    size_t count = 0;
    for (size_t r = 0; r < to->count; r++) {
        rows[count] = (uint16_t)r;
        count += to->boxes[r] != NO_BOX;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t r = rows[i];
        char *row = extend(boxes, to->boxes[r], row_bytes_of(width));
        __builtin_prefetch(row + 128, 1);
        pack_row(row, to->slots[r], to->block, columns, to->first + r, width);
    }
}

/* For rows of which most go where the one before does. */
SF_SPECIALISED void pack_runs(box *boxes, const addresses *to, const double *const *columns,
                              size_t width)
{
    const uint32_t block = to->block;
    for (size_t r = 0, end = 0; r < to->count; r = end) {
        while (end < to->count && to->boxes[end] == to->boxes[r]) end++;
        if (to->boxes[r] == NO_BOX) continue;
        char *row = extend(boxes, to->boxes[r], (end - r) * row_bytes_of(width));
        for (; r < end; r++, row += row_bytes_of(width))
            pack_row(row, to->slots[r], block, columns, to->first + r, width);
    }
}

static bool has_long_runs(const addresses *to)
{
    uint32_t breaks = 0;
    for (size_t r = 1; r < to->count; r++) breaks += to->boxes[r] != to->boxes[r - 1];
    return breaks < to->count / 16;
}

/* For a router that replicates all groups. */
SF_SPECIALISED void pack_replicas(const sf_ownership *window, box *boxes, const sf_group *groups,
                                  size_t count, uint32_t block, const double *const *columns,
                                  size_t width)
{
    const size_t first = window->first, slots = window->end - first;
    char *next = extend(boxes, REPLICA_BOX, count * row_bytes_of(width));
    for (size_t r = 0; r < count; r++) {
        const size_t slot = groups[r] - first;
        pack_row(next, (uint32_t)slot, block, columns, r, width);
        next += slot < slots ? row_bytes_of(width) : 0;
    }
    boxes[REPLICA_BOX].size = (size_t)(next - boxes[REPLICA_BOX].rows);
}

/* Whether some rows all go to one of this rank's buckets, which they then do at once. */
SF_SPECIALISED bool pack_together(const sf_router *self, box *boxes, const sf_group *groups,
                                  size_t first, size_t end, uint32_t block,
                                  const double *const *columns, size_t width)
{
    const sf_ownership *window = self->plan.ownership;
    const uint32_t base = (uint32_t)window->own_first, slot = groups[first] - base;
    const uint32_t last = (uint32_t)window->own_count - 1;
    uint32_t differing = 0, beyond = 0;
    for (size_t r = first; r < end; r++) {
        differing |= (groups[r] - base) ^ slot;
        beyond |= (groups[r] - base) | (last - (groups[r] - base));
    }
    if (differing >> self->bucket_shift || beyond >> 31) return false;
    char *row = extend(boxes, slot >> self->bucket_shift, (end - first) * row_bytes_of(width));
    for (size_t r = first; r < end; r++, row += row_bytes_of(width)) {
        __builtin_prefetch(row + 1024, 1);
        pack_row(row, groups[r] - base, block, columns, r, width);
    }
    return true;
}

SF_SPECIALISED void pack_tile(const sf_router *self, box *boxes, const sf_tile *tile,
                              const sf_group *groups, const double *const *columns, size_t width)
{
    const uint32_t block = (uint32_t)((size_t)tile->first_row / self->block_rows);
    if (self->replicates_all) {
        pack_replicas(self->plan.ownership, boxes, groups, tile->rows, block, columns, width);
        return;
    }
    for (size_t first = 0; first < tile->rows; first += ADDRESSED_ROWS) {
        addresses to;
        to.first = first;
        to.count = sf_min(ADDRESSED_ROWS, tile->rows - first);
        to.block = block;
        if (!self->replicas &&
            pack_together(self, boxes, groups, first, first + to.count, block, columns, width))
            continue;
        address_to_owners(self, groups + first, &to);
        if (self->replicas) address_to_replicas(self, groups + first, &to);
        if (has_long_runs(&to))
            pack_runs(boxes, &to, columns, width);
        else
            pack_rows(boxes, &to, columns, width);
    }
}

/* The first row from `r` on that starts a block, or `count`. */
static size_t block_start(const sf_batch *batch, size_t r)
{
    while (r > 0 && r < batch->count &&
           sf_batch_row(batch, r)->block == sf_batch_row(batch, r - 1)->block)
        r++;
    return r;
}

/* Empties the box. */
static void deliver(const sf_router *self, box *from, size_t thread, bool is_replicated)
{
    const sf_batch all = {
        from->rows, from->size / self->row_bytes, self->row_bytes, thread, is_replicated, NULL};
    for (size_t first = 0, end; first < all.count; first = end) {
        end = self->plan.by_blocks ? block_start(&all, first + 1) : all.count;
        sf_batch batch = all;
        batch.rows += first * self->row_bytes;
        batch.count = end - first;
        self->plan.deliver(self->plan.context, &batch);
    }
    from->size = 0;
}

static void post_tile(const sf_router *self, box *boxes, const sf_tile *tile,
                      const sf_group *groups, const double *const *columns)
{
    switch (self->plan.width) {
    case 1: pack_tile(self, boxes, tile, groups, columns, 1); break;
    case 2: pack_tile(self, boxes, tile, groups, columns, 2); break;
    case 3: pack_tile(self, boxes, tile, groups, columns, 3); break;
    case 4: pack_tile(self, boxes, tile, groups, columns, 4); break;
    default: pack_tile(self, boxes, tile, groups, columns, self->plan.width); break;
    }
}

void sf_router_post(sf_router *router, const sf_rows *rows, const sf_group *groups,
                    const double *const *columns)
{
    box *boxes = router->boxes[rows->thread];
    if (rows->tile->rows > 0) post_tile(router, boxes, rows->tile, groups, columns);
    if (rows->closes_block || !router->plan.by_blocks)
        deliver(router, &boxes[REPLICA_BOX], rows->thread, true);
}

/* Collective. Empties the boxes for other ranks, and returns the rows that those had for this one.
 */
static char *exchange_rows(const sf_router *self, size_t *count)
{
    const sf_team *team = self->team;
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts);
    /* The first thread's box for this very rank has no other use. */
    const size_t spare = FIRST_RANK_BOX + team->rank;
    box *boxes = self->boxes[0], *sent = &boxes[spare];
    for (size_t rank = 0; rank < team->size; rank++) {
        for (size_t thread = 0; rank != team->rank && thread < team->threads; thread++) {
            box *from = &self->boxes[thread][FIRST_RANK_BOX + rank];
            if (from->size) memcpy(extend(boxes, spare, from->size), from->rows, from->size);
            from->size = 0;
        }
        starts[rank + 1] = sent->size / self->row_bytes;
    }
    char *received =
        sf_team_exchange(team, extend(boxes, spare, 1) - starts[team->size] * self->row_bytes,
                         self->row_bytes, starts, count);
    sent->size = 0;
    free(starts);
    return received;
}

/* Collective. Moves the rows for other ranks to the buckets there. */
static void receive_rows(const sf_router *self)
{
    sf_batch all = {.row_bytes = self->row_bytes};
    char *received = exchange_rows(self, &all.count);
    all.rows = received;
    const size_t threads = self->team->threads, width = self->plan.width;
#pragma omp parallel for num_threads(threads)
    for (size_t thread = 0; thread < threads; thread++) {
        box *boxes = self->boxes[thread];
        const size_t end = block_start(&all, all.count * (thread + 1) / threads);
        for (size_t r = block_start(&all, all.count * thread / threads); r < end; r++) {
            const sf_routed_row *from = sf_batch_row(&all, r);
            sf_routed_row *row =
                (sf_routed_row *)extend(boxes, from->slot >> self->bucket_shift, all.row_bytes);
            __builtin_prefetch((char *)row + 128, 1);
            *row = *from;
            for (size_t c = 0; c < width; c++) row->values[c] = from->values[c];
        }
    }
    free(received);
}

/* Skewed rows may fill one box after another, and each would keep its room. */
static void trim_boxes(const sf_router *self, box *boxes)
{
    size_t room = 0;
    for (size_t i = 0; i < self->box_count; i++) room += boxes[i].capacity;
    if (room > SLACK * self->slice_bytes) free_boxes(self, boxes);
}

void sf_router_flush(sf_router *router)
{
    if (router->replicates_all) return;
    const size_t threads = router->team->threads;
    if (router->team->size > 1) receive_rows(router);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        for (size_t poster = 0; poster < threads; poster++)
            deliver(router, &router->boxes[poster][bucket], (size_t)omp_get_thread_num(), false);
    for (size_t thread = 0; thread < threads; thread++) trim_boxes(router, router->boxes[thread]);
}
