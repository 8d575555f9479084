#include "quantiles/grouped/narrowing.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/searches.h"
#include "stage/keyed/task.h"

/* For an estimate: fractions of like sizes take so many. */
enum { USUAL_WEIGHT_DIGITS = 3 };

/* So many rows of a batch stay in the cache while each of their columns is folded. */
enum { RUN = 512 };

enum { CUT_WORDS = sizeof(sf_first_cut) / sizeof(int64_t) };

/* A group's state is the frames of all columns, and then their sums. */
struct sf_narrowing {
    sf_context context; /* of a job that has only the large groups */
    const sf_quantile_problem *problem;
    sf_row_form form;
    sf_summary survey; /* of the weights */
    sf_search_shape shape;
    size_t frame_words, sum_words; /* of a column */
    sf_first_cut *cuts;            /* [columns] */
    double *buckets;               /* [threads][columns][tile_rows] see select_rows */
    void *task;                    /* null during the survey */
    bool is_lost;                  /* some search on this rank is */
};

static sf_search_frame *frame_of(const sf_narrowing *self, void *state, size_t column)
{
    return (sf_search_frame *)((uint64_t *)state + column * self->frame_words);
}

static size_t sums_offset(const sf_narrowing *self, size_t column)
{
    return self->problem->column_count * self->frame_words + column * self->sum_words;
}

/* In a pass that only counts, a value's bucket goes with the row in its place. */
static bool only_counts(const sf_narrowing *self, size_t pass)
{
    return pass == 0 && !self->problem->settings->weighted;
}

static sf_status select_rows(void *task, size_t pass, const sf_rows *rows, sf_group *groups,
                             const double **columns, sf_error *error)
{
    (void)error;
    const sf_narrowing *self = task;
    const sf_quantile_problem *problem = self->problem;
    const size_t count = rows->tile->rows, room = self->context.table->tile_rows;
    for (size_t c = 0; c < problem->column_count; c++) {
        columns[c] = sf_tile_column(rows->tile, problem->columns[c]);
        if (!only_counts(self, pass)) continue;
        double *buckets = self->buckets + (rows->thread * problem->column_count + c) * room;
        self->context.kernels->cut_buckets(columns[c], count, self->cuts[c], buckets);
        columns[c] = buckets;
    }
    for (size_t r = 0; problem->settings->weighted && r < count; r++)
        groups[r] = columns[problem->weight][r] > 0 ? groups[r] : SF_NO_GROUP;
    return SF_OK;
}

/* One column of at most RUN rows. */
typedef struct {
    sf_batch batch;
    size_t column;
    uint64_t *frames, *sums; /* the column's, in the first state */
    size_t state_words;
    const int64_t *weights; /* [rows][digits]; null without weights */
} column_run;

/* Missing values go to a word past the counts, which nothing reads. */
static void count_values(column_run run)
{
#pragma GCC unroll 4
    for (size_t r = 0; r < run.batch.count; r++) {
        const sf_routed_row *row = sf_batch_row(&run.batch, r);
        run.sums[row->slot * run.state_words + sf_bits_of(row->values[run.column])]++;
    }
}

static void weigh_values(column_run run, sf_first_cut cut, size_t digits)
{
    for (size_t r = 0; r < run.batch.count; r++) {
        const sf_routed_row *row = sf_batch_row(&run.batch, r);
        if (isnan(row->values[run.column])) continue;
        const uint64_t key = sf_key_of(row->values[run.column]);
        sf_search_count(run.sums + row->slot * run.state_words, sf_first_cut_bucket(cut, key), key,
                        run.weights + r * digits, digits);
    }
}

/* Few values lie in a window, so those are listed first, without a branch. No window holds NaN. */
static inline void fold_windows(column_run run, const sf_search_shape *shape, size_t most)
{
    const size_t digits = (size_t)shape->digits.count;
    uint16_t rows[RUN];
    size_t count = 0;
    for (size_t r = 0; r < run.batch.count; r++) {
        const sf_routed_row *row = sf_batch_row(&run.batch, r);
        const sf_search_frame *frame =
            (sf_search_frame *)(run.frames + row->slot * run.state_words);
        const uint64_t key = sf_key_of(row->values[run.column]);
        rows[count] = (uint16_t)r;
        count += sf_key_window_holds(sf_search_window(frame, most, key), key);
    }
    for (size_t i = 0; i < count; i++) {
        const size_t r = rows[i];
        const sf_routed_row *row = sf_batch_row(&run.batch, r);
        const size_t state = row->slot * run.state_words;
        const sf_search_frame *frame = (sf_search_frame *)(run.frames + state);
        const uint64_t key = sf_key_of(row->values[run.column]);
        sf_search_add(shape, frame, sf_search_window(frame, most, key), run.sums + state, key,
                      run.weights ? run.weights + r * digits : (int64_t[]){1});
    }
}

static void cut_weights(const sf_narrowing *self, const sf_batch *batch, int64_t *weights)
{
    const size_t digits = (size_t)self->shape.digits.count;
    memset(weights, 0, batch->count * digits * sizeof *weights);
    for (size_t r = 0; r < batch->count; r++)
        sf_digits_add(self->shape.digits, weights + r * digits,
                      sf_batch_row(batch, r)->values[self->problem->weight]);
}

static void fold_batch(void *task, size_t pass, const sf_batch *batch, uint64_t *states)
{
    const sf_narrowing *self = task;
    const size_t columns = self->problem->column_count;
    const size_t windows = sf_probability_count(self->problem);
    int64_t weights[RUN * SF_MAX_DIGITS];
    column_run run = {.batch = *batch,
                      .state_words = sums_offset(self, columns),
                      .weights = self->problem->settings->weighted ? weights : NULL};
    for (size_t first = 0; first < batch->count; first += RUN) {
        run.batch.rows = batch->rows + first * batch->row_bytes;
        run.batch.count = sf_min(RUN, batch->count - first);
        if (run.weights) cut_weights(self, &run.batch, weights);
        for (run.column = 0; run.column < columns; run.column++) {
            run.frames = states + run.column * self->frame_words;
            run.sums = states + sums_offset(self, run.column);
            if (pass > 0 && windows == 1) /* the loop then has no search */
                fold_windows(run, &self->shape, 1);
            else if (pass > 0)
                fold_windows(run, &self->shape, windows);
            else if (run.weights)
                weigh_values(run, self->cuts[run.column], (size_t)self->shape.digits.count);
            else
                count_values(run);
        }
    }
}

static void combine(void *task, size_t pass, void *into, const void *from)
{
    const sf_narrowing *self = task;
    for (size_t c = 0; c < self->problem->column_count; c++)
        sf_search_combine(&self->shape, pass, frame_of(self, into, c),
                          (uint64_t *)into + sums_offset(self, c),
                          (const uint64_t *)from + sums_offset(self, c));
}

static bool advance_group(void *task, size_t pass, sf_keyed_group group)
{
    sf_narrowing *self = task;
    bool goes_on = false;
    for (size_t c = 0; c < self->problem->column_count; c++) {
        const sf_search_outcome outcome =
            sf_search_advance(&self->shape, self->cuts[c], pass, frame_of(self, group.state, c),
                              (uint64_t *)group.state + sums_offset(self, c));
        goes_on |= outcome == SF_SEARCH_GOES_ON;
        if (outcome != SF_SEARCH_LOST) continue;
#pragma omp atomic write
        self->is_lost = true;
    }
    return goes_on;
}

static void finish_group(void *task, sf_keyed_group group, sf_keyed_results results)
{
    const sf_narrowing *self = task;
    double *quantiles = results.outputs[0];
    for (size_t c = 0; c < self->problem->column_count; c++)
        sf_search_finish(&self->shape, frame_of(self, group.state, c),
                         quantiles + c * sf_probability_count(self->problem));
}

static const sf_keyed_arithmetic arithmetic = {
    .select = select_rows,
    .fold = fold_batch,
    .combine = combine,
    .advance = advance_group,
    .finish = finish_group,
};

static sf_context context_for(sf_narrowing_plan plan)
{
    sf_context context = *plan.context;
    context.groups = plan.groups;
    context.group_budget = plan.budget;
    context.keeps_sums = false;
    return context;
}

static sf_keyed_shape keyed_shape(const sf_search_shape *shape)
{
    const size_t columns = shape->problem->column_count;
    return (sf_keyed_shape){.frame_words = columns * sf_search_frame_words(shape),
                            .sum_words = columns * sf_search_sum_words(shape),
                            .width = columns};
}

static sf_keyed_shape usual_shape(sf_narrowing_plan plan)
{
    const sf_digits digits = {.count = plan.problem->settings->weighted ? USUAL_WEIGHT_DIGITS : 1};
    return keyed_shape(&(sf_search_shape){plan.problem, plan.buckets, digits});
}

double sf_narrowing_state_bytes(sf_narrowing_plan plan)
{
    const sf_keyed_shape shape = usual_shape(plan);
    return (double)(plan.groups->count * (shape.frame_words + shape.sum_words) * sizeof(uint64_t));
}

double sf_narrowing_bytes(sf_narrowing_plan plan, size_t ranks)
{
    const sf_context context = context_for(plan);
    const sf_row_form form = sf_quantile_form(plan.problem);
    return sf_keyed_task_bytes(&context, usual_shape(plan), sf_row_form_words(&form), ranks);
}

static int64_t table_rows(const sf_narrowing *self)
{
    return self->context.table->rows[SF_INPUT].end;
}

/* Collective. Once the weights are surveyed, if there are any. */
static void begin_task(sf_narrowing *self)
{
    self->shape.digits = sf_digits_for(self->survey.total.maxima, table_rows(self));
    self->frame_words = sf_search_frame_words(&self->shape);
    self->sum_words = sf_search_sum_words(&self->shape);
    sf_keyed_shape shape = keyed_shape(&self->shape);
    shape.outputs = &self->form;
    shape.output_count = 1;
    self->task = sf_keyed_task_create(&self->context, &arithmetic, self, shape);
}

/* Collective. */
static sf_status restore(sf_narrowing *self, const sf_record *state, sf_error *error)
{
    const size_t columns = self->problem->column_count;
    sf_summary_restore(&self->survey, state, "survey", error);
    sf_record_read(state, "cuts", SF_INTEGERS, self->cuts, columns * CUT_WORDS, error);
    if (!sf_digits_suffice(self->survey.total.maxima, table_rows(self)))
        sf_record_reject("survey", error);
    for (size_t c = 0; c < columns; c++)
        if (!sf_first_cut_is_sound(self->cuts[c], self->shape.buckets))
            sf_record_reject("cuts", error);
    const sf_saved_state saved = {.kind = SF_WHOLE_STATE, .record = sf_record_find(state, "task")};
    if (error->status || !saved.record) return error->status;
    begin_task(self);
    return sf_keyed_task_restore(self->task, &saved, error);
}

/* Fewer buckets stay in the cache, and are enough if the second pass can keep the values of those
 * that it needs. Such a bucket is taken to be FULLNESS times as full as the average one. */
static size_t first_buckets(sf_narrowing_plan plan)
{
    enum { FULLNESS = 12, FEWEST = 256 };
    if (plan.problem->settings->weighted) return plan.buckets;
    int64_t most_rows = 0;
    for (size_t g = 0; g < plan.groups->count; g++)
        if (plan.groups->rows[g] > most_rows) most_rows = plan.groups->rows[g];
    const size_t room = usual_shape(plan).sum_words / plan.problem->column_count;
    const size_t enough = (size_t)most_rows / room * FULLNESS * sf_probability_count(plan.problem);
    return sf_min(plan.buckets, (size_t)1 << sf_bit_length(sf_max(enough, FEWEST) - 1));
}

sf_narrowing *sf_narrowing_create(sf_narrowing_plan plan, const sf_record *state, sf_error *error)
{
    const sf_quantile_problem *problem = plan.problem;
    sf_narrowing *self = sf_alloc(1, sizeof *self);
    *self = (sf_narrowing){
        .context = context_for(plan),
        .problem = problem,
        .form = sf_quantile_form(problem),
        .survey = sf_summary_create((sf_summary_shape){.maxima = 2}, plan.context->team->threads),
        .shape = {.problem = problem, .buckets = plan.buckets},
        .buckets = sf_alloc(plan.context->team->threads * problem->column_count,
                            plan.context->table->tile_rows * sizeof(double)),
        .cuts = sf_alloc(problem->column_count, sizeof(sf_first_cut))};
    if (state) {
        restore(self, state, error);
        return self;
    }
    sf_first_cuts_choose(plan.context, problem, first_buckets(plan), self->cuts);
    if (!problem->settings->weighted) begin_task(self);
    return self;
}

void sf_narrowing_destroy(sf_narrowing *self)
{
    if (!self) return;
    sf_keyed_task_destroy(self->task);
    sf_summary_free(&self->survey);
    free(self->buckets);
    free(self->cuts);
    free(self);
}

sf_next sf_narrowing_next(const sf_narrowing *self)
{
    return self->task ? sf_keyed_task_next(self->task) : (sf_next){.need = SF_NEEDS_PASS};
}

sf_status sf_narrowing_fold(sf_narrowing *self, const sf_rows *rows, sf_group *groups,
                            sf_error *error)
{
    if (self->task) return sf_keyed_task_fold_groups(self->task, rows, groups, error);
    const sf_quantile_problem *problem = self->problem;
    if (problem->settings->weighted)
        sf_digits_survey(self->survey.lanes[rows->thread].maxima,
                         sf_tile_column(rows->tile, problem->columns[problem->weight]),
                         rows->tile->rows);
    return SF_OK;
}

void sf_narrowing_flush(sf_narrowing *self)
{
    const sf_next next = sf_narrowing_next(self);
    if (next.flush) next.flush(self->task);
}

void sf_narrowing_merge(sf_narrowing *self)
{
    if (self->task)
        sf_keyed_task_merge(self->task);
    else
        sf_summary_merge(&self->survey, self->context.team);
}

sf_status sf_narrowing_advance(sf_narrowing *self, sf_error *error)
{
    if (!self->task) {
        begin_task(self);
        return SF_OK;
    }
    if (sf_keyed_task_advance(self->task, error)) return error->status;
    if (self->is_lost) sf_refuse_changed_rows(error);
    return sf_team_agree(self->context.team, error);
}

void sf_narrowing_save(const sf_narrowing *self, sf_record *state)
{
    sf_summary_save(&self->survey, state, "survey");
    sf_record_put_integers(state, "cuts", self->cuts, self->problem->column_count * CUT_WORDS);
    if (self->task) sf_keyed_task_save(self->task, SF_WHOLE_STATE, sf_record_group(state, "task"));
}

void sf_narrowing_write(const sf_narrowing *self, sf_record *results)
{
    sf_keyed_task_write(self->task, results);
}
