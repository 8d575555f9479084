/* How far a solution from a Gram matrix can be trusted, for a whole table and for one group alike.
 * A growth is the factor by which something magnifies the rounding of a double. Not collective. */
#ifndef SF_LINEAR_ACCURACY_H
#define SF_LINEAR_ACCURACY_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* Where the rows are gone, a solution is taken as it is down to so many digits. */
enum { SF_FEWEST_DIGITS = 6 };

/* What summing and factoring may add to a column, relative to its length. */
#define SF_SOLVER_NOISE 1e-13

/* The length of a column's error, if each stored value is off by a few units in its last place.
 * `square` is its weighted sum of squares about zero. */
static inline double sf_stored_noise(double epsilon, double square)
{
    return 4 * epsilon * sqrt(square);
}

static inline double sf_digits_of(double growth)
{
    return fmax(-log10(fmax(growth, 1) * DBL_EPSILON), 0);
}

/* Whether the coefficients, or the residual, deserve another pass over the rows. */
static inline bool sf_is_rough(double growth, double residual_growth)
{
    return growth > 1e4 || residual_growth > 1e6;
}

#endif
