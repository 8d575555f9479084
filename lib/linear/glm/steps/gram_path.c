#include "linear/glm/steps/gram_path.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/steps/descent.h"
#include "linear/glm/steps/hessian.h"
#include "linear/glm/steps/newton.h"
#include "linear/glm/steps/working_set.h"

static const double accuracy = 1e-10;

struct sf_gram_path {
    sf_glm *glm;
    size_t parts, order; /* the second counts the design columns and the target */
    sf_gram **grams;
};

/* Of some rows. The target, less its offset, follows the design columns. */
typedef struct {
    double weight;
    double *means;    /* [order] */
    double *products; /* [order][order] about the means */
} scatter;

bool sf_gram_path_serves(const sf_linear_settings *settings, sf_distribution distribution,
                         const sf_design *design, size_t columns, size_t dense)
{
    return sf_is_least_squares(distribution) && sf_linear_needs_descent(settings, distribution) &&
           !sf_gram_is_wide(dense) && columns <= SF_MAX_WORKING_COLUMNS &&
           !sf_working_set_is_sparse(design, 1);
}

sf_gram_path *sf_gram_path_create(sf_glm *glm)
{
    sf_gram_path *self = sf_alloc(1, sizeof *self);
    *self = (sf_gram_path){glm, sf_glm_part_count(glm), glm->columns + 1, NULL};
    self->grams = sf_alloc(self->parts, sizeof(sf_gram *));
    sf_gram_plan plan = sf_terms_gram_plan(glm->terms, glm->grid, true);
    plan.wide = false;
    plan.column = sf_batch_column;
    plan.context = glm;
    for (size_t part = 0; part < self->parts; part++)
        self->grams[part] = sf_gram_create(glm->context, plan);
    return self;
}

void sf_gram_path_destroy(sf_gram_path *self)
{
    if (!self) return;
    for (size_t part = 0; part < self->parts; part++) sf_gram_destroy(self->grams[part]);
    free(self->grams);
    free(self);
}

void sf_gram_path_fold(sf_gram_path *self, const sf_glm_batch *batch, sf_workspace *space)
{
    for (size_t part = 0; part < self->parts; part++) {
        const sf_glm_batch *own = sf_batch_part(self->glm, batch, part, space);
        sf_batch_fold_gram(self->glm, own, own->weights, space, self->grams[part]);
    }
}

void sf_gram_path_merge(sf_gram_path *self)
{
    for (size_t part = 0; part < self->parts; part++) sf_gram_merge(self->grams[part]);
}

static scatter scatter_of_part(const sf_gram_path *self, size_t part)
{
    sf_gram_moments moments = sf_gram_moments_of(self->grams[part]);
    const scatter result = {moments.weight, sf_copy(moments.means, self->order, sizeof(double)),
                            moments.weight > 0 ? sf_gram_local_products(self->grams[part]) : NULL};
    sf_gram_moments_free(&moments);
    return result;
}

static void free_scatter(scatter *of)
{
    free(of->means);
    free(of->products);
}

/* Adds weight·gap·gapᵀ. */
static void add_outer(size_t order, double weight, const double *gap, double *restrict products)
{
    for (size_t i = 0; i < order; i++)
        for (size_t j = 0; j < order; j++) products[i * order + j] += weight * (gap[i] * gap[j]);
}

/* Parts are joined by the formula of Chan, Golub and LeVeque, in which nothing cancels. */
static scatter scatter_of_fit(const sf_gram_path *self, const scatter *parts, size_t fit)
{
    const size_t order = self->order;
    scatter all = {0, sf_alloc(order, sizeof(double)), sf_alloc(order * order, sizeof(double))};
    double *gap = sf_alloc(order, sizeof *gap);
    for (size_t p = 0; p < self->parts; p++) {
        if (!parts[p].products || !sf_glm_is_fitted_to(self->glm, fit, p)) continue;
        const double share = parts[p].weight / (all.weight + parts[p].weight);
        for (size_t i = 0; i < order; i++) {
            gap[i] = parts[p].means[i] - all.means[i];
            all.means[i] += share * gap[i];
        }
        for (size_t i = 0; i < order * order; i++) all.products[i] += parts[p].products[i];
        add_outer(order, share * all.weight, gap, all.products);
        all.weight += parts[p].weight;
    }
    free(gap);
    return all;
}

static sf_fit_moments moments_of(const sf_gram_path *self, const scatter *rows)
{
    sf_fit_moments moments = sf_fit_moments_create(self->glm);
    moments.weight = rows->weight;
    for (size_t i = 0; i < self->order; i++) {
        moments.means[i] = rows->means[i];
        moments.variances[i] = fmax(rows->products[i * self->order + i], 0) / rows->weight;
    }
    sf_fit_moments_clean(self->glm, &moments);
    return moments;
}

/* The mean of the residuals of parameters with an intercept of 0. */
static double mean_residual(const sf_glm *glm, const double *means, const double *parameters)
{
    double residual = means[glm->columns];
    for (size_t c = 0; c < glm->columns; c++)
        residual -= parameters[c] * (means[c] - glm->centres[c]);
    return residual;
}

static double residual_squares(const sf_gram_path *self, const scatter *rows,
                               const double *parameters)
{
    const size_t columns = self->glm->columns;
    double *vector = sf_alloc(2 * self->order, sizeof *vector);
    memcpy(vector, parameters, columns * sizeof *vector);
    vector[columns] = -1;
    const sf_quadratic form = {.count = self->order, .matrix = rows->products};
    const double spread = sf_quadratic_form(&form, vector, vector + self->order);
    const double bias = mean_residual(self->glm, rows->means, parameters) - parameters[columns];
    free(vector);
    return fmax(spread, 0) + rows->weight * bias * bias;
}

/* The normal equations of a fit. The target stands in the place of the intercept, as an unknown
 * that is kept at 0, so its row holds the gradient at the constant model. */
static scatter equations_of(const sf_gram_path *self, const scatter *parts, size_t fit,
                            sf_fit_moments *moments)
{
    const scatter rows = scatter_of_fit(self, parts, fit);
    *moments = moments_of(self, &rows);
    if (!self->glm->settings->intercept)
        add_outer(self->order, rows.weight, rows.means, rows.products);
    return rows;
}

static const double *gradient_of(const sf_gram_path *self, const scatter *equations)
{
    return equations->products + self->glm->columns * self->order;
}

/* False if some solution has not settled. */
static bool solve_fit(const sf_gram_path *self, const scatter *parts, size_t fit, sf_glm_path *path)
{
    const sf_glm *glm = self->glm;
    sf_fit_moments moments;
    scatter equations = equations_of(self, parts, fit, &moments);
    sf_penalty penalty = sf_penalty_create(glm);
    const sf_quadratic quadratic = {
        self->order, equations.products, penalty.l1, penalty.l2, glm->context->kernels, 1, NULL};
    double *unknowns = sf_alloc(self->order, sizeof *unknowns);
    double *slopes = sf_copy(gradient_of(self, &equations), self->order, sizeof *slopes);
    bool has_settled = true;
    for (size_t i = 0; has_settled && i < path->count; i++) {
        sf_penalty_set(&penalty, glm, &moments, path->strengths[path->order[i]]);
        penalty.l1[glm->columns] = INFINITY;
        if (i > 0 || fit != SF_WHOLE_FIT || !sf_glm_path_starts_constant(path))
            has_settled = sf_quadratic_minimise(&quadratic, accuracy, unknowns, slopes).has_settled;
        double *solution = sf_glm_solution(path, fit, path->order[i]);
        memcpy(solution, unknowns, self->order * sizeof *solution);
        if (glm->settings->intercept)
            solution[glm->columns] = mean_residual(glm, moments.means, solution);
    }
    free(slopes);
    free(unknowns);
    sf_penalty_free(&penalty);
    sf_fit_moments_free(&moments);
    free_scatter(&equations);
    return has_settled;
}

static sf_status start_path(const sf_gram_path *self, const scatter *parts, int64_t rows,
                            sf_glm_path *path, double *constant, sf_error *error)
{
    sf_glm *glm = self->glm;
    sf_fit_moments moments;
    scatter equations = equations_of(self, parts, SF_WHOLE_FIT, &moments);
    sf_fit_moments_check(glm, &moments, error);
    sf_glm_set_centres(glm, moments.means);
    sf_constant_model(glm, &moments, constant);
    if (glm->settings->lambda.is_automatic)
        sf_glm_path_spread(path, &moments, gradient_of(self, &equations), rows);
    sf_fit_moments_free(&moments);
    free_scatter(&equations);
    return error->status;
}

/* Other ranks may have kernels that round differently, so all take the first one's answer. */
static sf_status solve_fits(const sf_gram_path *self, const scatter *parts, sf_glm_path *path,
                            sf_error *error)
{
    const sf_team *team = self->glm->context->team;
    const size_t fits = sf_glm_fit_count(self->glm);
    bool has_settled = true;
#pragma omp parallel for num_threads(team->threads) schedule(dynamic) reduction(&& : has_settled)
    for (size_t fit = 0; fit < fits; fit++)
        has_settled = solve_fit(self, parts, fit, path) && has_settled;
    sf_team_broadcast(team, path->solutions, fits * path->count * self->order * sizeof(double));
    if (!has_settled) sf_refuse_divergence(self->glm->distribution, true, error);
    return sf_team_agree(team, error);
}

static void score_fit(const sf_gram_path *self, const scatter *rows, const sf_glm_path *path,
                      size_t fit, double *deviances)
{
#pragma omp parallel for num_threads(self->glm->context->team->threads) schedule(dynamic)
    for (size_t i = 0; i < path->count; i++)
        deviances[i] = residual_squares(self, rows, sf_glm_solution(path, fit, i));
}

static void score_fits(const sf_gram_path *self, const scatter *parts, sf_glm_path *path,
                       sf_choice *choice)
{
    for (size_t fit = 1; fit < sf_glm_fit_count(self->glm); fit++) {
        const scatter *scored = &parts[sf_fold_scored_part(self->glm->folds, fit - 1)];
        score_fit(self, scored, path, fit, path->deviances);
        sf_choice_set(choice, fit - 1, scored->weight, path->deviances);
    }
    scatter all = scatter_of_fit(self, parts, SF_WHOLE_FIT);
    score_fit(self, &all, path, SF_WHOLE_FIT, path->deviances);
    for (size_t i = 0; i < path->count; i++) path->steps[i] = 1;
    free_scatter(&all);
}

sf_status sf_gram_path_solve(sf_gram_path *self, int64_t rows, sf_glm_path *path, sf_choice *choice,
                             double *constant, sf_error *error)
{
    scatter *parts = sf_alloc(self->parts, sizeof *parts);
    for (size_t part = 0; !error->status && part < self->parts; part++) {
        parts[part] = scatter_of_part(self, part);
        sf_glm_check_part(self->glm, parts[part].weight, error);
    }
    if (!error->status) start_path(self, parts, rows, path, constant, error);
    if (!error->status) solve_fits(self, parts, path, error);
    if (!error->status) score_fits(self, parts, path, choice);
    for (size_t part = 0; part < self->parts; part++) free_scatter(&parts[part]);
    free(parts);
    return error->status;
}

void sf_gram_path_save(const sf_gram_path *self, sf_record *state)
{
    for (size_t part = 0; part < self->parts; part++)
        sf_gram_save(self->grams[part], sf_record_group(state, sf_numbered(part).text));
}

sf_status sf_gram_path_restore(sf_gram_path *self, const sf_record *state, sf_error *error)
{
    for (size_t part = 0; !error->status && part < self->parts; part++)
        sf_gram_absorb(self->grams[part], sf_record_find(state, sf_numbered(part).text),
                       self->order, NULL, error);
    return error->status;
}
