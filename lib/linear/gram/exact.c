#include "linear/gram/exact.h"

#include <assert.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/gram/panel.h"
#include "stage/summary.h"

/* 192 bits: centring may cancel 106 of them. */
enum { SUM_BINS = 7 };

/* Threads share one set of sums, and lock this many of its rows at a time. */
enum { STRIPE = 16 };

/* The block that a thread is in. */
typedef struct {
    double *panel;    /* [side][tile stride], unless the plan has panels */
    double *products; /* [side][side] */
    double *shifts;   /* [order] */
    double heaviest;  /* root of a weight where the shifts were chosen; 0 before any row */
} open_block;

typedef struct {
    sf_gram base;
    size_t order, side; /* the second is padded for the kernel */
    double *divisor;    /* the plan's, dense */
    open_block *blocks; /* [threads] */
    omp_lock_t *locks;
    size_t lock_count;
    sf_summary summary;
    sf_gram_follower follower;
} exact_gram;

static sf_summary_shape shape_of(size_t order)
{
    return (sf_summary_shape){.sums = sf_triangle(order) + order, .sum_bins = SUM_BINS};
}

double sf_gram_panel_bytes(const sf_context *context, size_t count)
{
    const size_t cells = (count + 1) * sf_tile_stride(context->table);
    return (double)(context->team->threads * cells * sizeof(double));
}

double sf_gram_exact_bytes(const sf_context *context, size_t count)
{
    const size_t order = count + 1, products = context->team->threads * order * order;
    return (double)(products * sizeof(double)) + sf_gram_panel_bytes(context, count) +
           sf_summary_bytes(shape_of(order), 1);
}

static void destroy(sf_gram *gram)
{
    exact_gram *self = (exact_gram *)gram;
    for (size_t thread = 0; thread < gram->context->team->threads; thread++) {
        free(self->blocks[thread].panel);
        free(self->blocks[thread].products);
        free(self->blocks[thread].shifts);
    }
    for (size_t i = 0; i < self->lock_count; i++) omp_destroy_lock(&self->locks[i]);
    sf_summary_free(&self->summary);
    free(self->locks);
    free(self->blocks);
    free(self->divisor);
    free(self);
}

/* With d = x − c: Σw·xᵢxⱼ = Σw·dᵢdⱼ + cᵢ·Σw·dⱼ + cⱼ·Σw·dᵢ + cᵢcⱼ·Σw. */
static void deposit_row(const exact_gram *self, const open_block *block, size_t i)
{
    sf_sums *sums = &self->summary.lanes->sums;
    const double *row = block->products + i * self->side, *shifts = block->shifts;
    const double *column_sums = block->products + (self->order - 1) * self->side;
    const double weight = column_sums[self->order - 1];
    const double moment = weight * shifts[i], moment_error = fma(weight, shifts[i], -moment);
    for (size_t j = 0; j <= i; j++) {
        const size_t index = sf_triangle(i) + j;
        sf_sums_add(sums, index, row[j]);
        if (shifts[i] != 0) sf_sums_add_product(sums, index, shifts[i], column_sums[j]);
        if (shifts[j] == 0) continue;
        sf_sums_add_product(sums, index, shifts[j], column_sums[i]);
        sf_sums_add_product(sums, index, shifts[j], moment);
        sf_sums_add_product(sums, index, shifts[j], moment_error);
    }
    sf_sums_add(sums, sf_triangle(self->order) + i, fabs(row[i]));
}

/* Threads start at different stripes. */
static void deposit(exact_gram *self, open_block *block, size_t thread)
{
    if (self->follower.deposit)
        self->follower.deposit(self->follower.context, thread, block->shifts);
    for (size_t i = 0; self->base.plan.subtracts && i < self->side * self->side; i++)
        block->products[i] = -block->products[i];
    const size_t start = self->lock_count * thread / self->base.context->team->threads;
    for (size_t k = 0; k < self->lock_count; k++) {
        const size_t stripe = (start + k) % self->lock_count;
        omp_set_lock(&self->locks[stripe]);
        for (size_t i = stripe * STRIPE; i < sf_min((stripe + 1) * STRIPE, self->order); i++)
            deposit_row(self, block, i);
        omp_unset_lock(&self->locks[stripe]);
    }
    memset(block->products, 0, self->side * self->side * sizeof(double));
    block->heaviest = 0;
}

static double *panel_of(exact_gram *self, size_t thread)
{
    double **shared = self->base.plan.panels;
    double **panel = shared ? &shared[thread] : &self->blocks[thread].panel;
    const size_t stride = sf_tile_stride(self->base.context->table);
    if (!*panel) *panel = sf_alloc_aligned(self->side * stride, sizeof(double));
    return *panel;
}

static void fold(sf_gram *gram, const sf_rows *rows, const double *roots)
{
    exact_gram *self = (exact_gram *)gram;
    const sf_tile *tile = rows->tile;
    const size_t stride = sf_tile_stride(gram->context->table);
    open_block *block = &self->blocks[rows->thread];
    if (!block->products)
        *block = (open_block){.products = sf_alloc_aligned(self->side * self->side, sizeof(double)),
                              .shifts = sf_alloc(self->order, sizeof(double))};
    double *panel = panel_of(self, rows->thread);
    const double heaviest = sf_gram_heaviest(tile, roots);
    if (block->heaviest > 0 && heaviest > SF_ROOT_RATIO * block->heaviest)
        deposit(self, block, rows->thread);
    if (block->heaviest == 0) {
        if (heaviest == 0) return;
        block->heaviest = heaviest;
        sf_gram_choose_shifts(&gram->plan, tile, roots, panel, block->shifts);
    }

    sf_gram_fill_panel(gram, tile, roots, block->shifts, panel, stride);
    if (self->divisor)
        sf_blas_divide_right(tile->padded, gram->plan.count, self->divisor, panel, stride);
    gram->context->kernels->gram(panel, stride, tile->padded, self->side, block->products);
    if (self->follower.fold) self->follower.fold(self->follower.context, rows, panel, stride);
    if (rows->closes_block) deposit(self, block, rows->thread);
}

static void merge(sf_gram *gram)
{
    sf_summary_merge(&((exact_gram *)gram)->summary, gram->context->team);
}

static void save(const sf_gram *gram, sf_record *state)
{
    const sf_sums *sums = &((const exact_gram *)gram)->summary.total.sums;
    sf_record_put_integers(state, "exact", sums->words, sf_sums_word_count(sums));
}

sf_sums *sf_gram_exact_total(sf_gram *gram)
{
    return &((exact_gram *)gram)->summary.total.sums;
}

sf_sums sf_gram_exact_saved(const sf_record *state, size_t order, sf_error *error)
{
    sf_sums sums = {shape_of(order).sums, SUM_BINS, NULL};
    const sf_record *words =
        sf_record_get(state, "exact", SF_INTEGERS, sf_sums_word_count(&sums), error);
    sums.words = words ? words->integers : NULL;
    if (!words || sf_sums_are_sound(&sums)) return sums;
    sf_record_reject("exact", error);
    return (sf_sums){0};
}

static sf_status absorb(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                        sf_error *error)
{
    exact_gram *self = (exact_gram *)gram;
    sf_sums *total = &self->summary.total.sums;
    const sf_sums saved = sf_gram_exact_saved(state, count + 1, error);
    for (size_t i = 0; saved.words && i < self->order; i++) {
        if (origins[i] == SF_NOT_FOUND) continue;
        for (size_t j = 0; j <= i; j++)
            if (origins[j] != SF_NOT_FOUND)
                sf_sums_merge_one(total, sf_triangle(i) + j, &saved,
                                  sf_triangle_index(origins[i], origins[j]));
        sf_sums_merge_one(total, sf_triangle(self->order) + i, &saved,
                          sf_triangle(count + 1) + origins[i]);
    }
    return error->status;
}

/* Sums of the given order, and whether they are to be centred. */
typedef struct {
    const sf_sums *sums;
    size_t ones;
    bool centred;
} sums_view;

static sf_wide raw_sum(const sums_view *view, size_t i, size_t j)
{
    assert(j <= i);
    return sf_sums_get(view->sums, sf_triangle(i) + j);
}

static double mean_of(const sums_view *view, size_t column)
{
    return sf_wide_ratio(raw_sum(view, view->ones, column), raw_sum(view, view->ones, view->ones));
}

static double product_of(const void *context, size_t row, size_t column, double entry)
{
    const sums_view *view = context;
    if (row > column) return entry;
    const sf_wide product = raw_sum(view, column, row),
                  weight = raw_sum(view, view->ones, view->ones);
    if (!view->centred || weight.count == 0) return sf_wide_value(product);
    const sf_wide sums =
        sf_wide_multiply(raw_sum(view, view->ones, row), raw_sum(view, view->ones, column));
    return sf_wide_ratio(sf_wide_subtract(sf_wide_multiply(weight, product), sums), weight);
}

static sums_view view_of(const sf_gram *gram)
{
    return (sums_view){&((const exact_gram *)gram)->summary.total.sums, gram->plan.count,
                       gram->plan.centred};
}

static void moments(const sf_gram *gram, sf_gram_moments *result)
{
    const sums_view view = view_of(gram), centred = {view.sums, view.ones, true};
    result->weight = sf_wide_value(raw_sum(&view, view.ones, view.ones));
    for (size_t c = 0; c < view.ones; c++) {
        result->means[c] = mean_of(&view, c);
        result->variances[c] = product_of(&centred, c, c, 0) / result->weight;
        result->squares[c] = product_of(&view, c, c, 0);
        result->rounded_squares[c] =
            sf_wide_value(sf_sums_get(view.sums, sf_triangle(view.ones + 1) + c));
    }
}

static sf_matrix *products(const sf_gram *gram)
{
    const sums_view view = view_of(gram);
    sf_matrix *matrix = sf_matrix_create(gram->plan.grid, view.ones, view.ones);
    sf_matrix_map(matrix, product_of, &view);
    return matrix;
}

sf_status sf_gram_exact_round(const sf_gram *gram, const sf_record *state, size_t count,
                              sf_record *rounded, sf_error *error)
{
    const size_t order = count + 1;
    const sf_sums saved = sf_gram_exact_saved(state, order, error);
    if (!saved.words) return error->status;
    const sums_view view = {&saved, count, gram->plan.centred};
    const sf_wide weight = raw_sum(&view, count, count);
    double *shifts = sf_record_doubles(rounded, "shifts", order);
    double *sums = sf_record_doubles(rounded, "sums", order);
    double *entries =
        sf_record_array(rounded, "products", SF_DOUBLES, 2, (size_t[]){order, order})->doubles;
    for (size_t j = 0; j < order; j++) {
        shifts[j] = j < count && view.centred && weight.count ? mean_of(&view, j) : 0;
        sums[j] = entries[count * order + j] = sf_wide_value(sf_wide_subtract(
            raw_sum(&view, count, j), sf_wide_multiply(weight, sf_wide_of(shifts[j]))));
        /* The shift is the mean but for its rounding, which leaves this much uncentred. */
        const double offset = shifts[j] != 0 ? sums[j] / sf_wide_value(weight) : 0;
        for (size_t i = 0; j < count && i <= j; i++)
            entries[j * order + i] = product_of(&view, i, j, 0) + offset * sums[i];
    }
    return SF_OK;
}

static const sf_gram_kind kind = {destroy, fold,    NULL,     merge, save,
                                  absorb,  moments, products, NULL};

sf_gram *sf_gram_exact_create(const sf_context *context, sf_gram_plan plan,
                              sf_gram_follower follower)
{
    const size_t order = plan.count + 1, lock_count = (order + STRIPE - 1) / STRIPE;
    exact_gram *self = sf_alloc(1, sizeof *self);
    *self =
        (exact_gram){{&kind, context, plan},
                     order,
                     sf_round_up(order, SF_GRAM_BLOCK),
                     plan.divisor ? sf_matrix_columns(plan.divisor, SF_UPPER, 0, plan.count) : NULL,
                     sf_alloc(context->team->threads, sizeof(open_block)),
                     sf_alloc(lock_count, sizeof(omp_lock_t)),
                     lock_count,
                     sf_summary_create(shape_of(order), 1),
                     follower};
    for (size_t i = 0; i < lock_count; i++) omp_init_lock(&self->locks[i]);
    return &self->base;
}
