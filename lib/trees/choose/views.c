#include "trees/choose/views.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Item i becomes that which was at sources[i]. Accepts null `items`. */
static inline void gather(void *items, size_t size, const uint16_t *sources, size_t count,
                          char *restrict spare)
{
    if (!items) return;
    for (size_t i = 0; i < count; i++)
        memcpy(spare + i * size, (const char *)items + sources[i] * size, size);
    memcpy(items, spare, count * size);
}

static void reorder(const sf_shard *shard, size_t features, const uint16_t *sources)
{
    const size_t count = shard->count;
    char *spare = sf_alloc(count, sizeof(double));
    for (size_t f = 0; f < features; f++)
        gather(shard->columns + f * shard->stride, 1, sources, count, spare);
    gather(shard->targets, sizeof(double), sources, count, spare);
    gather(shard->weights, sizeof(double), sources, count, spare);
    gather(shard->offsets, sizeof(double), sources, count, spare);
    gather(shard->draws, sizeof(uint16_t), sources, count, spare);
    gather(shard->parts, sizeof(uint16_t), sources, count, spare);
    free(spare);
}

void sf_shards_order_by_part(const sf_shards *shards)
{
    const sf_shard_list *list = &shards->lists[SF_TRAINING];
#pragma omp parallel for num_threads(shards->context->team->threads)
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        size_t starts[SF_MAX_FOLDS + 2] = {0};
        for (size_t r = 0; r < shard->count; r++) starts[shard->parts[r] + 1]++;
        for (size_t part = 1; part < SF_COUNT(starts); part++) starts[part] += starts[part - 1];
        for (size_t r = 0; r < shard->count; r++)
            shard->places[starts[shard->parts[r]]++] = (uint16_t)r;
        reorder(shard, sf_binning_width(&shards->model->binning), shard->places);
    }
}

void sf_shards_order_by_row(const sf_shards *shards)
{
    const sf_shard_list *list = &shards->lists[SF_TRAINING];
#pragma omp parallel for num_threads(shards->context->team->threads)
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        uint16_t sources[SF_MAX_BLOCK_ROWS];
        for (size_t r = 0; r < shard->count; r++) sources[shard->places[r]] = (uint16_t)r;
        reorder(shard, sf_binning_width(&shards->model->binning), sources);
    }
}

static size_t rows_before(const sf_shard *shard, size_t part)
{
    size_t low = 0, high = shard->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (shard->parts[middle] < part)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A row is in the same subsamples whatever its fold. */
static void add_piece(sf_shards *view, sf_use use, sf_shard whole, size_t begin, size_t end)
{
    if (begin == end) return;
    uint16_t *draws = whole.draws ? whole.draws : whole.places;
    sf_shards_add(view, use,
                  (sf_shard){.first_row = whole.first_row,
                             .count = end - begin,
                             .stride = whole.stride,
                             .columns = whole.columns + begin,
                             .margins = whole.margins + begin,
                             .targets = whole.targets + begin,
                             .weights = whole.weights ? whole.weights + begin : NULL,
                             .offsets = whole.offsets ? whole.offsets + begin : NULL,
                             .draws = use == SF_TRAINING ? draws + begin : NULL});
}

static void add_pieces(sf_shards *view, const sf_folds *folds, size_t fold, sf_shard whole)
{
    const size_t part = sf_fold_scored_part(folds, fold), begin = rows_before(&whole, part),
                 end = rows_before(&whole, part + 1);
    add_piece(view, SF_TRAINING, whole, 0, begin);
    add_piece(view, SF_HELD_OUT, whole, begin, end);
    if (sf_fold_is_fitted_to(folds, fold, part + 1))
        add_piece(view, SF_TRAINING, whole, end, whole.count);
}

sf_shard_view sf_shard_view_create(const sf_shards *all, const sf_boosted_model *model, size_t fold)
{
    const sf_use uses = all->folds ? SF_HELD_OUT : SF_USE_COUNT;
    size_t count = 0;
    for (sf_use use = SF_TRAINING; use < uses; use++)
        for (size_t s = 0; s < all->lists[use].count; s++)
            count += model->outputs * all->lists[use].items[s].stride;
    const sf_shard_view view = {sf_shards_create(all->context, model, NULL),
                                sf_alloc_dense(count, sizeof(double)), NULL};
    double *margins = view.margins;
    for (sf_use use = SF_TRAINING; use < uses; use++)
        for (size_t s = 0; s < all->lists[use].count; s++) {
            sf_shard whole = all->lists[use].items[s];
            whole.margins = margins;
            margins += model->outputs * whole.stride;
            if (all->folds)
                add_pieces(view.shards, all->folds, fold, whole);
            else
                sf_shards_add(view.shards, use, whole);
        }
    sf_shards_seal(view.shards);
    return view;
}

void sf_shard_view_clear(sf_shard_view *view)
{
    sf_shards_destroy(view->shards);
    free(view->margins);
    free(view->statistics);
    *view = (sf_shard_view){0};
}
