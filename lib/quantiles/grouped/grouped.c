/* Small groups are gathered and large ones narrowed, in the same passes. */
#include "quantiles/grouped/grouped.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/division.h"
#include "quantiles/grouped/gathering.h"
#include "quantiles/grouped/narrowing.h"
#include "stage/keyed/router.h"

typedef struct {
    const sf_context *context;
    sf_quantile_problem problem;
    sf_division division;
    sf_gathering *gathering; /* null without small groups */
    sf_narrowing *narrowing; /* null without large ones, and once they have their results */
    sf_record *narrowed;     /* those results, or null */
} grouped_quantiles;

static sf_quantile_problem problem_of(const sf_context *context,
                                      const sf_quantile_settings *settings)
{
    const sf_schema *schema = &context->table->schema;
    sf_quantile_problem problem = {.settings = settings, .weight = SF_NOT_FOUND};
    problem.columns = sf_numeric_columns(schema, &problem.column_count);
    for (size_t c = 0; c < problem.column_count; c++)
        if (problem.columns[c] == schema->weight) problem.weight = c;
    return problem;
}

/* The large groups get what they need of the budget, but leave half to any small ones. */
static sf_narrowing_plan narrowing_plan(const grouped_quantiles *self, size_t ranks)
{
    const sf_division *division = &self->division;
    sf_narrowing_plan plan = {self->context, &self->problem, &division->large, division->buckets,
                              self->context->group_budget};
    if (division->large.count == 0)
        plan.budget = 0;
    else if (division->small_count > 0)
        plan.budget = fmin(plan.budget / 2, 2 * sf_narrowing_state_bytes(plan) / (double)ranks);
    return plan;
}

static sf_gathering_plan gathering_plan(const grouped_quantiles *self, size_t ranks)
{
    return (sf_gathering_plan){self->context, &self->problem, self->division.most_rows,
                               self->context->group_budget - narrowing_plan(self, ranks).budget};
}

static int64_t choose_most_rows(const grouped_quantiles *self, size_t ranks)
{
    return sf_division_choose(&self->problem, self->context->groups,
                              self->context->group_budget * (double)ranks);
}

static double memory(const sf_context *context, const void *settings, size_t ranks)
{
    const size_t count = sf_context_group_count(context);
    grouped_quantiles self = {.context = context, .problem = problem_of(context, settings)};
    const sf_division *division = &self.division;
    self.division =
        context->groups
            ? sf_division_create(&self.problem, context->groups, choose_most_rows(&self, ranks))
            : sf_division_presume(&self.problem, count, (double)context->table->rows[SF_INPUT].end);
    double bytes = 0;
    if (division->large.count > 0) bytes += sf_narrowing_bytes(narrowing_plan(&self, ranks), ranks);
    if (division->small_count > 0)
        bytes += sf_gathering_bytes(gathering_plan(&self, ranks), (double)count,
                                    division->small_rows, ranks);
    sf_division_clear(&self.division);
    free(self.problem.columns);
    return bytes;
}

/* Collective. */
static void stop_parts(grouped_quantiles *self)
{
    sf_gathering_destroy(self->gathering);
    sf_narrowing_destroy(self->narrowing);
    sf_record_destroy(self->narrowed);
    sf_division_clear(&self->division);
    *self = (grouped_quantiles){.context = self->context, .problem = self->problem};
}

/* Collective. `state` is null unless the job resumes. */
static sf_status start_parts(grouped_quantiles *self, int64_t most_rows, const sf_record *state,
                             sf_error *error)
{
    const size_t ranks = self->context->team->size;
    if (self->problem.column_count == 0) return SF_OK;
    self->division = sf_division_create(&self->problem, self->context->groups, most_rows);
    if (self->division.small_count > 0) {
        self->gathering = sf_gathering_create(gathering_plan(self, ranks));
        if (state && sf_gathering_restore(self->gathering, sf_record_find(state, "small"), error))
            return error->status;
    }
    if (self->division.large.count == 0) return SF_OK;
    const sf_record *narrowed = sf_record_find(state, "narrowed"),
                    *large = sf_record_find(state, "large");
    if (state && !narrowed && !large) return sf_record_reject("large", error);
    if (!narrowed) {
        self->narrowing = sf_narrowing_create(narrowing_plan(self, ranks), large, error);
        return error->status;
    }
    sf_shared_array *array =
        sf_shared_array_create(self->context->team, sf_quantile_form(&self->problem), NULL);
    self->narrowed = sf_record_create();
    if (sf_shared_array_restore(array, narrowed, self->division.large.count, error) == SF_OK)
        sf_shared_array_put(array, self->division.large.count, self->narrowed);
    sf_shared_array_release(array);
    return error->status;
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    grouped_quantiles *self = *task = sf_alloc(1, sizeof *self);
    *self = (grouped_quantiles){.context = context, .problem = problem_of(context, settings)};
    return start_parts(self, choose_most_rows(self, context->team->size), NULL, error);
}

static void destroy(void *task)
{
    grouped_quantiles *self = task;
    stop_parts(self);
    free(self->problem.columns);
    free(self);
}

static bool gathers(const grouped_quantiles *self)
{
    return self->gathering && !sf_gathering_is_done(self->gathering);
}

static void flush(void *task)
{
    const grouped_quantiles *self = task;
    if (gathers(self)) sf_gathering_flush(self->gathering);
    if (self->narrowing) sf_narrowing_flush(self->narrowing);
}

static sf_next next(const void *task)
{
    const grouped_quantiles *self = task;
    if (!gathers(self) && !self->narrowing) return (sf_next){.need = SF_NEEDS_NOTHING};
    const size_t blocks = gathers(self)
                              ? sf_router_slice_blocks(self->context->team, self->context->table,
                                                       self->problem.column_count)
                              : sf_narrowing_next(self->narrowing).slice_blocks;
    return (sf_next){.need = SF_NEEDS_PASS, .flush = flush, .slice_blocks = blocks};
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    const grouped_quantiles *self = task;
    const sf_context *context = self->context;
    if (self->problem.settings->weighted && !sf_rows_weights(context->table, rows->tile, error))
        return error->status;
    sf_group groups[SF_MAX_TILE_ROWS], places[SF_MAX_TILE_ROWS];
    sf_group_index_find(context->group_index, rows->tile, groups);
    const bool is_mixed = self->division.small_count > 0 && self->division.large.count > 0;
    if (is_mixed) sf_division_split(&self->division, rows->tile->rows, groups, places);
    if (gathers(self)) sf_gathering_fold(self->gathering, rows, groups);
    if (!self->narrowing) return SF_OK;
    return sf_narrowing_fold(self->narrowing, rows, is_mixed ? places : groups, error);
}

/* Gathered rows are with their owners after every flush. */
static void merge(void *task)
{
    const grouped_quantiles *self = task;
    if (self->narrowing) sf_narrowing_merge(self->narrowing);
}

static sf_status advance(void *task, sf_error *error)
{
    grouped_quantiles *self = task;
    if (gathers(self) && sf_gathering_advance(self->gathering, error)) return error->status;
    if (!self->narrowing || sf_narrowing_advance(self->narrowing, error)) return error->status;
    if (sf_narrowing_next(self->narrowing).need != SF_NEEDS_NOTHING) return SF_OK;
    self->narrowed = sf_record_create();
    sf_narrowing_write(self->narrowing, self->narrowed);
    sf_narrowing_destroy(self->narrowing);
    self->narrowing = NULL;
    return SF_OK;
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    const grouped_quantiles *self = task;
    sf_record_put_integer(state, "most_rows", self->division.most_rows);
    if (self->gathering) sf_gathering_save(self->gathering, sf_record_group(state, "small"));
    if (self->narrowing) sf_narrowing_save(self->narrowing, sf_record_group(state, "large"));
    if (self->narrowed) sf_record_put_copy(state, "narrowed", self->narrowed);
}

/* The groups stay divided as they were, whatever this layout would choose. */
static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    grouped_quantiles *self = task;
    const int64_t most_rows = sf_record_integer(saved->record, "most_rows", error);
    if (!sf_division_is_offered(&self->problem, most_rows))
        return sf_record_reject("most_rows", error);
    stop_parts(self);
    return start_parts(self, most_rows, saved->record, error);
}

static void write(const void *task, sf_record *results)
{
    const grouped_quantiles *self = task;
    const sf_quantile_problem *problem = &self->problem;
    const sf_numbers *probabilities = &problem->settings->probabilities;
    sf_put_column_names(results, "columns", &self->context->table->schema, problem->columns,
                        problem->column_count);
    sf_record_put_doubles(results, "probabilities", probabilities->items, probabilities->count);
    if (self->gathering) sf_gathering_write(self->gathering, results);
    if (!self->narrowed) return;
    const sf_record *large = sf_record_find(self->narrowed, "values");
    sf_record *small = sf_record_take(results, "values");
    if (small)
        sf_division_join(&self->division, small, large, results, "values");
    else
        sf_record_put_copy(results, "values", large);
    sf_record_destroy(small);
}

const sf_stage_type sf_grouped_quantiles_stage = {
    .name = "quantiles",
    .check = sf_quantiles_check,
    .memory = memory,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
};
