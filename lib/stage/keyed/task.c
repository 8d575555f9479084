#include "stage/keyed/task.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/mman.h>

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

/* What a rank would take for its share of all groups at once. Results take the place of states. */
static double share_bytes(const sf_context *context, const sf_keyed_shape *shape,
                          size_t output_words, size_t ranks)
{
    const size_t words = result_words(context, shape) + output_words;
    return ceil((double)sf_context_group_count(context) / (double)ranks) *
           fmax(state_bytes(shape) / state_share, (double)(words * sizeof(double)));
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
    const bool routes = all > fmin(SF_REPLICA_BYTES, context->group_budget);
    return held + fmin(share, step_bytes(context)) + replicas +
           (routes ? sf_router_bytes(context->team, context->table, shape.width) : 0);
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
    free(task->states.words);
    free(task->open);
    task->states.words = task->open = NULL;
}

void sf_keyed_task_move_window(sf_keyed_task *task, size_t first, size_t end)
{
    const sf_context *context = task->context;
    close_window(task);
    task->window = sf_ownership_create(context->team, context->groups, first, end,
                                       (sf_group_cost){.bytes = state_bytes(&task->shape)},
                                       state_share * context->group_budget);
    task->states.words =
        sf_alloc_dense(task->window.own_count, task->states.state_words * sizeof(uint64_t));
    const size_t words = sf_open_words(task->window.end - first);
    task->open = memset(sf_alloc(words, sizeof(uint64_t)), 0xff, words * sizeof(uint64_t));
    task->pass = 0;
}

static sf_keyed_group owned_group(const sf_keyed_task *task, size_t slot)
{
    return (sf_keyed_group){task->window.own_first + slot, (size_t)omp_get_thread_num(),
                            task->states.words + slot * task->states.state_words};
}

static void deliver(void *context, const sf_batch *batch)
{
    sf_keyed_task *task = context;
    task->arithmetic->fold(task->self, task->pass, batch,
                           batch->is_replicated ? sf_replicas_lane(&task->replicas, batch->thread)
                                                : task->states.words);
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
            task->arithmetic->start(task->self, owned_group(task, slot));
    }
    sf_keyed_task_prepare_pass(task);
}

void *sf_keyed_task_create(const sf_context *context, const sf_keyed_arithmetic *arithmetic,
                           void *self, sf_keyed_shape shape)
{
    const sf_team *team = context->team;
    sf_keyed_task *task = sf_alloc(1, sizeof *task);
    *task = (sf_keyed_task){
        .context = context,
        .arithmetic = arithmetic,
        .self = self,
        .shape = shape,
        .arrays = sf_alloc(shape.output_count + 1, sizeof(sf_shared_array *)),
        .tallies = sf_alloc(shape.tally_count, sizeof(int64_t)),
        .states = {&task->window, shape.frame_words, shape.frame_words + shape.sum_words, NULL},
        .columns = sf_alloc(team->threads, sizeof(const double **))};
    for (size_t thread = 0; thread < team->threads; thread++)
        task->columns[thread] = sf_alloc_aligned(shape.width, sizeof(const double *));
    const bool fits = share_bytes(context, &shape, 0, team->size) <= context->group_budget;
    const char *folder = fits ? NULL : context->scratch_folder;
    for (size_t i = 0; i < shape.output_count; i++)
        task->arrays[i] = sf_shared_array_create(team, shape.outputs[i], folder);
    if (context->keeps_sums)
        task->arrays[shape.output_count] =
            sf_shared_array_create(team, sf_kept_form(shape.kept_words), folder);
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
    close_window(task);
    for (size_t i = 0; i <= task->shape.output_count; i++) sf_shared_array_release(task->arrays[i]);
    for (size_t thread = 0; thread < task->context->team->threads; thread++)
        free(task->columns[thread]);
    if (task->arithmetic->destroy) task->arithmetic->destroy(task->self);
    free(task->columns);
    free(task->arrays);
    free(task->tallies);
    free(task);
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
        const sf_keyed_group group = owned_group(task, slot);
        if (!is_open(task, group.group) ||
            !task->arithmetic->advance(task->self, task->pass, group))
            continue;
        const size_t place = group.group - window->first;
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

/* Fills `rows`, [outputs + 1], for so many of the owned groups. Each has `words` for a group. */
static void finish_groups(sf_keyed_task *task, size_t first, size_t count, uint64_t *const *rows,
                          const size_t *words, int64_t *tallies)
{
    const sf_keyed_shape *shape = &task->shape;
#pragma omp parallel num_threads(task->context->team->threads)
    {
        void **outputs = sf_alloc_aligned(shape->output_count, sizeof *outputs);
        int64_t *own = sf_alloc_aligned(shape->tally_count, sizeof *own);
#pragma omp for schedule(guided)
        for (size_t i = 0; i < count; i++) {
            const sf_keyed_group group = owned_group(task, first + i);
            const size_t last = shape->output_count;
            for (size_t a = 0; a < last; a++) outputs[a] = rows[a] + i * words[a];
            uint64_t *kept = task->arrays[last] ? rows[last] + i * words[last] : NULL;
            task->arithmetic->finish(task->self, group, (sf_keyed_results){outputs, kept, own});
            if (kept)
                kept[shape->kept_words] = sf_kept_checksum(kept, shape->kept_words, group.group);
        }
#pragma omp critical(tallies)
        for (size_t i = 0; i < shape->tally_count; i++) tallies[i] += own[i];
        free(own);
        free(outputs);
    }
}

/* Gives the system back the memory of the first so many states, for their results to take. */
static void release_states(const sf_keyed_task *task, size_t count)
{
    enum { HUGE_PAGE = 2 << 20 };
    const size_t skipped = -(uintptr_t)task->states.words % HUGE_PAGE;
    const size_t bytes = count * task->states.state_words * sizeof(uint64_t);
    if (bytes > skipped)
        (void)madvise((char *)task->states.words + skipped,
                      (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_DONTNEED);
}

/* Collective. */
static sf_status finish_window(sf_keyed_task *task, sf_error *error)
{
    const sf_keyed_shape *shape = &task->shape;
    const sf_ownership *window = &task->window;
    const size_t arrays = shape->output_count + task->context->keeps_sums;
    const size_t step = (size_t)step_bytes(task->context) /
                            (result_words(task->context, shape) * sizeof(double) + 1) +
                        task->context->team->threads;
    uint64_t **rows = sf_alloc(arrays, sizeof *rows);
    size_t *words = sf_alloc(arrays, sizeof *words);
    int64_t *tallies = sf_alloc(shape->tally_count, sizeof *tallies);
    for (size_t a = 0; a < arrays; a++)
        words[a] =
            a < shape->output_count ? sf_row_form_words(&shape->outputs[a]) : shape->kept_words + 1;
    for (size_t first = 0; !error->status && first < window->own_count; first += step) {
        const size_t count = sf_min(step, window->own_count - first);
        for (size_t a = 0; a < arrays; a++)
            rows[a] = sf_alloc_dense(count, words[a] * sizeof(uint64_t));
        finish_groups(task, first, count, rows, words, tallies);
        release_states(task, first + count);
        for (size_t a = 0; a < arrays; a++)
            sf_shared_array_add(task->arrays[a], window->own_first + first, count, rows[a], error);
    }
    sf_team_sum(task->context->team, tallies, shape->tally_count);
    for (size_t i = 0; i < shape->tally_count; i++) task->tallies[i] += tallies[i];
    free(tallies);
    free(words);
    free(rows);
    return sf_team_agree(task->context->team, error);
}

sf_status sf_keyed_task_advance(void *instance, sf_error *error)
{
    sf_keyed_task *task = instance;
    end_pass(task);
    if (!task->context->rows_are_gone && advance_groups(task)) {
        task->pass++;
        sf_keyed_task_prepare_pass(task);
        return SF_OK;
    }
    if (finish_window(task, error)) return error->status;
    task->is_finished = task->window.end == task->context->groups->count;
    if (task->is_finished)
        close_window(task);
    else
        open_window(task, task->window.end);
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
