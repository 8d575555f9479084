/* The shortest of the solutions that differ by a null vector. Not collective. */
#ifndef SF_LINEAR_SOLVE_LEAST_NORM_H
#define SF_LINEAR_SOLVE_LEAST_NORM_H

#include "stage/stage.h"

/* Takes from `solutions`, [solution_count][length], their parts in the span of `vectors`,
 * [count][length]. Those are independent, and their zeros cost no time. */
void sf_project_out(const sf_context *context, const double *vectors, size_t count, size_t length,
                    double *solutions, size_t solution_count);

#endif
