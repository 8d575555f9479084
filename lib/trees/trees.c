/* The phases of the trees stage: a pass to choose the bins, a load, and then a step for each round.
 */
#include "trees/trees.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "trees/grower.h"
#include "trees/sketch.h"
#include "trees/target.h"

/* Of the loaded rows. */
enum { TRAINING_WEIGHT = SF_TRAINING, VALIDATION_WEIGHT = SF_HELD_OUT, TARGET_SUM, LOAD_SUMS };
enum { LARGEST_WEIGHT, LARGEST_TARGET, LOAD_MAXIMA };

static const char *const history_paths[SF_USE_COUNT] = {"history/train", "history/validation"};

/* The sketch exists in the first phase, the shards from the second, and the grower in the third. */
typedef struct {
    const sf_context *context;
    const sf_tree_settings *settings;
    sf_boosted_model model;
    sf_target target;
    sf_sketch *sketch;
    sf_shards *shards;
    sf_summary loaded;
    sf_grower *grower;
    double *history[SF_USE_COUNT]; /* [rounds] */
    double constant_score;         /* on the validation rows */
} trees;

static sf_status create(const sf_context *context, const void *settings, void **stage,
                        sf_error *error)
{
    trees *self = *stage = sf_alloc(1, sizeof *self);
    *self = (trees){.context = context, .settings = settings};
    if (context->table->schema.feature_count == 0)
        return sf_fail(error, SF_INVALID, "trees need at least one feature; see [input] features");
    if (context->table->schema.target_count > 1)
        return sf_fail(
            error, SF_INVALID,
            "trees take one target, and [input] target names %zu; only linear takes several",
            context->table->schema.target_count);
    self->model.binning = sf_binning_create(context->levels, (size_t)self->settings->bins);
    self->sketch = sf_sketch_create(context);
    self->loaded = sf_summary_create(
        (sf_summary_shape){.maxima = LOAD_MAXIMA, .sums = LOAD_SUMS, .sum_bins = SF_PLAIN_SUM_BINS},
        context->team->threads);
    for (size_t use = 0; use < SF_USE_COUNT; use++)
        self->history[use] = sf_alloc((size_t)self->settings->rounds, sizeof(double));
    sf_target_create(context, self->settings->objective, &self->target, error);
    self->model.objective = self->target.objective;
    return error->status;
}

static void destroy(void *stage)
{
    trees *self = stage;
    sf_grower_destroy(self->grower);
    sf_shards_destroy(self->shards);
    sf_sketch_destroy(self->sketch);
    sf_summary_free(&self->loaded);
    sf_target_free(&self->target);
    sf_boosted_model_free(&self->model);
    for (size_t use = 0; use < SF_USE_COUNT; use++) free(self->history[use]);
    free(self);
}

static sf_need need(const void *stage)
{
    const trees *self = stage;
    if (self->model.forest.count == (size_t)self->settings->rounds) return SF_NEEDS_NOTHING;
    return self->sketch ? SF_NEEDS_PASS : self->grower ? SF_NEEDS_STEP : SF_NEEDS_LOAD;
}

static void note_loaded(sf_tally *lane, const sf_rows *rows, const double *targets)
{
    double sums[LOAD_SUMS] = {0};
    for (size_t r = 0; r < rows->tile->rows; r++) {
        const double weight = rows->training[r] + rows->validation[r];
        if (weight == 0) continue;
        sums[TRAINING_WEIGHT] += rows->training[r];
        sums[VALIDATION_WEIGHT] += rows->validation[r];
        if (rows->training[r] == 0) continue;
        sums[TARGET_SUM] += weight * targets[r];
        lane->maxima[LARGEST_WEIGHT] = sf_max(lane->maxima[LARGEST_WEIGHT], sf_key_of(weight));
        lane->maxima[LARGEST_TARGET] =
            sf_max(lane->maxima[LARGEST_TARGET], sf_key_of(fabs(targets[r])));
    }
    for (size_t i = 0; i < LOAD_SUMS; i++) sf_sums_add(&lane->sums, i, sums[i]);
}

static sf_status fold(void *stage, const sf_rows *rows, sf_error *error)
{
    trees *self = stage;
    if (self->sketch) {
        if (rows->section == SF_INPUT) sf_sketch_fold(self->sketch, rows);
        sf_target_survey(&self->target, rows);
        return SF_OK;
    }
    double targets[SF_MAX_TILE_ROWS];
    if (sf_target_encode(&self->target, rows, targets, error)) return error->status;
    note_loaded(&self->loaded.lanes[rows->thread], rows, targets);
    sf_shards_fold(self->shards, rows, targets);
    return SF_OK;
}

static void merge(void *stage)
{
    trees *self = stage;
    if (self->sketch) {
        sf_sketch_merge(self->sketch);
        sf_summary_merge(&self->target.extremes, self->context->team);
    } else if (!self->grower) {
        sf_summary_merge(&self->loaded, self->context->team);
    }
}

static void begin_load(trees *self)
{
    sf_sketch_destroy(self->sketch);
    self->sketch = NULL;
    self->shards = sf_shards_create(self->context, &self->model);
}

/* Collective. */
static void evaluate(trees *self, double scores[SF_USE_COUNT])
{
    sf_wide losses[SF_USE_COUNT];
    sf_grower_evaluate(self->grower, losses);
    for (size_t use = 0; use < SF_USE_COUNT; use++)
        scores[use] =
            self->model.objective->score(losses[use], sf_sums_get(&self->loaded.total.sums, use));
}

/* The power of two that brings a positive number to about 1. */
static double normaliser(double value)
{
    return ldexp(1, -sf_wide_exponent(sf_wide_of(value)));
}

static void finish_load(trees *self)
{
    const sf_tally *loaded = &self->loaded.total;
    const bool fresh = self->model.forest.count == 0;
    if (fresh)
        self->model.base_margin = self->model.objective->base_margin(
            sf_sums_get(&loaded->sums, TRAINING_WEIGHT), sf_sums_get(&loaded->sums, TARGET_SUM));
    sf_shards_seal(self->shards);
    const double weight_scale = normaliser(sf_value_of(loaded->maxima[LARGEST_WEIGHT]));
    const double target_scale = normaliser(sf_value_of(loaded->maxima[LARGEST_TARGET]));
    self->grower = sf_grower_create(self->shards, self->settings,
                                    (sf_scale){weight_scale * target_scale, weight_scale});

    double scores[SF_USE_COUNT];
    evaluate(self, scores);
    if (fresh) self->constant_score = scores[SF_HELD_OUT];
}

static void grow_round(trees *self)
{
    const size_t round = self->model.forest.count;
    sf_grower_grow(self->grower, sf_forest_add(&self->model.forest));
    double scores[SF_USE_COUNT];
    evaluate(self, scores);
    for (size_t use = 0; use < SF_USE_COUNT; use++) self->history[use][round] = scores[use];
}

static sf_status advance(void *stage, sf_error *error)
{
    trees *self = stage;
    if (self->grower) {
        grow_round(self);
    } else if (self->shards) {
        finish_load(self);
    } else if (sf_target_settle(&self->target, error) == SF_OK) {
        sf_sketch_cut(self->sketch, (size_t)self->settings->bins, &self->model.binning);
        begin_load(self);
    }
    return error->status;
}

static size_t use_count(const trees *self)
{
    return self->context->has_validation ? SF_USE_COUNT : 1;
}

static void write_validation(const trees *self, sf_record *results)
{
    const char *metric = self->model.objective->metric;
    const size_t rounds = self->model.forest.count;
    char *constant = sf_format("constant_%s", metric);
    sf_record *scores = sf_record_group(results, "validation");
    sf_record_put_double(scores, metric,
                         rounds ? self->history[SF_HELD_OUT][rounds - 1] : self->constant_score);
    sf_record_put_double(scores, constant, self->constant_score);
    free(constant);
}

static void write(const void *stage, sf_record *results)
{
    const trees *self = stage;
    const size_t rounds = self->model.forest.count;
    sf_boosted_model_save(&self->model, results);
    sf_target_save(&self->target, results);
    sf_record_put_text(results, "metric", self->model.objective->metric);
    for (size_t use = 0; use < use_count(self); use++)
        sf_record_put_doubles(results, history_paths[use], self->history[use], rounds);
    if (self->context->has_validation) write_validation(self, results);

    size_t best = rounds ? rounds - 1 : 0;
    for (size_t round = best; self->context->has_validation && round-- > 0;)
        if (self->history[SF_HELD_OUT][round] <= self->history[SF_HELD_OUT][best]) best = round;
    sf_record_put_integer(results, "best_round", (int64_t)best);
}

static void save(const void *stage, sf_record *state)
{
    const trees *self = stage;
    if (self->sketch) {
        sf_sketch_save(self->sketch, sf_record_group(state, "sketch"));
        sf_summary_save(&self->target.extremes, state, "target");
    } else {
        write(stage, state);
    }
}

static sf_status restore(void *stage, const sf_record *state, sf_error *error)
{
    trees *self = stage;
    const sf_record *sketch = sf_record_find(state, "sketch");
    if (sketch) {
        sf_sketch_restore(self->sketch, sketch, error);
        return sf_summary_restore(&self->target.extremes, state, "target", error);
    }
    if (sf_boosted_model_restore(&self->model, state, error) ||
        sf_target_restore(&self->target, state, error))
        return error->status;
    const size_t rounds = self->model.forest.count;
    if (rounds > (size_t)self->settings->rounds)
        return sf_record_reject("nodes/tree_starts", error);
    for (size_t use = 0; use < use_count(self); use++)
        sf_record_read(state, history_paths[use], SF_DOUBLES, self->history[use], rounds, error);
    char *constant = sf_format("validation/constant_%s", self->model.objective->metric);
    if (self->context->has_validation)
        self->constant_score = sf_record_double(state, constant, error);
    free(constant);
    begin_load(self);
    return error->status;
}

static double progress(const void *stage, char *detail, size_t size)
{
    const trees *self = stage;
    const size_t done = self->model.forest.count, use = use_count(self) - 1;
    snprintf(detail, size, "round %zu, %s %s %.6g", done, use ? "validation" : "training",
             self->model.objective->metric, done ? self->history[use][done - 1] : NAN);
    return (double)done / (double)self->settings->rounds;
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    const sf_table *table = context->table;
    if (table->schema.feature_count == 0) return 0;
    const double blocks = ceil((double)table->blocks[SF_VALIDATION].end / (double)ranks);
    const double rows =
        fmin(blocks * (double)table->block_rows, (double)table->rows[SF_VALIDATION].end);
    return fmax(sf_sketch_bytes(context),
                sf_shards_bytes(context, rows) +
                    sf_grower_bytes(table->schema.feature_count, settings, ranks));
}

const sf_stage_type sf_trees_stage = {
    .name = "trees",
    .is_model = true,
    .create = create,
    .destroy = destroy,
    .need = need,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .progress = progress,
    .memory = memory,
};
