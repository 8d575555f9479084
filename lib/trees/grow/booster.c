#include "trees/grow/booster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/fixed_point.h"
#include "core/memory.h"
#include "trees/grow/multi_grower.h"
#include "trees/grow/refit.h"
#include "trees/grow/smoothing.h"
#include "trees/sampling.h"

/* Gradients get fewer bits only if there are rows enough to repay it, the average one keeps so many
 * units, and no row is so much lighter than another that it could be lost. Results depend on these.
 */
enum {
    FEWEST_NARROW_ROWS = 1 << 16,
    FEWEST_PACKED_UNITS = 128,
    FEWEST_COUNTED_UNITS = 1 << 17,
    WIDEST_PACKED_WEIGHTS = 64
};

/* Floats hold gradients whose largest is within 2^±this, and all that fixed point keeps of the
 * rest. */
enum { FLOAT_EXPONENTS = 40 };

/* A round of many classes is cut into steps, so that the job can stop between them. A step grows as
 * many trees as go over so many cells of a rank, and no more than so many. */
enum { STEP_CELLS = 1 << 28, MOST_STEP_TREES = 16 };

/* Streams of random numbers. */
enum { ROW_SAMPLES = 1, COLUMN_SAMPLES, RANDOM_CUTS };

struct sf_booster {
    const sf_team *team;
    const sf_shards *shards;
    sf_boosted_model *model;
    const sf_tree_settings *settings;
    double *directions; /* [columns] */
    sf_grower *grower;
    sf_backend *backend;
    sf_multi_grower *multi_grower;

    sf_wide weights[SF_USE_COUNT];
    double rows;
    bool may_pack, may_count;
    sf_summary sums;        /* of the last evaluation */
    sf_scale *float_scales; /* [outputs] */
    bool *features;         /* [MOST_STEP_TREES][columns] of the trees that are growing */
};

static void survey_rows(sf_booster *self)
{
    const int64_t rows = sf_shards_rows(self->shards, SF_TRAINING);
    uint64_t extremes[2] = {0};
    const sf_observations *training = &self->shards->observations[SF_TRAINING];
    for (size_t b = 0; b < training->block_count; b++) {
        const sf_observation_block *block = &training->blocks[b];
        for (size_t r = 0; r < (block->weights ? block->count : 1); r++)
            sf_extremes_note(extremes, sf_key_of(sf_observation_weight(block, r)));
    }
    sf_team_max(self->team, extremes, 2);
    self->rows = (double)rows;
    const double spread =
        sf_value_of(sf_extremes_greatest(extremes)) / sf_value_of(sf_extremes_least(extremes));
    const sf_gradient_range range = self->model->objective->range;
    const bool repays = rows * (int64_t)self->model->outputs >= FEWEST_NARROW_ROWS;
    /* Reweighted hessians are no counts, and a sample's noise dwarfs that of packing. */
    const bool reweights = sf_samples_by_gradient(self->settings);
    self->may_pack = repays && spread <= WIDEST_PACKED_WEIGHTS &&
                     (range == SF_BOUNDED || (range == SF_UNIT_HESSIAN && reweights));
    self->may_count = repays && range == SF_UNIT_HESSIAN && !reweights &&
                      extremes[0] == sf_key_of(1) && spread == 1;
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++)
        self->weights[use] = sf_observations_weight(&self->shards->observations[use]);
}

/* `part` is twice the output, plus 1 for the hessian. */
static double largest_of(const sf_booster *self, size_t part)
{
    return sf_double_of(self->sums.total.maxima[part]);
}

static sf_wide mass_of(const sf_booster *self, size_t part)
{
    return sf_sums_get(&self->sums.total.sums, SF_USE_COUNT + part);
}

/* The power of two that brings a number just below 2^bits. */
static double scale_to(double value, int bits)
{
    int exponent;
    frexp(fmax(value, 0x1p-800), &exponent);
    return ldexp(1, bits - exponent);
}

/* Returns whether it had to change. */
static bool fit_float_scale(double *scale, double largest)
{
    const double fitting = scale_to(largest, 0);
    if (largest == 0 || abs(ilogb(fitting) - ilogb(*scale)) <= FLOAT_EXPONENTS) return false;
    *scale = fitting;
    return true;
}

/* Any float scale that fits gives the same integers, so a resumed job need not know the last. */
static void evaluate(sf_booster *self)
{
    for (bool again = true; again;) {
        sf_summary_reset(&self->sums);
        self->backend->evaluate(self->backend, self->float_scales, &self->sums);
        sf_summary_merge(&self->sums, self->team);
        again = false;
        for (size_t k = 0; k < self->model->outputs; k++) {
            again |= fit_float_scale(&self->float_scales[k].g, largest_of(self, 2 * k));
            again |= fit_float_scale(&self->float_scales[k].h, largest_of(self, 2 * k + 1));
        }
    }
}

sf_booster *sf_booster_create(const sf_shards *shards, sf_boosted_model *model,
                              const sf_tree_settings *settings, const double *directions,
                              const sf_gpu *gpu, sf_error *error)
{
    const sf_team *team = shards->context->team;
    double *column_directions = sf_alloc(model->binning.count, sizeof *directions);
    memcpy(column_directions, directions, model->binning.feature_count * sizeof *directions);
    sf_booster *self = sf_alloc(1, sizeof *self);
    *self = (sf_booster){
        .team = team,
        .shards = shards,
        .model = model,
        .settings = settings,
        .directions = column_directions,
        .grower = sf_grower_create(team, &model->binning, settings, column_directions),
        .sums = sf_summary_create(sf_evaluation_shape(model->outputs), team->threads),
        .float_scales = sf_alloc(model->outputs, sizeof(sf_scale)),
        .features = sf_alloc(MOST_STEP_TREES * model->binning.count, sizeof(bool)),
    };
    for (size_t k = 0; k < model->outputs; k++) self->float_scales[k] = (sf_scale){1, 1};
    const sf_backend_plan needs = sf_grower_needs(self->grower);
    self->backend = gpu ? sf_gpu_backend_create(gpu, shards, needs, error)
                        : sf_cpu_backend_create(shards, needs);
    if (sf_team_agree(team, error)) {
        sf_booster_destroy(self);
        return NULL;
    }
    self->multi_grower = sf_multi_grower_create(shards, settings, self->grower, self->backend);
    survey_rows(self);
    evaluate(self);
    /* All trees of a round are fitted to the gradients at its start. */
    for (size_t t = sf_boosted_model_rounds(model) * model->outputs; t < model->forest.count; t++)
        self->backend->add_tree(self->backend, &model->forest.trees[t], t % model->outputs);
    return self;
}

static void fetch_margins(const sf_booster *self)
{
    if (self->backend->fetch_margins) self->backend->fetch_margins(self->backend);
}

void sf_booster_destroy(sf_booster *booster)
{
    if (!booster) return;
    sf_multi_grower_destroy(booster->multi_grower);
    if (booster->backend) {
        fetch_margins(booster);
        booster->backend->destroy(booster->backend);
    }
    sf_grower_destroy(booster->grower);
    sf_summary_free(&booster->sums);
    free(booster->float_scales);
    free(booster->features);
    free(booster->directions);
    free(booster);
}

/* Collective. */
static sf_gradient_sample plan_gradient_sample(const sf_booster *self, size_t output,
                                               sf_row_sample rows)
{
    const sf_scale floats = self->float_scales[output];
    const sf_wide count = sf_wide_of(self->rows);
    const sf_scale means = {sf_wide_ratio(mass_of(self, 2 * output), count) * floats.g,
                            sf_wide_ratio(mass_of(self, 2 * output + 1), count) * floats.h};
    sf_gradient_sample sample = sf_gradient_sample_begin(rows.key, means, self->rows, rows.share);
    int64_t counts[SF_SIZE_CLASSES] = {0};
    self->backend->survey(self->backend, output, sample, counts);
    sf_gradient_sample_settle(&sample, self->team, counts, rows.share);
    return sample;
}

/* Reweighted rows carry the whole mass between them. */
static bool keeps_units(const sf_booster *self, size_t part, double scale, double units)
{
    const double share = sf_samples_by_gradient(self->settings) ? self->settings->subsample : 1;
    return sf_wide_value(mass_of(self, part)) * scale >= units * self->rows * share;
}

/* For a part that reweighting may raise to `ceiling` in any row. */
static double wide_scale(const sf_booster *self, size_t part, double ceiling)
{
    if (ceiling == 0) return sf_fixed_point_scale(mass_of(self, part));
    const sf_wide raised = sf_wide_multiply(sf_wide_of(ceiling), sf_wide_of(self->rows));
    return sf_fixed_point_scale(sf_wide_add(mass_of(self, part), raised));
}

/* Sets the plan's fixed point. The wide one is scaled by the mass, so that no sum overflows. */
static void choose_precision(const sf_booster *self, sf_tree_plan *plan)
{
    const size_t g = 2 * plan->output, h = g + 1;
    const sf_scale floats = self->float_scales[plan->output],
                   raised = sf_gradient_sample_ceiling(plan->by_gradient),
                   ceiling = {raised.g / floats.g, raised.h / floats.h};
    /* With room for the largest to be rounded up. */
    const double largest_g = fmax(largest_of(self, g), ceiling.g) * (1 + 0x1p-15),
                 largest_h = fmax(largest_of(self, h), ceiling.h) * (1 + 0x1p-15);
    const double wide[] = {wide_scale(self, g, ceiling.g), wide_scale(self, h, ceiling.h)};
    const double packed[] = {scale_to(largest_g, SF_PACKED_G_BITS),
                             scale_to(largest_h, SF_PACKED_H_BITS)};
    const double counted[] = {fmin(scale_to(largest_g, SF_COUNTED_G_BITS), wide[0]), 1};
    plan->packed = self->may_pack && keeps_units(self, g, packed[0], FEWEST_PACKED_UNITS) &&
                   keeps_units(self, h, packed[1], FEWEST_PACKED_UNITS);
    plan->counted = self->may_count && keeps_units(self, g, counted[0], FEWEST_COUNTED_UNITS);

    const double *scales = plan->packed ? packed : plan->counted ? counted : wide;
    plan->scale = (sf_scale){scales[0] / floats.g, scales[1] / floats.h};
    plan->rules.unit = (sf_scale){1 / scales[0], 1 / scales[1]};
}

/* Each is taken with the chance that is left for it, so their number is exact. Statistics go with
 * their features. */
static void choose_features(const sf_booster *self, uint64_t key, bool *features)
{
    const sf_binning *binning = &self->model->binning;
    const size_t count = binning->feature_count;
    size_t wanted = sf_max((size_t)(self->settings->colsample * (double)count), 1);
    for (size_t f = 0; f < count; f++) {
        features[f] = sf_random(key, f) % (count - f) < wanted;
        wanted -= features[f];
    }
    for (size_t c = count; c < binning->count; c++)
        features[c] = features[binning->features[c].source];
}

static sf_tree_plan plan_tree(sf_booster *self, size_t output, bool *features)
{
    const sf_tree_settings *settings = self->settings;
    const sf_objective *objective = self->model->objective;
    const uint64_t number = self->model->forest.count, seed = (uint64_t)settings->seed;
    const double step = objective->longest_steps[output > 0], bound = step > 0 ? step : INFINITY;
    sf_tree_plan plan = {
        .output = output,
        .rules = {.l1 = settings->l1,
                  .l2 = settings->l2,
                  .min_child_weight = settings->min_child_weight,
                  .bounds = {-bound, bound}},
        .sample = {sf_random(sf_random(seed, ROW_SAMPLES), number), settings->subsample},
        .random_cuts = {(size_t)settings->random_cuts,
                        sf_random(sf_random(seed, RANDOM_CUTS), number)},
        .features = features,
    };
    if (sf_samples_by_gradient(settings))
        plan.by_gradient = plan_gradient_sample(self, output, plan.sample);
    choose_precision(self, &plan);
    choose_features(self, sf_random(sf_random(seed, COLUMN_SAMPLES), number), features);
    return plan;
}

static void add_tree(sf_booster *self, const sf_tree_plan *plan, sf_tree *tree)
{
    if (sf_objective_refits(self->model->objective)) {
        fetch_margins(self);
        /* A sample by gradients has other quantiles than the rows that it stands for. */
        const sf_row_sample rows =
            sf_samples_by_gradient(self->settings) ? (sf_row_sample){.share = 1} : plan->sample;
        sf_refit_leaves(self->shards, self->weights[SF_TRAINING], plan->output, rows, tree);
        sf_refit_finish(tree, self->settings->learning_rate, self->directions);
    }
    sf_tree_smooth(tree, self->settings->smoothing / self->rows);
    self->backend->add_tree(self->backend, tree, plan->output);
}

static void grow_trees(sf_booster *self, size_t first_output, size_t count)
{
    sf_forest *forest = &self->model->forest;
    sf_tree_plan plans[MOST_STEP_TREES] = {0};
    for (size_t i = 0; i < count; i++) {
        plans[i] =
            plan_tree(self, first_output + i, self->features + i * self->model->binning.count);
        sf_forest_add(forest);
    }
    sf_tree *trees = forest->trees + forest->count - count;
    sf_multi_grower_grow(self->multi_grower, plans, count, trees);
    for (size_t i = 0; i < count; i++) add_tree(self, &plans[i], &trees[i]);
}

static size_t step_trees(const sf_booster *self)
{
    const double cells = self->rows * (double)self->model->binning.count / (double)self->team->size;
    return (size_t)fmin(ceil(STEP_CELLS / cells), MOST_STEP_TREES);
}

bool sf_booster_advance(sf_booster *booster, double scores[SF_USE_COUNT])
{
    const size_t outputs = booster->model->outputs,
                 first = sf_boosted_model_next_output(booster->model),
                 end = sf_min(first + step_trees(booster), outputs);
    grow_trees(booster, first, end - first);
    if (end < outputs) return false;

    evaluate(booster);
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++)
        scores[use] =
            sf_objective_score(booster->model->objective,
                               sf_sums_get(&booster->sums.total.sums, use), booster->weights[use]);
    return true;
}
