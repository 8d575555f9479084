#include "linear/solve/least_norm.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/algebra/cholesky.h"

static double dot(const double *a, const double *b, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++) sum += a[i] * b[i];
    return sum;
}

/* Of the Gram matrix of the vectors, each times its unit. */
static sf_cholesky factor_vectors(const sf_context *context, const double *vectors,
                                  const double *units, size_t count, size_t length)
{
    sf_cholesky factor = sf_cholesky_create(context->kernels, context->team->threads, count, 0);
    size_t *owners = sf_alloc(count, sizeof *owners);
    double *values = sf_alloc(count, sizeof *values), *floors = sf_alloc(count, sizeof *floors);
    for (size_t c = 0; c < length; c++) {
        for (size_t i = 0, found = 0; i < count; i++) {
            if (vectors[i * length + c] == 0) continue;
            values[found] = vectors[i * length + c] * units[i];
            for (size_t k = 0; k < found; k++)
                *sf_cholesky_entry(&factor, i, owners[k]) += values[found] * values[k];
            owners[found++] = i;
        }
    }
    for (size_t i = 0; i < count; i++) floors[i] = 1e-14;
    sf_cholesky_factor(&factor, floors);
    free(floors);
    free(values);
    free(owners);
    return factor;
}

void sf_project_out(const sf_context *context, const double *vectors, size_t count, size_t length,
                    double *solutions, size_t solution_count)
{
    enum { ROUNDS = 2 }; /* the second removes the error of the normal equations */
    double *units = sf_alloc(count, sizeof *units), *parts = sf_alloc(count, sizeof *parts);
    for (size_t i = 0; i < count; i++)
        units[i] = 1 / sqrt(dot(vectors + i * length, vectors + i * length, length));
    sf_cholesky factor = factor_vectors(context, vectors, units, count, length);
    for (size_t round = 0; round < ROUNDS * solution_count; round++) {
        double *solution = solutions + round / ROUNDS * length;
        for (size_t i = 0; i < count; i++)
            parts[i] = dot(vectors + i * length, solution, length) * units[i];
        sf_cholesky_solve(&factor, parts, 1);
        for (size_t i = 0; i < count; i++)
            for (size_t c = 0; c < length; c++)
                solution[c] -= parts[i] * units[i] * vectors[i * length + c];
    }
    sf_cholesky_free(&factor);
    free(parts);
    free(units);
}
