/* The stage `linear` for each group: the frame's passes for the bases, which all groups share, and
 * then a keyed task. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "kernels/short_sums.h"
#include "linear/grouped/regression.h"
#include "linear/grouped/stages.h"

/* The frame keeps the count of the validation rows whose keys no group has. */
enum { UNGROUPED = SF_FRAME_SPARE_COUNT };

static bool has_fills(const sf_regression *self)
{
    return self->settings->incomplete == SF_INCOMPLETE_MEAN;
}

/* From the frame's design. */
static void plan_states(sf_regression *self)
{
    const sf_context *context = self->context;
    const sf_design *design = &self->frame.terms.design;
    self->distribution = sf_linear_distribution(self->settings, context);
    self->kind =
        sf_is_least_squares(self->distribution) ? &sf_grouped_least_squares : &sf_grouped_glm;
    const sf_regression_needs needs = self->kind->needs(&self->frame);
    const sf_range files = context->table->rows[SF_VALIDATION];
    const bool has_weight =
        context->table->schema.weight != SF_NOT_FOUND || context->has_validation;
    const sf_packing packing = sf_packing_of(design, design->target_count, has_weight);
    self->width = sf_packing_width(&packing);
    self->validation = context->has_validation ? self->width++ : SF_NOT_FOUND;
    self->offset = needs.is_iterated && context->table->schema.offset != SF_NOT_FOUND
                       ? self->width++
                       : SF_NOT_FOUND;

    self->sum_form = sf_sum_form_for(sf_most_group_rows(context) + files.end - files.begin);
    self->sum_count =
        sf_max(needs.sum_count, has_fills(self) ? sf_group_fill_sum_count(design) : 0);
    const size_t sum_words = sizeof(sf_own_sums) / sizeof(uint64_t) +
                             self->sum_count * sf_short_sum_words(&self->sum_form);
    self->layout = sf_state_layout_of(context, packing, has_fills(self), needs.frame_words,
                                      self->sum_count > 0 ? sum_words : 0);
    self->layout.by_blocks |= needs.is_iterated;
    self->outputs = sf_outputs_create(&self->frame);
}

static sf_keyed_shape shape_of(const sf_regression *self)
{
    sf_keyed_shape shape =
        sf_state_shape(&self->layout, self->width - sf_packing_width(&self->layout.packing));
    shape.outputs = self->outputs.forms;
    shape.output_count = self->outputs.count;
    shape.tally_count = SF_REGRESSION_TALLIES;
    return shape;
}

/* Sets `marks`, [padded], to other than 0 in the rows that have all that the model needs. Returns
 * whether any row with a weight has not. */
static bool choose_rows(const sf_regression *self, const sf_rows *rows, double *marks,
                        sf_error *error)
{
    const bool counting = !self->is_counted && rows->section == SF_INPUT;
    int64_t dropped = sf_frame_choose(&self->frame, rows, counting, marks, error).dropped;
    if (!self->context->has_validation || error->status) return dropped > 0;
    double roots[SF_MAX_TILE_ROWS];
    const sf_row_demands demands = sf_frame_demands(&self->frame);
    dropped +=
        sf_choose_rows(self->context, &demands, rows->tile, rows->validation, roots, error).dropped;
    for (size_t r = 0; r < rows->tile->rows; r++) marks[r] += roots[r];
    return dropped > 0;
}

static sf_status check_targets(const sf_regression *self, const sf_rows *rows, const double *marks,
                               sf_error *error)
{
    const sf_table *table = self->context->table;
    if (self->is_counted || self->distribution.family == SF_GAUSSIAN) return SF_OK;
    size_t r;
    if (sf_targets_check(self->distribution, sf_tile_column(rows->tile, table->schema.target),
                         marks, rows->tile->rows, &r, error))
        sf_table_blame(table, table->schema.target, sf_tile_row(rows->tile, r), error);
    return error->status;
}

static void keep_weighed_rows(const sf_regression *self, const sf_rows *rows, sf_group *groups)
{
    int64_t ungrouped = 0;
    for (size_t r = 0; rows->section == SF_VALIDATION && r < rows->tile->rows; r++)
        ungrouped += groups[r] == SF_NO_GROUP && rows->validation[r] != 0;
    if (!self->is_counted) self->frame.counts.lanes[rows->thread].counts[UNGROUPED] += ungrouped;
    for (size_t r = 0; r < rows->tile->rows; r++)
        groups[r] = rows->training[r] == 0 && rows->validation[r] == 0 ? SF_NO_GROUP : groups[r];
}

static sf_status select_rows(void *instance, size_t pass, const sf_rows *rows, sf_group *groups,
                             const double **columns, sf_error *error)
{
    (void)pass;
    const sf_regression *self = instance;
    const sf_linear_terms *terms = &self->frame.terms;
    const sf_tile *tile = rows->tile;
    double marks[SF_MAX_TILE_ROWS], *space = self->threads[rows->thread].packed;
    const bool has_gaps = choose_rows(self, rows, marks, error);
    if (error->status || check_targets(self, rows, marks, error)) return error->status;
    keep_weighed_rows(self, rows, groups);

    size_t count = sf_pack_design(&terms->design, tile, space, columns);
    for (size_t t = 0; t < terms->design.target_count; t++, count++)
        columns[count] = self->offset != SF_NOT_FOUND
                             ? sf_tile_column(tile, terms->design.feature_count + t)
                             : sf_term_column(terms, tile, terms->design.count + t,
                                              space + count * tile->stride);
    if (has_gaps)
        columns[count - 1] =
            sf_pack_marks(tile, columns[count - 1], marks, space + (count - 1) * tile->stride);
    if (self->layout.packing.has_weight) columns[count] = rows->training;
    if (self->validation != SF_NOT_FOUND) columns[self->validation] = rows->validation;
    if (self->offset != SF_NOT_FOUND) columns[self->offset] = sf_tile_column(tile, terms->offset);
    return SF_OK;
}

static void fold_batch(void *instance, size_t pass, const sf_batch *batch, uint64_t *states)
{
    const sf_regression *self = instance;
    (pass == 0 && has_fills(self) ? sf_group_fills_fold : self->kind->fold)(self, batch, states);
}

static void combine(void *instance, size_t pass, void *into, const void *from)
{
    (void)pass;
    const sf_regression *self = instance;
    sf_group_products_combine(self->products, into, from);
    sf_own_sums_combine(self, into, from);
}

static bool advance_group(void *instance, size_t pass, sf_keyed_group group)
{
    const sf_regression *self = instance;
    if (pass > 0 || !has_fills(self)) return self->kind->advance(self, group);
    sf_group_fills_take(self, group.state);
    return true;
}

static void absorb(void *instance, sf_keyed_group group, const void *kept)
{
    const sf_regression *self = instance;
    sf_comoments_add(sf_state_moments(&self->layout, group.state), self->layout.packing.order, kept,
                     self->part_order, self->origins);
}

static void finish(void *instance, sf_keyed_group group, sf_keyed_results results)
{
    const sf_regression *self = instance;
    const sf_comoments *moments = sf_state_moments(&self->layout, group.state);
    if (results.kept)
        memcpy(results.kept, moments,
               sf_comoments_words(self->layout.packing.order) * sizeof(uint64_t));
    if (self->context->adds_to_results) return;

    sf_group_solver *solver = &self->threads[group.thread].solver;
    const sf_output_rows out = {&self->outputs, results.outputs};
    sf_group_solver_take(solver, moments);
    sf_output_start(out, solver, sf_state_fills(&self->layout, group.state));
    const sf_reason reason = self->kind->finish(self, group, out);
    sf_output_reason(out, reason, solver->culprit);
    results.tallies[reason]++;
    if (!self->context->has_validation) return;
    const sf_own_sums *sums = sf_own_sums_of(self, group.state);
    sf_output_count(out, SF_OUT_ROWS_SCORED, 0, (int64_t)sums->scored);
    sf_output_count(out, SF_OUT_ROWS_UNSCORED, 0, (int64_t)sums->unscored);
    results.tallies[SF_SCORED_TALLY] += (int64_t)sums->scored;
    results.tallies[SF_UNSCORED_TALLY] += (int64_t)sums->unscored;
}

static void save_frame(const void *instance, sf_state_kind kind, sf_record *state)
{
    const sf_regression *self = instance;
    sf_frame_save(&self->frame, kind, state);
    if (kind == SF_WHOLE_STATE) sf_record_put_integer(state, "is_counted", self->is_counted);
}

static sf_status restore_frame(void *instance, const sf_saved_state *saved, size_t *kept_words,
                               sf_error *error)
{
    sf_regression *self = instance;
    free(self->origins);
    self->origins = sf_frame_absorb(&self->frame, saved, &self->part_order, error);
    if (!self->origins) return error->status;
    self->part_order += self->frame.terms.design.target_count;
    *kept_words = sf_comoments_words(self->part_order);
    if (saved->kind == SF_KEPT_SUMS) return SF_OK;
    self->is_counted = sf_record_integer(saved->record, "is_counted", error);
    return sf_frame_restore(&self->frame, saved->record, !sf_record_find(saved->record, "bases"),
                            error);
}

static void write_shared(const void *instance, const int64_t *tallies, sf_record *results)
{
    const sf_regression *self = instance;
    sf_outputs_write(&self->outputs, results);
    sf_frame_write(&self->frame, sf_record_group(results, "total"));
    sf_reasons_write(tallies, "linear model", results);
    if (self->context->rows_are_gone && self->context->table->selection->signed_weights)
        sf_log("linear: with signed weights, the groups' standard errors need the old rows; "
               "'shardfit run' gives them");
    if (!self->context->has_validation) return;
    const int64_t ungrouped = self->frame.counts.total.counts[UNGROUPED];
    sf_record_put_integer(results, "validation/rows_of_unknown_groups", ungrouped);
    sf_log("%slinear: scored on %" PRId64 " validation rows, with %" PRId64
           " left out, and %" PRId64 " more whose keys no group has",
           tallies[SF_SCORED_TALLY] == 0 ? "warning: " : "", tallies[SF_SCORED_TALLY],
           tallies[SF_UNSCORED_TALLY], ungrouped);
}

static void free_regression(void *instance)
{
    sf_regression *self = instance;
    for (size_t t = 0; self->threads && t < self->context->team->threads; t++) {
        sf_regression_space *space = &self->threads[t];
        sf_group_solver_free(&space->solver);
        free(space->packed);
        free(space->penalties);
        free(space->scores);
        free(space->criticals);
        free(space->weights);
        free(space->responses);
        sf_row_space_free(&space->row);
        free(space->centred);
        free(space->pulls);
    }
    free(self->threads);
    free(self->origins);
    sf_group_products_destroy(self->products);
    sf_outputs_free(&self->outputs);
    sf_frame_free(&self->frame);
    free(self);
}

static const sf_keyed_arithmetic arithmetic = {
    .select = select_rows,
    .fold = fold_batch,
    .combine = combine,
    .advance = advance_group,
    .absorb = absorb,
    .finish = finish,
    .save = save_frame,
    .restore = restore_frame,
    .write = write_shared,
    .destroy = free_regression,
};

static void create_spaces(sf_regression *self)
{
    const sf_design *design = &self->frame.terms.design;
    const size_t cells = self->layout.packing.entries * sf_tile_stride(self->context->table);
    self->threads = sf_alloc_aligned(self->context->team->threads, sizeof *self->threads);
    for (size_t t = 0; t < self->context->team->threads; t++)
        self->threads[t] = (sf_regression_space){
            .solver = sf_group_solver_create(&self->frame),
            .packed = sf_alloc_aligned(cells, sizeof(double)),
            .penalties = sf_alloc_aligned(design->count, sizeof(double)),
            .scores = sf_alloc_aligned(self->settings->ridges.count * design->target_count,
                                       sizeof(double)),
            .weights = sf_alloc(self->context->table->block_rows, sizeof(double)),
            .responses = sf_alloc(self->context->table->block_rows, sizeof(double)),
            .row = sf_row_space_create(self->layout.packing.order),
            .centred = sf_alloc_aligned(self->layout.packing.order, sizeof(double)),
            .pulls = sf_alloc_aligned(self->layout.packing.order, sizeof(double)),
            .criticals = sf_alloc(SF_KEPT_CRITICALS, sizeof(double))};
}

/* What a model for each group cannot have, or null. */
static const char *obstacle_of(const sf_context *context, const sf_linear_settings *settings)
{
    const sf_distribution distribution = sf_linear_distribution(settings, context);
    if (sf_linear_has_lambda(settings)) return "[linear] lambda; a ridge can take its place";
    if (settings->choose != SF_CHOOSE_BEST) return "[linear] choose";
    if (settings->absorb.count > 0)
        return "[linear] absorb; make those columns categorical features";
    if (sf_linear_errors(settings) == SF_CLUSTERED_ERRORS) return "clustered errors";
    if (sf_linear_has_sandwich(settings) && !sf_is_least_squares(distribution))
        return "robust errors beside a family or a link";
    if (settings->job.folds > 0) return "[validation] folds; hold out a fraction instead";
    if (distribution.family == SF_MULTINOMIAL)
        return "the family multinomial, or a target with more than two classes";
    if (!sf_is_least_squares(distribution) && settings->ridges.count > 1)
        return "a list of ridges beside a family or a link; give one ridge";
    return NULL;
}

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    const sf_schema *schema = &context->table->schema;
    const char *obstacle = obstacle_of(context, settings);
    if (obstacle)
        return sf_fail(error, SF_INVALID,
                       "a linear model for each group does not take %s. For one model of all rows, "
                       "leave linear out of [groups] stages",
                       obstacle);
    if (!sf_linear_is_iterated(settings, schema)) return SF_OK;
    if (sf_linear_check_target(settings, context, error)) return error->status;
    const sf_column *target = &schema->columns[schema->target];
    if (!context->levels || !target->has_levels ||
        sf_levels_count(context->levels, schema->target) == 2)
        return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the family binomial needs two classes, and the target '%s' has %zu",
                   target->name, sf_levels_count(context->levels, schema->target));
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    sf_regression *self = *task = sf_alloc(1, sizeof *self);
    *self = (sf_regression){.context = context, .settings = settings};
    if (check(context, settings, error)) return error->status;
    if (sf_frame_create(context, settings, &self->frame, error)) return error->status;
    if (sf_frame_check_size(&self->frame, SF_MAX_GROUPED_COLUMNS, error)) return error->status;
    sf_summary_free(&self->frame.fills); /* each group has its own */
    plan_states(self);
    create_spaces(self);
    self->products = sf_group_products_create(context, self->layout);
    self->keyed = sf_keyed_task_create(context, &arithmetic, self, shape_of(self));
    return SF_OK;
}

static void destroy(void *task)
{
    sf_regression *self = task;
    if (self->keyed)
        sf_keyed_task_destroy(self->keyed);
    else
        free_regression(self);
}

static void flush(void *task)
{
    void *keyed = ((sf_regression *)task)->keyed;
    sf_keyed_task_next(keyed).flush(keyed);
}

static sf_next next(const void *task)
{
    const sf_regression *self = task;
    if (!sf_frame_is_prepared(&self->frame)) return (sf_next){.need = SF_NEEDS_PASS};
    sf_next keyed = sf_keyed_task_next(self->keyed);
    if (keyed.flush) keyed.flush = flush;
    return keyed;
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    sf_regression *self = task;
    if (!sf_frame_is_prepared(&self->frame)) return sf_frame_prepare(&self->frame, rows, error);
    return sf_keyed_task_fold(self->keyed, rows, error);
}

static void merge(void *task)
{
    sf_regression *self = task;
    sf_frame_merge(&self->frame);
    if (sf_frame_is_prepared(&self->frame)) sf_keyed_task_merge(self->keyed);
}

static sf_status advance(void *task, sf_error *error)
{
    sf_regression *self = task;
    if (!sf_frame_is_prepared(&self->frame)) return sf_frame_advance(&self->frame, error);
    if (!self->is_counted && !self->context->adds_to_results &&
        sf_frame_settle(&self->frame, error))
        return error->status;
    self->is_counted = true;
    return sf_keyed_task_advance(self->keyed, error);
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    sf_keyed_task_save(((const sf_regression *)task)->keyed, kind, state);
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    return sf_keyed_task_restore(((sf_regression *)task)->keyed, saved, error);
}

static void write(const void *task, sf_record *results)
{
    sf_keyed_task_write(((const sf_regression *)task)->keyed, results);
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    sf_regression self = {.context = context,
                          .settings = settings,
                          .frame = {.context = context, .settings = settings}};
    sf_design *design = &self.frame.terms.design;
    double bytes = 0;
    if (sf_frame_foresee(context, settings, design) &&
        design->count + design->target_count <= SF_MAX_GROUPED_COLUMNS) {
        plan_states(&self);
        size_t words = 0;
        for (size_t i = 0; i < self.outputs.count; i++) words += self.outputs.words[i];
        bytes = sf_keyed_task_bytes(context, shape_of(&self), words, ranks) +
                sf_group_products_bytes(context, &self.layout) + sf_bases_bytes(context, design) +
                (double)context->team->threads * sf_group_solver_bytes(self.layout.packing.order);
        sf_outputs_free(&self.outputs);
    }
    sf_design_free(design);
    return bytes;
}

const sf_stage_type sf_grouped_linear_stage = {
    .name = "linear",
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .is_mergeable = true,
    .sums_take_passes = true,
    .check = check,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = memory,
};
