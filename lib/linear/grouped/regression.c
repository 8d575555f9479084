#include "linear/grouped/regression.h"

#include <string.h>

#include "kernels/short_sums.h"
#include "linear/accuracy.h"

static uint64_t *own_sum_at(const sf_regression *self, void *state, size_t index)
{
    return sf_own_sums_of(self, state)->sums + index * sf_short_sum_words(&self->sum_form);
}

void sf_own_sum_add(const sf_regression *self, void *state, size_t index, sf_double_double term)
{
    sf_short_sum_add(&self->sum_form, self->sum_form.bins, own_sum_at(self, state, index), term);
}

sf_double_double sf_own_sum(const sf_regression *self, void *state, size_t index)
{
    return sf_short_sum_value(&self->sum_form, own_sum_at(self, state, index));
}

void sf_own_sums_clear(const sf_regression *self, void *state)
{
    memset(sf_own_sums_of(self, state), 0,
           (self->layout.words - self->layout.own_sums) * sizeof(uint64_t));
}

void sf_own_sums_combine(const sf_regression *self, void *into, const void *from)
{
    if (self->sum_count == 0) return;
    sf_own_sums *own = sf_own_sums_of(self, into);
    const sf_own_sums *more = (const sf_own_sums *)((const uint64_t *)from + self->layout.own_sums);
    own->scored += more->scored;
    own->unscored += more->unscored;
    for (size_t i = 0; i < 2; i++)
        if (more->maxima[i] > own->maxima[i]) own->maxima[i] = more->maxima[i];
    sf_short_sums_merge(&self->sum_form, own->sums, more->sums, self->sum_count);
}

sf_reason sf_regression_solve(const sf_regression *self, sf_regression_space *space, size_t ridge)
{
    const double *penalties =
        sf_group_penalties(&space->solver, self->settings->ridges.items[ridge],
                           self->settings->standardize, space->penalties);
    return sf_group_solve(&space->solver, penalties, NULL);
}

static bool wants_refining(const sf_regression *self, sf_regression_space *space, void *state)
{
    if (sf_group_products_must_refine(self->products, state)) return true;
    if (!sf_group_products_can_refine(self->products, state)) return false;
    for (size_t ridge = 0; ridge < self->settings->ridges.count; ridge++) {
        const sf_reason reason = sf_regression_solve(self, space, ridge);
        if (reason == SF_DEPENDENT_COLUMN || reason == SF_TOO_FEW_DIGITS) return true;
        if (!reason && sf_is_rough(space->solver.growth, space->solver.residual_growth))
            return true;
    }
    return false;
}

bool sf_regression_settle(const sf_regression *self, sf_keyed_group group)
{
    sf_regression_space *space = &self->threads[group.thread];
    sf_group_solver_take(&space->solver, sf_group_products_settle(self->products, group));
    if (!wants_refining(self, space, group.state)) return false;
    sf_group_products_refine(self->products, group.state);
    return true;
}

/* Σw·x for each column, and then Σw for each block. */
size_t sf_group_fill_sum_count(const sf_design *design)
{
    return design->count + design->block_count;
}

void sf_group_fills_fold(const sf_regression *self, const sf_batch *batch, uint64_t *states)
{
    const sf_design *design = &self->frame.terms.design;
    for (size_t r = 0; r < batch->count; r++) {
        uint64_t *state = sf_state_of_row(&self->layout, states, sf_batch_row(batch, r));
        const double *row = sf_batch_row(batch, r)->values;
        const double weight = sf_packed_weight(&self->layout.packing, row);
        for (size_t b = 0; weight != 0 && b < design->block_count; b++) {
            const sf_design_block *block = &design->blocks[b];
            const sf_block_entry entry = sf_unpack_block(block, &row);
            if (entry.cell == block->width) continue;
            sf_own_sum_add(self, state, block->first + entry.cell,
                           two_product(weight, entry.value));
            sf_own_sum_add(self, state, design->count + b, dd_of(weight, 0));
        }
    }
}

void sf_group_fills_take(const sf_regression *self, void *state)
{
    const sf_design *design = &self->frame.terms.design;
    double *fills = sf_state_fills(&self->layout, state);
    for (size_t c = 0; c < design->count; c++) {
        const sf_double_double weight =
            sf_own_sum(self, state, design->count + design->block_of[c]);
        fills[c] = weight.high == 0 ? 0 : dd_value(dd_divide(sf_own_sum(self, state, c), weight));
    }
    sf_own_sums_clear(self, state);
}

sf_student sf_regression_student(const sf_regression_space *space, double freedom)
{
    if (!(freedom >= 1 && freedom < SF_KEPT_CRITICALS)) return sf_student_with(freedom);
    double *critical = &space->criticals[(size_t)freedom];
    if (*critical == 0) *critical = sf_student_with(freedom).critical;
    return (sf_student){freedom, *critical};
}
