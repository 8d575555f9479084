#include "linear/solve/projection.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/algebra/scalapack.h"
#include "linear/residuals.h"
#include "linear/solve/norms.h"
#include "linear/solve/split_factor.h"

/* A column of levels with values moves to the tail if less than this share of its square is outside
 * the others' span. The head may magnify rounding this much. */
static const double least_head_pivot = 1e-6, most_head_growth = 1e10;

/* F design columns, T targets, and J columns in the tail. */
struct sf_projection {
    sf_first_pass first;
    const sf_linear_terms *terms;
    size_t columns, order; /* F and F + T */
    double largest_ridge, growth;
    size_t tail_count, width; /* J and J + T */
    size_t *tail;             /* [J + T] with the targets */
    sf_matrix *preconditioner;

    /* [J + T][F + T] What the pass adds to the design's columns. Each is the residual of a model in
     * the data's own units: F coefficients, and then a factor for each target. */
    double *models;
    double *intercepts; /* [J + T] */
    sf_gram *gram;
};

static sf_projection *create(sf_first_pass first)
{
    const sf_gram_plan *plan = sf_gram_plan_of(first.gram);
    sf_projection *self = sf_alloc(1, sizeof *self);
    *self = (sf_projection){.first = first,
                            .terms = plan->terms,
                            .columns = plan->terms->design.count,
                            .order = plan->count,
                            .tail = sf_alloc(plan->count, sizeof(size_t))};
    return self;
}

/* Once the tail has its design columns. */
static void close_tail(sf_projection *self)
{
    self->width = self->tail_count;
    for (size_t c = self->columns; c < self->order; c++) self->tail[self->width++] = c;
    self->models = sf_alloc(self->width * self->order, sizeof *self->models);
    self->intercepts = sf_alloc(self->width, sizeof *self->intercepts);
}

void sf_projection_destroy(sf_projection *self)
{
    if (!self) return;
    sf_gram_destroy(self->gram);
    sf_matrix_release(self->preconditioner);
    free(self->intercepts);
    free(self->models);
    free(self->tail);
    free(self);
}

static const double *pass_column(const void *context, const sf_tile *tile, size_t column,
                                 double *space)
{
    const sf_projection *self = context;
    if (column < self->columns) return sf_term_column(self->terms, tile, column, space);
    const double *model = self->models + (column - self->columns) * self->order;
    double low[SF_MAX_TILE_ROWS];
    sf_find_residuals(
        sf_gram_context(self->first.gram)->kernels, self->terms,
        (sf_residual_model){model + self->columns, model, self->intercepts[column - self->columns]},
        tile, NULL, space, low);
    for (size_t r = 0; r < tile->padded; r++) space[r] += low[r];
    return space;
}

static void open_gram(sf_projection *self)
{
    sf_gram_plan plan = *sf_gram_plan_of(self->first.gram);
    plan.count = self->columns + self->width;
    plan.column = pass_column;
    plan.context = self;
    self->gram = sf_gram_create(sf_gram_context(self->first.gram), plan);
}

static sf_products first_products(const sf_projection *self)
{
    sf_products products = sf_gram_list(self->first.gram);
    sf_products_scale(&products, self->first.factors);
    return products;
}

/* Of the columns of levels that are not in the tail. Skipped indicators depend on the others if it
 * is `sure`. */
static sf_elimination *eliminate_head(const sf_projection *self, const sf_products *products,
                                      const double *penalties, bool *is_sure)
{
    const sf_design *design = &self->terms->design;
    bool *chosen = sf_alloc(self->columns, sizeof *chosen);
    double *floors = sf_alloc(self->columns, sizeof *floors);
    *is_sure = sf_elimination_set_floors(design, products, self->first.factors, floors);
    for (size_t c = 0; c < self->columns; c++) {
        const double tolerance = 4 * self->first.tolerances[c];
        chosen[c] = sf_design_block_of(design, c)->has_levels && self->first.factors[c] != 0 &&
                    self->terms->roles[c] != SF_REFERENCE;
        if (!sf_design_is_level(design, c) && !penalties)
            floors[c] = fmax(least_head_pivot, tolerance * tolerance);
    }
    for (size_t j = 0; j < self->tail_count; j++) chosen[self->tail[j]] = false;
    sf_elimination *head = sf_elimination_create(self->first.gram, products,
                                                 (sf_elimination_plan){chosen, penalties, floors});
    free(floors);
    free(chosen);
    return head;
}

/* Under a ridge, references and dependent indicators have coefficients like any other column. */
static void choose_tail(sf_projection *self, const bool *skipped, bool is_sure)
{
    const sf_design *design = &self->terms->design;
    const bool has_ridge = self->largest_ridge > 0;
    for (size_t c = 0; c < self->columns; c++) {
        const bool is_settled = sf_design_is_level(design, c) && is_sure && !has_ridge;
        const bool belongs = !sf_design_block_of(design, c)->has_levels ||
                             (self->terms->roles[c] == SF_REFERENCE && has_ridge) ||
                             (skipped[c] && !is_settled);
        if (belongs && self->first.factors[c] != 0) self->tail[self->tail_count++] = c;
    }
    close_tail(self);
}

/* `out`, [count][length], gains sign·Σⱼ upper[m][j]·in[j] in its row m, for a triangular matrix. */
static void add_combinations(const sf_matrix *upper, double sign, const double *in, size_t length,
                             double *out)
{
    const size_t count = (size_t)upper->columns;
    double *weights = sf_matrix_columns(upper, SF_UPPER, 0, count);
    for (size_t m = 0; m < count; m++)
        for (size_t j = 0; j <= m; j++)
            for (size_t c = 0; c < length; c++)
                out[m * length + c] += sign * weights[m * count + j] * in[j * length + c];
    free(weights);
}

static double head_dot(const sf_projection *self, const double *a, const double *b)
{
    double sum = 0;
    for (size_t c = 0; c < self->columns; c++) sum += a[c] * b[c];
    return sum;
}

static sf_matrix *scatter(const sf_projection *self, const double *square)
{
    return sf_matrix_scatter(sf_gram_plan_of(self->first.gram)->grid, self->width, self->width,
                             square);
}

/* The pass's columns are (tail − head·fits)·P⁻¹, with P from the first Gram matrix of the former.
 */
static void plan_pass(sf_projection *self, const sf_products *products, const sf_elimination *head)
{
    const size_t width = self->width, order = self->order;
    double *moments = sf_products_columns(products, self->tail, width);
    double *fits = sf_copy(moments, width * order, sizeof *fits);
    sf_elimination_solve(head, fits, width, order);
    double *left = sf_alloc(width * width, sizeof *left);
    for (size_t m = 0; m < width; m++)
        for (size_t j = 0; j <= m; j++)
            left[m * width + j] = moments[m * order + self->tail[j]] -
                                  head_dot(self, moments + m * order, fits + j * order);
    self->preconditioner = sf_factor_preconditioner(scatter(self, left));

    for (size_t j = 0; j < width; j++) {
        memset(fits + j * order + self->columns, 0, (order - self->columns) * sizeof *fits);
        fits[j * order + self->tail[j]] = -1;
    }
    sf_matrix *inverse = sf_matrix_copy(self->preconditioner, width, width);
    sf_matrix_invert_upper(inverse, width);
    add_combinations(inverse, 1, fits, order, self->models);
    for (size_t i = 0; i < width * order; i++) {
        const size_t c = i % order;
        self->models[i] *= self->first.factors[c];
        self->intercepts[i / order] -= self->models[i] * self->first.centres[c];
        if (c >= self->columns) self->models[i] = -self->models[i];
    }
    sf_matrix_release(inverse);
    free(left);
    free(fits);
    free(moments);
}

sf_projection *sf_projection_create(sf_first_pass first, double largest_ridge)
{
    sf_projection *self = create(first);
    self->largest_ridge = largest_ridge;
    sf_products products = first_products(self);
    bool is_sure;
    sf_elimination *head = eliminate_head(self, &products, NULL, &is_sure);
    choose_tail(self, sf_elimination_skipped(head), is_sure);
    const double norm = sf_design_inverse_norm(sf_solve_by_elimination, head, self->columns, NULL);
    self->growth = norm * norm;
    if (self->tail_count > 0 && self->growth <= most_head_growth &&
        !sf_elimination_skipped(head)[self->columns]) {
        plan_pass(self, &products, head);
        open_gram(self);
    } else {
        sf_projection_destroy(self);
        self = NULL;
    }
    sf_elimination_destroy(head);
    sf_products_free(&products);
    return self;
}

sf_gram *sf_projection_gram(const sf_projection *self)
{
    return self->gram;
}

double sf_projection_largest_ridge(const sf_projection *self)
{
    return self->largest_ridge;
}

double sf_projection_growth(const sf_projection *self)
{
    return self->growth;
}

/* [J + T][F + J + T] The products of the pass's own columns with all, the design's being scaled. */
static double *second_moments(const sf_projection *self)
{
    sf_products products = sf_gram_list(self->gram);
    double *factors = sf_alloc(products.order, sizeof *factors);
    size_t *own = sf_alloc(self->width, sizeof *own);
    for (size_t c = 0; c < products.order; c++)
        factors[c] = c < self->columns ? self->first.factors[c] : 1;
    for (size_t m = 0; m < self->width; m++) own[m] = self->columns + m;
    sf_products_scale(&products, factors);
    double *moments = sf_products_columns(&products, own, self->width);
    free(own);
    free(factors);
    sf_products_free(&products);
    return moments;
}

/* [J + T][F] The head's share in each of the pass's columns, scaled. */
static double *head_shares(const sf_projection *self)
{
    double *shares = sf_alloc(self->width * self->columns, sizeof *shares);
    for (size_t m = 0; m < self->width; m++) {
        double *own = shares + m * self->columns;
        for (size_t c = 0; c < self->columns; c++)
            if (self->first.factors[c] != 0)
                own[c] = -self->models[m * self->order + c] / self->first.factors[c];
        for (size_t j = 0; j < self->tail_count; j++) own[self->tail[j]] = 0;
    }
    return shares;
}

/* The head's penalties count as further rows. What the head can still fit of the pass's columns is
 * taken out of their products, and out of its `shares` in them. */
static sf_matrix *reduce(const sf_projection *self, const sf_elimination *head,
                         const double *penalties, double *shares)
{
    const size_t width = self->width, count = self->columns, order = count + width;
    double *moments = second_moments(self), *left = sf_alloc(width * width, sizeof *left);
    double *pulls = sf_alloc(count, sizeof *pulls);
    for (size_t m = 0; m < width; m++) {
        for (size_t c = 0; c < count; c++) {
            pulls[c] = penalties[c] * shares[m * count + c];
            moments[m * order + c] += pulls[c];
        }
        for (size_t j = 0; j <= m; j++)
            left[m * width + j] =
                moments[m * order + count + j] + head_dot(self, pulls, shares + j * count);
    }
    double *fits = sf_copy(moments, width * order, sizeof *fits);
    sf_elimination_solve(head, fits, width, order);
    for (size_t m = 0; m < width; m++) {
        for (size_t j = 0; j <= m; j++) {
            const double fitted = head_dot(self, moments + m * order, fits + j * order);
            /* The diagonal keeps the rounding of the subtraction, so that it stays positive. */
            left[m * width + j] -= fitted * (j == m ? 1 - 16 * DBL_EPSILON * self->growth : 1);
        }
        for (size_t c = 0; c < count; c++) shares[m * count + c] -= fits[m * order + c];
    }
    sf_matrix *reduced = scatter(self, left);
    free(fits);
    free(pulls);
    free(left);
    free(moments);
    return reduced;
}

sf_factor sf_projection_factor(const sf_projection *self, const sf_system *system)
{
    sf_products products = first_products(self);
    sf_elimination *head = eliminate_head(self, &products, system->penalties, &(bool){false});
    double *shares = head_shares(self);
    sf_matrix *reduced = reduce(self, head, system->penalties, shares);
    const sf_tail tail = {
        self->tail_count, self->tail, sf_alloc(self->width * self->columns, sizeof(double)),
        sf_factor_rows(reduced, sf_matrix_copy(self->preconditioner, self->width, self->width))};
    add_combinations(self->preconditioner, -1, shares, self->columns, tail.fits);
    const sf_factor factor =
        sf_split_factor_from_parts(system, self->first.gram, &products, head, tail);
    free(shares);
    sf_products_free(&products);
    return factor;
}

void sf_projection_save(const sf_projection *self, sf_record *state)
{
    sf_record_put_double(state, "largest_ridge", self->largest_ridge);
    sf_record_put_double(state, "growth", self->growth);
    sf_record_put_integers(state, "tail", self->tail, self->tail_count);
    sf_record_put_doubles(state, "models", self->models, self->width * self->order);
    sf_record_put_doubles(state, "intercepts", self->intercepts, self->width);
    sf_matrix_save(self->preconditioner, SF_UPPER, state, "preconditioner");
    sf_gram_save(self->gram, sf_record_group(state, "gram"));
}

sf_projection *sf_projection_restore(sf_first_pass first, const sf_record *state, sf_error *error)
{
    sf_projection *self = create(first);
    self->largest_ridge = sf_record_double(state, "largest_ridge", error);
    self->growth = sf_record_double(state, "growth", error);
    const sf_record *tail = sf_record_get(state, "tail", SF_INTEGERS, SF_ANY_COUNT, error);
    for (size_t j = 0; tail && j < tail->count && !error->status; j++) {
        const size_t c = (size_t)tail->integers[j];
        if (c >= self->columns || (j > 0 && c <= self->tail[j - 1]))
            sf_record_reject("tail", error);
        else
            self->tail[self->tail_count++] = c;
    }
    if (self->tail_count == 0) sf_record_reject("tail", error);
    close_tail(self);
    sf_record_read(state, "models", SF_DOUBLES, self->models, self->width * self->order, error);
    sf_record_read(state, "intercepts", SF_DOUBLES, self->intercepts, self->width, error);
    self->preconditioner =
        sf_matrix_create(sf_gram_plan_of(first.gram)->grid, self->width, self->width);
    open_gram(self);
    if (!error->status)
        sf_matrix_add_saved(self->preconditioner, state, "preconditioner", self->width, NULL,
                            error);
    if (!error->status)
        sf_gram_absorb(self->gram, sf_record_find(state, "gram"), self->columns + self->width, NULL,
                       error);
    return self;
}
