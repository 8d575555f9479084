/* The rows' margins under a model with fixed effects, and what the family makes of them. Functions
 * are collective unless they say otherwise. */
#ifndef SF_LINEAR_ABSORB_MARGINS_H
#define SF_LINEAR_ABSORB_MARGINS_H

#include "linear/absorb/rows.h"

/* Weighted sums over the rows that are left. */
typedef struct {
    double weight;
    double constant;    /* the margin of the model that has nothing else, but for the offset */
    double log_weights; /* unweighted */
    double saturated;   /* Poisson's log-likelihood at means that are the targets */
    double *centres;    /* [column_count] the columns' means */
    double *squares;    /* [column_count] their mean squares about 0 */
} sf_effect_moments;

/* Also takes the centres out of the columns. The caller frees the two arrays. */
sf_effect_moments sf_centre_columns(const sf_effect_rows *rows, sf_distribution distribution);

typedef struct {
    const sf_effect_rows *rows;
    sf_distribution distribution;
    double *margins; /* [count] without the offset */
    double *weights; /* [count] the working weights */
} sf_margins;

/* Not collective. */
sf_margins sf_margins_create(const sf_effect_rows *rows, sf_distribution distribution);
void sf_margins_free(sf_margins *margins); /* accepts {0} */

/* Which margins the rows are to get. */
typedef struct {
    /* [sets.total + column_count] An effect for each level, and then the coefficients. */
    const double *parameters;

    /* Without those: one margin for all rows; or, to start a Poisson fit, means near the targets.
     */
    double constant;
    bool is_seed;
} sf_effect_point;

typedef struct {
    double deviance, squares; /* the second is of the residuals; both may be infinite */
    double information;       /* the sum of the working weights */

    /* Of the way from the margins before: its square under the new working weights, and the
     * greatest move of a row whose target is not 0, and of one whose target is. */
    double decrement, move, zero_move;
} sf_effect_measures;

/* Sets the margins and the working weights. Each row's working target is then the change of its
 * margin that Newton's method asks for; after a seed, it is the whole margin. */
sf_effect_measures sf_margins_move(const sf_margins *margins, sf_effect_point point);

#endif
