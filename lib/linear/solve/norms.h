/* Estimates of norms, for the condition of a design. */
#ifndef SF_LINEAR_SOLVE_NORMS_H
#define SF_LINEAR_SOLVE_NORMS_H

#include "linear/algebra/power_iteration.h"
#include "linear/solve/elimination.h"

/* Not collective. ‖X‖₂ from below, for the chosen among `count` columns, each with its penalty and
 * brought to unit length. The products are scaled to that length already, but for the penalties. */
double sf_design_norm(const sf_products *products, size_t count, const bool *chosen,
                      const double *penalties);

/* Collective. Likewise ‖X⁺‖₂, where `solve` solves the normal equations in place. */
double sf_design_inverse_norm(sf_operator *solve, const void *context, size_t count,
                              const double *penalties);

/* An sf_operator for an sf_elimination. */
void sf_solve_by_elimination(const void *elimination, double *vector);

#endif
