#include "stage/pass.h"

#include <assert.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"

static const double slice_seconds = 0.5;

typedef struct {
    sf_range share; /* consecutive blocks, so that a file or a chunk is opened by few threads */
    sf_reader *reader;
    sf_dictionary *learned; /* [columns] */
    double *weights;        /* [2][tile_rows] */
    sf_error error;
    sf_block failed_block;
} worker;

struct sf_pass {
    const sf_team *team;
    sf_table *table;
    const sf_kernels *kernels;
    sf_pass_plan plan;
    sf_ranges unclaimed, folded; /* on this rank */
    worker *workers;

    /* Short slices take the blocks in their order, unless threads would decode the same chunks. */
    bool takes_turns;
    int64_t remaining, total; /* blocks, on all ranks */
    int64_t slice_blocks; /* for each thread; it starts small, so that a failure shows at once */
};

sf_pass *sf_pass_create(const sf_team *team, sf_table *table, const sf_kernels *kernels,
                        sf_pass_plan plan, const sf_ranges *blocks, int64_t done_count)
{
    sf_pass *pass = sf_alloc(1, sizeof *pass);
    *pass = (sf_pass){.team = team,
                      .table = table,
                      .kernels = kernels,
                      .plan = plan,
                      .workers = sf_alloc(team->threads, sizeof(worker)),
                      .remaining = sf_ranges_size(blocks),
                      .total = sf_ranges_size(blocks) + done_count,
                      .slice_blocks = 1};
    const size_t block_bytes = table->block_rows * table->schema.count * sizeof(double);
    pass->takes_turns = plan.short_slices && table->window_bytes <= block_bytes;
    /* Each section is shared out by itself, since its rows cost differently. */
    for (size_t section = 0; section < SF_SECTION_COUNT; section++) {
        sf_ranges wanted = sf_ranges_within(blocks, table->blocks[section]);
        sf_ranges_add_share(&pass->unclaimed, &wanted, team->size, team->rank);
        sf_ranges_clear(&wanted);
    }
    return pass;
}

void sf_pass_destroy(sf_pass *pass)
{
    if (!pass) return;
    for (size_t thread = 0; thread < pass->team->threads; thread++) {
        sf_reader_destroy(pass->workers[thread].reader);
        free(pass->workers[thread].weights);
        for (size_t c = 0; pass->workers[thread].learned && c < pass->table->schema.count; c++)
            sf_dictionary_clear(&pass->workers[thread].learned[c]);
        free(pass->workers[thread].learned);
    }
    sf_ranges_clear(&pass->unclaimed);
    sf_ranges_clear(&pass->folded);
    free(pass->workers);
    free(pass);
}

static bool claim_next_block(sf_pass *pass, sf_block *block)
{
    for (size_t i = 0; i < pass->unclaimed.count; i++) {
        sf_range *range = &pass->unclaimed.items[i];
        if (range->begin == range->end) continue;
        *block = range->begin++;
        return true;
    }
    return false;
}

/* A thread with nothing left takes an unclaimed range, or else the far half of the longest share.
 */
static bool claim_own_block(sf_pass *pass, worker *self, sf_block *block)
{
    if (self->share.begin == self->share.end && pass->unclaimed.count > 0) {
        self->share = pass->unclaimed.items[--pass->unclaimed.count];
    } else if (self->share.begin == self->share.end) {
        sf_range *longest = &self->share;
        for (size_t thread = 0; thread < pass->team->threads; thread++) {
            sf_range *share = &pass->workers[thread].share;
            if (share->end - share->begin > longest->end - longest->begin) longest = share;
        }
        const sf_range half = {(longest->begin + longest->end) / 2, longest->end};
        longest->end = half.begin;
        self->share = half;
    }
    if (self->share.begin == self->share.end) return false;
    *block = self->share.begin++;
    return true;
}

static bool claim_block(sf_pass *pass, worker *self, sf_block *block)
{
    const bool claimed =
        pass->takes_turns ? claim_next_block(pass, block) : claim_own_block(pass, self, block);
    if (claimed) sf_ranges_add(&pass->folded, (sf_range){*block, *block + 1});
    return claimed;
}

/* On the thread itself, so that its buffers lie in the memory nearest to it. */
static void equip(const sf_pass *pass, worker *self)
{
    sf_read_plan reading = pass->plan.reading;
    if (reading.learns)
        reading.levels = self->learned = sf_alloc(pass->table->schema.count, sizeof(sf_dictionary));
    self->reader = sf_reader_create(pass->table, pass->kernels, reading);
    self->weights = sf_alloc_aligned(2 * pass->table->tile_rows, sizeof *self->weights);
}

static sf_status fold_block(const sf_pass *pass, worker *self, size_t thread, sf_block block)
{
    const sf_table *table = pass->table;
    const sf_pass_plan *plan = &pass->plan;
    const sf_range all = sf_table_block_rows(table, block);
    if (!self->reader) equip(pass, self);
    double *training = self->weights, *validation = training + table->tile_rows;
    for (sf_range part = {all.begin, all.begin}; part.end < all.end; part.begin = part.end) {
        part.end += (sf_row)sf_min(table->tile_rows, (size_t)(all.end - part.begin));
        const sf_rows rows = {
            .tile = sf_reader_read(self->reader, part, &self->error),
            .thread = thread,
            .section = block < table->blocks[SF_INPUT].end ? SF_INPUT : SF_VALIDATION,
            .opens_block = part.begin == all.begin,
            .closes_block = part.end == all.end,
            .learned = self->learned,
            .training = training,
            .validation = validation,
            .holdout = plan->holdout,
        };
        if (!rows.tile) break;
        if (plan->holdout)
            sf_rows_weigh(table, plan->holdout, rows.tile, training, validation, &self->error);
        if (plan->fold && !self->error.status) plan->fold(plan->context, &rows, &self->error);
        if (self->error.status) break;
    }
    self->failed_block = block;
    return self->error.status;
}

/* Returns how many blocks this rank folded. */
static int64_t fold_slice(sf_pass *pass)
{
    const double deadline = sf_clock() + slice_seconds;
    atomic_llong allowance = pass->slice_blocks * (int64_t)pass->team->threads;
    int64_t folded = 0;
#pragma omp parallel num_threads(pass->team->threads) reduction(+ : folded)
    {
        const size_t thread = (size_t)omp_get_thread_num();
        worker *self = &pass->workers[thread];
        while (allowance-- > 0 && (folded == 0 || sf_clock() < deadline)) {
            sf_block block = 0;
            bool claimed;
#pragma omp critical(pass)
            claimed = claim_block(pass, self, &block);
            if (!claimed) break;
            if (fold_block(pass, self, thread, block)) allowance = 0;
            folded++;
        }
    }
    if (!pass->plan.short_slices && allowance < 0 && sf_clock() < deadline &&
        pass->slice_blocks < pass->remaining)
        pass->slice_blocks *= 4;
    const int64_t most = (int64_t)pass->plan.most_slice_blocks;
    if (most > 0 && pass->slice_blocks > most) pass->slice_blocks = most;
    return folded;
}

/* Collective. */
static sf_status work_slice(sf_pass *pass, sf_error *error)
{
    int64_t folded = fold_slice(pass);
    const worker *first = NULL;
    for (size_t thread = 0; thread < pass->team->threads; thread++) {
        const worker *other = &pass->workers[thread];
        if (other->error.status && (!first || other->failed_block < first->failed_block))
            first = other;
    }
    if (first) sf_fail(error, first->error.status, "%s", first->error.message);
    sf_team_sum(pass->team, &folded, 1);
    pass->remaining -= folded;
    assert(pass->remaining >= 0);
    if (sf_team_agree(pass->team, error) || pass->remaining > 0) return error->status;
    return sf_table_verify(pass->team, pass->table, error);
}

static double fraction_done(const sf_pass *pass)
{
    return 1 - (double)pass->remaining / (double)pass->total;
}

sf_status sf_pass_run(sf_pass *pass, sf_error *error)
{
    if (pass->remaining == 0) return error->status;
    const sf_pass_plan *plan = &pass->plan;
    sf_progress progress = sf_progress_start(plan->label, fraction_done(pass));
    while (pass->remaining > 0) {
        if (work_slice(pass, error)) break;
        if (plan->flush) plan->flush(plan->context);
        const double fraction = fraction_done(pass);
        sf_progress_update(&progress, fraction, NULL);
        char activity[128];
        snprintf(activity, sizeof activity, "%s: %d%%", plan->label, (int)(100 * fraction));
        const sf_slice slice = {pass, activity, pass->remaining == 0};
        if (plan->safe_point(plan->context, &slice, error)) break;
    }
    return error->status;
}

static void *pack_ranges(void *state, size_t *bytes)
{
    const sf_ranges *set = state;
    *bytes = set->count * sizeof *set->items;
    return sf_copy(set->items, *bytes, 1);
}

static void absorb_ranges(void *state, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(sf_range); i++)
        sf_ranges_add(state, ((const sf_range *)data)[i]);
}

void sf_pass_collect(sf_pass *pass, sf_ranges *done)
{
    size_t bytes;
    void *all =
        sf_team_merge(pass->team, &pass->folded, (sf_merger){pack_ranges, absorb_ranges}, &bytes);
    absorb_ranges(done, all, bytes);
    free(all);
    sf_ranges_clear(&pass->folded);
}
