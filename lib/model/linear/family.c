#include "model/linear/family.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/text.h"
#include "kernels/links.h"
#include "table/table.h"

enum {
    NUMBER_LINKS = 1 << SF_LINK_IDENTITY | 1 << SF_LINK_LOG | 1 << SF_LINK_INVERSE,
    SHARE_LINKS = 1 << SF_LINK_LOGIT | 1 << SF_LINK_PROBIT | 1 << SF_LINK_CLOGLOG |
                  1 << SF_LINK_LOG | 1 << SF_LINK_IDENTITY
};

/* clang-format off */
static const struct {
    const char *name;
    sf_variance variance;
    sf_link usual_link;
    unsigned links; /* a bit for each that it takes */
    bool has_scale;
} families[SF_FAMILY_COUNT] = {
    {"gaussian",          SF_VARIANCE_CONSTANT,          SF_LINK_IDENTITY, NUMBER_LINKS, true},
    {"binomial",          SF_VARIANCE_BINOMIAL,          SF_LINK_LOGIT,    SHARE_LINKS,  false},
    {"multinomial",       SF_VARIANCE_BINOMIAL,          SF_LINK_LOGIT,    1 << SF_LINK_LOGIT,
     false},
    {"poisson",           SF_VARIANCE_POISSON,           SF_LINK_LOG,      NUMBER_LINKS, false},
    {"negative_binomial", SF_VARIANCE_NEGATIVE_BINOMIAL, SF_LINK_LOG,      NUMBER_LINKS, false},
    {"gamma",             SF_VARIANCE_GAMMA,             SF_LINK_LOG,      NUMBER_LINKS, true},
    {"tweedie",           SF_VARIANCE_POWER,             SF_LINK_LOG,      NUMBER_LINKS, true},
};
/* clang-format on */

/* A row's own curvature may be 0 or negative, which no Gram matrix takes. The expected one would
 * not do in its place: where a model fits badly, steps that take it overshoot for ever. */
static const double least_curvature_share = 1.0 / 16;

const char *sf_family_name(size_t index)
{
    return index < SF_FAMILY_COUNT ? families[index].name : NULL;
}

const char *sf_link_name(size_t index)
{
    static const char *const names[SF_LINK_COUNT] = {"identity", "logit",   "log",
                                                     "probit",   "cloglog", "inverse"};
    return index < SF_LINK_COUNT ? names[index] : NULL;
}

sf_link sf_family_usual_link(sf_family family)
{
    return families[family].usual_link;
}

bool sf_family_has_scale(sf_family family)
{
    return families[family].has_scale;
}

sf_status sf_distribution_check(sf_distribution distribution, sf_error *error)
{
    const unsigned links = families[distribution.family].links;
    if (links >> distribution.link & 1) return SF_OK;
    sf_strings names = {0};
    for (size_t link = 0; link < SF_LINK_COUNT; link++)
        if (links >> link & 1) sf_strings_add(&names, sf_link_name(link));
    char *listed = sf_strings_join(&names, SF_LINK_COUNT);
    sf_fail(error, SF_INVALID,
            "[linear] link is %s, and the family %s takes %s; set another link or family",
            sf_link_name(distribution.link), sf_family_name(distribution.family), listed);
    free(listed);
    sf_strings_clear(&names);
    return error->status;
}

/* The general formulas have poles where they meet a simpler variance. */
static sf_variance variance_of(sf_distribution distribution)
{
    const sf_variance variance = families[distribution.family].variance;
    if (variance == SF_VARIANCE_NEGATIVE_BINOMIAL && distribution.parameter == 0)
        return SF_VARIANCE_POISSON;
    if (variance != SF_VARIANCE_POWER) return variance;
    return distribution.parameter == 1   ? SF_VARIANCE_POISSON
           : distribution.parameter == 2 ? SF_VARIANCE_GAMMA
                                         : variance;
}

double sf_link_mean(sf_link link, double margin)
{
    if (isnan(margin)) return NAN;
    return link == SF_LINK_LOG ? exp(margin) : sf_link_inverse(link, margin).mean;
}

/* By bisection, since it is needed once for a fit. */
static double normal_quantile(double probability)
{
    if (!(probability > 0 && probability < 1)) return NAN;
    double z = 0;
    for (int halvings = 0; halvings < 60; halvings++)
        z += ldexp(sf_probit_inverse(z).mean < probability ? 16 : -16, -halvings);
    return z;
}

double sf_link_margin(sf_link link, double mean)
{
    switch (link) {
    case SF_LINK_LOGIT: return log(mean / (1 - mean));
    case SF_LINK_LOG: return log(mean);
    case SF_LINK_PROBIT: return normal_quantile(mean);
    case SF_LINK_CLOGLOG: return log(-log1p(-mean));
    case SF_LINK_INVERSE: return 1 / mean;
    default: return mean;
    }
}

typedef struct {
    double lowest, highest;
    const char *words;
} target_range;

static target_range range_of(sf_distribution distribution)
{
    const sf_family family = distribution.family;
    if (family == SF_GAUSSIAN || family == SF_MULTINOMIAL)
        return (target_range){-INFINITY, INFINITY, "any number"};
    if (family == SF_BINOMIAL)
        return (target_range){0, 1,
                              "0, 1 and shares between them, or a target that is listed under "
                              "[input] categorical"};
    if (family == SF_GAMMA || (family == SF_TWEEDIE && distribution.parameter >= 2))
        return (target_range){DBL_MIN, INFINITY, "numbers above 0"};
    return (target_range){0, INFINITY, "no negative numbers"};
}

sf_status sf_targets_check(sf_distribution distribution, const double *targets,
                           const double *weights, size_t count, size_t *row, sf_error *error)
{
    const target_range range = range_of(distribution);
    for (size_t r = 0; r < count; r++) {
        if ((targets[r] >= range.lowest && targets[r] <= range.highest) || weights[r] == 0)
            continue;
        *row = r;
        return sf_fail(error, SF_INVALID,
                       "the target is %g, and the family %s takes %s; correct it, list it under "
                       "[input] missing, or choose another family",
                       targets[r], sf_family_name(distribution.family), range.words);
    }
    return SF_OK;
}

sf_status sf_target_mean_check(sf_distribution distribution, const char *name, double mean,
                               sf_error *error)
{
    const target_range range = range_of(distribution);
    if (mean <= range.lowest || mean >= range.highest)
        return sf_fail(error, SF_INVALID,
                       "the target '%s' is the same in every training row, and the family %s "
                       "needs %s",
                       name, sf_family_name(distribution.family),
                       distribution.family == SF_BINOMIAL ? "two classes" : "values above 0");
    if (isfinite(sf_link_margin(distribution.link, mean))) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "the mean of the target '%s' is %g, which the link %s cannot give; choose "
                   "another link",
                   name, mean, sf_link_name(distribution.link));
}

/* The two are the same under a family's canonical link. */
bool sf_curvatures_differ(sf_distribution distribution)
{
    switch (variance_of(distribution)) {
    case SF_VARIANCE_CONSTANT: return distribution.link != SF_LINK_IDENTITY;
    case SF_VARIANCE_BINOMIAL: return distribution.link != SF_LINK_LOGIT;
    case SF_VARIANCE_POISSON: return distribution.link != SF_LINK_LOG;
    case SF_VARIANCE_GAMMA: return distribution.link != SF_LINK_INVERSE;
    default: return true;
    }
}

/* Whether a link that is not the canonical one keeps the log-likelihood concave in the margin. */
static bool is_concave(sf_distribution distribution)
{
    const sf_link link = distribution.link;
    switch (variance_of(distribution)) {
    case SF_VARIANCE_BINOMIAL: return link == SF_LINK_PROBIT || link == SF_LINK_CLOGLOG;
    case SF_VARIANCE_NEGATIVE_BINOMIAL:
    case SF_VARIANCE_GAMMA: return link == SF_LINK_LOG;
    case SF_VARIANCE_POWER: return link == SF_LINK_LOG && distribution.parameter < 2;
    default: return false;
    }
}

double sf_distribution_weigh(sf_distribution distribution, sf_curvature curvature,
                             const sf_kernels *kernels, const sf_family_rows *rows)
{
    const bool is_observed =
        curvature == SF_QUICKEST_CURVATURE && sf_curvatures_differ(distribution);
    const sf_family_form form = {distribution.link, variance_of(distribution),
                                 distribution.parameter, is_observed,
                                 is_concave(distribution) ? 0 : least_curvature_share};
    return kernels->weigh_margins(form, rows);
}

/* Sets the means, and adds to `totals` the sums of the odds against each row's likeliest class. The
 * scores keep the logarithms of those odds. */
static void take_probabilities(size_t classes, const sf_kernels *kernels,
                               const sf_family_rows *rows, double *restrict totals)
{
    const size_t count = rows->padded;
    double highest[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < count; r++) highest[r] = -INFINITY;
    for (size_t k = 0; k < classes; k++)
        for (size_t r = 0; r < count; r++)
            highest[r] = sf_at_least(rows->margins[k * count + r], highest[r]);
    for (size_t k = 0; k < classes; k++) {
        double *excess = rows->scores + k * count, *odds = rows->means + k * count;
        for (size_t r = 0; r < count; r++) excess[r] = rows->margins[k * count + r] - highest[r];
        kernels->elementwise(SF_OP_EXP, excess, excess, excess, count, odds);
        for (size_t r = 0; r < count; r++) totals[r] += odds[r];
    }
    for (size_t k = 0; k < classes; k++)
        for (size_t r = 0; r < count; r++) rows->means[k * count + r] /= totals[r];
}

double sf_multinomial_weigh(size_t classes, const sf_kernels *kernels, const sf_family_rows *rows)
{
    const size_t count = rows->padded;
    double totals[SF_MAX_TILE_ROWS] = {0}, logarithms[SF_MAX_TILE_ROWS], deviance = 0;
    take_probabilities(classes, kernels, rows, totals);
    kernels->elementwise(SF_OP_LOG, totals, totals, totals, count, logarithms);
    const double *weights = rows->weights, *targets = rows->targets;
    for (size_t r = 0; r < count; r++) {
        const double own = rows->scores[(size_t)targets[r] * count + r];
        if (weights[r] > 0) deviance += 2 * weights[r] * (logarithms[r] - own);
    }
    /* The own class's score is the others' sum, since 1 − p would cancel. */
    double others[SF_MAX_TILE_ROWS] = {0};
    for (size_t k = 0; k < classes; k++) {
        const double *means = rows->means + k * count, class = (double)k;
        double *scores = rows->scores + k * count;
#pragma omp simd
        for (size_t r = 0; r < count; r++) {
            const double score = -weights[r] * means[r];
            scores[r] = (weights[r] > 0) & (targets[r] != class) ? score : 0;
            others[r] -= scores[r];
        }
    }
    for (size_t r = 0; r < count; r++) rows->scores[(size_t)targets[r] * count + r] = others[r];
    return deviance;
}

double sf_pearson_statistic(const sf_family_rows *rows)
{
    double sum = 0;
    for (size_t r = 0; r < rows->padded; r++)
        if (rows->curvatures[r] > 0)
            sum += rows->scores[r] * (rows->scores[r] / rows->curvatures[r]);
    return sum;
}
