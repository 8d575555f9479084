/* The families and links of generalised linear models. A new family is a row of the table, and a
 * variance in kernels/links.h. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_FAMILY_H
#define SF_MODEL_LINEAR_FAMILY_H

#include "kernels/kernels.h"

typedef enum {
    SF_GAUSSIAN,
    SF_BINOMIAL,
    SF_MULTINOMIAL,
    SF_POISSON,
    SF_NEGATIVE_BINOMIAL,
    SF_GAMMA,
    SF_TWEEDIE,
    SF_FAMILY_COUNT
} sf_family;

enum { SF_MOST_TWEEDIE_POWER = 10 };

typedef struct {
    sf_family family;
    sf_link link;
    double parameter; /* Tweedie's power; the negative binomial's α, where 0 is Poisson */
} sf_distribution;

/* The name at `index`, or null past the last. */
const char *sf_family_name(size_t index);
const char *sf_link_name(size_t index);

sf_link sf_family_usual_link(sf_family family);

/* Refuses a link that the family does not take. */
sf_status sf_distribution_check(sf_distribution distribution, sf_error *error);

static inline bool sf_family_has_classes(sf_family family)
{
    return family == SF_BINOMIAL || family == SF_MULTINOMIAL;
}

static inline bool sf_is_least_squares(sf_distribution distribution)
{
    return distribution.family == SF_GAUSSIAN && distribution.link == SF_LINK_IDENTITY;
}

/* Whether the variance has a factor that Pearson's statistic estimates. Otherwise it is 1. */
bool sf_family_has_scale(sf_family family);

/* Whether margins are in the target's units, or their inverse. */
static inline bool sf_link_has_units(sf_link link)
{
    return link == SF_LINK_IDENTITY || link == SF_LINK_INVERSE;
}

/* The mean at a margin, and the margin at a mean. The second is not finite if there is none. */
double sf_link_mean(sf_link link, double margin);
double sf_link_margin(sf_link link, double mean);

/* Refuses the first of `count` targets that has a weight and that the family does not take, and
 * sets `*row` to its index. */
sf_status sf_targets_check(sf_distribution distribution, const double *targets,
                           const double *weights, size_t count, size_t *row, sf_error *error);

/* Refuses a target whose weighted mean leaves no model to fit. `name` is its column's. */
sf_status sf_target_mean_check(sf_distribution distribution, const char *name, double mean,
                               sf_error *error);

/* Which second derivative a row's working weight is. */
typedef enum {
    SF_QUICKEST_CURVATURE, /* its own, but kept above 0, for Newton's steps */
    SF_EXPECTED_CURVATURE  /* Fisher's information, for standard errors */
} sf_curvature;

/* Whether those two differ. */
bool sf_curvatures_differ(sf_distribution distribution);

/* Not for the multinomial. Fills the results of `rows`, and returns their weighted deviance. That
 * is not finite if some margin gives a mean that the family does not have. */
double sf_distribution_weigh(sf_distribution distribution, sf_curvature curvature,
                             const sf_kernels *kernels, const sf_family_rows *rows);

/* The same for the multinomial, whose targets are the numbers of classes. Margins, means and scores
 * are [classes][padded], and there are no curvatures. */
double sf_multinomial_weigh(size_t classes, const sf_kernels *kernels, const sf_family_rows *rows);

/* Pearson's statistic, of rows that were weighed with the expected curvature. */
double sf_pearson_statistic(const sf_family_rows *rows);

#endif
