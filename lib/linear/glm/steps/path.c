#include "linear/glm/steps/path.h"

#include <stdlib.h>

#include "core/elementary.h"
#include "core/memory.h"

/* These are glmnet's: the least l1_ratio that the first lambda is reckoned with, and the share of
 * it at which the path ends, with more rows than columns and with fewer. */
static const double least_ratio = 1e-3, tall_end = 1e-4, wide_end = 1e-2;

sf_glm_path sf_glm_path_create(const sf_glm *glm)
{
    const sf_numbers *given = sf_linear_penalties(glm->settings);
    const size_t count = sf_linear_penalty_count(glm->settings);
    sf_glm_path path = {.glm = glm,
                        .count = count,
                        .order = sf_alloc(count, sizeof(size_t)),
                        .data = sf_record_create()};
    path.strengths = sf_record_doubles(path.data, "strengths", count);
    path.solutions =
        sf_record_doubles(path.data, "solutions", sf_glm_fit_count(glm) * count * glm->parameters);
    path.deviances = sf_record_doubles(path.data, "deviances", count);
    path.alphas = sf_record_doubles(path.data, "alphas", count);
    path.steps = sf_record_doubles(path.data, "steps", count);
    for (size_t i = 0; i < given->count; i++) path.strengths[i] = given->items[i];
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && path.strengths[path.order[place - 1]] < path.strengths[i]; place--)
            path.order[place] = path.order[place - 1];
        path.order[place] = i;
    }
    return path;
}

void sf_glm_path_free(sf_glm_path *path)
{
    free(path->order);
    sf_record_destroy(path->data);
}

/* The unit in which a coefficient is penalised. */
static double scale_of(const sf_glm *glm, const sf_fit_moments *moments, size_t column)
{
    return glm->settings->standardize ? sqrt(moments->variances[column]) : 1;
}

void sf_glm_path_spread(sf_glm_path *path, const sf_fit_moments *moments, const double *gradient,
                        int64_t rows)
{
    const sf_glm *glm = path->glm;
    double greatest = 0;
    for (size_t k = 0; k < glm->outputs; k++)
        for (size_t c = 0; c < glm->columns; c++)
            if (moments->variances[c] > 0)
                greatest = fmax(greatest, fabs(gradient[k * (glm->columns + 1) + c]) /
                                              scale_of(glm, moments, c));
    const double first = greatest / moments->weight / fmax(glm->settings->l1_ratio, least_ratio);
    const double fall = sf_logarithm(rows < (int64_t)glm->columns ? wide_end : tall_end);
    for (size_t i = 0; i < path->count; i++)
        path->strengths[i] = first * sf_exp(fall * (double)i / (double)(path->count - 1));
}

bool sf_glm_path_starts_constant(const sf_glm_path *path)
{
    const sf_linear_settings *settings = path->glm->settings;
    return settings->lambda.is_automatic && settings->l1_ratio >= least_ratio;
}

sf_penalty sf_penalty_create(const sf_glm *glm)
{
    return (sf_penalty){sf_alloc(glm->parameters, sizeof(double)),
                        sf_alloc(glm->parameters, sizeof(double))};
}

void sf_penalty_free(sf_penalty *penalty)
{
    free(penalty->l1);
    free(penalty->l2);
}

/* glmnet solves least squares for a target that is scaled to a variance of 1, and scales lambda
 * with it. That leaves the lasso as it is, and divides the ridge by this. */
static double target_scale(const sf_glm *glm, const sf_fit_moments *moments)
{
    if (!sf_is_least_squares(glm->distribution)) return 1;
    const size_t response = glm->columns + SF_MOMENT_OF_RESPONSE;
    const double mean = glm->settings->intercept ? 0 : moments->means[response];
    const double scale = sqrt(moments->variances[response] + mean * mean);
    return scale > 0 ? scale : 1;
}

static bool is_left_out(const sf_glm *glm, const sf_fit_moments *moments, size_t column)
{
    const int64_t role = glm->terms->roles[column];
    if (role == SF_UNSEEN || (role == SF_REFERENCE && !sf_linear_is_penalised(glm->settings)))
        return true;
    return moments->variances[column] == 0 &&
           (glm->settings->intercept || sf_linear_has_lambda(glm->settings));
}

/* The first class of a multinomial is the reference for the intercepts, and without a penalty for
 * the coefficients too. */
void sf_penalty_set(sf_penalty *penalty, const sf_glm *glm, const sf_fit_moments *moments,
                    double strength)
{
    const sf_linear_settings *settings = glm->settings;
    double l1 = 0, l2 = strength;
    if (sf_linear_has_lambda(settings)) {
        l1 = moments->weight * strength * settings->l1_ratio;
        l2 = moments->weight * strength * (1 - settings->l1_ratio) / target_scale(glm, moments);
    }
    for (size_t k = 0, i = 0; k < glm->outputs; k++, i++) {
        const bool is_reference = glm->outputs > 1 && k == 0;
        const bool is_zero = is_reference && !sf_linear_is_penalised(settings);
        for (size_t c = 0; c < glm->columns; c++, i++) {
            const double scale = scale_of(glm, moments, c);
            penalty->l1[i] = is_zero || is_left_out(glm, moments, c) ? INFINITY : l1 * scale;
            penalty->l2[i] = l2 * scale * scale;
        }
        penalty->l1[i] = settings->intercept && !is_reference ? 0 : INFINITY;
    }
}

double sf_penalty_value(const sf_penalty *penalty, const double *parameters, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double size = fabs(parameters[i]);
        if (isfinite(penalty->l1[i])) sum += size * (penalty->l1[i] + penalty->l2[i] * size / 2);
    }
    return sum;
}
