#include "quantiles/grouped/gathering.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "quantiles/grouped/in_memory.h"
#include "stage/keyed/router.h"

/* Groups are finished in steps of about so many bytes of results. */
enum { STEP_BYTES = 64 << 20 };

/* The results stay in memory if they take no more of the budget than this. */
static const double results_share = 0.5;

/* The rows of a group start where those of the one before end. */
typedef struct {
    size_t next, end;
} cursor;

struct sf_gathering {
    sf_gathering_plan plan;
    sf_shared_array *results; /* of the groups before the window */
    double window_budget;
    sf_ownership window;
    sf_router *router;
    cursor *cursors; /* [own_count] */
    double *rows;    /* [own rows][columns] */
    bool has_rows;   /* the window has had a part of its pass */
    bool overflowed; /* a group had more rows than were counted */
};

static size_t result_bytes(const sf_quantile_problem *problem)
{
    return problem->column_count * sf_probability_count(problem) * sizeof(double);
}

/* A checkpoint takes one more word for each group. */
static sf_group_cost cost_of(const sf_gathering_plan *plan)
{
    return (sf_group_cost){sizeof(cursor) + sizeof(int64_t),
                           (double)(plan->problem->column_count * sizeof(double)), plan->most_rows,
                           0};
}

/* Of a rank's share; 0 if they wait in a scratch file. */
static double results_in_memory(const sf_gathering_plan *plan, double groups, size_t ranks)
{
    const double bytes = groups * (double)result_bytes(plan->problem) / (double)ranks;
    return bytes <= results_share * plan->budget ? bytes : 0;
}

double sf_gathering_bytes(sf_gathering_plan plan, double groups, double rows, size_t ranks)
{
    const sf_group_cost cost = cost_of(&plan);
    const double results = groups * (double)result_bytes(plan.problem);
    const double all = (groups * cost.bytes + rows * cost.row_bytes + results) / (double)ranks;
    return fmin(all, plan.budget + STEP_BYTES) +
           sf_router_bytes(plan.context->team, plan.context->table, plan.problem->column_count);
}

static size_t gathered_rows(const sf_gathering *self, size_t group)
{
    const int64_t rows = self->plan.context->groups->rows[group];
    return rows <= self->plan.most_rows ? (size_t)rows : 0;
}

static size_t first_row_of(const sf_gathering *self, size_t slot)
{
    return slot > 0 ? self->cursors[slot - 1].end : 0;
}

static void deliver(void *context, const sf_batch *batch)
{
    enum { AHEAD = 16 };
    sf_gathering *self = context;
    const size_t width = self->plan.problem->column_count;
    const sf_batch own = *batch;
    cursor *const cursors = self->cursors;
    double *const rows = self->rows;
    for (size_t r = 0; r < own.count; r++) {
        if (r + AHEAD < own.count)
            __builtin_prefetch(
                rows + cursors[sf_batch_row(&own, r + AHEAD)->slot].next * width + width, 1);
        const sf_routed_row *row = sf_batch_row(&own, r);
        cursor *place = &cursors[row->slot];
        if (place->next == place->end) {
#pragma omp atomic write
            self->overflowed = true;
            continue;
        }
        double *into = rows + place->next++ * width;
        for (size_t c = 0; c < width; c++) into[c] = row->values[c];
    }
}

static void close_window(sf_gathering *self)
{
    sf_router_destroy(self->router);
    sf_ownership_clear(&self->window);
    free(self->cursors);
    free(self->rows);
    *self = (sf_gathering){
        .plan = self->plan, .results = self->results, .window_budget = self->window_budget};
}

/* The window from `first`, which ends by `end`. */
static void open_window(sf_gathering *self, size_t first, size_t end)
{
    const sf_context *context = self->plan.context;
    const size_t width = self->plan.problem->column_count;
    close_window(self);
    self->window = sf_ownership_create(context->team, context->groups, first, end,
                                       cost_of(&self->plan), self->window_budget);
    self->cursors = sf_alloc_dense(self->window.own_count, sizeof *self->cursors);
    size_t rows = 0;
    for (size_t slot = 0; slot < self->window.own_count; slot++) {
        self->cursors[slot].next = rows;
        self->cursors[slot].end = rows += gathered_rows(self, self->window.own_first + slot);
    }
    self->rows = sf_alloc_dense(rows + 1, width * sizeof *self->rows);
    const sf_route_plan route = {
        .ownership = &self->window, .width = width, .deliver = deliver, .context = self};
    self->router = sf_router_create(context->team, context->table, route);
}

sf_gathering *sf_gathering_create(sf_gathering_plan plan)
{
    const sf_context *context = plan.context;
    const size_t count = context->groups->count;
    const double held = results_in_memory(&plan, (double)count, context->team->size);
    sf_gathering *self = sf_alloc(1, sizeof *self);
    self->plan = plan;
    self->results = sf_shared_array_create(context->team, sf_quantile_form(plan.problem),
                                           held > 0 ? NULL : context->scratch_folder);
    self->window_budget = plan.budget - held;
    open_window(self, 0, count);
    if (self->window.end < count)
        sf_log("groups: the values of %zu at a time fit [groups] memory, so the quantiles read the "
               "rows for each such part",
               self->window.end);
    return self;
}

void sf_gathering_destroy(sf_gathering *self)
{
    if (!self) return;
    close_window(self);
    sf_shared_array_release(self->results);
    free(self);
}

bool sf_gathering_is_done(const sf_gathering *self)
{
    return self->window.first == self->window.end;
}

void sf_gathering_fold(sf_gathering *self, const sf_rows *rows, const sf_group *groups)
{
    const sf_quantile_problem *problem = self->plan.problem;
    const double **columns = sf_alloc(problem->column_count, sizeof *columns);
    for (size_t c = 0; c < problem->column_count; c++)
        columns[c] = sf_tile_column(rows->tile, problem->columns[c]);
    sf_router_post(self->router, rows, groups, columns);
    free(columns);
}

void sf_gathering_flush(sf_gathering *self)
{
    sf_router_flush(self->router);
    self->has_rows = true;
}

/* The results of so many of the owned groups, for the caller to free. */
static double *finish_groups(const sf_gathering *self, size_t first, size_t count)
{
    const sf_quantile_problem *problem = self->plan.problem;
    const size_t words = result_bytes(problem) / sizeof(double);
    double *results = sf_alloc_dense(count, words * sizeof *results);
#pragma omp parallel num_threads(self->plan.context->team->threads)
    {
        sf_quantile_workspace *workspace =
            sf_quantile_workspace_create(problem, (size_t)self->plan.most_rows);
#pragma omp for schedule(dynamic, count / (64 * self->plan.context->team->threads) + 1)
        for (size_t i = 0; i < count; i++) {
            const size_t start = first_row_of(self, first + i);
            sf_quantiles_in_memory(workspace, self->rows + start * problem->column_count,
                                   self->cursors[first + i].end - start, results + i * words);
        }
        sf_quantile_workspace_destroy(workspace);
    }
    return results;
}

sf_status sf_gathering_advance(sf_gathering *self, sf_error *error)
{
    const sf_context *context = self->plan.context;
    const sf_ownership *window = &self->window;
    bool is_whole = !self->overflowed;
    for (size_t slot = 0; slot < window->own_count; slot++)
        is_whole &= self->cursors[slot].next == self->cursors[slot].end;
    if (!is_whole) sf_refuse_changed_rows(error);

    const size_t step =
        STEP_BYTES / (result_bytes(self->plan.problem) + 1) + context->team->threads;
    for (size_t first = 0; !error->status && first < window->own_count; first += step) {
        const size_t count = sf_min(step, window->own_count - first);
        sf_shared_array_add(self->results, window->own_first + first, count,
                            finish_groups(self, first, count), error);
    }
    if (sf_team_agree(context->team, error)) return error->status;
    open_window(self, window->end, context->groups->count);
    return SF_OK;
}

static sf_row_form row_form(const sf_gathering *self)
{
    return (sf_row_form){"rows", SF_DOUBLES, 1, {self->plan.problem->column_count}};
}

static const sf_row_form cursor_form = {"filled", SF_INTEGERS, 0, {0}};

/* Of the groups from `first` up to `end`. */
static size_t count_rows(const sf_gathering *self, size_t first, size_t end)
{
    size_t rows = 0;
    for (size_t group = first; group < end; group++) rows += gathered_rows(self, group);
    return rows;
}

/* Collective. The rows as they lie, with their empty places, and how many each group has so far. */
static void save_rows(const sf_gathering *self, sf_record *state)
{
    const sf_team *team = self->plan.context->team;
    const sf_ownership *window = &self->window;
    int64_t *filled = sf_alloc_dense(window->own_count, sizeof *filled);
    for (size_t slot = 0; slot < window->own_count; slot++)
        filled[slot] = (int64_t)(self->cursors[slot].next - first_row_of(self, slot));
    sf_shared_array *array = sf_shared_array_create(team, cursor_form, NULL);
    sf_shared_array_add(array, window->own_first - window->first, window->own_count, filled,
                        &(sf_error){0});
    sf_shared_array_put(array, window->end - window->first, state);
    sf_shared_array_release(array);
    sf_shared_rows_lend(team, row_form(self), count_rows(self, window->first, window->end),
                        count_rows(self, window->first, window->own_first),
                        first_row_of(self, window->own_count), self->rows, state);
}

void sf_gathering_save(const sf_gathering *self, sf_record *state)
{
    sf_record_put_integer(state, "first", (int64_t)self->window.first);
    sf_record_put_integer(state, "end", (int64_t)self->window.end);
    sf_shared_array_put(self->results, self->window.first, state);
    if (self->has_rows) save_rows(self, sf_record_group(state, "window"));
}

typedef struct {
    sf_gathering *self;
    size_t own_first; /* in the saved array */
} recipient;

/* An sf_rows_taker. A count that no pass could have left shows when the window is finished. */
static void take_counts(void *context, size_t first, size_t count, const void *rows)
{
    const recipient *to = context;
    const size_t *filled = rows;
    for (size_t i = 0; i < count; i++) {
        cursor *own = &to->self->cursors[first - to->own_first + i];
        to->self->overflowed |= filled[i] > own->end - own->next;
        own->next += sf_min(filled[i], own->end - own->next);
    }
}

/* An sf_rows_taker. */
static void take_rows(void *context, size_t first, size_t count, const void *rows)
{
    const recipient *to = context;
    const size_t width = to->self->plan.problem->column_count;
    memcpy(to->self->rows + (first - to->own_first) * width, rows, count * width * sizeof(double));
}

/* Collective. `end` is that of the saved window. */
static sf_status restore_rows(sf_gathering *self, const sf_record *saved, size_t end,
                              sf_error *error)
{
    const sf_team *team = self->plan.context->team;
    const sf_ownership *window = &self->window;
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts);
    for (size_t rank = 0; rank <= team->size; rank++)
        starts[rank] = window->starts[rank] - window->first;
    sf_shared_rows_scatter(team, cursor_form, end - window->first, saved, starts, take_counts,
                           &(recipient){self, starts[team->rank]}, error);
    for (size_t rank = 0; rank < team->size; rank++)
        starts[rank + 1] =
            starts[rank] + count_rows(self, window->starts[rank], window->starts[rank + 1]);
    if (!error->status)
        sf_shared_rows_scatter(team, row_form(self), count_rows(self, window->first, end), saved,
                               starts, take_rows, &(recipient){self, starts[team->rank]}, error);
    free(starts);
    self->has_rows = true;
    return error->status;
}

/* The groups of the pass that is under way must keep their rows, so a layout with more memory keeps
 * the window. One with less takes up a part of it, and gathers the rest again later. */
sf_status sf_gathering_restore(sf_gathering *self, const sf_record *state, sf_error *error)
{
    const size_t count = self->plan.context->groups->count;
    const size_t first = (size_t)sf_record_integer(state, "first", error),
                 end = (size_t)sf_record_integer(state, "end", error);
    if (error->status || first > end || end > count || (first == end && end < count))
        return sf_record_reject("groups", error);
    if (sf_shared_array_restore(self->results, state, first, error)) return error->status;
    const sf_record *saved = sf_record_find(state, "window");
    open_window(self, first, saved ? end : count);
    return saved ? restore_rows(self, saved, end, error) : SF_OK;
}

void sf_gathering_write(const sf_gathering *self, sf_record *results)
{
    sf_shared_array_put(self->results, self->plan.context->groups->count, results);
}
