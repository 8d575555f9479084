/* Least squares from one group's moments, by an LDLᵀ factorisation with twice a double's precision.
 * That loses no more digits than a QR factorisation of the rows. A solver belongs to one thread,
 * and allocates nothing after it is created. Nothing here is collective. */
#ifndef SF_LINEAR_GROUPED_SOLVER_H
#define SF_LINEAR_GROUPED_SOLVER_H

#include "linear/frame.h"
#include "linear/grouped/moments.h"

/* F design columns, and then T targets. */
typedef struct {
    size_t columns, targets;
    bool intercept;

    /* Set by `take`. */
    const sf_comoments *moments;
    sf_linear_terms terms; /* with roles of its own, for this group */
    size_t culprit;        /* the column behind a reason, or SF_NOT_FOUND */

    /* Set by `solve`. If that fails, the intercepts and the residuals are NaN. */
    double *coefficients; /* [T][F]; NaN for a level that the group lacks */
    double *intercepts;   /* [T] */
    double *residuals;    /* [T] Σw·(y − ŷ)² */
    double *explained;    /* [T] βᵀ·(XᵀWX + penalties)·β, with the intercept */
    double *inverse; /* [F + 1] that matrix's diagonal, the intercept's last; 0 if not fitted */
    size_t rank;
    double freedom; /* the effective number of coefficients */
    double condition;
    double growth, residual_growth; /* see linear/accuracy.h */
    bool has_constant;              /* an intercept, or columns that do its work */

    struct sf_solver_space *space;
} sf_group_solver;

/* The frame outlives it. */
sf_group_solver sf_group_solver_create(const sf_frame *frame);
void sf_group_solver_free(sf_group_solver *solver); /* accepts {0} */
double sf_group_solver_bytes(size_t order);

/* Turns to a group, whose moments must stay as they are. */
void sf_group_solver_take(sf_group_solver *solver, const sf_comoments *moments);

/* Fills `penalties`, [F], for a ridge, and returns them; or null for the ridge 0. */
const double *sf_group_penalties(const sf_group_solver *solver, double ridge, bool standardize,
                                 double *penalties);

/* `penalties` may be null. With `base`, [F], they act on base + β. */
sf_reason sf_group_solve(sf_group_solver *solver, const double *penalties, const double *base);

/* After `solve`: fills `inverse`, [F][F], with that of the matrix, and 0 where a column is not
 * fitted. With an intercept the matrix is that of the centred columns. */
void sf_group_invert(const sf_group_solver *solver, double *inverse);

/* A column's weighted sum of squares about its mean, or about zero. */
double sf_group_total_square(const sf_group_solver *solver, size_t column, bool centred);

#endif
