#include "linear/grouped/products.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/short_sums.h"
#include "linear/grouped/runs.h"

/* The sums of a state: these counts, and then the triangle of kernels->add_products. */
enum { USED, DROPPED, ROUNDED_RUNS, FIRST_SUM };

/* Rows ahead whose states are fetched, and the most words of each. */
enum { LOOKAHEAD = 12, FETCHED_WORDS = 64 };

/* With fewer entries than this, sorting pays only where a block has many rows of each group. */
enum { FEW_ENTRIES = 5, LONG_RUN = 32 };

typedef struct {
    sf_row_space row;
    sf_run *run;      /* null until it is needed */
    uint64_t *places; /* [block rows] */
    sf_comoments *moments;
    sf_double_double *sums; /* [order] */
} workspace;

struct sf_group_products {
    const sf_context *context;
    sf_state_layout layout;
    uint32_t *all_columns; /* 0, 1, 2… */
    bool may_be_rounded;
    workspace *threads;
};

static size_t sum_count(const sf_packing *packing)
{
    return sf_triangle(packing->order + 1);
}

sf_state_layout sf_state_layout_of(const sf_context *context, sf_packing packing, bool has_fills,
                                   size_t own_frame_words, size_t own_sum_words)
{
    const size_t count = sf_context_group_count(context);
    sf_state_layout layout = {packing, sf_sum_form_for(sf_most_group_rows(context)),
                              .fills = 1 + packing.order};
    layout.by_blocks =
        packing.entries >= FEW_ENTRIES || count * LONG_RUN <= context->table->block_rows;
    layout.own_frame = layout.fills + (has_fills ? packing.design->count : 0);
    layout.sums = layout.own_frame + own_frame_words;
    layout.own_sums =
        layout.sums + sf_max(FIRST_SUM + sum_count(&packing) * sf_short_sum_words(&layout.sum_form),
                             sf_comoments_words(packing.order));
    layout.words = layout.own_sums + own_sum_words;
    return layout;
}

sf_keyed_shape sf_state_shape(const sf_state_layout *layout, size_t more_values)
{
    return (sf_keyed_shape){.frame_words = layout->sums,
                            .sum_words = layout->words - layout->sums,
                            .kept_words = sf_comoments_words(layout->packing.order),
                            .width = sf_packing_width(&layout->packing) + more_values,
                            .by_blocks = layout->by_blocks};
}

sf_group_products *sf_group_products_create(const sf_context *context, sf_state_layout layout)
{
    const size_t order = layout.packing.order;
    const sf_schema *schema = &context->table->schema;
    sf_group_products *self = sf_alloc(1, sizeof *self);
    *self = (sf_group_products){context, layout, sf_alloc(order, sizeof(uint32_t)),
                                .threads = sf_alloc(context->team->threads, sizeof(workspace))};
    for (size_t c = 0; c < order; c++) self->all_columns[c] = (uint32_t)c;
    for (size_t c = 0; c < schema->feature_count + schema->target_count; c++)
        self->may_be_rounded |= sf_column_may_round(&schema->columns[c]);
    for (size_t t = 0; t < context->team->threads; t++)
        self->threads[t] =
            (workspace){.row = sf_row_space_create(order),
                        .moments = sf_alloc_aligned(sf_comoments_words(order), sizeof(uint64_t)),
                        .sums = sf_alloc_aligned(order, sizeof(sf_double_double))};
    return self;
}

void sf_group_products_destroy(sf_group_products *self)
{
    if (!self) return;
    for (workspace *own = self->threads; own < self->threads + self->context->team->threads;
         own++) {
        sf_row_space_free(&own->row);
        sf_run_destroy(own->run);
        free(own->places);
        free(own->moments);
        free(own->sums);
    }
    free(self->threads);
    free(self->all_columns);
    free(self);
}

double sf_group_products_bytes(const sf_context *context, const sf_state_layout *layout)
{
    const size_t order = layout->packing.order;
    const size_t words = context->table->block_rows + sf_comoments_words(order);
    return (double)context->team->threads * (8 * (double)words + sf_run_bytes(order));
}

/* One call of sf_group_products_fold. */
typedef struct {
    const sf_group_products *products;
    const sf_state_layout *layout;
    const sf_batch *batch;
    const sf_working_rows *working;
    workspace *space;
} folding;

static inline double weight_of(const folding *fold, size_t r)
{
    if (fold->working) return fold->working->weights[r];
    return sf_packed_weight(&fold->layout->packing, sf_batch_row(fold->batch, r)->values);
}

static inline sf_sparse_row unpack(const folding *fold, size_t r, void *state)
{
    const sf_packing *packing = &fold->layout->packing;
    const double *packed = sf_batch_row(fold->batch, r)->values;
    const double *fills = sf_state_fills(fold->layout, state);
    if (packing->is_plain && !fills && !fold->working)
        return (sf_sparse_row){packing->order, fold->products->all_columns, packed};
    const sf_sparse_row row = sf_unpack_row(packing, packed, fills, fold->space->row);
    if (fold->working) fold->space->row.values[row.count - 1] = fold->working->responses[r];
    return row;
}

/* Returns whether the row is to be added. */
static inline bool count_row(const folding *fold, size_t r, uint64_t *state)
{
    if (weight_of(fold, r) == 0) return false;
    const bool is_left_out =
        sf_packed_is_left_out(&fold->layout->packing, sf_batch_row(fold->batch, r)->values);
    state[fold->layout->sums + (is_left_out ? DROPPED : USED)]++;
    return !is_left_out;
}

static inline void add_row(const folding *fold, size_t r, uint64_t *state)
{
    const sf_sparse_row row = unpack(fold, r, state);
    fold->products->context->kernels->add_products(
        &fold->layout->sum_form, &row, ((sf_state_head *)state)->shifts, weight_of(fold, r),
        state + fold->layout->sums + FIRST_SUM);
}

static inline void fetch_state(const sf_state_layout *layout, const uint64_t *state)
{
    const size_t words = sf_min(layout->words, FETCHED_WORDS);
    for (size_t word = 0; word < words; word += 8) __builtin_prefetch(state + word, 1);
    __builtin_prefetch(state + words - 1, 1);
}

static bool has_plain_rows(const sf_state_layout *layout)
{
    return layout->packing.is_plain && layout->fills == layout->own_frame;
}

/* Rows of a few plain columns are listed, and added together. */
static void fold_rows(const folding *given, uint64_t *states)
{
    enum { LISTED = 32 };
    /* Copies, which the states cannot alias. */
    const sf_state_layout layout = *given->layout;
    const sf_batch rows = *given->batch, *batch = &rows;
    const folding *fold = &(folding){given->products, &layout, batch, NULL, given->space};
    const sf_kernels *kernels = fold->products->context->kernels;
    const bool lists = has_plain_rows(&layout) && layout.packing.order <= SF_MOST_DENSE_COLUMNS;
    sf_dense_row listed[LISTED];
    size_t count = 0;
    for (size_t r = 0; r < batch->count; r++) {
        const sf_routed_row *ahead = sf_batch_row(batch, sf_min(r + LOOKAHEAD, batch->count - 1));
        fetch_state(fold->layout, sf_state_of_row(fold->layout, states, ahead));
        uint64_t *state = sf_state_of_row(fold->layout, states, sf_batch_row(batch, r));
        if (((sf_state_head *)state)->is_idle || !count_row(fold, r, state)) continue;
        if (!lists) {
            add_row(given, r, state);
            continue;
        }
        listed[count++] =
            (sf_dense_row){sf_batch_row(batch, r)->values, ((sf_state_head *)state)->shifts,
                           weight_of(fold, r), state + layout.sums + FIRST_SUM};
        if (count < LISTED) continue;
        kernels->add_dense_products(&given->layout->sum_form, layout.packing.order, listed, count);
        count = 0;
    }
    if (lists)
        kernels->add_dense_products(&given->layout->sum_form, layout.packing.order, listed, count);
}

/* Writes some rows as a run takes them. */
static void stage_rows(const folding *fold, const uint64_t *places, size_t count, uint64_t *state,
                       double *restrict staged)
{
    const sf_packing packing = fold->layout->packing;
    const sf_batch batch = *fold->batch;
    for (size_t i = 0; i < count; i++)
        staged[i] = fold->working
                        ? fold->working->weights[places[i]]
                        : sf_packed_weight(&packing, sf_batch_row(&batch, places[i])->values);
    double *columns = staged + SF_RUN_STRIDE;
    if (has_plain_rows(fold->layout) && !fold->working) {
        const double *rows[SF_RUN_STEP];
        for (size_t i = 0; i < count; i++) rows[i] = sf_batch_row(&batch, places[i])->values;
        for (size_t c = 0; c < packing.order; c++, columns += SF_RUN_STRIDE) {
#pragma GCC unroll 4
            for (size_t i = 0; i < count; i++) columns[i] = rows[i][c];
        }
        return;
    }
    for (size_t c = 0; c < packing.order; c++)
        memset(columns + c * SF_RUN_STRIDE, 0, count * sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        const sf_sparse_row row = unpack(fold, places[i], state);
        for (size_t k = 0; k < row.count; k++)
            columns[(size_t)row.columns[k] * SF_RUN_STRIDE + i] = row.values[k];
    }
}

/* Returns false if the run has to be summed again. */
static bool sum_run(const folding *fold, const uint64_t *places, size_t count, uint64_t *state)
{
    sf_run *run = fold->space->run;
    for (size_t first = 0; first < count; first += SF_RUN_STEP) {
        const size_t step = sf_min(SF_RUN_STEP, count - first);
        stage_rows(fold, places + first, step, state, sf_run_columns(run));
        sf_run_add(run, step);
    }
    return sf_run_close(run, &fold->layout->sum_form, state + fold->layout->sums + FIRST_SUM);
}

/* Counts the rows, and keeps the places of those that a run could take, which has no negative
 * weights. It adds the others. */
static size_t keep_for_run(const folding *fold, uint64_t *restrict places, size_t count,
                           uint64_t *state)
{
    const sf_packing packing = fold->layout->packing;
    const sf_batch batch = *fold->batch;
    const double *weights = fold->working ? fold->working->weights : NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t r = places[i];
        const double *row = sf_batch_row(&batch, r)->values;
        const double weight = weights ? weights[r] : sf_packed_weight(&packing, row);
        if (weight > 0 && !sf_packed_is_left_out(&packing, row))
            places[kept++] = r;
        else if (count_row(fold, r, state))
            add_row(fold, r, state);
    }
    state[fold->layout->sums + USED] += kept;
    return kept;
}

static void fold_group(const folding *fold, uint64_t *places, size_t count, uint64_t *state)
{
    const sf_state_head *head = (sf_state_head *)state;
    const sf_packing *packing = &fold->layout->packing;
    if (head->is_idle) return;
    const size_t kept = keep_for_run(fold, places, count, state);
    if (!sf_run_pays(packing->order, packing->entries, kept, head->is_refined)) {
        for (size_t i = 0; i < kept; i++) add_row(fold, places[i], state);
        return;
    }
    if (!fold->space->run)
        fold->space->run = sf_run_create(fold->products->context->kernels, packing->order);
    sf_run_open(fold->space->run, head->is_refined ? head->shifts : NULL);
    while (!sum_run(fold, places, kept, state)) continue;
    state[fold->layout->sums + ROUNDED_RUNS] += !head->is_refined;
}

void sf_group_products_add(const sf_group_products *self, const sf_batch *batch,
                           const sf_working_rows *working, uint64_t *places, size_t count,
                           uint64_t *state)
{
    fold_group(&(folding){self, &self->layout, batch, working, &self->threads[batch->thread]},
               places, count, state);
}

void sf_group_products_visit(const sf_group_products *self, const sf_batch *batch, uint64_t *states,
                             sf_group_visit *visit, const void *context)
{
    enum { AHEAD = 2 };
    workspace *space = &self->threads[batch->thread];
    if (!space->places)
        space->places = sf_alloc(self->context->table->block_rows, sizeof(uint64_t));
    uint16_t groups[SF_MAX_BLOCK_ROWS], ends[SF_MAX_BLOCK_ROWS + 1];
    uint32_t slots[SF_MAX_BLOCK_ROWS];
    const size_t rows = batch->count, count = sf_batch_number_slots(batch, groups, slots);
    memset(ends, 0, (count + 1) * sizeof *ends);
    for (size_t r = 0; r < rows; r++) ends[groups[r] + 1]++;
    for (size_t group = 0; group < count; group++) ends[group + 1] += ends[group];
    for (size_t r = 0; r < rows; r++) space->places[ends[groups[r]]++] = r;
    const size_t words = self->layout.words;
    for (size_t group = 0, first = 0; group < count; first = ends[group++]) {
        fetch_state(&self->layout, states + slots[sf_min(group + AHEAD, count - 1)] * words);
        visit(context, batch, space->places + first, ends[group] - first,
              states + slots[group] * words);
    }
}

/* An sf_group_visit. */
static void add_group(const void *self, const sf_batch *batch, uint64_t *places, size_t count,
                      uint64_t *state)
{
    sf_group_products_add(self, batch, NULL, places, count, state);
}

void sf_group_products_fold(const sf_group_products *self, const sf_batch *batch, uint64_t *states)
{
    if (self->layout.by_blocks)
        sf_group_products_visit(self, batch, states, add_group, self);
    else
        fold_rows(&(folding){self, &self->layout, batch, NULL, &self->threads[batch->thread]},
                  states);
}

void sf_group_products_combine(const sf_group_products *self, void *into, const void *from)
{
    const sf_state_layout *layout = &self->layout;
    if (((sf_state_head *)into)->is_idle) return;
    uint64_t *own = (uint64_t *)into + layout->sums;
    const uint64_t *more = (const uint64_t *)from + layout->sums;
    for (size_t i = 0; i < FIRST_SUM; i++) own[i] += more[i];
    sf_short_sums_merge(&layout->sum_form, own + FIRST_SUM, more + FIRST_SUM,
                        sum_count(&layout->packing));
}

/* Centring has cancelled all but the error of the sums, so the column is taken for a constant. */
static void clear_column(sf_comoments *moments, size_t order, size_t column)
{
    for (size_t j = 0; j <= column; j++)
        moments->entries[sf_product_place(order, column, j)] = dd_of(0, 0);
}

/* Adds to the noise what centring the column has cost. `raw` is its square about its shift. */
static void judge_column(const sf_packing *packing, sf_comoments *moments, size_t column,
                         double raw)
{
    const double square = fabs(sf_group_square(moments, packing->order, column));
    const double error = 2 * SF_SHORT_SUM_ERROR * fabs(raw);
    if (!(square <= 4 * error)) {
        if (error > moments->noise * square) moments->noise = error / square;
        return;
    }
    clear_column(moments, packing->order, column);
    if (raw != 0 && moments->used > 1 && !sf_packing_is_level(packing, column)) moments->noise = 1;
}

static void centre(const sf_group_products *self, const uint64_t *sum, const workspace *space)
{
    const sf_sum_form *form = &self->layout.sum_form;
    const size_t order = self->layout.packing.order, words = sf_short_sum_words(form);
    sf_comoments *moments = space->moments;
    moments->weight = sf_short_sum_value(form, sum);
    const sf_double_double inverse =
        moments->used > 0 ? dd_divide(dd_of(1, 0), moments->weight) : dd_of(0, 0);
    sf_double_double *product = moments->entries + order;
    for (size_t i = 0; i < order; i++) {
        space->sums[i] = sf_short_sum_value(form, sum += words);
        const sf_double_double mean = moments->entries[i] = dd_multiply(space->sums[i], inverse);
        sf_double_double raw = {0, 0};
        for (size_t j = 0; j <= i; j++) {
            raw = sf_short_sum_value(form, sum += words);
            const bool is_constant = j < i && sf_group_square(moments, order, j) == 0;
            *product++ =
                is_constant ? dd_of(0, 0) : dd_minus(raw, dd_multiply(mean, space->sums[j]));
        }
        judge_column(&self->layout.packing, moments, i, raw.high);
    }
}

sf_comoments *sf_group_products_settle(const sf_group_products *self, sf_keyed_group group)
{
    const workspace *space = &self->threads[group.thread];
    const size_t order = self->layout.packing.order;
    sf_state_head *head = group.state;
    uint64_t *sums = (uint64_t *)group.state + self->layout.sums;
    sf_comoments *moments = space->moments;
    *moments = (sf_comoments){.used = (int64_t)sums[USED],
                              .dropped = (int64_t)sums[DROPPED],
                              .may_be_rounded = self->may_be_rounded,
                              .noise = sums[ROUNDED_RUNS] ? DBL_EPSILON : 0};
    centre(self, sums + FIRST_SUM, space);
    for (size_t c = 0; c < order; c++)
        moments->entries[c] = dd_add(moments->entries[c], dd_of(head->shifts[c], 0));
    head->is_idle = true;
    return memcpy(sums, moments, sf_comoments_words(order) * sizeof *sums);
}

/* Even about its mean, a column may lose so much; see sf_group_products_refine. */
static const double least_noise = 0x1p10 * SF_SHORT_SUM_ERROR;

bool sf_group_products_can_refine(const sf_group_products *self, void *state)
{
    return !((sf_state_head *)state)->is_refined &&
           sf_state_moments(&self->layout, state)->noise > least_noise;
}

bool sf_group_products_must_refine(const sf_group_products *self, void *state)
{
    return sf_group_products_can_refine(self, state) &&
           sf_state_moments(&self->layout, state)->noise > DBL_EPSILON;
}

/* A column is shifted only if it lies far from 0, where the subtraction is mostly exact. The
 * columns of levels keep their zeros. */
void sf_group_products_refine(const sf_group_products *self, void *state)
{
    const sf_packing *packing = &self->layout.packing;
    const sf_comoments *moments = sf_state_moments(&self->layout, state);
    sf_state_head *head = state;
    for (size_t c = 0; c < packing->order; c++) {
        const double mean = sf_group_mean(moments, c);
        const double variance = sf_group_square(moments, packing->order, c) / moments->weight.high;
        const bool is_far = mean * mean > 256 * variance && !sf_packing_is_level(packing, c);
        head->shifts[c] = is_far ? mean : 0;
    }
    head->is_refined = true;
    sf_group_products_reopen(self, state);
}

void sf_group_products_reopen(const sf_group_products *self, void *state)
{
    const sf_state_layout *layout = &self->layout;
    ((sf_state_head *)state)->is_idle = false;
    memset((uint64_t *)state + layout->sums, 0, (layout->words - layout->sums) * sizeof(uint64_t));
}
