#include "linear/grouped/sandwich.h"

#include <string.h>

/* Its part of a frame, for F columns and T targets. */
typedef struct {
    double *intercept_pull;    /* 1/Σw; 0 if the group is not ready */
    sf_double_double *centres; /* [F + T] the means, or zeros without an intercept */
    double *coefficients;      /* [T][F] */
    double *inverse;           /* [F][F] */
} bread;

static bread bread_of(const sf_regression *self, sf_sandwich_place place, void *state)
{
    const sf_design *design = &self->frame.terms.design;
    double *first = sf_own_frame_of(self, state) + place.frame;
    double *coefficients = first + 1 + 2 * self->layout.packing.order;
    return (bread){first, (sf_double_double *)(first + 1), coefficients,
                   coefficients + design->target_count * design->count};
}

sf_regression_needs sf_sandwich_needs(const sf_frame *frame)
{
    const sf_context *context = frame->context;
    const bool is_wanted =
        context->table->selection->signed_weights || sf_linear_has_sandwich(frame->settings);
    if (!is_wanted || context->rows_are_gone || context->adds_to_results ||
        !sf_has_ridge(frame->settings, false))
        return (sf_regression_needs){0};
    const size_t columns = frame->terms.design.count, targets = frame->terms.design.target_count;
    return (sf_regression_needs){1 + (columns + targets) * (2 + columns), targets * (columns + 1),
                                 false};
}

bool sf_sandwich_open(const sf_regression *self, sf_sandwich_place place, sf_keyed_group group)
{
    sf_group_solver *solver = &self->threads[group.thread].solver;
    if (sf_group_solve(solver, NULL, NULL)) return false;
    const bread own = bread_of(self, place, group.state);
    *own.intercept_pull = 1 / solver->moments->weight.high;
    for (size_t c = 0; solver->intercept && c < self->layout.packing.order; c++)
        own.centres[c] = solver->moments->entries[c];
    memcpy(own.coefficients, solver->coefficients,
           solver->targets * solver->columns * sizeof(double));
    sf_group_invert(solver, own.inverse);
    return true;
}

/* Fills `centred`, [F + T]. Returns false if the row has a level that the model lacks. */
static bool centre_row(const sf_regression *self, const bread *own, sf_sparse_row row,
                       double *centred)
{
    for (size_t c = 0; c < self->layout.packing.order; c++) centred[c] = 0;
    for (size_t k = 0; k < row.count; k++) centred[row.columns[k]] = row.values[k];
    for (size_t c = 0; c < self->frame.terms.design.count; c++)
        if (centred[c] != 0 && isnan(own->coefficients[c])) return false;
    for (size_t c = 0; c < self->layout.packing.order; c++)
        centred[c] = (centred[c] - own->centres[c].high) - own->centres[c].low;
    return true;
}

/* Passes over the columns that are 0, among which are those whose factors are NaN. */
static double dot(const double *factors, const double *centred, size_t count)
{
    double sum = 0;
    for (size_t c = 0; c < count; c++) sum += centred[c] == 0 ? 0 : factors[c] * centred[c];
    return sum;
}

void sf_sandwich_add(const sf_regression *self, sf_sandwich_place place, const double *row,
                     sf_keyed_group group)
{
    const sf_packing *packing = &self->layout.packing;
    const sf_regression_space *space = &self->threads[group.thread];
    const size_t columns = space->solver.columns;
    const bread own = bread_of(self, place, group.state);
    if (*own.intercept_pull == 0) return;
    const double *fills = sf_state_fills(&self->layout, group.state);
    double *centred = space->centred, *pulls = space->pulls;
    if (!centre_row(self, &own, sf_unpack_row(packing, row, fills, space->row), centred)) {
        *sf_own_sums_of(self, group.state)->maxima = sf_bits_of(1);
        return;
    }
    pulls[columns] = *own.intercept_pull;
    for (size_t c = 0; c < columns; c++) {
        pulls[c] = dot(own.inverse + c * columns, centred, columns);
        pulls[columns] -= pulls[c] * own.centres[c].high;
    }
    for (size_t t = 0, sum = place.sums; t < space->solver.targets; t++) {
        const double fitted = dot(own.coefficients + t * columns, centred, columns);
        const double score = sf_packed_weight(packing, row) * (centred[columns + t] - fitted);
        for (size_t c = 0; c <= columns; c++, sum++)
            sf_own_sum_add(self, group.state, sum, two_product(score * pulls[c], score * pulls[c]));
    }
}

bool sf_sandwich_met_unseen_level(const sf_regression *self, void *state)
{
    return *sf_own_sums_of(self, state)->maxima != 0;
}

const double *sf_sandwich_variances(const sf_regression *self, sf_sandwich_place place,
                                    size_t target, sf_keyed_group group)
{
    const sf_regression_space *space = &self->threads[group.thread];
    const size_t count = space->solver.columns + 1;
    for (size_t c = 0; c < count; c++)
        space->pulls[c] = sf_own_sum(self, group.state, place.sums + target * count + c).high;
    return space->pulls;
}
