/* A keyed task in checkpoints, and what it keeps for `update` and `merge`. */
#include <stdlib.h>

#include "core/memory.h"
#include "stage/keyed/task.h"
#include "stage/keyed/task_state.h"

/* States that may differ in size are saved as one list of words. */
static bool saves_words(const sf_keyed_task *task)
{
    return task->shape.most_held_rows > 0;
}

static sf_row_form state_form(const sf_keyed_task *task)
{
    if (saves_words(task)) return (sf_row_form){"words", SF_INTEGERS, 0, {0}};
    return (sf_row_form){"states", SF_INTEGERS, 1, {task->states.form.state_words}};
}

/* Of that form, for the groups from `first` up to `end`. */
static size_t state_rows(const sf_keyed_task *task, size_t first, size_t end)
{
    if (!saves_words(task)) return end - first;
    return sf_state_words_between(&task->states.form, task->context->groups, first, end);
}

static void save_progress(const sf_keyed_task *task, sf_record *state)
{
    const sf_ownership *window = &task->window;
    const size_t count = window->end - window->first;
    sf_record_put_integer(state, "first", (int64_t)window->first);
    sf_record_put_integer(state, "end", (int64_t)window->end);
    sf_record_put_integer(state, "pass", (int64_t)task->pass);
    sf_record_put_integers(state, "open", task->open, sf_open_words(count));
    sf_record_put_integers(state, "tallies", task->tallies, task->shape.tally_count);
    sf_shared_rows_lend(task->team, state_form(task), state_rows(task, window->first, window->end),
                        state_rows(task, window->first, window->own_first),
                        state_rows(task, window->own_first, window->own_first + window->own_count),
                        task->states.words, state);
    for (size_t i = 0; i <= task->shape.output_count; i++)
        if (task->arrays[i])
            sf_shared_array_put(task->arrays[i], window->first, sf_record_group(state, "finished"));
}

void sf_keyed_task_save(const void *instance, sf_state_kind kind, sf_record *state)
{
    const sf_keyed_task *task = instance;
    if (task->arithmetic->save) task->arithmetic->save(task->self, kind, state);
    if (kind == SF_WHOLE_STATE)
        save_progress(task, state);
    else
        sf_shared_array_put(task->arrays[task->shape.output_count], task->context->groups->count,
                            state);
}

/* Where a rank's saved states go. */
typedef struct {
    uint64_t *words;
    size_t first_row, row_words;
} state_target;

/* An sf_rows_taker. */
static void take_states(void *context, size_t first, size_t count, const void *rows)
{
    const state_target *target = context;
    memcpy(target->words + (first - target->first_row) * target->row_words, rows,
           count * target->row_words * sizeof(uint64_t));
}

/* Collective. The saved window ends at `end`. */
static sf_status restore_states(sf_keyed_task *task, const sf_record *state, size_t end,
                                sf_error *error)
{
    const sf_team *team = task->team;
    const sf_ownership *window = &task->window;
    const sf_row_form form = state_form(task);
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts);
    for (size_t rank = 0; rank < team->size; rank++)
        starts[rank + 1] =
            starts[rank] + state_rows(task, window->starts[rank], window->starts[rank + 1]);
    state_target target = {task->states.words, starts[team->rank], sf_row_form_words(&form)};
    sf_shared_rows_scatter(team, form, state_rows(task, window->first, end), state, starts,
                           take_states, &target, error);
    free(starts);
    return error->status;
}

/* Collective. A layout with less memory takes up a part of the window, and starts the rest again
 * later. One with more keeps the window, since the groups after it have missed some blocks. */
static sf_status restore_progress(sf_keyed_task *task, const sf_record *state, sf_error *error)
{
    const size_t first = (size_t)sf_record_integer(state, "first", error),
                 end = (size_t)sf_record_integer(state, "end", error),
                 pass = (size_t)sf_record_integer(state, "pass", error);
    if (error->status || first > end || end > task->context->groups->count || pass > SF_VOID_PASS)
        return sf_record_reject("groups", error);
    const sf_record *open =
        sf_record_get(state, "open", SF_INTEGERS, sf_open_words(end - first), error);
    if (task->shape.tally_count > 0)
        sf_record_read(state, "tallies", SF_INTEGERS, task->tallies, task->shape.tally_count,
                       error);
    for (size_t i = 0; !error->status && i <= task->shape.output_count; i++)
        if (task->arrays[i])
            sf_shared_array_restore(task->arrays[i], sf_record_find(state, "finished"), first,
                                    error);
    if (error->status) return error->status;

    sf_keyed_task_move_window(task, first, end);
    const size_t open_bytes = sf_open_words(task->window.end - first) * sizeof(uint64_t);
    if (saves_words(task) && sf_record_find(state, "states")) { /* of format 3, with other sums */
        task->pass = SF_VOID_PASS;
        memset(task->open, 0, open_bytes);
    } else {
        task->pass = pass;
        memcpy(task->open, open->integers, open_bytes);
        restore_states(task, state, end, error);
    }
    if (!error->status) sf_keyed_task_prepare_pass(task);
    return error->status;
}

/* The kept rows of one job, on their way to the groups of all. */
typedef struct {
    const sf_keyed_task *task;
    size_t kept_words;
    sf_group *places; /* [that job's groups] */
    bool is_damaged;
} kept_part;

/* An sf_rows_taker. */
static void take_kept(void *context, size_t first, size_t count, const void *rows)
{
    kept_part *part = context;
    const sf_keyed_task *task = part->task;
    const size_t words = part->kept_words;
    size_t damaged = 0;
#pragma omp parallel for reduction(+ : damaged) num_threads(task->context->team->threads)
    for (size_t i = 0; i < count; i++) {
        const uint64_t *kept = (const uint64_t *)rows + i * (words + 1);
        const sf_keyed_group into =
            sf_keyed_task_group(task, part->places[first + i] - task->window.own_first);
        if (kept[words] == sf_kept_checksum(kept, words, first + i))
            task->arithmetic->absorb(task->self, into, kept);
        else
            damaged++;
    }
    part->is_damaged |= damaged > 0;
}

/* Collective. */
static sf_status absorb_part(const sf_keyed_task *task, const sf_saved_state *saved,
                             size_t kept_words, sf_error *error)
{
    const sf_team *team = task->context->team;
    const size_t count = saved->groups->count;
    kept_part part = {task, kept_words, sf_groups_locate(task->context->groups, saved->groups),
                      false};
    if (!part.places) return sf_record_reject("groups/keys", error);
    size_t *starts = sf_alloc(team->size + 1, sizeof *starts);
    for (size_t rank = 0, i = 0; rank <= team->size; rank++) {
        while (i < count && part.places[i] < task->window.starts[rank]) i++;
        starts[rank] = i;
    }
    sf_shared_rows_scatter(team, sf_kept_form(kept_words), count, saved->record, starts, take_kept,
                           &part, error);
    if (part.is_damaged)
        sf_fail(
            error, SF_INVALID,
            "the sums of its groups do not match their checksums; the file was edited or damaged");
    free(starts);
    free(part.places);
    return sf_team_agree(team, error);
}

sf_status sf_keyed_task_restore(void *instance, const sf_saved_state *saved, sf_error *error)
{
    sf_keyed_task *task = instance;
    size_t kept_words = task->shape.kept_words;
    if (task->arithmetic->restore &&
        task->arithmetic->restore(task->self, saved, &kept_words, error))
        return error->status;
    return saved->kind == SF_WHOLE_STATE ? restore_progress(task, saved->record, error)
                                         : absorb_part(task, saved, kept_words, error);
}
