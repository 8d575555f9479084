#include "synthetic.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { PERIOD = 7, GAPPY = 1, LEVELLED = 2, STEADY = 3 };
enum { CLASSES = 3, TILE_ROWS = 512 };

/* Streams of random numbers. */
enum { NOISE, WEIGHTS, HOLDOUT, FIRST_FEATURE };

static sf_binning create_binning(const sf_synthetic_shape *shape)
{
    const sf_binning binning = {.count = shape->features,
                                .features = sf_alloc(shape->features, sizeof(sf_feature_bins)),
                                .feature_count = shape->features};
    for (size_t f = 0; f < shape->features; f++) {
        sf_feature_bins *feature = &binning.features[f];
        const size_t bins = f % PERIOD == STEADY ? 3 : shape->bins;
        *feature = (sf_feature_bins){.source = f,
                                     .bin_count = bins,
                                     .has_levels = f % PERIOD == LEVELLED,
                                     .cuts = sf_alloc(SF_MAX_BINS, sizeof(double)),
                                     .level_bins = sf_alloc(SF_MAX_BINS, 1)};
        for (size_t k = 0; k < SF_MAX_BINS; k++) {
            feature->cuts[k] = k + 2 < bins ? (double)(k + 1) / (double)(bins - 1) : NAN;
            /* Scrambled, so that the order of the levels has to be found. */
            feature->level_bins[k] = (uint8_t)(1 + k * 101 % (bins - 1));
        }
    }
    return binning;
}

static double target_of(sf_loss loss, double signal)
{
    switch (sf_objectives[loss].target) {
    case SF_TWO_CLASSES: return signal > 0;
    case SF_CLASSES: return (signal > -0.3) + (signal > 0.3);
    case SF_COUNTS: return floor(signal * signal * 4);
    case SF_POSITIVE_NUMBERS: return 0.1 + signal * signal;
    default: return signal;
    }
}

/* Fills in a row of the tile, and returns its target. */
static double draw_row(const sf_synthetic_shape *shape, const sf_tile *tile, size_t r)
{
    const uint64_t row = (uint64_t)tile->first_row + r;
    double signal = sf_random_uniform(NOISE, row) - 0.5, last = 1;
    for (size_t f = 0; f < shape->features; f++) {
        const double x = sf_random_uniform(FIRST_FEATURE + f, row);
        double *cell = &tile->values[f * tile->stride + r];
        switch (f % PERIOD) {
        case GAPPY: *cell = x > 0.3 && x < 0.4 ? NAN : x; break;
        case LEVELLED: *cell = x < 0.02 ? NAN : floor(x * (double)(shape->bins - 1)); break;
        case STEADY: *cell = x > 0.99999; break;
        default: *cell = x;
        }
        signal += (x - 0.5) * (0.5 + last) * 2 / sqrt((double)shape->features);
        last = x;
    }
    return target_of(shape->loss, signal);
}

static void fold_block(const sf_synthetic_shape *shape, sf_shards *shards, size_t first, size_t end)
{
    double targets[TILE_ROWS], training[TILE_ROWS], validation[TILE_ROWS];
    sf_tile tile = {.stride = TILE_ROWS,
                    .values = sf_alloc_aligned(shape->features * TILE_ROWS, sizeof(double))};
    for (size_t row = first; row < end; row += TILE_ROWS) {
        tile.first_row = (sf_row)row;
        tile.rows = sf_min(end - row, TILE_ROWS);
        tile.padded = sf_round_up(tile.rows, SF_LANES);
        for (size_t r = 0; r < tile.rows; r++) {
            const double weight =
                shape->has_weights ? 0.5 + sf_random_uniform(WEIGHTS, row + r) : 1;
            const bool is_held_out = sf_random_uniform(HOLDOUT, row + r) < shape->held_out;
            targets[r] = draw_row(shape, &tile, r);
            training[r] = is_held_out ? 0 : weight;
            validation[r] = is_held_out ? weight : 0;
        }
        const sf_rows rows = {.tile = &tile,
                              .thread = (size_t)omp_get_thread_num(),
                              .opens_block = row == first,
                              .closes_block = row + tile.rows == end,
                              .training = training,
                              .validation = validation};
        sf_shards_fold(shards, &rows, targets);
    }
    free(tile.values);
}

sf_synthetic *sf_synthetic_create(sf_synthetic_shape shape)
{
    const sf_objective *objective = &sf_objectives[shape.loss];
    const size_t outputs = sf_objective_outputs(objective, CLASSES);
    const sf_tree_settings parameters = {.alphas = {&(double){0.7}, 1}, .delta = 0.4, .power = 1.3};
    sf_synthetic *self = sf_alloc(1, sizeof *self);
    *self = (sf_synthetic){
        .team = {.size = 1, .threads = shape.threads, .traffic = &self->traffic},
        .table = {.schema = {.feature_count = shape.features,
                             .weight = shape.has_weights ? shape.features + 1 : SF_NOT_FOUND},
                  .block_rows = shape.block_rows,
                  .tile_rows = TILE_ROWS},
        .context = {.team = &self->team, .kernels = &self->kernels, .table = &self->table},
        .model = {.objective = objective,
                  .parameter = sf_objective_parameter(objective, &parameters),
                  .binning = create_binning(&shape),
                  .outputs = outputs,
                  .base_margins = sf_alloc(outputs, sizeof(double))},
    };
    sf_kernels_select(NULL, &self->kernels, &(sf_error){0});
    self->shards = sf_shards_create(&self->context, &self->model, NULL);
#pragma omp parallel for num_threads(shape.threads)
    for (size_t first = 0; first < shape.rows; first += shape.block_rows)
        fold_block(&shape, self->shards, first, sf_min(first + shape.block_rows, shape.rows));
    sf_shards_seal(self->shards);
    return self;
}

void sf_synthetic_destroy(sf_synthetic *problem)
{
    sf_shards_destroy(problem->shards);
    sf_boosted_model_free(&problem->model);
    free(problem);
}

bool sf_synthetic_margins_agree(const sf_synthetic *a, const sf_synthetic *b)
{
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        for (size_t s = 0; s < a->shards->lists[use].count; s++) {
            const sf_shard *x = &a->shards->lists[use].items[s],
                           *y = &b->shards->lists[use].items[s];
            for (size_t k = 0; k < a->model.outputs; k++)
                if (memcmp(x->margins + k * x->stride, y->margins + k * y->stride,
                           x->count * sizeof(double)) != 0)
                    return false;
        }
    }
    return true;
}
