#include "linear/normal.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/accuracy.h"
#include "linear/solve/norms.h"
#include "linear/usable.h"

/* Of a column's square: with less of it outside the others' span, that is mostly rounding. */
static const double least_pivot = 1e-12;

/* Arrays are [count]. The elimination is of the centred columns, scaled to unit length. */
struct sf_normal {
    size_t count;
    bool has_intercept;
    double *centres;
    double *factors, *penalties; /* the first goes on for the Gram matrix's other columns */
    bool *chosen, *aliased;
    sf_products products;
    sf_elimination *elimination;
};

static void measure_columns(sf_normal *self, const sf_gram *gram, const double *penalties,
                            double *floors)
{
    const sf_linear_terms *terms = sf_gram_plan_of(gram)->terms;
    const sf_schema *schema = &sf_gram_context(gram)->table->schema;
    sf_gram_moments moments = sf_gram_moments_of(gram);
    for (size_t c = 0; c < self->count; c++) {
        const double centre = self->centres[c] = self->has_intercept ? moments.means[c] : 0;
        const double length = sqrt(moments.squares[c]), penalty = penalties ? penalties[c] : 0;
        const double noise =
            sf_stored_noise(sf_column_epsilon(&schema->columns[terms->design.features[c]]),
                            moments.squares[c] + centre * centre * moments.weight);
        if (terms->roles[c] == SF_UNSEEN) continue;
        const bool is_wanted = terms->roles[c] != SF_REFERENCE || penalty > 0;
        self->aliased[c] = is_wanted && !(length > noise);
        if (!(length > noise)) continue;
        self->chosen[c] = is_wanted;
        self->factors[c] = 1 / length;
        self->penalties[c] = penalty / length / length;
        floors[c] = fmax(least_pivot, penalty > 0 ? 0 : noise / length * (noise / length));
    }
    sf_gram_moments_free(&moments);
}

static sf_normal *create(const sf_gram *gram, const double *penalties, const double *least_floors)
{
    const sf_gram_plan *plan = sf_gram_plan_of(gram);
    const size_t count = plan->terms->design.count;
    sf_normal *self = sf_alloc(1, sizeof *self);
    *self = (sf_normal){.count = count,
                        .has_intercept = plan->centred,
                        .centres = sf_alloc(count, sizeof(double)),
                        .factors = sf_alloc(plan->count, sizeof(double)),
                        .penalties = sf_alloc(count, sizeof(double)),
                        .chosen = sf_alloc(count, sizeof(bool)),
                        .aliased = sf_alloc(count, sizeof(bool)),
                        .products = sf_gram_list(gram)};
    double *floors = sf_alloc(count, sizeof *floors);
    measure_columns(self, gram, penalties, floors);
    for (size_t c = 0; least_floors && c < count; c++) floors[c] = fmax(floors[c], least_floors[c]);
    sf_products_scale(&self->products, self->factors);
    sf_elimination_set_floors(&plan->terms->design, &self->products, self->factors, floors);
    for (size_t c = 0; c < count; c++)
        if (self->penalties[c] > 0) floors[c] = least_pivot;
    self->elimination = sf_elimination_create(
        gram, &self->products, (sf_elimination_plan){self->chosen, self->penalties, floors});
    for (size_t c = 0; c < count; c++)
        self->aliased[c] |= sf_elimination_skipped(self->elimination)[c];
    free(floors);
    return self;
}

sf_normal *sf_normal_create(const sf_gram *gram, const double *penalties)
{
    return create(gram, penalties, NULL);
}

sf_normal *sf_normal_create_with_floors(const sf_gram *gram, const double *floors)
{
    return create(gram, NULL, floors);
}

void sf_normal_destroy(sf_normal *self)
{
    if (!self) return;
    sf_elimination_destroy(self->elimination);
    sf_products_free(&self->products);
    free(self->aliased);
    free(self->chosen);
    free(self->penalties);
    free(self->factors);
    free(self->centres);
    free(self);
}

const bool *sf_normal_aliased(const sf_normal *self)
{
    return self->aliased;
}

size_t sf_normal_rank(const sf_normal *self)
{
    size_t rank = 0;
    for (size_t c = 0; c < self->count; c++) rank += self->chosen[c] && !self->aliased[c];
    return rank;
}

double sf_normal_condition(const sf_normal *self)
{
    return sf_design_norm(&self->products, self->count, self->chosen, self->penalties) *
           sf_design_inverse_norm(sf_solve_by_elimination, self->elimination, self->count,
                                  self->penalties);
}

void sf_normal_solve(const sf_normal *self, double *sides, size_t count)
{
    const size_t ones = self->count, stride = ones + 1;
    for (double *side = sides; side < sides + count * stride; side += stride)
        for (size_t c = 0; c < ones; c++)
            side[c] = (side[c] - self->centres[c] * side[ones]) * self->factors[c];
    sf_elimination_solve(self->elimination, sides, count, stride);
    for (double *side = sides; side < sides + count * stride; side += stride) {
        side[ones] = self->has_intercept ? side[ones] / self->products.weight : 0;
        for (size_t c = 0; c < ones; c++) {
            side[c] *= self->factors[c];
            side[ones] -= self->centres[c] * side[c];
        }
    }
}

void sf_normal_residual(const sf_normal *self, size_t column, double *vector)
{
    double *fit = sf_products_columns(&self->products, &column, 1);
    sf_elimination_solve(self->elimination, fit, 1, self->count);
    for (size_t c = 0; c < self->count; c++)
        vector[c] = fit[c] == 0 ? 0 : -fit[c] * self->factors[c] / self->factors[column];
    vector[column] = 1;
    vector[self->count] = 0;
    free(fit);
}

double *sf_normal_inverse_diagonal(const sf_normal *self)
{
    double *diagonal = sf_alloc(self->count + 1, sizeof *diagonal);
    diagonal[self->count] = 1;
    sf_normal_solve(self, diagonal, 1);
    double *scaled = sf_elimination_inverse_diagonal(self->elimination);
    for (size_t c = 0; c < self->count; c++)
        diagonal[c] = scaled[c] * self->factors[c] * self->factors[c];
    free(scaled);
    return diagonal;
}
