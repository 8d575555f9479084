/* The passes of the linear stage. Most jobs take only GRAM. */
#include "linear/linear.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/coverage.h"
#include "linear/tile_sums.h"
#include "stage/summary.h"

/* Checkpoints store these numbers. */
typedef enum {
    FILLS, /* for `incomplete = mean` */
    GRAM,
    SECOND_GRAM, /* when the first cannot be trusted */
    POLISH,      /* when a solution is rough */
    VALIDATE,    /* when there is a validation set */
    DONE
} phase;

/* Counts: these, then for each feature the rows that lack it, then for each design column the rows
 * that have its level. */
enum { USED, DROPPED, SCORED, UNSCORED, FIRST_LACKING };

/* Enough for sums that cancel as a double-double does. */
enum { SUM_BINS = 6 };

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    int64_t phase;
    size_t *features; /* 0, 1, 2… */
    sf_linear_terms terms;
    sf_grid *grid;
    sf_gram *gram, *second_gram;
    sf_fit fit;
    sf_summary counts;
    sf_summary coverage; /* of the validation rows */
    sf_summary sums;     /* of the present phase */
} linear;

static size_t first_level(const sf_design *design)
{
    return FIRST_LACKING + design->feature_count;
}

static bool is_wide(const linear *self)
{
    return sf_gram_is_wide(self->terms.design.count);
}

static sf_gram *create_gram(const linear *self, const sf_matrix *divisor)
{
    const sf_design *design = &self->terms.design;
    return sf_gram_create(
        self->context, (sf_gram_plan){design->count + design->target_count, is_wide(self),
                                      self->settings->intercept, self->grid, sf_term_column,
                                      &self->terms, self->fit.centres, self->fit.factors, divisor});
}

static void enter_phase(linear *self, int64_t next)
{
    sf_gram_destroy(self->second_gram);
    self->second_gram = next == SECOND_GRAM ? create_gram(self, self->fit.preconditioner) : NULL;
    self->phase = next;
    if (next == DONE) return;
    const size_t sums = next == FILLS      ? sf_fill_sum_count(&self->fit)
                        : next == POLISH   ? sf_residual_sum_count(&self->fit)
                        : next == VALIDATE ? sf_score_sum_count(&self->fit)
                                           : 0;
    sf_summary_free(&self->sums);
    self->sums = sf_summary_create((sf_summary_shape){.sums = sums, .sum_bins = SUM_BINS},
                                   self->context->team->threads);
}

static sf_status check_job(const linear *self, sf_error *error)
{
    const sf_design *design = &self->terms.design;
    const sf_levels *levels = design->levels;
    const sf_grid_shape grid = self->settings->grid;
    for (size_t t = design->feature_count; t < levels->columns.count; t++)
        if (sf_levels_apply_to(levels, t))
            return sf_fail(error, SF_INVALID,
                           "the target '%s' has classes, and a linear model needs numbers; remove "
                           "linear from [job] stages",
                           levels->columns.items[t]);
    if ((size_t)(grid.rows * grid.columns) > self->context->team->size)
        return sf_fail(error, SF_INVALID,
                       "[linear] grid needs %" PRId64 " ranks, and the job has %zu",
                       grid.rows * grid.columns, self->context->team->size);
    if (design->count + design->target_count <= SF_MAX_MODEL_COLUMNS) return SF_OK;
    const size_t widest = sf_levels_most(levels);
    return sf_fail(error, SF_INVALID,
                   "the linear model would have %zu columns, %zu of them for '%s', and the limit "
                   "is %d; list some under [input] exclude",
                   design->count + design->target_count,
                   design->starts[widest + 1] - design->starts[widest],
                   levels->columns.items[widest], SF_MAX_MODEL_COLUMNS);
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    linear *self = *task = sf_alloc(1, sizeof *self);
    *self = (linear){
        .context = context, .settings = settings, .terms = sf_linear_terms_create(context->levels)};
    if (check_job(self, error)) return error->status;

    const sf_design *design = &self->terms.design;
    self->features = sf_alloc(design->feature_count, sizeof *self->features);
    for (size_t f = 0; f < design->feature_count; f++) self->features[f] = f;
    size_t grid_rows = (size_t)self->settings->grid.rows,
           grid_columns = (size_t)self->settings->grid.columns;
    if (grid_rows == 0)
        sf_gram_grid_shape(design->count, context->team->size, &grid_rows, &grid_columns);
    self->grid = sf_grid_create(context->team, grid_rows, grid_columns);
    self->fit = sf_fit_create(context, self->settings, &self->terms);
    self->gram = create_gram(self, NULL);
    self->counts = sf_summary_create(
        (sf_summary_shape){.counts = first_level(design) + design->count}, context->team->threads);
    self->coverage = sf_summary_create((sf_summary_shape){.counts = sf_coverage_count(design)},
                                       context->team->threads);
    sf_blas_share(context->team, false);
    enter_phase(self, self->settings->incomplete == SF_INCOMPLETE_MEAN ? FILLS : GRAM);
    return SF_OK;
}

static void destroy(void *task)
{
    linear *self = task;
    sf_summary_free(&self->sums);
    sf_summary_free(&self->coverage);
    sf_summary_free(&self->counts);
    sf_gram_destroy(self->second_gram);
    sf_gram_destroy(self->gram);
    sf_fit_free(&self->fit);
    sf_grid_release(self->grid);
    sf_linear_terms_free(&self->terms);
    free(self->features);
    free(self);
}

/* The matrix that the present pass folds into, or null. */
static sf_gram *open_gram(const linear *self)
{
    return self->phase == GRAM ? self->gram : self->second_gram;
}

static void count_levels(const sf_design *design, const sf_tile *tile, const double *roots,
                         int64_t *counts)
{
    for (size_t f = 0; f < design->feature_count; f++) {
        if (sf_levels_count(design->levels, f) == 0) continue;
        const double *levels = sf_tile_column(tile, f);
        for (size_t r = 0; r < tile->rows; r++)
            if (roots[r] != 0 && levels[r] >= 0) counts[design->starts[f] + (size_t)levels[r]]++;
    }
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    const linear *self = task;
    if (rows->section == SF_VALIDATION && self->phase != VALIDATE) return SF_OK;
    const sf_design *design = &self->terms.design;
    int64_t *counts = self->counts.lanes[rows->thread].counts;
    sf_sums *sums = &self->sums.lanes[rows->thread].sums;
    double roots[SF_MAX_TILE_ROWS];
    const sf_row_demands demands = {self->features, design->feature_count,
                                    (sf_incomplete)self->settings->incomplete,
                                    self->phase == GRAM ? counts + FIRST_LACKING : NULL};
    const sf_row_counts chosen =
        self->phase == VALIDATE
            ? sf_coverage_fold(&self->fit, &demands, rows, roots,
                               self->coverage.lanes[rows->thread].counts, error)
            : sf_choose_rows(self->context, &demands, rows->tile, rows->training, roots, error);
    if (error->status) return error->status;

    if (open_gram(self)) sf_gram_fold(open_gram(self), rows, roots);
    if (self->phase == FILLS) sf_fold_fills(&self->fit, rows, roots, sums);
    if (self->phase == POLISH) sf_fold_residuals(&self->fit, rows, roots, sums);
    if (self->phase == GRAM) {
        counts[USED] += chosen.used;
        counts[DROPPED] += chosen.dropped;
        count_levels(design, rows->tile, roots, counts + first_level(design));
    } else if (self->phase == VALIDATE) {
        sf_fold_scores(&self->fit, rows, roots, sums, error);
        counts[SCORED] += chosen.used;
        counts[UNSCORED] += chosen.dropped;
    }
    return error->status;
}

static void flush(void *task)
{
    const linear *self = task;
    sf_blas_share(self->context->team, is_wide(self));
    sf_gram_flush(open_gram(self));
    sf_blas_share(self->context->team, false);
}

static sf_next next_need(const void *task)
{
    const linear *self = task;
    if (self->phase == DONE) return (sf_next){.need = SF_NEEDS_NOTHING};
    return (sf_next){.need = SF_NEEDS_PASS,
                     .is_slow = is_wide(self) && self->phase != FILLS && self->phase != VALIDATE,
                     .flush = open_gram(self) ? flush : NULL};
}

static void merge(void *task)
{
    linear *self = task;
    sf_summary_merge(&self->counts, self->context->team);
    sf_summary_merge(&self->sums, self->context->team);
    if (self->phase == VALIDATE) sf_summary_merge(&self->coverage, self->context->team);
    if (open_gram(self)) sf_gram_merge(open_gram(self));
}

static const char *most_lacking(const linear *self)
{
    return self->context->levels->columns.items[sf_greatest_count(
        self->counts.total.counts + FIRST_LACKING, self->terms.design.feature_count)];
}

/* A column's indicators add up to the intercept, so the first gives way. */
static void assign_roles(linear *self)
{
    const sf_design *design = &self->terms.design;
    for (size_t f = 0; f < design->feature_count; f++) {
        bool wants_reference = self->settings->intercept;
        for (size_t c = design->starts[f];
             c < design->starts[f + 1] && sf_design_is_level(design, c); c++) {
            const bool seen = self->counts.total.counts[first_level(design) + c] > 0;
            self->terms.roles[c] = !seen ? SF_UNSEEN : wants_reference ? SF_REFERENCE : SF_FITTED;
            wants_reference = wants_reference && !seen;
        }
    }
}

static sf_status finish_phase(linear *self, sf_error *error)
{
    const int64_t *counts = self->counts.total.counts;
    switch (self->phase) {
    case FILLS: sf_take_fills(&self->sums.total.sums, &self->terms); break;
    case GRAM:
        if (counts[USED] == 0)
            return sf_fail(error, SF_INVALID,
                           "every row lacks a feature, most often '%s'; exclude it, or set "
                           "[linear] incomplete = mean",
                           most_lacking(self));
        assign_roles(self);
        return sf_fit_first(&self->fit, self->gram, error);
    case SECOND_GRAM: sf_fit_second(&self->fit, self->second_gram); break;
    case POLISH: sf_fit_polish(&self->fit, self->gram, &self->sums.total.sums); break;
    default:
        if (counts[SCORED] == 0)
            return sf_coverage_refuse(&self->fit, self->coverage.total.counts, error);
    }
    return SF_OK;
}

static sf_status advance(void *task, sf_error *error)
{
    linear *self = task;
    sf_blas_share(self->context->team, is_wide(self));
    finish_phase(self, error);
    sf_blas_share(self->context->team, false);
    if (error->status) return error->status;

    int64_t next = self->phase + 1;
    if (next == SECOND_GRAM && !self->fit.preconditioner) next++;
    if (next == POLISH && sf_fit_rough_count(&self->fit) == 0) next++;
    if (next == VALIDATE && !self->context->has_validation) next++;
    if (next == SECOND_GRAM)
        sf_log("linear: one pass would lose digits on these columns; taking a second");
    if (next == POLISH) sf_log("linear: taking a pass to polish the last digits");
    enter_phase(self, next);
    return SF_OK;
}

static sf_status absorb_part(linear *self, const sf_record *state, const sf_design *part,
                             sf_error *error)
{
    const sf_design *design = &self->terms.design;
    const sf_record *counts =
        sf_record_get(state, "counts/counts", SF_INTEGERS, first_level(part) + part->count, error);
    if (!counts) return error->status;
    for (size_t i = 0; i < counts->count; i++)
        if (counts->integers[i] < 0 || counts->integers[i] > SF_MAX_ROWS)
            return sf_record_reject("counts", error);
    size_t *origins = sf_design_origins(design, part);
    int64_t *total = self->counts.total.counts;
    for (size_t i = 0; i < first_level(design); i++) total[i] += counts->integers[i];
    for (size_t c = 0; c < design->count; c++)
        if (origins[c] != SF_NOT_FOUND)
            total[first_level(design) + c] += counts->integers[first_level(part) + origins[c]];
    sf_gram_absorb(self->gram, sf_record_find(state, "gram"), part->count + part->target_count,
                   origins, error);
    free(origins);
    return error->status;
}

/* The job that saved the sums may have had other levels. */
static sf_status absorb(linear *self, const sf_saved_state *saved, sf_error *error)
{
    sf_design part = sf_design_create(saved->levels);
    absorb_part(self, saved->record, &part, error);
    sf_design_free(&part);
    return error->status;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    const linear *self = task;
    sf_summary_save(&self->counts, state, "counts");
    sf_gram_save(self->gram, sf_record_group(state, "gram"));
    if (kind == SF_KEPT_SUMS) return;
    sf_record_put_integer(state, "phase", self->phase);
    sf_summary_save(&self->sums, state, "sums");
    sf_summary_save(&self->coverage, state, "coverage");
    sf_linear_terms_save(&self->terms, state);
    sf_fit_save(&self->fit, sf_record_group(state, "fit"));
    if (self->second_gram) sf_gram_save(self->second_gram, sf_record_group(state, "second_gram"));
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    linear *self = task;
    if (absorb(self, saved, error) || saved->kind == SF_KEPT_SUMS) return error->status;
    const sf_record *state = saved->record;
    const int64_t reached = sf_record_integer(state, "phase", error);
    if (sf_linear_terms_restore(&self->terms, state, error)) return error->status;
    if (sf_fit_restore(&self->fit, self->grid, sf_record_find(state, "fit"), error))
        return error->status;
    if (reached < FILLS || reached > DONE || (reached == SECOND_GRAM && !self->fit.preconditioner))
        return sf_record_reject("phase", error);
    enter_phase(self, reached);
    if (sf_record_find(state, "coverage")) /* format 1 has none */
        sf_summary_restore(&self->coverage, state, "coverage", error);
    if (sf_summary_restore(&self->sums, state, "sums", error) || !self->second_gram)
        return error->status;
    return sf_gram_absorb(self->second_gram, sf_record_find(state, "second_gram"),
                          self->fit.columns + self->fit.targets, NULL, error);
}

static void write(const void *task, sf_record *results)
{
    const linear *self = task;
    const int64_t *counts = self->counts.total.counts, rows = counts[USED] + counts[DROPPED];
    const bool validated = self->context->has_validation;
    const sf_validation_scores scores =
        validated ? sf_take_scores(&self->fit, &self->sums.total.sums) : (sf_validation_scores){0};
    sf_linear_write_results(&self->fit, counts[USED], validated ? &scores : NULL, results);
    free(scores.candidates);
    free(scores.constants);

    sf_record_put_integer(results, "rows_used", counts[USED]);
    sf_record_put_integer(results, "rows_dropped", counts[DROPPED]);
    if (validated)
        sf_coverage_write(&self->fit, self->coverage.total.counts,
                          (sf_row_counts){counts[SCORED], counts[UNSCORED]},
                          sf_record_group(results, "validation"));
    if (100 * counts[DROPPED] > rows)
        sf_log("warning: the linear model dropped %.1f%% of its rows, most often for a missing "
               "'%s', and predicts NaN for such rows; "
               "see [linear] incomplete",
               100 * (double)counts[DROPPED] / (double)rows, most_lacking(self));
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    const sf_schema *schema = &context->table->schema;
    size_t count = 0;
    for (size_t f = 0; f < schema->feature_count; f++)
        count += context->levels ? sf_max(sf_levels_count(context->levels, f), 1) : 1;
    if (count > SF_MAX_MODEL_COLUMNS) return 0; /* the stage has its own refusal */
    const size_t candidates =
        ((const sf_linear_settings *)settings)->ridges.count * schema->target_count;
    /* The solve takes one more matrix. A second pass takes four, if it comes to that. */
    return sf_gram_bytes(context, count, ranks, 1) +
           4 * (double)(candidates * count * sizeof(double));
}

const sf_stage_type sf_linear_stage = {
    .name = "linear",
    .section = &sf_linear_section,
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .is_mergeable = true,
    .create = create,
    .destroy = destroy,
    .next = next_need,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = memory,
};
