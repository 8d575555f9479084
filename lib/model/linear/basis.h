/* Functions of one numeric column that a linear model takes as its columns: natural cubic splines
 * as R's `ns` gives them, and orthonormal polynomials as R's `poly` does. They use only arithmetic
 * and square roots, so they have the same bits on every CPU. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_BASIS_H
#define SF_MODEL_LINEAR_BASIS_H

#include "store/record.h"

typedef enum { SF_NO_BASIS, SF_SPLINE, SF_POLYNOMIAL, SF_BASIS_KINDS } sf_basis_kind;

typedef struct {
    const char *name, *size_name;
    size_t largest_size;
} sf_basis_type;

extern const sf_basis_type sf_basis_types[SF_BASIS_KINDS];

typedef struct {
    sf_basis_kind kind;
    size_t feature, size;
    size_t used; /* of its `size` functions; tied knots leave the others 0 */

    /* [size + 1] Rising. A spline has `used` + 1, and a polynomial the two ends of its range. */
    double *knots;
    size_t knot_count; /* 0 until they are set */

    /* [size + 1] Of a polynomial: q₀ = 1 / norms[0], and
     * norms[k + 1]·qₖ₊₁ = (x − centres[k])·qₖ − norms[k]·qₖ₋₁. */
    double *centres, *norms;

    double *cubics; /* [used][knot_count + 1][4] of a spline: see sf_basis_set_knots */
} sf_basis;

sf_basis sf_basis_create(sf_basis_kind kind, size_t feature, size_t size);
void sf_basis_free(sf_basis *basis);

/* Takes from 2 to `size` + 1 knots that rise strictly. */
void sf_basis_set_knots(sf_basis *basis, const double *knots, size_t count);

/* Sets `values`, [count], to function number `index` at `x`. `count` is at most a tile's rows. */
void sf_basis_evaluate(const sf_basis *basis, size_t index, const double *x, size_t count,
                       double *values);

/* Likewise norms[degree]·q for that degree, which needs only the centres and norms below it. */
void sf_basis_next_polynomial(const sf_basis *basis, size_t degree, const double *x, size_t count,
                              double *values);

/* "spline(age, 5)", for the caller to free. */
char *sf_basis_name(const sf_basis *basis, const char *column);

void sf_basis_save(const sf_basis *basis, sf_record *group);
sf_status sf_basis_restore(sf_basis *basis, const sf_record *group, sf_error *error);

#endif
