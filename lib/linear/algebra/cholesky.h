/* A Cholesky factor in one rank's memory, whose bits do not depend on the number of threads.
 * Nothing here is collective.
 *
 * The matrix has a unit diagonal, and begins with `lead` columns that are orthogonal to each other,
 * as the levels of one column are. They take no memory among themselves, and no time. A column
 * whose pivot is too small is skipped: the factor is then that of the matrix without it. */
#ifndef SF_LINEAR_ALGEBRA_CHOLESKY_H
#define SF_LINEAR_ALGEBRA_CHOLESKY_H

#include "kernels/kernels.h"

typedef struct {
    const sf_kernels *kernels;
    size_t threads;
    size_t order, lead;

    /* The rows after the lead, SF_PANEL at a time. Each such panel holds its columns up to the
     * diagonal, as [columns][SF_PANEL]. */
    size_t panel_count;
    double *entries;
    void *memory;     /* which they lie in */
    double *inverses; /* [panel_count·SF_PANEL] of their diagonal; 0 for a column that is skipped */
} sf_cholesky;

/* Of the identity matrix. */
sf_cholesky sf_cholesky_create(const sf_kernels *kernels, size_t threads, size_t order,
                               size_t lead);
void sf_cholesky_free(sf_cholesky *self); /* accepts {0} */
double sf_cholesky_bytes(size_t threads, size_t order, size_t lead);

static inline double *sf_cholesky_panel(const sf_cholesky *self, size_t panel)
{
    return self->entries + SF_PANEL * panel * (self->lead + SF_PANEL * (panel + 1) / 2);
}

/* Before it is factored, the matrix's own entry. `row` is after both `column` and the lead. */
static inline double *sf_cholesky_entry(const sf_cholesky *self, size_t row, size_t column)
{
    const size_t own = row - self->lead;
    return sf_cholesky_panel(self, own / SF_PANEL) + column * SF_PANEL + own % SF_PANEL;
}

/* Skips a column whose squared distance from the span of those before it is not above its entry in
 * `floors`, [order]. */
void sf_cholesky_factor(sf_cholesky *self, const double *floors);

static inline bool sf_cholesky_skips(const sf_cholesky *self, size_t column)
{
    return column >= self->lead && self->inverses[column - self->lead] == 0;
}

/* Solves for `sides`, [count][order], in place. Skipped columns get 0. */
void sf_cholesky_solve(const sf_cholesky *self, double *sides, size_t count);

/* Sets `vectors`, [count][order], to each of some skipped columns less its fit by earlier ones. */
void sf_cholesky_null_vectors(const sf_cholesky *self, const size_t *columns, size_t count,
                              double *vectors);

/* Sets `diagonal`, [order], to that of the inverse; 0 for skipped columns. */
void sf_cholesky_inverse_diagonal(const sf_cholesky *self, double *diagonal);

#endif
