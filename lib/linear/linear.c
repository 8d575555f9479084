/* The passes of the linear stage. Most jobs take only GRAM. */
#include "linear/linear.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "linear/absorb/absorb.h"
#include "linear/algebra/blas.h"
#include "linear/coverage.h"
#include "linear/glm/glm.h"
#include "linear/goodness.h"
#include "linear/grouped/stages.h"
#include "linear/signed_errors.h"
#include "linear/solve/elimination.h"
#include "linear/tile_sums.h"
#include "model/conformal.h"
#include "stage/summary.h"

/* Checkpoints store these numbers. */
typedef enum {
    PREPARE, /* the frame's passes */
    GRAM,
    SECOND_GRAM, /* when the first cannot be trusted */
    POLISH,      /* when a solution is rough */
    VALIDATE,    /* when there is a validation set */
    DONE,
    SIGNED_ERRORS, /* before VALIDATE, when weights may be negative */
    CALIBRATE      /* after VALIDATE, when that did not keep the errors */
} phase;

/* The frame keeps these counts of the validation rows. */
enum { SCORED = SF_FRAME_SPARE_COUNT, UNSCORED };

/* Enough for sums that cancel as a double-double does. */
enum { SUM_BINS = 6 };

/* To keep the errors of more candidates would cost more than another pass for those of the best. */
enum { MOST_SKETCHED_CANDIDATES = 32 };

static size_t sketched_ridges(size_t ridges, size_t targets)
{
    return ridges * targets <= MOST_SKETCHED_CANDIDATES ? ridges : 1;
}

typedef struct {
    const sf_context *context;
    const sf_linear_settings *settings;
    int64_t phase;
    sf_frame frame;
    sf_grid *grid;
    sf_gram *gram, *second_gram;
    sf_fit fit;
    sf_signed_errors *errors; /* in their phase */
    sf_summary coverage;      /* of the validation rows */
    sf_summary sums;          /* of the present phase */
    sf_score_sketch *sketch;  /* of the errors on the validation rows, once they are scored */
    size_t *best_ridges;      /* [targets] once the validation rows have chosen */
} linear;

/* Whether it works on dense matrices of that size. Even keyed blocks may come to a dense second
 * pass. */
static bool is_wide(const linear *self)
{
    const sf_design *design = &self->frame.terms.design;
    return sf_gram_is_wide(
        self->fit.preconditioner || self->fit.rows ? design->count : sf_gram_dense_count(design));
}

static sf_gram_plan plan_gram(const linear *self)
{
    sf_gram_plan plan =
        sf_terms_gram_plan(&self->frame.terms, self->grid, self->settings->intercept);
    plan.is_signed = self->fit.sandwich != NULL;
    return plan;
}

static sf_gram *create_second_gram(const linear *self)
{
    sf_gram_plan plan = plan_gram(self);
    plan.terms = NULL;
    plan.wide = is_wide(self);
    plan.shifts = self->fit.centres;
    plan.factors = self->fit.factors;
    plan.divisor = self->fit.preconditioner;
    return sf_gram_create(self->context, plan);
}

static bool wants_second_gram(const linear *self)
{
    return self->fit.preconditioner || self->fit.projection;
}

static bool is_scoring(const linear *self)
{
    return self->phase == VALIDATE || self->phase == CALIBRATE;
}

static bool sketches_all(const linear *self)
{
    return sketched_ridges(self->fit.ridges, self->fit.targets) == self->fit.ridges;
}

static void choose_ridges(linear *self)
{
    const sf_fit *fit = &self->fit;
    const sf_validation_scores scores = sf_take_scores(fit, &self->sums.total.sums);
    self->best_ridges = sf_alloc(fit->targets, sizeof *self->best_ridges);
    for (size_t t = 0; t < fit->targets; t++)
        self->best_ridges[t] = sf_best_score(scores.candidates + t, fit->ridges, fit->targets);
    free(scores.candidates);
    free(scores.constants);
}

static void enter_phase(linear *self, int64_t next)
{
    sf_gram_destroy(self->second_gram);
    self->second_gram =
        next == SECOND_GRAM && self->fit.preconditioner ? create_second_gram(self) : NULL;
    sf_signed_errors_destroy(self->errors);
    self->errors = next == SIGNED_ERRORS ? sf_signed_errors_create(&self->fit, self->gram) : NULL;
    const bool keeps_scores = self->phase == VALIDATE;
    self->phase = next;
    if (next == DONE) return;
    if (is_scoring(self)) {
        sf_score_sketch_destroy(self->sketch);
        self->sketch = sf_score_sketch_create_choices(
            next == VALIDATE ? sketched_ridges(self->fit.ridges, self->fit.targets) : 1,
            self->fit.targets, self->context->team->threads);
    }
    if (keeps_scores) return;
    const size_t sums = next == POLISH     ? sf_residual_sum_count(&self->fit)
                        : is_scoring(self) ? sf_score_sum_count(&self->fit)
                                           : 0;
    sf_summary_free(&self->sums);
    self->sums = sf_summary_create((sf_summary_shape){.sums = sums, .sum_bins = SUM_BINS},
                                   self->context->team->threads);
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    linear *self = *task = sf_alloc(1, sizeof *self);
    *self = (linear){.context = context, .settings = settings};
    if (sf_linear_check_grid(settings, context, error)) return error->status;
    if (sf_frame_create(context, settings, &self->frame, error)) return error->status;

    const sf_design *design = &self->frame.terms.design;
    size_t grid_rows = (size_t)self->settings->grid.rows,
           grid_columns = (size_t)self->settings->grid.columns;
    if (grid_rows == 0)
        sf_gram_grid_shape(sf_gram_dense_count(design), context->team->size, &grid_rows,
                           &grid_columns);
    self->grid = sf_grid_create(context->team, grid_rows, grid_columns);
    self->fit = sf_fit_create(context, self->settings, &self->frame.terms);
    if (self->fit.sandwich && is_wide(self))
        return sf_fail(
            error, SF_INVALID,
            "with [input] signed_weights a linear model takes at most %d numeric columns, "
            "and this one has %zu; list some under [input] exclude",
            SF_ORDER_FREE_COLUMNS, design->count);
    self->gram = sf_gram_create(context, plan_gram(self));
    self->coverage = sf_summary_create((sf_summary_shape){.counts = sf_coverage_count(design)},
                                       context->team->threads);
    sf_blas_share(context->team, false);
    enter_phase(self, sf_frame_is_prepared(&self->frame) ? GRAM : PREPARE);
    return SF_OK;
}

static void destroy(void *task)
{
    linear *self = task;
    free(self->best_ridges);
    sf_score_sketch_destroy(self->sketch);
    sf_summary_free(&self->sums);
    sf_summary_free(&self->coverage);
    sf_signed_errors_destroy(self->errors);
    sf_gram_destroy(self->second_gram);
    sf_gram_destroy(self->gram);
    sf_fit_free(&self->fit);
    sf_grid_release(self->grid);
    sf_frame_free(&self->frame);
    free(self);
}

/* The matrix that the present pass folds into, or null. */
static sf_gram *open_gram(const linear *self)
{
    if (self->phase == GRAM) return self->gram;
    if (self->phase != SECOND_GRAM) return NULL;
    return self->second_gram ? self->second_gram : sf_projection_gram(self->fit.projection);
}

static sf_status score(const linear *self, const sf_rows *rows, sf_error *error)
{
    double roots[SF_MAX_TILE_ROWS];
    const sf_row_counts chosen = sf_coverage_fold(&self->frame, rows, roots,
                                                  self->coverage.lanes[rows->thread].counts, error);
    if (error->status) return error->status;
    if (self->phase == CALIBRATE) { /* whose counts are never merged */
        sf_fold_errors(&self->fit, self->best_ridges, rows, roots, self->sketch);
        return SF_OK;
    }
    int64_t *counts = self->frame.counts.lanes[rows->thread].counts;
    counts[SCORED] += chosen.used;
    counts[UNSCORED] += chosen.dropped;
    return sf_fold_scores(&self->fit, rows, roots, &self->sums.lanes[rows->thread].sums,
                          sketches_all(self) ? self->sketch : NULL, error);
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    linear *self = task;
    if (self->phase == PREPARE) return sf_frame_prepare(&self->frame, rows, error);
    if (is_scoring(self)) return score(self, rows, error);
    if (rows->section == SF_VALIDATION) return SF_OK;
    double roots[SF_MAX_TILE_ROWS];
    sf_frame_choose(&self->frame, rows, self->phase == GRAM, roots, error);
    if (error->status) return error->status;
    if (self->phase == POLISH)
        sf_fold_residuals(&self->fit, rows, roots, &self->sums.lanes[rows->thread].sums);
    else if (self->errors)
        sf_signed_errors_fold(self->errors, rows, roots);
    else
        sf_gram_fold(open_gram(self), rows, roots);
    return SF_OK;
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
                     .is_slow = is_wide(self) && self->phase != PREPARE && !is_scoring(self),
                     .flush = open_gram(self) ? flush : NULL};
}

static void merge(void *task)
{
    linear *self = task;
    sf_frame_merge(&self->frame);
    sf_summary_merge(&self->sums, self->context->team);
    if (self->phase == VALIDATE) sf_summary_merge(&self->coverage, self->context->team);
    if (self->sketch) sf_score_sketch_merge(self->sketch, self->context->team);
    if (self->errors) sf_signed_errors_merge(self->errors);
    if (open_gram(self)) sf_gram_merge(open_gram(self));
}

static sf_status finish_phase(linear *self, sf_error *error)
{
    switch (self->phase) {
    case PREPARE: return sf_frame_advance(&self->frame, error);
    case GRAM:
        if (sf_frame_settle(&self->frame, error)) return error->status;
        return sf_fit_first(&self->fit, self->gram, error);
    case SECOND_GRAM: sf_fit_second(&self->fit, self->second_gram); break;
    case POLISH: sf_fit_polish(&self->fit, self->gram, &self->sums.total.sums); break;
    case SIGNED_ERRORS: sf_signed_errors_finish(self->errors); break;
    default:
        if (self->frame.counts.total.counts[SCORED] == 0)
            return sf_coverage_refuse(&self->frame, self->coverage.total.counts, error);
    }
    return SF_OK;
}

static phase next_phase(const linear *self)
{
    if (self->phase == PREPARE) return sf_frame_is_prepared(&self->frame) ? GRAM : PREPARE;
    if (self->phase == GRAM && wants_second_gram(self)) return SECOND_GRAM;
    if (self->phase < POLISH && sf_fit_rough_count(&self->fit) > 0) return POLISH;
    if (self->phase <= POLISH && sf_signed_errors_are_wanted(&self->fit)) return SIGNED_ERRORS;
    if (!is_scoring(self)) return self->context->has_validation ? VALIDATE : DONE;
    /* A pass that began in an earlier format may also have missed some errors. */
    const bool has_all =
        sf_score_sketch_count(self->sketch, 0) == self->frame.counts.total.counts[SCORED];
    return has_all || self->phase == CALIBRATE ? DONE : CALIBRATE;
}

static sf_status advance(void *task, sf_error *error)
{
    linear *self = task;
    sf_blas_share(self->context->team, is_wide(self));
    finish_phase(self, error);
    sf_blas_share(self->context->team, false);
    if (error->status) return error->status;

    const phase next = next_phase(self);
    if (next == SECOND_GRAM)
        sf_log("linear: one pass would lose digits on these columns; taking a second");
    if (next == POLISH) sf_log("linear: taking a pass to polish the last digits");
    if (self->phase == VALIDATE) choose_ridges(self);
    if (self->phase == VALIDATE && next == DONE)
        sf_score_sketch_choose(self->sketch, self->fit.targets, self->best_ridges);
    enter_phase(self, next);
    return SF_OK;
}

/* The job that saved the sums may have had other levels. */
static sf_status absorb(linear *self, const sf_saved_state *saved, sf_error *error)
{
    size_t columns;
    size_t *origins = sf_frame_absorb(&self->frame, saved, &columns, error);
    if (origins)
        sf_gram_absorb(self->gram, sf_record_find(saved->record, "gram"),
                       columns + self->fit.targets, origins, error);
    free(origins);
    return error->status;
}

/* Format 3 has no errors of several ridges, but an empty sketch under the usual name. */
static const char *sketch_name(const linear *self)
{
    return self->phase == VALIDATE && self->fit.ridges > 1 ? "ridge_sketch" : "sketch";
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    const linear *self = task;
    sf_frame_save(&self->frame, kind, state);
    sf_gram_save(self->gram, sf_record_group(state, "gram"));
    if (kind == SF_KEPT_SUMS) return;
    sf_record_put_integer(state, "phase", self->phase);
    sf_summary_save(&self->sums, state, "sums");
    sf_summary_save(&self->coverage, state, "coverage");
    sf_fit_save(&self->fit, sf_record_group(state, "fit"));
    if (self->sketch) sf_score_sketch_save(self->sketch, sf_record_group(state, sketch_name(self)));
    if (self->errors) sf_signed_errors_save(self->errors, state);
    if (self->second_gram) sf_gram_save(self->second_gram, sf_record_group(state, "second_gram"));
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    linear *self = task;
    if (saved->kind == SF_KEPT_SUMS) return absorb(self, saved, error);
    const sf_record *state = saved->record;
    const int64_t reached = sf_record_integer(state, "phase", error);
    if (sf_frame_restore(&self->frame, state, reached != PREPARE, error)) return error->status;
    if (absorb(self, saved, error)) return error->status;
    if (sf_fit_restore(&self->fit, self->gram, sf_record_find(state, "fit"), error))
        return error->status;
    if (reached < PREPARE || reached > CALIBRATE ||
        (reached == SIGNED_ERRORS && !sf_signed_errors_are_wanted(&self->fit)) ||
        (reached == SECOND_GRAM && !wants_second_gram(self)))
        return sf_record_reject("phase", error);
    enter_phase(self, reached);
    if (sf_record_find(state, "coverage")) /* format 1 has none */
        sf_summary_restore(&self->coverage, state, "coverage", error);
    if (reached == PREPARE) return error->status;
    if (self->errors) return sf_signed_errors_restore(self->errors, state, error);
    if (sf_summary_restore(&self->sums, state, "sums", error)) return error->status;
    if (reached == CALIBRATE) choose_ridges(self);
    const sf_record *sketch = sf_record_find(state, sketch_name(self));
    if (sketch && self->sketch) sf_score_sketch_restore(self->sketch, sketch, error);
    if (!self->second_gram) return error->status;
    return sf_gram_absorb(self->second_gram, sf_record_find(state, "second_gram"),
                          self->fit.columns + self->fit.targets, NULL, error);
}

static void write(const void *task, sf_record *results)
{
    const linear *self = task;
    const int64_t *counts = self->frame.counts.total.counts;
    const bool validated = self->context->has_validation;
    const sf_validation_scores scores =
        validated ? sf_take_scores(&self->fit, &self->sums.total.sums) : (sf_validation_scores){0};
    sf_linear_write_results(&self->fit, &self->frame, validated ? &scores : NULL, results);
    free(scores.candidates);
    free(scores.constants);

    sf_frame_write(&self->frame, results);
    if (self->sketch)
        sf_conformal_save(self->sketch, (sf_interval_form){SF_UNIT_POWER, self->fit.targets, 0},
                          results);
    if (self->fit.sandwich && self->context->rows_are_gone)
        sf_log(
            "linear: with signed weights, standard errors need the old rows; 'shardfit run' gives "
            "them");
    if (validated)
        sf_coverage_write(&self->frame, self->coverage.total.counts,
                          (sf_row_counts){counts[SCORED], counts[UNSCORED]},
                          sf_record_group(results, "validation"));
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    const sf_schema *schema = &context->table->schema;
    sf_design design;
    const bool is_known = sf_frame_foresee(context, settings, &design);
    const size_t count = is_known ? design.count : schema->feature_count,
                 ridges = ((const sf_linear_settings *)settings)->ridges.count,
                 candidates = ridges * schema->target_count;
    /* The solve takes one more matrix. A dense second pass takes four, if it comes to that. */
    double bytes = 4 * (double)(candidates * count * sizeof(double));
    if (context->has_validation)
        bytes += (double)sketched_ridges(ridges, schema->target_count) *
                 sf_score_sketch_bytes(schema->target_count, context->team->threads);
    if (is_known)
        bytes += sf_design_gram_bytes(context, &design, ranks) + sf_bases_bytes(context, &design) +
                 (design.keyed_count ? sf_elimination_bytes(context, &design) : 0);
    else if (!context->levels && count <= SF_MAX_MODEL_COLUMNS) /* or it has its own refusal */
        bytes += sf_gram_bytes(context, count, ranks, 1);
    sf_design_free(&design);
    return bytes;
}

static const sf_stage_type *variant(const void *settings, const sf_schema *schema)
{
    if (((const sf_linear_settings *)settings)->absorb.count > 0) return &sf_absorb_stage;
    return sf_linear_is_iterated(settings, schema) ? &sf_glm_stage : NULL;
}

const sf_stage_type sf_linear_stage = {
    .name = "linear",
    .section = &sf_linear_section,
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .is_mergeable = true,
    .variant = variant,
    .name_columns = sf_linear_name_columns,
    .grouped = &sf_grouped_linear_stage,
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
