/* Sweeps all fixed effects out of each column of the rows, by weighted least squares.
 *
 * With the lead's effects eliminated, those of the shared levels solve a semidefinite system. All
 * columns go through it together, by conjugate gradients with the levels' weights for a
 * preconditioner. Sums by level are integers, so they have the same bits on any layout.
 *
 * For new weights: `weigh`, `begin`, and `advance` until it is done. Functions are collective
 * unless they say otherwise. */
#ifndef SF_LINEAR_ABSORB_SWEEP_H
#define SF_LINEAR_ABSORB_SWEEP_H

#include "linear/absorb/within.h"

typedef struct {
    sf_within within;     /* the columns less the effects that have been found so far */
    const double *floors; /* [width] a column whose square is no greater is explained */
    double *products;     /* [width][width] of those columns, once it is done; and else null */

    sf_record *data; /* owns the arrays from here to `counters`, so that they are saved as one */
    double *effects; /* [shared][width], like the next two, which are in units of `scales` */
    double *residuals, *directions;
    double *residual_squares; /* [width] 0 for a column that has converged */
    double *squares;          /* [width] of the columns, when this round began */
    struct sf_sweep_counters {
        double round, since_begin, steps, is_rough;
    } * counters;

    double *scales;  /* [shared] 1/√weight, or 0 */
    double *trial;   /* [shared][width] */
    sf_summary sums; /* [shared][width] */
} sf_sweep;

/* Not collective. The arrays outlive it. */
sf_sweep sf_sweep_create(const sf_effect_rows *rows, const double *weights, const double *floors);
void sf_sweep_free(sf_sweep *sweep); /* accepts {0} */

/* Not collective. */
double sf_sweep_bytes(size_t shared, size_t runs, size_t width, size_t threads);

/* After the weights have changed. `level_rows` is [shared]. */
void sf_sweep_weigh(sf_sweep *sweep, const int64_t *level_rows);

/* Starts from the effects that it has, but for those of the last column. A rough sweep finds only
 * half the digits. */
void sf_sweep_begin(sf_sweep *sweep, bool is_rough);

/* Takes a few steps. Refuses a design for which they do not converge. */
sf_status sf_sweep_advance(sf_sweep *sweep, sf_error *error);

#endif
