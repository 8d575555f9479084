#include "stage/keyed/task.h"

#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "stage/keyed/task_state.h"

/* The part of the budget that replicas may take, and that of the states where results wait on disk.
 */
static const double replica_share = 0.25, state_share = 0.75;

/* Groups are finished in steps of about so many bytes of results. */
static double step_bytes(const sf_context *context)
{
    return fmin(0x1p26, (1 - state_share) * context->group_budget);
}

static double state_bytes(const sf_keyed_shape *shape)
{
    return (double)((shape->frame_words + shape->sum_words) * sizeof(uint64_t));
}

static size_t result_words(const sf_context *context, const sf_keyed_shape *shape)
{
    size_t words = context->keeps_sums ? shape->kept_words + 1 : 0;
    for (size_t i = 0; i < shape->output_count; i++) words += sf_row_form_words(&shape->outputs[i]);
    return words;
}

static sf_state_form form_of(const sf_keyed_shape *shape)
{
    return sf_state_form_of(shape->frame_words, shape->sum_words, shape->width,
                            shape->most_held_rows);
}

/* At least what the states of all groups take. */
static double all_state_bytes(const sf_context *context, const sf_keyed_shape *shape)
{
    const sf_state_form form = form_of(shape);
    const sf_group_cost cost = sf_state_cost(&form);
    const double groups = (double)sf_context_group_count(context);
    const double rows = (double)context->table->rows[SF_INPUT].end;
    /* Only a group of more rows than are held takes a whole state. */
    const double row_bytes = fmax(cost.row_bytes, cost.large_bytes / (double)(cost.most_rows + 1));
    return groups * cost.bytes + fmin(groups * cost.large_bytes, rows * row_bytes);
}

/* What a rank would take for its share of all groups at once. Results take the place of states. */
static double share_bytes(const sf_context *context, const sf_keyed_shape *shape,
                          size_t output_words, size_t ranks)
{
    const size_t words = shape->finishes_late ? 0 : result_words(context, shape) + output_words;
    const double groups = fmax((double)sf_context_group_count(context), 1);
    return ceil(groups / (double)ranks) *
           fmax(all_state_bytes(context, shape) / groups / state_share,
                (double)(words * sizeof(double)));
}

double sf_keyed_task_bytes(const sf_context *context, sf_keyed_shape shape, size_t output_words,
                           size_t ranks)
{
    shape.output_count = 0;
    const double all = (double)sf_context_group_count(context) * state_bytes(&shape);
    const double share = share_bytes(context, &shape, output_words, ranks);
    const double held =
        share > context->group_budget ? fmax(context->group_budget, state_bytes(&shape)) : share;
    const double replicas = (double)(context->team->threads + 1) *
                            fmin(all, fmin(SF_REPLICA_BYTES, context->group_budget));
    const bool routes =
        shape.most_held_rows > 0 || all > fmin(SF_REPLICA_BYTES, context->group_budget);
    return held + fmin(share, step_bytes(context)) + replicas +
           (routes ? sf_router_bytes(context->team, context->table, shape.width) : 0);
}

int64_t sf_most_group_rows(const sf_context *context)
{
    int64_t most = 0;
    for (size_t g = 0; context->groups && g < context->groups->count; g++)
        if (context->groups->rows[g] > most) most = context->groups->rows[g];
    return most;
}

static void end_pass(sf_keyed_task *task)
{
    sf_router_destroy(task->router);
    task->router = NULL;
    sf_replicas_clear(&task->replicas);
}

static void close_window(sf_keyed_task *task)
{
    end_pass(task);
    sf_ownership_clear(&task->window);
    sf_owned_states_clear(&task->states);
    free(task->open);
    task->open = NULL;
}

void sf_keyed_task_move_window(sf_keyed_task *task, size_t first, size_t end)
{
    const sf_context *context = task->context;
    close_window(task);
    task->window =
        sf_ownership_create(context->team, context->groups, first, end,
                            sf_state_cost(&task->states.form), state_share * context->group_budget);
    task->states = sf_owned_states_create(&task->window, context->groups, task->states.form);
    const size_t words = sf_open_words(task->window.end - first);
    task->open = memset(sf_alloc(words, sizeof(uint64_t)), 0xff, words * sizeof(uint64_t));
    task->pass = 0;
}

static void deliver(void *context, const sf_batch *batch)
{
    sf_keyed_task *task = context;
    sf_batch rest = *batch;
    if (!batch->is_replicated) sf_owned_states_hold(&task->states, &rest);
    if (rest.count == 0) return;
    task->arithmetic->fold(task->self, task->pass, &rest,
                           batch->is_replicated ? sf_replicas_lane(&task->replicas, batch->thread)
                                                : task->states.words);
}

static bool is_held(const sf_keyed_task *task, size_t group)
{
    return task->context->groups->rows[group] <= task->states.form.most_held_rows;
}

void sf_keyed_task_prepare_pass(sf_keyed_task *task)
{
    const sf_context *context = task->context;
    if (context->rows_are_gone) return;
    task->replicas = sf_replicas_create(context->team, context->groups, task->states,
                                        replica_share * context->group_budget);
    const sf_route_plan plan = {.ownership = &task->window,
                                .width = task->shape.width,
                                .replicated = task->replicas.groups,
                                .replicated_count = task->replicas.count,
                                .by_blocks = task->shape.by_blocks,
                                .deliver = deliver,
                                .context = task};
    task->router = sf_router_create(context->team, context->table, plan);
}

/* Collective. */
static void open_window(sf_keyed_task *task, size_t first)
{
    sf_keyed_task_move_window(task, first, task->context->groups->count);
    if (task->arithmetic->start) {
#pragma omp parallel for num_threads(task->context->team->threads)
        for (size_t slot = 0; slot < task->window.own_count; slot++)
            if (!is_held(task, task->window.own_first + slot))
                task->arithmetic->start(task->self, sf_keyed_task_group(task, slot));
    }
    sf_keyed_task_prepare_pass(task);
}

/* Once nothing holds it. */
static void free_task(sf_row_source *source)
{
    sf_keyed_task *task = (sf_keyed_task *)source;
    sf_ownership_clear(&task->window);
    sf_owned_states_clear(&task->states);
    for (size_t i = 0; i <= task->shape.output_count; i++) free(task->late.rows[i]);
    if (task->arithmetic->destroy) task->arithmetic->destroy(task->self);
    free(task->late.rows);
    free(task->row_words);
    free(task->tallies);
    free(task);
}

static void create_arrays(sf_keyed_task *task)
{
    const sf_context *context = task->context;
    const sf_keyed_shape *shape = &task->shape;
    const bool fits = share_bytes(context, shape, 0, task->team->size) <= context->group_budget;
    for (size_t i = 0; i < shape->output_count + task->keeps_sums; i++) {
        const sf_row_form form =
            i < shape->output_count ? shape->outputs[i] : sf_kept_form(shape->kept_words);
        task->arrays[i] =
            sf_shared_array_create(task->team, form, fits ? NULL : context->scratch_folder);
        task->row_words[i] = sf_row_form_words(&form);
    }
}

void *sf_keyed_task_create(const sf_context *context, const sf_keyed_arithmetic *arithmetic,
                           void *self, sf_keyed_shape shape)
{
    const sf_team *team = context->team;
    sf_keyed_task *task = sf_alloc(1, sizeof *task);
    *task = (sf_keyed_task){.source = {.destroy = free_task, .holders = 1},
                            .late.rows = sf_alloc(shape.output_count + 1, sizeof(uint64_t *)),
                            .team = team,
                            .keeps_sums = context->keeps_sums,
                            .context = context,
                            .arithmetic = arithmetic,
                            .self = self,
                            .shape = shape,
                            .arrays = sf_alloc(shape.output_count + 1, sizeof(sf_shared_array *)),
                            .row_words = sf_alloc(shape.output_count + 1, sizeof(size_t)),
                            .tallies = sf_alloc(shape.tally_count, sizeof(int64_t)),
                            .states.form = form_of(&shape),
                            .columns = sf_alloc(team->threads, sizeof(const double **))};
    for (size_t thread = 0; thread < team->threads; thread++)
        task->columns[thread] = sf_alloc_aligned(shape.width, sizeof(const double *));
    create_arrays(task);
    open_window(task, 0);
    if (task->window.end < context->groups->count)
        sf_log("groups: only %zu at a time fit [groups] memory, so the table is read for each of "
               "%zu parts",
               task->window.end, (context->groups->count - 1) / task->window.end + 1);
    return task;
}

void sf_keyed_task_destroy(void *instance)
{
    sf_keyed_task *task = instance;
    if (!task) return;
    end_pass(task);
    for (size_t i = 0; i <= task->shape.output_count; i++) sf_shared_array_release(task->arrays[i]);
    for (size_t thread = 0; thread < task->team->threads; thread++) free(task->columns[thread]);
    free(task->columns);
    free(task->arrays);
    free(task->open);
    sf_row_source_release(&task->source);
}

static void flush(void *task)
{
    sf_router_flush(((sf_keyed_task *)task)->router);
}

sf_next sf_keyed_task_next(const void *instance)
{
    const sf_keyed_task *task = instance;
    if (task->is_finished) return (sf_next){.need = SF_NEEDS_NOTHING};
    const bool routes = task->replicas.count < task->window.end - task->window.first;
    return (sf_next){.need = SF_NEEDS_PASS,
                     .flush = flush,
                     .slice_blocks =
                         routes ? sf_router_slice_blocks(task->context->team, task->context->table,
                                                         task->shape.width)
                                : 0};
}

static bool is_open(const sf_keyed_task *task, size_t group)
{
    const size_t place = group - task->window.first;
    return place < task->window.end - task->window.first &&
           task->open[place / 64] >> place % 64 & 1;
}

sf_status sf_keyed_task_fold_groups(void *instance, const sf_rows *rows, sf_group *groups,
                                    sf_error *error)
{
    sf_keyed_task *task = instance;
    const double **columns = task->columns[rows->thread];
    if (task->arithmetic->select(task->self, task->pass, rows, groups, columns, error))
        return error->status;
    for (size_t r = 0; task->pass > 0 && r < rows->tile->rows; r++)
        groups[r] = is_open(task, groups[r]) ? groups[r] : SF_NO_GROUP;
    sf_router_post(task->router, rows, groups, columns);
    return SF_OK;
}

sf_status sf_keyed_task_fold(void *instance, const sf_rows *rows, sf_error *error)
{
    sf_group groups[SF_MAX_TILE_ROWS];
    const sf_keyed_task *task = instance;
    sf_group_index_find(task->context->group_index, rows->tile, groups);
    return sf_keyed_task_fold_groups(instance, rows, groups, error);
}

static void combine(void *context, void *into, const void *from)
{
    const sf_keyed_task *task = context;
    task->arithmetic->combine(task->self, task->pass, into, from);
}

void sf_keyed_task_merge(void *instance)
{
    sf_keyed_task *task = instance;
    sf_replicas_merge(&task->replicas, combine, task);
}

/* Collective. Returns whether any group stays open. */
static bool advance_groups(sf_keyed_task *task)
{
    const sf_ownership *window = &task->window;
    const size_t words = sf_open_words(window->end - window->first);
    uint64_t *open = sf_alloc(words, sizeof *open);
#pragma omp parallel for schedule(guided) num_threads(task->context->team->threads)
    for (size_t slot = 0; slot < window->own_count; slot++) {
        const size_t group = window->own_first + slot, place = group - window->first;
        if (is_held(task, group) || !is_open(task, group) ||
            !task->arithmetic->advance(task->self, task->pass, sf_keyed_task_group(task, slot)))
            continue;
#pragma omp atomic
        open[place / 64] |= UINT64_C(1) << place % 64;
    }
    sf_team_sum(task->context->team, (int64_t *)open, words);
    free(task->open);
    task->open = open;
    for (size_t i = 0; i < words; i++)
        if (open[i]) return true;
    return false;
}

/* Collective. */
static sf_status finish_window(sf_keyed_task *task, sf_error *error)
{
    const sf_context *context = task->context;
    task->is_finished = task->window.end == context->groups->count;
    if (task->is_finished && task->shape.finishes_late) {
        sf_keyed_task_finish_late(task);
        return SF_OK;
    }
    const size_t row_bytes = result_words(context, &task->shape) * sizeof(double);
    const size_t step = (size_t)step_bytes(context) / (row_bytes + 1) + task->team->threads;
    if (sf_keyed_task_finish_now(task, step, error)) return error->status;
    if (task->is_finished)
        close_window(task);
    else
        open_window(task, task->window.end);
    return SF_OK;
}

sf_status sf_keyed_task_advance(void *instance, sf_error *error)
{
    sf_keyed_task *task = instance;
    end_pass(task);
    if (task->pass == SF_VOID_PASS) {
        open_window(task, task->window.first);
        return SF_OK;
    }
    if (task->context->rows_are_gone || !advance_groups(task)) return finish_window(task, error);
    task->pass++;
    sf_keyed_task_prepare_pass(task);
    return SF_OK;
}

void sf_keyed_task_write(const void *instance, sf_record *results)
{
    const sf_keyed_task *task = instance;
    if (task->context->adds_to_results) return; /* only its kept sums are wanted */
    for (size_t i = 0; i < task->shape.output_count; i++)
        sf_shared_array_put(task->arrays[i], task->context->groups->count, results);
    if (task->arithmetic->write) task->arithmetic->write(task->self, task->tallies, results);
}
