#include "linear/solve/elimination.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/algebra/cholesky.h"

/* As shares of the total weight: the rounding in an indicator's pivot, and the lightest level
 * beside which that is small. Where there is a lighter one, no floor is above the third. */
static const double pivot_noise = 1e-13, lightest_level = 1e-9, highest_doubtful_floor = 1e-7;

struct sf_elimination {
    const sf_team *team;
    size_t count;    /* of the design's columns, and so the intercept's number */
    size_t order;    /* of the factor */
    size_t *columns; /* [order] */
    double *units;   /* [order] that bring the diagonal to 1 */
    bool *skipped;
    sf_cholesky factor; /* on the first rank */
};

double sf_elimination_bytes(const sf_context *context, const sf_design *design)
{
    const sf_design_block *lead = sf_design_widest_keyed(design);
    return sf_cholesky_bytes(context->team->threads, design->count + 1, lead ? lead->width : 0);
}

/* The widest keyed block whose columns are orthogonal, or SF_NOT_FOUND. Only fills spoil that. */
static size_t choose_lead(const sf_design *design, const sf_products *products)
{
    bool *is_spoilt = sf_alloc(design->block_count, sizeof *is_spoilt);
    for (const sf_product *item = products->items; item < products->items + products->count; item++)
        if (sf_max(item->row, item->column) < design->count &&
            design->block_of[item->row] == design->block_of[item->column])
            is_spoilt[design->block_of[item->row]] = true;
    size_t lead = SF_NOT_FOUND;
    for (size_t b = 0; b < design->block_count; b++)
        if (design->blocks[b].is_keyed && !is_spoilt[b] &&
            (lead == SF_NOT_FOUND || design->blocks[b].width > design->blocks[lead].width))
            lead = b;
    free(is_spoilt);
    return lead;
}

static void append_block(sf_elimination *self, const sf_design_block *block, const bool *chosen)
{
    for (size_t c = block->first; c < block->first + block->width; c++)
        if (chosen[c]) self->columns[self->order++] = c;
}

/* Returns how many columns lead. */
static size_t order_columns(sf_elimination *self, const sf_gram_plan *plan,
                            const sf_products *products, const bool *chosen)
{
    enum { INDICATORS, LEVELS_WITH_VALUES, NUMBERS, KINDS };
    const sf_design *design = &plan->terms->design;
    const size_t lead = choose_lead(design, products);
    if (lead != SF_NOT_FOUND) append_block(self, &design->blocks[lead], chosen);
    const size_t lead_count = self->order;
    if (plan->centred) self->columns[self->order++] = self->count;
    for (int kind = INDICATORS; kind < KINDS; kind++)
        for (size_t b = 0; b < design->block_count; b++)
            if (b != lead && design->blocks[b].has_values + !design->blocks[b].has_levels == kind)
                append_block(self, &design->blocks[b], chosen);
    return lead_count;
}

static void add_entry(const sf_elimination *self, size_t i, size_t j, double value)
{
    if (i != SF_NOT_FOUND && j != SF_NOT_FOUND && i != j)
        *sf_cholesky_entry(&self->factor, sf_max(i, j), sf_min(i, j)) +=
            value * self->units[i] * self->units[j];
}

static void fill_matrix(const sf_elimination *self, const sf_products *products)
{
    size_t *places = sf_alloc(products->order, sizeof *places), ones = SF_NOT_FOUND;
    for (size_t c = 0; c < products->order; c++) places[c] = SF_NOT_FOUND;
    for (size_t k = 0; k < self->order; k++)
        *(self->columns[k] < self->count ? &places[self->columns[k]] : &ones) = k;
    for (size_t c = 0; c < self->count; c++) add_entry(self, places[c], ones, products->sums[c]);
    for (const sf_product *item = products->items; item < products->items + products->count; item++)
        add_entry(self, places[item->row], places[item->column], item->value);
    free(places);
}

static void factor_matrix(sf_elimination *self, const sf_products *products, const double *floors)
{
    double *ordered = sf_alloc(self->order, sizeof *ordered);
    for (size_t k = 0; k < self->order; k++)
        ordered[k] = self->columns[k] < self->count ? floors[self->columns[k]] : pivot_noise;
    fill_matrix(self, products);
    sf_cholesky_factor(&self->factor, ordered);
    for (size_t k = 0; k < self->order; k++)
        self->skipped[self->columns[k]] = sf_cholesky_skips(&self->factor, k);
    free(ordered);
}

sf_elimination *sf_elimination_create(const sf_gram *gram, const sf_products *products,
                                      sf_elimination_plan plan)
{
    const sf_context *context = sf_gram_context(gram);
    const size_t count = sf_gram_plan_of(gram)->terms->design.count;
    sf_elimination *self = sf_alloc(1, sizeof *self);
    *self = (sf_elimination){.team = context->team,
                             .count = count,
                             .columns = sf_alloc(count + 1, sizeof(size_t)),
                             .units = sf_alloc(count + 1, sizeof(double)),
                             .skipped = sf_alloc(count + 1, sizeof(bool))};
    const size_t lead = order_columns(self, sf_gram_plan_of(gram), products, plan.chosen);
    for (size_t k = 0; k < self->order; k++) {
        const size_t c = self->columns[k];
        self->units[k] =
            1 / sqrt(c == count ? products->weight
                                : products->diagonal[c] + (plan.penalties ? plan.penalties[c] : 0));
    }
    if (self->team->rank == 0) {
        self->factor = sf_cholesky_create(context->kernels, self->team->threads, self->order, lead);
        factor_matrix(self, products, plan.floors);
    }
    sf_team_broadcast(self->team, self->skipped, (count + 1) * sizeof *self->skipped);
    return self;
}

void sf_elimination_destroy(sf_elimination *self)
{
    if (!self) return;
    sf_cholesky_free(&self->factor);
    free(self->columns);
    free(self->units);
    free(self->skipped);
    free(self);
}

const bool *sf_elimination_skipped(const sf_elimination *self)
{
    return self->skipped;
}

/* From the first rank's vectors in the factor's order and units. Frees those. */
static void hand_out(const sf_elimination *self, double *ordered, size_t count, double *vectors,
                     size_t stride)
{
    sf_team_broadcast(self->team, ordered, count * self->order * sizeof *ordered);
    for (size_t i = 0; i < count; i++, vectors += stride) {
        memset(vectors, 0, self->count * sizeof *vectors);
        for (size_t k = 0; k < self->order; k++)
            if (self->columns[k] < self->count)
                vectors[self->columns[k]] = ordered[i * self->order + k] * self->units[k];
    }
    free(ordered);
}

void sf_elimination_solve(const sf_elimination *self, double *sides, size_t count, size_t stride)
{
    double *ordered = sf_alloc(count * self->order, sizeof *ordered);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < self->order; k++)
            if (self->columns[k] < self->count)
                ordered[i * self->order + k] =
                    sides[i * stride + self->columns[k]] * self->units[k];
    if (self->team->rank == 0) sf_cholesky_solve(&self->factor, ordered, count);
    hand_out(self, ordered, count, sides, stride);
}

void sf_elimination_null_vectors(const sf_elimination *self, double *vectors)
{
    size_t *places = sf_alloc(self->order, sizeof *places), count = 0;
    for (size_t k = 0; k < self->order; k++)
        if (self->columns[k] < self->count && self->skipped[self->columns[k]]) places[count++] = k;
    double *ordered = sf_alloc(count * self->order, sizeof *ordered);
    if (self->team->rank == 0) sf_cholesky_null_vectors(&self->factor, places, count, ordered);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < self->order; k++)
            ordered[i * self->order + k] /= self->units[places[i]];
    hand_out(self, ordered, count, vectors, self->count);
    free(places);
}

double *sf_elimination_inverse_diagonal(const sf_elimination *self)
{
    double *ordered = sf_alloc(self->order, sizeof *ordered),
           *diagonal = sf_alloc(self->count, sizeof *diagonal);
    if (self->team->rank == 0) sf_cholesky_inverse_diagonal(&self->factor, ordered);
    for (size_t k = 0; k < self->order; k++) ordered[k] *= self->units[k];
    hand_out(self, ordered, 1, diagonal, self->count);
    return diagonal;
}

bool sf_elimination_set_floors(const sf_design *design, const sf_products *products,
                               const double *factors, double *floors)
{
    const size_t lead = choose_lead(design, products);
    bool is_sure = lead == SF_NOT_FOUND || !design->blocks[lead].has_values;
    for (size_t c = 0; c < design->count; c++) {
        if (!sf_design_is_level(design, c) || factors[c] == 0) continue;
        const double share = products->diagonal[c] / factors[c] / factors[c] / products->weight;
        floors[c] = pivot_noise / share;
        is_sure = is_sure && share >= lightest_level;
    }
    for (size_t c = 0; !is_sure && c < design->count; c++)
        if (sf_design_is_level(design, c)) floors[c] = fmin(floors[c], highest_doubtful_floor);
    return is_sure;
}
