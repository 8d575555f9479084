/* How the GPU back end builds histograms and searches them. They leave the card only to be summed
 * with those of other ranks. */
#include "trees/gpu/state.h"

#include "core/memory.h"

/* A piece is worth the final flush of its group from this many rows. Pieces are larger only once
 * every compute unit has this many groups. */
enum { FEWEST_PIECE_ROWS = 1024, GROUPS_PER_UNIT = 8 };

_Static_assert(SF_NO_STORE == SF_NOT_FOUND, "the grower's stores are passed on as they are");
_Static_assert(SF_COUNTED_G_BITS + 2 * SF_PIECE_COUNT_BITS <= 64, "a piece's counted rows add up");

static size_t piece_rows(const sf_gpu_backend *self, size_t rows, size_t slabs)
{
    const size_t even = rows * slabs / (self->gpu->card.units * GROUPS_PER_UNIT);
    return sf_min(sf_round_up(sf_max(even, 1), FEWEST_PIECE_ROWS), SF_MOST_PIECE_ROWS);
}

sf_pair *sf_gpu_build(sf_backend *backend, const size_t *slots, size_t count)
{
    const sf_gpu_backend *self = (sf_gpu_backend *)backend;
    const sf_card_buffer *arrays = self->arrays;
    const size_t features = self->extent.features,
                 slabs = sf_pieces_in(features, sf_slab_width(sf_gpu_encoding(self->tree))),
                 bytes = count * self->extent.bins * sizeof(sf_pair);
    size_t rows = 0, pieces = 0;
    for (size_t i = 0; i < count; i++) rows += self->spans[slots[i]].count;
    const sf_build_call call = {.nodes = (uint32_t)count,
                                .row_bytes = (uint32_t)sf_gpu_row_bytes(&self->extent),
                                .features = (uint32_t)features,
                                .slabs = (uint32_t)slabs,
                                .piece_rows = (uint32_t)piece_rows(self, rows, slabs),
                                .encoding = sf_gpu_encoding(self->tree)};
    for (size_t i = 0; i < count; i++) {
        const sf_gpu_span span = self->spans[slots[i]];
        self->row_tasks[i] = (sf_row_task){
            .first_piece = (uint32_t)pieces, .count = span.count, .from = sf_gpu_place(self, span)};
        pieces += sf_pieces_in(span.count, call.piece_rows);
    }
    const sf_launch launch = {
        SF_GPU_BUILD_HISTOGRAMS,
        pieces * slabs,
        &call,
        sizeof call,
        {arrays[SF_GPU_ROW_TASKS], arrays[SF_GPU_ENTRIES], arrays[SF_GPU_BINS],
         arrays[SF_GPU_FIXED], arrays[SF_GPU_FEATURES], arrays[SF_GPU_WANTED],
         arrays[SF_GPU_BUILT]},
        .traffic = rows * (sizeof(uint32_t) + features + sf_gpu_fixed_bytes(self->tree)) + bytes};
    sf_queue_write(self->queue, arrays[SF_GPU_ROW_TASKS], 0, self->row_tasks,
                   count * sizeof *self->row_tasks);
    sf_queue_zero(self->queue, arrays[SF_GPU_BUILT], bytes);
    sf_queue_launch(self->queue, &launch);
    if (self->exchange.host) {
        sf_queue_read(self->queue, arrays[SF_GPU_BUILT], 0, self->exchange.host, bytes);
        sf_queue_finish(self->queue);
    }
    return self->exchange.host;
}

void sf_gpu_search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits)
{
    const sf_gpu_backend *self = (sf_gpu_backend *)backend;
    const sf_card_buffer *arrays = self->arrays;
    const size_t nodes = 2 * count, features = self->extent.own_features,
                 bytes = count * self->extent.own_bins * sizeof(sf_pair);
    for (size_t i = 0; i < nodes; i++) {
        const sf_siblings *siblings = &sibling_sets[i / 2];
        self->search_tasks[i] = (sf_search_task){i % 2 < siblings->count, siblings->stores[i % 2],
                                                 siblings->bounds[i % 2]};
        splits[i] = SF_NO_SPLIT;
    }
    const sf_search_call call = {.rules = self->tree->rules,
                                 .store_bins = self->extent.own_bins,
                                 .sibling_sets = (uint32_t)count,
                                 .first_feature = (uint32_t)self->plan.first_feature,
                                 .features = (uint32_t)features};
    const sf_launch search = {SF_GPU_SEARCH_FEATURES,
                              nodes * features,
                              &call,
                              sizeof call,
                              {arrays[SF_GPU_SEARCH_TASKS], arrays[SF_GPU_FEATURES],
                               arrays[SF_GPU_WANTED], arrays[SF_GPU_BUILT], arrays[SF_GPU_STORES],
                               arrays[SF_GPU_CANDIDATES]},
                              .traffic = 2 * sibling_sets->count * bytes};
    const sf_launch choice = {SF_GPU_CHOOSE_SPLITS,
                              nodes,
                              &call,
                              sizeof call,
                              {arrays[SF_GPU_CANDIDATES], arrays[SF_GPU_SPLITS]},
                              .traffic = nodes * (features + 1) * sizeof *splits};
    if (features > 0) {
        if (self->exchange.host)
            sf_queue_write(self->queue, arrays[SF_GPU_BUILT], 0, self->exchange.host, bytes);
        sf_queue_write(self->queue, arrays[SF_GPU_SEARCH_TASKS], 0, self->search_tasks,
                       nodes * sizeof *self->search_tasks);
        sf_queue_launch(self->queue, &search);
        sf_queue_launch(self->queue, &choice);
        sf_queue_read(self->queue, arrays[SF_GPU_SPLITS], 0, splits, nodes * sizeof *splits);
    }
    sf_queue_finish(self->queue);
}
