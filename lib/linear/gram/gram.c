#include "linear/gram/gram.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/gram/exact.h"
#include "linear/gram/keyed/keyed.h"
#include "linear/gram/kind.h"
#include "linear/gram/signed.h"
#include "linear/gram/wide.h"

/* By default a rank joins the grid for each square of this side. */
enum { COLUMNS_PER_PROCESS = 512 };

void sf_gram_grid_shape(size_t columns, size_t ranks, size_t *grid_rows, size_t *grid_columns)
{
    const size_t side = sf_gram_is_wide(columns) ? columns / COLUMNS_PER_PROCESS : 1;
    const size_t processes = sf_min(ranks, side * side);
    *grid_rows = (size_t)sqrt((double)processes);
    *grid_columns = processes / *grid_rows;
}

double sf_gram_bytes(const sf_context *context, size_t columns, size_t ranks, double copies)
{
    size_t grid_rows, grid_columns;
    sf_gram_grid_shape(columns, ranks, &grid_rows, &grid_columns);
    const double matrix = (double)sizeof(double) * (double)columns * (double)columns /
                          (double)(grid_rows * grid_columns);
    return copies * matrix + (sf_gram_is_wide(columns)
                                  ? matrix + sf_gram_wide_bytes(context, columns, ranks)
                                  : sf_gram_exact_bytes(context, columns));
}

double sf_design_gram_bytes(const sf_context *context, const sf_design *design, size_t ranks)
{
    return design->keyed_count ? sf_gram_keyed_bytes(context, design)
                               : sf_gram_bytes(context, design->count, ranks, 1);
}

sf_gram_plan sf_terms_gram_plan(const sf_linear_terms *terms, sf_grid *grid, bool centred)
{
    const sf_design *design = &terms->design;
    return (sf_gram_plan){.count = design->count + design->target_count,
                          .wide = sf_gram_is_wide(sf_gram_dense_count(design)),
                          .centred = centred,
                          .grid = grid,
                          .column = sf_term_column,
                          .context = terms,
                          .terms = terms};
}

const sf_context *sf_gram_context(const sf_gram *gram)
{
    return gram->context;
}

const sf_gram_plan *sf_gram_plan_of(const sf_gram *gram)
{
    return &gram->plan;
}

static sf_gram *create_order_free(const sf_context *context, sf_gram_plan plan)
{
    return plan.terms && plan.terms->design.keyed_count
               ? sf_gram_keyed_create(context, plan)
               : sf_gram_exact_create(context, plan, (sf_gram_follower){0});
}

sf_gram *sf_gram_create(const sf_context *context, sf_gram_plan plan)
{
    assert(!plan.wide || !(plan.is_signed || plan.subtracts));
    if (plan.wide) return sf_gram_wide_create(context, plan);
    return plan.is_signed ? sf_gram_signed_create(context, plan, create_order_free)
                          : create_order_free(context, plan);
}

void sf_gram_destroy(sf_gram *gram)
{
    if (gram) gram->kind->destroy(gram);
}

void sf_gram_fold(sf_gram *gram, const sf_rows *rows, const double *roots)
{
    gram->kind->fold(gram, rows, roots);
}

void sf_gram_flush(sf_gram *gram)
{
    if (gram->kind->flush) gram->kind->flush(gram);
}

void sf_gram_merge(sf_gram *gram)
{
    gram->kind->merge(gram);
}

void sf_gram_save(const sf_gram *gram, sf_record *state)
{
    gram->kind->save(gram, state);
}

sf_status sf_gram_absorb(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                         sf_error *error)
{
    /* The column of ones is last in both. */
    const size_t own = gram->plan.count;
    size_t *all = sf_alloc(own + 1, sizeof *all);
    for (size_t c = 0; c <= own; c++) all[c] = c == own ? count : origins ? origins[c] : c;
    gram->kind->absorb(gram, state, count, all, error);
    free(all);
    return error->status;
}

sf_gram_moments sf_gram_moments_of(const sf_gram *gram)
{
    const size_t count = gram->plan.count;
    sf_gram_moments moments = sf_gram_moments_create(count);
    gram->kind->moments(gram, &moments);
    for (size_t c = 0; !gram->plan.is_signed && c < count; c++) {
        moments.squares[c] = fmax(moments.squares[c], 0);
        moments.variances[c] = fmax(moments.variances[c], 0);
    }
    return moments;
}

sf_matrix *sf_gram_products(const sf_gram *gram)
{
    return gram->kind->products(gram);
}

sf_products sf_gram_list(const sf_gram *gram)
{
    return sf_gram_kind_list(gram);
}
