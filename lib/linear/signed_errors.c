#include "linear/signed_errors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/normal.h"
#include "linear/tile_sums.h"

struct sf_signed_errors {
    sf_fit *fit;
    const sf_gram *bread;
    size_t ridge; /* that is 0 */
    sf_gram *
        *meats; /* [targets] with residuals in units of the target's length, lest they overflow */
};

static size_t find_plain_ridge(const sf_fit *fit)
{
    for (size_t ridge = 0; ridge < fit->ridges; ridge++)
        if (fit->settings->ridges.items[ridge] == 0) return ridge;
    return SF_NOT_FOUND;
}

bool sf_signed_errors_are_wanted(const sf_fit *fit)
{
    return fit->sandwich && !fit->context->rows_are_gone && find_plain_ridge(fit) != SF_NOT_FOUND;
}

sf_signed_errors *sf_signed_errors_create(sf_fit *fit, const sf_gram *gram)
{
    const sf_signed_errors self = {fit, gram, find_plain_ridge(fit),
                                   sf_alloc(fit->targets, sizeof(sf_gram *))};
    sf_gram_plan plan = sf_terms_gram_plan(fit->terms, sf_gram_plan_of(gram)->grid, true);
    plan.count = fit->columns;
    for (size_t t = 0; t < fit->targets; t++) self.meats[t] = sf_gram_create(fit->context, plan);
    return sf_copy(&self, 1, sizeof self);
}

void sf_signed_errors_destroy(sf_signed_errors *self)
{
    if (!self) return;
    for (size_t t = 0; t < self->fit->targets; t++) sf_gram_destroy(self->meats[t]);
    free(self->meats);
    free(self);
}

void sf_signed_errors_fold(sf_signed_errors *self, const sf_rows *rows, const double *roots)
{
    const sf_fit *fit = self->fit;
    double used[SF_MAX_TILE_ROWS] = {0}, high[SF_MAX_TILE_ROWS], low[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < rows->tile->padded; r++) used[r] = roots[r] != 0;
    for (size_t t = 0; t < fit->targets; t++) {
        sf_fit_residuals(fit, self->ridge * fit->targets + t, rows->tile, used, high, low);
        for (size_t r = 0; r < rows->tile->padded; r++)
            high[r] = fabs((high[r] + low[r]) * fit->factors[fit->columns + t] * rows->training[r]);
        sf_gram_fold(self->meats[t], rows, high);
    }
}

void sf_signed_errors_merge(sf_signed_errors *self)
{
    for (size_t t = 0; t < self->fit->targets; t++) sf_gram_merge(self->meats[t]);
}

/* Σω·(uᵀx)² over the meat's rows, for a vector u with the intercept last. */
static double weigh(const sf_products *meat, const double *means, const double *vector,
                    double *space)
{
    sf_products_multiply(meat, vector, space);
    double square = 0, mean = vector[meat->order];
    for (size_t c = 0; c < meat->order; c++) {
        square += vector[c] * space[c];
        mean += vector[c] * means[c];
    }
    return fmax(square, 0) + meat->weight * mean * mean;
}

static void find_deviations(const sf_signed_errors *self, const sf_normal *bread, size_t target)
{
    enum { BATCH = 64 };
    const sf_fit *fit = self->fit;
    const size_t order = fit->columns + 1;
    sf_products meat = sf_gram_list(self->meats[target]);
    sf_gram_moments moments = sf_gram_moments_of(self->meats[target]);
    double *vectors = sf_alloc(BATCH * order, sizeof *vectors),
           *spaces = sf_alloc(BATCH * order, sizeof *spaces);
    for (size_t first = 0; meat.weight > 0 && first < order; first += BATCH) {
        const size_t count = sf_min(BATCH, order - first);
        memset(vectors, 0, count * order * sizeof *vectors);
        for (size_t i = 0; i < count; i++) vectors[i * order + first + i] = 1;
        sf_normal_solve(bread, vectors, count);
#pragma omp parallel for num_threads(fit->context->team->threads)
        for (size_t i = 0; i < count; i++)
            fit->sandwich[target * order + first + i] =
                fit->lengths[fit->columns + target] *
                sqrt(weigh(&meat, moments.means, vectors + i * order, spaces + i * order));
    }
    free(spaces);
    free(vectors);
    sf_gram_moments_free(&moments);
    sf_products_free(&meat);
}

void sf_signed_errors_finish(const sf_signed_errors *self)
{
    sf_normal *bread = sf_normal_create(self->bread, NULL);
    for (size_t t = 0; t < self->fit->targets; t++) find_deviations(self, bread, t);
    sf_normal_destroy(bread);
}

void sf_signed_errors_save(const sf_signed_errors *self, sf_record *state)
{
    for (size_t t = 0; t < self->fit->targets; t++) {
        char *name = sf_format("meat_%zu", t);
        sf_gram_save(self->meats[t], sf_record_group(state, name));
        free(name);
    }
}

sf_status sf_signed_errors_restore(sf_signed_errors *self, const sf_record *state, sf_error *error)
{
    for (size_t t = 0; t < self->fit->targets && !error->status; t++) {
        char *name = sf_format("meat_%zu", t);
        sf_gram_absorb(self->meats[t], sf_record_find(state, name), self->fit->columns, NULL,
                       error);
        free(name);
    }
    return error->status;
}
