#include "linear/solve/norms.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

typedef struct {
    size_t count;
    const double *penalties;
    const sf_products *products;
    const bool *chosen;
    sf_operator *solve;
    const void *context;
} equations;

static double length_of(const equations *self, size_t c)
{
    return self->penalties ? sqrt(1 + self->penalties[c]) : 1;
}

static void multiply(const void *context, double *vector)
{
    const equations *self = context;
    double *in = sf_alloc(self->products->order, sizeof *in),
           *out = sf_alloc(self->products->order, sizeof *out);
    for (size_t c = 0; c < self->count; c++)
        in[c] = self->chosen[c] ? vector[c] / length_of(self, c) : 0;
    sf_products_multiply(self->products, in, out);
    for (size_t c = 0; c < self->count; c++) {
        const double penalty = self->penalties ? self->penalties[c] : 0;
        vector[c] = self->chosen[c] ? (out[c] + penalty * in[c]) / length_of(self, c) : vector[c];
    }
    free(out);
    free(in);
}

static void divide(const void *context, double *vector)
{
    const equations *self = context;
    for (size_t c = 0; c < self->count; c++) vector[c] *= length_of(self, c);
    self->solve(self->context, vector);
    for (size_t c = 0; c < self->count; c++) vector[c] *= length_of(self, c);
}

double sf_design_norm(const sf_products *products, size_t count, const bool *chosen,
                      const double *penalties)
{
    const equations self = {count, penalties, products, chosen, NULL, NULL};
    return sf_estimate_norm(multiply, &self, count);
}

double sf_design_inverse_norm(sf_operator *solve, const void *context, size_t count,
                              const double *penalties)
{
    const equations self = {count, penalties, NULL, NULL, solve, context};
    return sf_estimate_norm(divide, &self, count);
}

void sf_solve_by_elimination(const void *elimination, double *vector)
{
    sf_elimination_solve(elimination, vector, 1, 0);
}
