#include "linear/gram/signed.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/gram/kind.h"

typedef struct {
    sf_gram base;
    sf_gram_maker *make;
    sf_gram *total;    /* takes the rows of positive weight */
    sf_gram *negative; /* takes the others, until the merge */
} signed_gram;

static void renew_negative(signed_gram *self)
{
    sf_gram_plan plan = self->base.plan;
    plan.subtracts = true;
    if (self->negative) self->negative->kind->destroy(self->negative);
    self->negative = self->make(self->base.context, plan);
}

static void destroy(sf_gram *gram)
{
    signed_gram *self = (signed_gram *)gram;
    self->negative->kind->destroy(self->negative);
    self->total->kind->destroy(self->total);
    free(self);
}

static void fold(sf_gram *gram, const sf_rows *rows, const double *roots)
{
    const signed_gram *self = (signed_gram *)gram;
    double own[SF_MAX_TILE_ROWS] = {0};
    for (size_t r = 0; r < rows->tile->padded; r++) own[r] = roots[r] > 0 ? roots[r] : 0;
    self->total->kind->fold(self->total, rows, own);
    for (size_t r = 0; r < rows->tile->padded; r++) own[r] = roots[r] < 0 ? -roots[r] : 0;
    self->negative->kind->fold(self->negative, rows, own);
}

static sf_gram *total_of(const sf_gram *gram)
{
    return ((const signed_gram *)gram)->total;
}

static sf_status absorb(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                        sf_error *error)
{
    return total_of(gram)->kind->absorb(total_of(gram), state, count, origins, error);
}

static void merge(sf_gram *gram)
{
    signed_gram *self = (signed_gram *)gram;
    self->total->kind->merge(self->total);
    self->negative->kind->merge(self->negative);
    sf_record *state = sf_record_create();
    self->negative->kind->save(self->negative, state);
    size_t *origins = sf_alloc(gram->plan.count + 1, sizeof *origins);
    for (size_t c = 0; c <= gram->plan.count; c++) origins[c] = c;
    absorb(gram, state, gram->plan.count, origins, &(sf_error){0});
    free(origins);
    sf_record_destroy(state);
    renew_negative(self);
}

static void save(const sf_gram *gram, sf_record *state)
{
    total_of(gram)->kind->save(total_of(gram), state);
}

static void moments(const sf_gram *gram, sf_gram_moments *result)
{
    total_of(gram)->kind->moments(total_of(gram), result);
}

static sf_matrix *products(const sf_gram *gram)
{
    return total_of(gram)->kind->products(total_of(gram));
}

static sf_products list(const sf_gram *gram)
{
    return sf_gram_kind_list(total_of(gram));
}

static const sf_gram_kind kind = {destroy, fold,    NULL,     merge, save,
                                  absorb,  moments, products, list};

sf_gram *sf_gram_signed_create(const sf_context *context, sf_gram_plan plan, sf_gram_maker *make)
{
    signed_gram *self = sf_alloc(1, sizeof *self);
    *self = (signed_gram){{&kind, context, plan}, make, make(context, plan), NULL};
    renew_negative(self);
    return &self->base;
}
