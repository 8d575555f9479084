#include "linear/glm/steps/working_set.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/steps/descent.h"
#include "linear/glm/steps/hessian.h"

/* Up to so many columns without levels, leaving some out saves less than a change of set costs. */
enum { FEW_COLUMNS = 256 };

/* Up to so many levels in the widest block, a dense matrix is quick enough. */
enum { FEW_LEVELS = 400 };

/* A new set has at least so many columns that are still 0. */
enum { SPARE_COLUMNS = 32 };

/* Newton's next step makes up for what a step misses. Least squares takes only one. */
static const double step_accuracy = 1e-4, final_accuracy = 1e-10;

typedef struct {
    sf_stepper base;
    sf_hessian *open; /* that this pass sums, or null */
    sf_column_list columns;
    double *matrix;     /* of those; null before the first */
    sf_hessian *summed; /* these two take its place if it is sparse */
    sf_sparse_rows sparse;
    int64_t rank; /* the highest that it has had without a penalty */
} working_set;

static bool has_lasso(const sf_linear_settings *settings)
{
    return sf_linear_has_lambda(settings) && sf_linear_is_penalised(settings) &&
           settings->l1_ratio > 0;
}

bool sf_working_set_is_whole(const sf_linear_settings *settings, size_t columns, size_t dense)
{
    return !has_lasso(settings) || (dense <= FEW_COLUMNS && columns <= SF_MAX_WORKING_COLUMNS);
}

size_t sf_working_set_limit(size_t outputs)
{
    return sf_min(SF_MAX_WORKING_COLUMNS, SF_MAX_WORKING_UNKNOWNS / outputs - 1);
}

bool sf_working_set_is_sparse(const sf_design *design, size_t outputs)
{
    const sf_design_block *lead = design ? sf_design_widest_keyed(design) : NULL;
    return outputs == 1 && lead && lead->width > FEW_LEVELS &&
           design->count - lead->width <= SF_MAX_WORKING_COLUMNS &&
           !sf_gram_is_wide(design->count - design->keyed_count);
}

static bool is_sparse(const sf_glm *glm)
{
    return sf_working_set_is_sparse(&glm->terms->design, glm->outputs);
}

static bool has_matrix(const working_set *self)
{
    return self->matrix || self->summed;
}

static bool is_whole(const sf_glm *glm)
{
    if (is_sparse(glm)) return true;
    return sf_working_set_is_whole(glm->settings, glm->columns, glm->dense_count) &&
           glm->columns <= sf_working_set_limit(glm->outputs);
}

sf_status sf_working_set_check(const sf_glm *glm, sf_error *error)
{
    if (has_lasso(glm->settings) || is_whole(glm)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the linear model has %zu columns, and %s takes at most %zu; list some under "
                   "[input] exclude, or set [linear] lambda with an l1_ratio above 0",
                   glm->columns,
                   glm->outputs > 1 ? "a multinomial of so many classes" : "l1_ratio = 0",
                   sf_working_set_limit(glm->outputs));
}

static void destroy(sf_stepper *stepper)
{
    working_set *self = (working_set *)stepper;
    sf_hessian_destroy(self->open);
    sf_hessian_destroy(self->summed);
    sf_sparse_rows_free(&self->sparse);
    free(self->columns.items);
    free(self->matrix);
    free(self);
}

static size_t order_of(const working_set *self)
{
    return self->base.glm->outputs * (self->columns.count + 1);
}

/* The parameter that an unknown stands for. */
static size_t parameter_of(const working_set *self, size_t unknown)
{
    const size_t columns = self->base.glm->columns, width = self->columns.count + 1;
    const size_t index = unknown % width;
    return unknown / width * (columns + 1) +
           (index < self->columns.count ? self->columns.items[index] : columns);
}

/* The caller frees it. */
static double *gather(const working_set *self, const double *parameters)
{
    double *unknowns = sf_alloc(order_of(self), sizeof *unknowns);
    for (size_t i = 0; i < order_of(self); i++) unknowns[i] = parameters[parameter_of(self, i)];
    return unknowns;
}

/* The gradient over the penalty that holds a column at 0, for the output where that is greatest. */
static double pull_on(const sf_glm *glm, const sf_step_origin *origin, size_t column)
{
    double pull = 0;
    for (size_t i = column; i < glm->parameters; i += glm->columns + 1)
        pull = fmax(pull, fabs(origin->gradient[i]) / origin->penalty->l1[i]);
    return fmin(pull, DBL_MAX);
}

/* The columns outside the set that would not stay at 0. */
static size_t count_violations(const working_set *self, const sf_step_origin *origin)
{
    size_t count = 0;
    for (size_t c = 0, next = 0; c < self->base.glm->columns; c++) {
        if (next < self->columns.count && self->columns.items[next] == c)
            next++;
        else
            count += pull_on(self->base.glm, origin, c) > 1 + 1e-9;
    }
    return count;
}

typedef struct {
    double pull;
    size_t column;
} candidate;

static int compare_pulls(const void *a, const void *b)
{
    const candidate *first = a, *second = b;
    if (first->pull != second->pull) return first->pull > second->pull ? -1 : 1;
    return first->column < second->column ? -1 : 1;
}

static int compare_columns(const void *a, const void *b)
{
    return *(const size_t *)a < *(const size_t *)b ? -1 : 1;
}

static bool is_active(const sf_glm *glm, const sf_step_origin *origin, const sf_newton_step *step,
                      size_t column)
{
    for (size_t i = column; i < glm->parameters; i += glm->columns + 1)
        if (origin->parameters[i] != 0 || step->changes[i] != 0) return true;
    return false;
}

/* It has no columns if those that are active leave no room. At most it doubles. */
static sf_column_list choose_columns(const sf_glm *glm, const sf_step_origin *origin,
                                     const sf_newton_step *step)
{
    candidate *candidates = sf_alloc(glm->columns, sizeof *candidates);
    size_t active = 0, pulled = 0;
    for (size_t c = 0; c < glm->columns; c++) {
        const double pull = is_active(glm, origin, step, c) ? INFINITY : pull_on(glm, origin, c);
        candidates[c] = (candidate){pull, c};
        active += isinf(pull) != 0;
        pulled += isfinite(pull) && pull > 1;
    }
    qsort(candidates, glm->columns, sizeof *candidates, compare_pulls);
    const size_t spare = SPARE_COLUMNS + sf_max(sf_min(pulled, active), active / 4);
    const size_t count =
        sf_min(active + spare, sf_min(glm->columns, sf_working_set_limit(glm->outputs)));
    const sf_column_list list = {active < sf_working_set_limit(glm->outputs) ? count : 0,
                                 sf_alloc(count, sizeof(size_t))};
    for (size_t i = 0; i < list.count; i++) list.items[i] = candidates[i].column;
    qsort(list.items, list.count, sizeof *list.items, compare_columns);
    free(candidates);
    return list;
}

static sf_status plan(sf_stepper *stepper, const sf_step_origin *origin, const sf_newton_step *step,
                      bool wants_hessian, sf_error *error)
{
    working_set *self = (working_set *)stepper;
    const sf_glm *glm = stepper->glm;
    sf_hessian_destroy(self->open);
    self->open = NULL;
    if (is_whole(glm)) {
        if (wants_hessian || !has_matrix(self))
            self->open = sf_hessian_create(glm, sf_all_columns(glm));
        return SF_OK;
    }
    if (!origin || (self->matrix && !wants_hessian && count_violations(self, origin) == 0))
        return SF_OK;
    const sf_column_list columns = choose_columns(glm, origin, step);
    if (columns.count > 0) {
        self->open = sf_hessian_create(glm, columns);
        return SF_OK;
    }
    free(columns.items);
    return sf_fail(error, SF_INVALID,
                   "the elastic net has reached its limit of %zu columns that are not 0; raise "
                   "[linear] l1_ratio, or give a list of larger values for [linear] lambda",
                   sf_working_set_limit(glm->outputs));
}

static void fold(sf_stepper *stepper, const sf_glm_batch *batch, const sf_family_rows *weighed,
                 sf_workspace *space)
{
    const working_set *self = (working_set *)stepper;
    if (self->open) sf_hessian_fold(self->open, batch, weighed, space);
}

static void merge(sf_stepper *stepper)
{
    const working_set *self = (working_set *)stepper;
    if (self->open) sf_hessian_merge(self->open);
}

static const sf_gram *first_gram(const sf_stepper *stepper)
{
    const working_set *self = (const working_set *)stepper;
    return self->open ? *self->open->grams : NULL;
}

/* Makes the matrix give the change of the gradient along the last step, unless the two are so far
 * apart that rounding is at work. */
static void correct_matrix(working_set *self, const sf_step_origin *origin,
                           const sf_step_origin *last)
{
    const size_t order = order_of(self);
    double *moved = sf_alloc(3 * order, sizeof *moved), *found = moved + order;
    double *expected = found + order, curvature = 0;
    for (size_t i = 0; i < order; i++) {
        const size_t p = parameter_of(self, i);
        moved[i] = origin->parameters[p] - last->parameters[p];
        found[i] = last->gradient[p] - origin->gradient[p];
        curvature += moved[i] * found[i];
    }
    const sf_quadratic quadratic = {.count = order, .matrix = self->matrix};
    const double modelled = sf_quadratic_form(&quadratic, moved, expected);
    if (curvature > modelled / 4 && curvature < modelled * 4) {
        for (size_t i = 0; i < order; i++) {
            found[i] /= sqrt(curvature);
            expected[i] /= sqrt(modelled);
        }
        for (size_t i = 0; i < order; i++) {
            double *restrict row = self->matrix + i * order;
            for (size_t j = 0; j < order; j++)
                row[j] += found[i] * found[j] - expected[i] * expected[j];
        }
    }
    free(moved);
}

/* Takes over `summed`, which is merged. A checkpoint holds its sums, and not the rows. */
static void adopt_sparse(working_set *self, sf_hessian *summed)
{
    sf_hessian_destroy(self->summed);
    sf_sparse_rows_free(&self->sparse);
    self->summed = summed;
    self->sparse = sf_hessian_rows(summed);
    if (!self->columns.items) self->columns = sf_all_columns(self->base.glm);
}

static void take(sf_stepper *stepper, const sf_step_origin *origin, const sf_step_origin *last)
{
    working_set *self = (working_set *)stepper;
    if (!self->open) {
        if (self->matrix && last && !sf_is_least_squares(stepper->glm->distribution))
            correct_matrix(self, origin, last);
        return;
    }
    if (is_sparse(stepper->glm)) {
        adopt_sparse(self, self->open);
        self->open = NULL;
        return;
    }
    free(self->matrix);
    free(self->columns.items);
    self->matrix = sf_hessian_matrix(self->open);
    self->columns = self->open->columns;
    self->open->columns.items = NULL;
    sf_hessian_destroy(self->open);
    self->open = NULL;
}

static sf_quadratic quadratic_of(const working_set *self, const double *l1, const double *l2)
{
    const sf_context *context = self->base.glm->context;
    return (sf_quadratic){order_of(self),   self->matrix,           l1,           l2,
                          context->kernels, context->team->threads, &self->sparse};
}

/* Other ranks may have kernels that round differently, so all take the first one's answer. */
static void solve(sf_stepper *stepper, const sf_step_origin *origin, sf_newton_step *step)
{
    working_set *self = (working_set *)stepper;
    const sf_glm *glm = stepper->glm;
    memset(step->changes, 0, glm->parameters * sizeof *step->changes);
    step->is_provisional = true;
    if (!has_matrix(self)) return;

    const size_t order = order_of(self);
    double *l1 = gather(self, origin->penalty->l1), *l2 = gather(self, origin->penalty->l2);
    double *unknowns = gather(self, origin->parameters), *slopes = gather(self, origin->gradient);
    const sf_quadratic quadratic = quadratic_of(self, l1, l2);
    const double accuracy = sf_is_least_squares(glm->distribution) ? final_accuracy : step_accuracy;
    sf_descent_outcome outcome = sf_quadratic_minimise(&quadratic, accuracy, unknowns, slopes);
    sf_team_broadcast(glm->context->team, unknowns, order * sizeof *unknowns);
    sf_team_broadcast(glm->context->team, &outcome, sizeof outcome);
    for (size_t i = 0; i < order; i++) {
        const size_t p = parameter_of(self, i);
        step->changes[p] = unknowns[i] -= origin->parameters[p];
    }
    step->decrement = sf_quadratic_form(&quadratic, unknowns, slopes);
    step->is_provisional = !outcome.has_settled || count_violations(self, origin) > 0;
    if (!sf_linear_is_penalised(glm->settings)) {
        step->has_lost_rank = (int64_t)outcome.rank < self->rank;
        if (!step->has_lost_rank) self->rank = (int64_t)outcome.rank;
    }
    free(l1);
    free(l2);
    free(unknowns);
    free(slopes);
}

/* Without a penalty the set is whole, so its unknowns are the parameters. An intercept of the
 * columns themselves is a sum of those. */
static void invert(sf_stepper *stepper, const sf_penalty *penalty, sf_precision *precision)
{
    const working_set *self = (working_set *)stepper;
    const sf_glm *glm = stepper->glm;
    const size_t count = glm->parameters, width = glm->columns + 1;
    if (!self->matrix || order_of(self) != count) return;
    double *sums = sf_alloc(glm->outputs * count, sizeof *sums);
    for (size_t k = 0; k < glm->outputs; k++)
        for (size_t c = 0; c < width; c++)
            sums[k * (count + width) + c] = c < glm->columns ? -glm->centres[c] : 1;
    const sf_quadratic quadratic = quadratic_of(self, penalty->l1, penalty->l2);
    precision->rank = sf_quadratic_invert(&quadratic, precision->variances, sums, glm->outputs);
    for (size_t k = 0; k < glm->outputs; k++)
        precision->variances[sf_glm_intercept(glm, k)] =
            sf_glm_plain_intercept(glm, sums + k * (count + width));
    free(sums);
}

static void save(const sf_stepper *stepper, sf_record *state)
{
    const working_set *self = (const working_set *)stepper;
    sf_record_put_integer(state, "rank", self->rank);
    if (self->open) sf_hessian_save(self->open, sf_record_group(state, "open"));
    if (self->summed) sf_hessian_save(self->summed, sf_record_group(state, "summed"));
    if (!self->matrix) return;
    sf_column_list_save(self->columns, state);
    sf_record_put_doubles(state, "matrix", self->matrix, order_of(self) * order_of(self));
}

static sf_status restore_sparse(working_set *self, const sf_record *state, sf_error *error)
{
    const sf_glm *glm = self->base.glm;
    const sf_record *saved = sf_record_find(state, "summed");
    sf_hessian *summed = saved ? sf_hessian_restore(glm, saved, error) : NULL;
    if ((summed && summed->columns.count != glm->columns) ||
        (self->open && self->open->columns.count != glm->columns))
        sf_record_reject("columns", error);
    if (summed && !error->status)
        adopt_sparse(self, summed);
    else
        sf_hessian_destroy(summed);
    return error->status;
}

static sf_status restore(sf_stepper *stepper, const sf_record *state, sf_error *error)
{
    working_set *self = (working_set *)stepper;
    self->rank = sf_record_integer(state, "rank", error);
    const sf_record *open = sf_record_find(state, "open");
    if (open) self->open = sf_hessian_restore(stepper->glm, open, error);
    if (is_sparse(stepper->glm)) return restore_sparse(self, state, error);
    if (!sf_record_find(state, "matrix")) return error->status;
    self->columns = sf_column_list_load(stepper->glm, state, error);
    const sf_record *saved =
        sf_record_get(state, "matrix", SF_DOUBLES, order_of(self) * order_of(self), error);
    if (saved) self->matrix = sf_copy(saved->doubles, saved->count, sizeof(double));
    return error->status;
}

sf_stepper *sf_working_set_create(const sf_glm *glm)
{
    static const sf_stepper_kind kind = {destroy, plan,  fold,   NULL, merge,  first_gram,
                                         take,    solve, invert, save, restore};
    working_set *self = sf_alloc(1, sizeof *self);
    self->base = (sf_stepper){&kind, glm};
    return &self->base;
}
