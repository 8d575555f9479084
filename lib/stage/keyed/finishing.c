/* From the states of a window to rows of the results. */
#include <stdlib.h>
#include <sys/mman.h>

#include "core/memory.h"
#include "stage/keyed/task_state.h"

static size_t array_count(const sf_keyed_task *task)
{
    return task->shape.output_count + task->keeps_sums;
}

/* What one thread needs for its share of the groups. */
typedef struct {
    void **outputs; /* [arrays] */
    int64_t *tallies;
} workspace;

/* Finishes some owned groups into row `first` on of `rows`, [arrays]. */
static void finish_run(const sf_keyed_task *task, size_t slot, size_t count, uint64_t *const *rows,
                       size_t first, workspace own)
{
    void **outputs = own.outputs;
    const sf_keyed_shape *shape = &task->shape;
    for (size_t a = 0; a < array_count(task); a++)
        outputs[a] = rows[a] + first * task->row_words[a];
    const sf_keyed_results results = {outputs,
                                      task->keeps_sums ? outputs[shape->output_count] : NULL,
                                      shape->kept_words + 1, own.tallies};
    sf_keyed_group groups[SF_FINISHED_AT_ONCE];
    for (size_t i = 0; i < count; i++) groups[i] = sf_keyed_task_group(task, slot + i);
    if (task->arithmetic->finish_many)
        task->arithmetic->finish_many(task->self, groups, count, results);
    else
        task->arithmetic->finish(task->self, *groups, results);
    for (size_t i = 0; results.kept && i < count; i++) {
        uint64_t *kept = results.kept + i * results.kept_stride;
        kept[shape->kept_words] = sf_kept_checksum(kept, shape->kept_words, groups[i].group);
    }
}

/* As tasks, which any idle thread of the team takes up. */
static void share_groups(const sf_keyed_task *task, size_t slot, size_t count,
                         uint64_t *const *rows, int64_t *tallies)
{
    const size_t run = task->arithmetic->finish_many ? SF_FINISHED_AT_ONCE : 1;
    const size_t share = sf_round_up(count / (16 * task->team->threads) + 1, run);
#pragma omp taskloop grainsize(1)
    for (size_t start = 0; start < count; start += share) {
        const workspace own = {sf_alloc_aligned(array_count(task), sizeof(void *)),
                               sf_alloc_aligned(task->shape.tally_count, sizeof(int64_t))};
        for (size_t first = start, end = sf_min(start + share, count); first < end; first += run)
            finish_run(task, slot + first, sf_min(run, end - first), rows, first, own);
#pragma omp critical(tallies)
        for (size_t i = 0; i < task->shape.tally_count; i++) tallies[i] += own.tallies[i];
        free(own.tallies);
        free(own.outputs);
    }
}

/* Fills `rows`, [arrays], for so many of the owned groups. While a file is written, the threads
 * are a team already. */
static void finish_groups(const sf_keyed_task *task, size_t slot, size_t count,
                          uint64_t *const *rows, int64_t *tallies)
{
    if (omp_get_level() > 0) {
        share_groups(task, slot, count, rows, tallies);
        return;
    }
#pragma omp parallel num_threads(task->team->threads)
#pragma omp single
    share_groups(task, slot, count, rows, tallies);
}

/* Gives the system back the memory of the first so many states, for their results to take. */
static void release_states(const sf_keyed_task *task, size_t count)
{
    enum { HUGE_PAGE = 2 << 20 };
    const size_t skipped = -(uintptr_t)task->states.words % HUGE_PAGE;
    const size_t bytes = sf_owned_state_start(&task->states, count) * sizeof(uint64_t);
    if (bytes > skipped)
        (void)madvise((char *)task->states.words + skipped,
                      (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_DONTNEED);
}

sf_status sf_keyed_task_finish_now(sf_keyed_task *task, size_t step, sf_error *error)
{
    const sf_ownership *window = &task->window;
    const size_t tally_count = task->shape.tally_count;
    uint64_t **rows = sf_alloc(array_count(task), sizeof *rows);
    int64_t *tallies = sf_alloc(tally_count, sizeof *tallies);
    for (size_t slot = 0; !error->status && slot < window->own_count; slot += step) {
        const size_t count = sf_min(step, window->own_count - slot);
        for (size_t a = 0; a < array_count(task); a++)
            rows[a] = sf_alloc_dense(count, task->row_words[a] * sizeof(uint64_t));
        finish_groups(task, slot, count, rows, tallies);
        release_states(task, slot + count);
        for (size_t a = 0; a < array_count(task); a++)
            sf_shared_array_add(task->arrays[a], window->own_first + slot, count, rows[a], error);
    }
    sf_team_sum(task->team, tallies, tally_count);
    for (size_t i = 0; i < tally_count; i++) task->tallies[i] += tallies[i];
    free(tallies);
    free(rows);
    return sf_team_agree(task->team, error);
}

/* A file is written a few rows of every array at a time, so each group is finished once. */
static const void *make_rows(sf_row_source *source, size_t array, size_t first, size_t count)
{
    sf_keyed_task *task = (sf_keyed_task *)source;
    sf_late_rows *late = &task->late;
    if (first < late->first || first + count > late->first + late->count) {
        for (size_t a = 0; count > late->capacity && a < array_count(task); a++) {
            free(late->rows[a]);
            late->rows[a] = sf_alloc_dense(count, task->row_words[a] * sizeof(uint64_t));
        }
        *late = (sf_late_rows){first, count, sf_max(count, late->capacity), late->rows};
        finish_groups(task, first - task->window.own_first, count, late->rows, task->tallies);
    }
    return late->rows[array] + (first - late->first) * task->row_words[array];
}

void sf_keyed_task_finish_late(sf_keyed_task *task)
{
    task->source.rows = make_rows;
    for (size_t a = 0; a < array_count(task); a++)
        sf_shared_array_add_source(task->arrays[a], task->window.own_first, task->window.own_count,
                                   &task->source, a);
}
