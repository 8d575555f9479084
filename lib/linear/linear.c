/* The passes of the linear stage. Most jobs take only GRAM. */
#include "linear/linear.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/blas.h"
#include "linear/fit.h"
#include "stage/summary.h"

/* Checkpoints store these numbers. */
typedef enum {
    MEANS, /* for `incomplete = mean`, and as the shifts of a wide Gram matrix */
    GRAM,
    REFINE,   /* when the first solve declines */
    VALIDATE, /* when there is a validation set */
    DONE
} phase;

/* Counts: these, then for each design column the rows that have its level, then for each feature
 * the rows that lack it. */
enum { USED, DROPPED, SCORED, UNSCORED, FIRST_LEVEL };

/* Sums: these, then for each design column and the target Σw·x and Σw where it is present. */
enum { SCORED_WEIGHT, SQUARED_ERROR, CONSTANT_ERROR, FIRST_MEAN };

typedef struct {
    double *largest, *used, *roots, *space; /* [tile stride] each */
    const double **columns;                 /* [design.count + 1] */
} workspace;

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    int64_t phase;
    sf_linear_model model;
    sf_fit fit;
    sf_summary summary;
    sf_gram *gram;
    double target_mean;
    workspace *workspaces; /* [threads] */
} linear;

static size_t lacking_index(const linear *self, size_t feature)
{
    return FIRST_LEVEL + self->model.design.count + feature;
}

static bool is_wide(const linear *self)
{
    return self->model.design.count + 1 > SF_ORDER_FREE_COLUMNS;
}

static double column_mean(const linear *self, size_t column)
{
    const sf_sums *sums = &self->summary.total.sums;
    const double mean = sf_wide_ratio(sf_sums_get(sums, FIRST_MEAN + 2 * column),
                                      sf_sums_get(sums, FIRST_MEAN + 2 * column + 1));
    return isnan(mean) ? 0 : mean;
}

static void enter_phase(linear *self, int64_t next)
{
    const size_t count = next == REFINE ? self->fit.count + 1 : self->model.design.count + 1;
    sf_gram_destroy(self->gram);
    self->gram = NULL;
    self->phase = next;
    if (next != GRAM && next != REFINE) return;
    double *shifts = sf_alloc(count, sizeof *shifts);
    for (size_t c = 0; next == GRAM && c < count; c++) shifts[c] = column_mean(self, c);
    self->gram = sf_gram_create(self->context, count, self->settings->intercept,
                                next == GRAM && !is_wide(self) ? NULL : shifts);
    free(shifts);
}

static sf_status check_job(const linear *self, sf_error *error)
{
    const sf_design *design = &self->model.design;
    const sf_levels *levels = design->levels;
    const sf_grid_shape grid = self->settings->grid;
    if (sf_levels_apply_to(levels, design->feature_count))
        return sf_fail(error, SF_INVALID,
                       "the target '%s' is text, and a linear model needs numbers; "
                       "remove linear from [job] stages",
                       levels->columns.items[design->feature_count]);
    if ((size_t)(grid.rows * grid.columns) > self->context->team->size)
        return sf_fail(error, SF_INVALID,
                       "[linear] grid needs %" PRId64 " ranks, and the job has %zu",
                       grid.rows * grid.columns, self->context->team->size);
    if (design->count <= SF_MAX_MODEL_COLUMNS) return SF_OK;
    size_t widest = 0;
    for (size_t f = 0; f < design->feature_count; f++)
        if (sf_levels_count(levels, f) > sf_levels_count(levels, widest)) widest = f;
    return sf_fail(error, SF_INVALID,
                   "the linear model would have %zu columns, %zu of them for '%s', and the "
                   "limit is %d; list some under [input] exclude",
                   design->count, design->starts[widest + 1] - design->starts[widest],
                   levels->columns.items[widest], SF_MAX_MODEL_COLUMNS);
}

static sf_status create(const sf_context *context, const void *settings, void **stage,
                        sf_error *error)
{
    linear *self = *stage = sf_alloc(1, sizeof *self);
    *self = (linear){.context = context,
                     .settings = settings,
                     .model = sf_linear_model_create(context->levels),
                     .workspaces = sf_alloc(context->team->threads, sizeof(workspace))};
    self->fit = sf_fit_create(context, self->settings, &self->model);
    if (check_job(self, error)) return error->status;

    const sf_design *design = &self->model.design;
    const sf_summary_shape shape = {.counts = lacking_index(self, design->feature_count),
                                    .sums = FIRST_MEAN + 2 * (design->count + 1),
                                    .sum_bins = SF_PLAIN_SUM_BINS};
    self->summary = sf_summary_create(shape, context->team->threads);
    sf_blas_use_threads(1);
    enter_phase(self,
                self->settings->incomplete == SF_INCOMPLETE_MEAN || is_wide(self) ? MEANS : GRAM);
    return SF_OK;
}

static void destroy(void *stage)
{
    linear *self = stage;
    for (size_t thread = 0; thread < self->context->team->threads; thread++) {
        free(self->workspaces[thread].largest);
        free(self->workspaces[thread].columns);
    }
    free(self->workspaces);
    sf_gram_destroy(self->gram);
    sf_summary_free(&self->summary);
    sf_fit_free(&self->fit);
    sf_linear_model_free(&self->model);
    free(self);
}

static sf_need need(const void *stage)
{
    return ((const linear *)stage)->phase == DONE ? SF_NEEDS_NOTHING : SF_NEEDS_PASS;
}

static workspace *workspace_of(const linear *self, const sf_rows *rows)
{
    workspace *work = &self->workspaces[rows->thread];
    const size_t stride = rows->tile->stride;
    if (!work->largest) {
        double *arrays = sf_alloc_aligned(4 * stride, sizeof *arrays);
        *work = (workspace){arrays, arrays + stride, arrays + 2 * stride, arrays + 3 * stride,
                            sf_alloc(self->model.design.count + 1, sizeof(double *))};
    }
    return work;
}

/* Looks at a row that has a missing or a huge feature, and returns whether the model can use it. */
static bool inspect_row(const linear *self, const sf_rows *rows, size_t r, sf_error *error)
{
    const sf_table *table = self->context->table;
    const sf_design *design = &self->model.design;
    bool complete = true;
    for (size_t f = 0; f < design->feature_count && !error->status; f++) {
        const double value = sf_tile_column(rows->tile, f)[r];
        if (fabs(value) > SF_LARGEST_VALUE) sf_rows_refuse_size(table, rows->tile, f, r, error);
        if (!isnan(value) || error->status) continue;
        complete = false;
        self->summary.lanes[rows->thread].counts[lacking_index(self, f)] += self->phase == GRAM;
        if (self->settings->incomplete != SF_INCOMPLETE_ERROR) continue;
        sf_fail(error, SF_INVALID, "the value is missing, and [linear] incomplete is 'error'");
        sf_table_blame(table, f, rows->tile->first_row + (sf_row)r, error);
    }
    return complete || self->settings->incomplete == SF_INCOMPLETE_MEAN;
}

/* Sets `used` and `roots` from `weights`, and returns how many rows it dropped. */
static int64_t choose_rows(const linear *self, const sf_rows *rows, const double *weights,
                           workspace *work, sf_error *error)
{
    const sf_tile *tile = rows->tile;
    for (size_t r = 0; r < tile->padded; r++) {
        work->largest[r] = 0;
        work->used[r] = weights[r] > 0 ? 1 : 0;
    }
    for (size_t f = 0; f < self->model.design.feature_count; f++)
        self->context->kernels->track_largest(sf_tile_column(tile, f), tile->padded, work->largest);
    int64_t dropped = 0;
    for (size_t r = 0; r < tile->rows && !error->status; r++) {
        if (work->largest[r] <= SF_LARGEST_VALUE || weights[r] == 0 ||
            inspect_row(self, rows, r, error))
            continue;
        work->used[r] = 0;
        dropped++;
    }
    for (size_t r = 0; r < tile->padded; r++) {
        work->roots[r] = sqrt(weights[r] * work->used[r]);
    }
    return dropped;
}

static void fold_means(const linear *self, const sf_rows *rows, workspace *work)
{
    sf_sums *sums = &self->summary.lanes[rows->thread].sums;
    for (size_t c = 0; c <= self->model.design.count; c++) {
        const double *values =
            sf_design_column(&self->model.design, rows->tile, c, NAN, work->space);
        /* About the first value, so that the mean of a constant column is exact. */
        double origin = NAN, sum = 0, weight = 0;
        for (size_t r = 0; r < rows->tile->rows; r++) {
            if (work->used[r] == 0 || isnan(values[r])) continue;
            if (weight == 0) origin = values[r];
            sum += rows->training[r] * (values[r] - origin);
            weight += rows->training[r];
        }
        if (weight == 0) continue;
        sf_sums_add(sums, FIRST_MEAN + 2 * c, sum);
        sf_sums_add_product(sums, FIRST_MEAN + 2 * c, weight, origin);
        sf_sums_add(sums, FIRST_MEAN + 2 * c + 1, weight);
    }
}

static void fold_gram(const linear *self, const sf_rows *rows, workspace *work, int64_t dropped)
{
    const sf_design *design = &self->model.design;
    const sf_tile *tile = rows->tile;
    int64_t *counts = self->summary.lanes[rows->thread].counts, used = 0;
    for (size_t r = 0; r < tile->rows; r++) used += work->used[r] != 0;
    counts[USED] += used;
    counts[DROPPED] += dropped;
    for (size_t f = 0; f < design->feature_count; f++) {
        if (sf_levels_count(design->levels, f) == 0) continue;
        const double *levels = sf_tile_column(tile, f);
        for (size_t r = 0; r < tile->rows; r++)
            if (work->used[r] != 0 && levels[r] >= 0)
                counts[FIRST_LEVEL + design->starts[f] + (size_t)levels[r]]++;
    }

    double *panel = sf_gram_panel(self->gram, rows->thread);
    for (size_t c = 0; c <= design->count; c++)
        work->columns[c] =
            sf_design_column(design, tile, c, c < design->count ? self->model.fills[c] : NAN,
                             panel + c * tile->stride);
    sf_gram_fold(self->gram, rows, work->columns, work->roots);
}

static void fold_refinement(const linear *self, const sf_rows *rows, workspace *work)
{
    double *panel = sf_gram_panel(self->gram, rows->thread);
    sf_fit_precondition(&self->fit, rows->tile, work->used, panel);
    for (size_t c = 0; c <= self->fit.count; c++) work->columns[c] = panel + c * rows->tile->stride;
    sf_gram_fold(self->gram, rows, work->columns, work->roots);
}

static void fold_validation(const linear *self, const sf_rows *rows, workspace *work,
                            sf_error *error)
{
    const double largest_miss = 1e130; /* whose weighted squares can still be summed */
    sf_tally *lane = &self->summary.lanes[rows->thread];
    const double *targets = sf_tile_column(rows->tile, self->model.design.feature_count);
    sf_linear_model_predict(&self->model, rows->tile, work->space);
    double sums[FIRST_MEAN] = {0};
    for (size_t r = 0; r < rows->tile->rows; r++) {
        const double weight = rows->validation[r];
        if (weight == 0) continue;
        const double miss = targets[r] - work->space[r],
                     constant_miss = targets[r] - self->target_mean;
        lane->counts[isnan(miss) ? UNSCORED : SCORED]++;
        if (isnan(miss)) continue;
        if (fabs(miss) > largest_miss) {
            sf_fail(error, SF_INVALID,
                    "the linear model misses it by %g, which is too much to score; look for a "
                    "stray value in that row",
                    miss);
            sf_table_blame(self->context->table, self->model.design.feature_count,
                           rows->tile->first_row + (sf_row)r, error);
            return;
        }
        sums[SCORED_WEIGHT] += weight;
        sums[SQUARED_ERROR] += weight * miss * miss;
        sums[CONSTANT_ERROR] += weight * constant_miss * constant_miss;
    }
    for (size_t i = 0; i < FIRST_MEAN; i++) sf_sums_add(&lane->sums, i, sums[i]);
}

static sf_status fold(void *stage, const sf_rows *rows, sf_error *error)
{
    const linear *self = stage;
    if (rows->section == SF_VALIDATION && self->phase != VALIDATE) return SF_OK;
    workspace *work = workspace_of(self, rows);
    const int64_t dropped = choose_rows(
        self, rows, self->phase == VALIDATE ? rows->validation : rows->training, work, error);
    if (error->status) return error->status;
    switch (self->phase) {
    case MEANS: fold_means(self, rows, work); break;
    case GRAM: fold_gram(self, rows, work, dropped); break;
    case REFINE: fold_refinement(self, rows, work); break;
    default: fold_validation(self, rows, work, error); break;
    }
    return error->status;
}

static void merge(void *stage)
{
    linear *self = stage;
    sf_summary_merge(&self->summary, self->context->team);
    if (self->gram) sf_gram_merge(self->gram);
}

static const char *most_lacking(const linear *self)
{
    const int64_t *lacking = self->summary.total.counts + lacking_index(self, 0);
    size_t worst = 0;
    for (size_t f = 0; f < self->model.design.feature_count; f++)
        if (lacking[f] > lacking[worst]) worst = f;
    return self->context->levels->columns.items[worst];
}

/* A column's indicators add up to the intercept, so the first gives way; a ridge tells them apart.
 */
static void assign_roles(linear *self)
{
    const sf_design *design = &self->model.design;
    for (size_t f = 0; f < design->feature_count; f++) {
        bool wants_reference = self->settings->intercept && self->settings->ridge == 0;
        for (size_t c = design->starts[f];
             c < design->starts[f + 1] && sf_design_is_level(design, c); c++) {
            const bool seen = self->summary.total.counts[FIRST_LEVEL + c] > 0;
            self->model.roles[c] = !seen ? SF_UNSEEN : wants_reference ? SF_REFERENCE : SF_FITTED;
            wants_reference = wants_reference && !seen;
        }
    }
}

static sf_status finish_gram(linear *self, sf_error *error)
{
    if (self->summary.total.counts[USED] == 0)
        return sf_fail(error, SF_INVALID,
                       "every row lacks a feature, most often '%s'; exclude it, or set "
                       "[linear] incomplete = mean",
                       most_lacking(self));
    assign_roles(self);
    self->target_mean = sf_gram_mean(self->gram, self->model.design.count);
    return sf_fit_first(&self->fit, self->gram, error);
}

static sf_status advance(void *stage, sf_error *error)
{
    linear *self = stage;
    if (self->phase == MEANS && self->settings->incomplete == SF_INCOMPLETE_MEAN)
        for (size_t c = 0; c < self->model.design.count; c++)
            self->model.fills[c] = column_mean(self, c);
    if (self->phase == GRAM && finish_gram(self, error)) return error->status;
    if (self->phase == REFINE) sf_fit_second(&self->fit, self->gram);

    int64_t next = self->phase + 1;
    if (next == REFINE && !self->fit.preconditioner) next++;
    if (next == VALIDATE && !self->context->has_validation) next++;
    if (next == REFINE)
        sf_log("linear: one pass would lose digits on these columns; taking a second");
    enter_phase(self, next);
    return SF_OK;
}

static bool is_slow(const void *stage)
{
    const linear *self = stage;
    return self->gram && is_wide(self);
}

static void save(const void *stage, sf_record *state)
{
    const linear *self = stage;
    sf_record_put_integer(state, "phase", self->phase);
    sf_record_put_double(state, "target_mean", self->target_mean);
    sf_summary_save(&self->summary, state, "summary");
    sf_linear_model_save(&self->model, sf_record_group(state, "model"));
    sf_fit_save(&self->fit, sf_record_group(state, "fit"));
    if (self->gram) sf_gram_save(self->gram, state);
}

static sf_status restore(void *stage, const sf_record *state, sf_error *error)
{
    linear *self = stage;
    const int64_t saved = sf_record_integer(state, "phase", error);
    self->target_mean = sf_record_double(state, "target_mean", error);
    sf_summary_restore(&self->summary, state, "summary", error);
    sf_linear_model_restore(&self->model, sf_record_find(state, "model"), error);
    if (sf_fit_restore(&self->fit, sf_record_find(state, "fit"), error)) return error->status;
    enter_phase(self, saved);
    return self->gram ? sf_gram_restore(self->gram, state, error) : SF_OK;
}

static void log_cautions(const linear *self)
{
    const int64_t *counts = self->summary.total.counts, rows = counts[USED] + counts[DROPPED];
    if (100 * counts[DROPPED] > rows)
        sf_log("warning: the linear model dropped %.1f%% of its rows, most often for a missing "
               "'%s', and "
               "predicts NaN for such rows; see [linear] incomplete",
               100 * (double)counts[DROPPED] / (double)rows, most_lacking(self));
    const sf_record *dependent = sf_record_find(self->fit.report, "dependent");
    if (!dependent) return;
    char *names = sf_strings_join(&(sf_strings){dependent->texts, dependent->count}, 12);
    sf_log(
        "warning: these columns are constant or depend on each other, so the data do not determine "
        "their coefficients: %s",
        names);
    free(names);
}

static void write(const void *stage, sf_record *results)
{
    const linear *self = stage;
    const sf_tally *total = &self->summary.total;
    sf_linear_model_save(&self->model, results);
    sf_record_put_members(results, self->fit.report);
    sf_record_put_integer(results, "rows_used", total->counts[USED]);
    sf_record_put_integer(results, "rows_dropped", total->counts[DROPPED]);
    log_cautions(self);
    if (!self->context->has_validation) return;

    const sf_wide weight = sf_sums_get(&total->sums, SCORED_WEIGHT);
    sf_record *scores = sf_record_group(results, "validation");
    sf_record_put_double(scores, "rmse",
                         sf_wide_root_ratio(sf_sums_get(&total->sums, SQUARED_ERROR), weight));
    sf_record_put_double(scores, "constant_rmse",
                         sf_wide_root_ratio(sf_sums_get(&total->sums, CONSTANT_ERROR), weight));
    sf_record_put_integer(scores, "rows_used", total->counts[SCORED]);
    sf_record_put_integer(scores, "rows_dropped", total->counts[UNSCORED]);
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    (void)settings, (void)ranks;
    size_t count = context->table->schema.feature_count + 1;
    for (size_t f = 0; context->levels && f < context->table->schema.feature_count; f++)
        count += sf_levels_count(context->levels, f);
    count = sf_min(count, SF_MAX_MODEL_COLUMNS + 1); /* beyond that the stage has its own refusal */
    /* The second solve holds four matrices at once, and a checkpoint makes three copies of one. */
    return sf_gram_bytes(context, count) + 4 * (double)(count * count * sizeof(double));
}

const sf_stage_type sf_linear_stage = {
    .name = "linear",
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
    .is_slow = is_slow,
    .memory = memory,
};
