/* Sums the products of a run of one group's rows with the vector kernels, and adds them to the
 * group's short sums at once. A run belongs to one thread. Nothing here is collective. */
#ifndef SF_LINEAR_GROUPED_RUNS_H
#define SF_LINEAR_GROUPED_RUNS_H

#include "kernels/kernels.h"

typedef struct sf_run sf_run;

/* For rows of `order` columns. */
sf_run *sf_run_create(const sf_kernels *kernels, size_t order);
void sf_run_destroy(sf_run *run); /* accepts null */
double sf_run_bytes(size_t order);

/* Whether so many rows, each with about so many entries, are added sooner as a run than singly. */
bool sf_run_pays(size_t order, size_t entries, size_t rows, bool is_refined);

/* With `shifts`, [order], the products are about those, and have twice a double's precision.
 * Without, they are about 0, and are summed in plain doubles about the run's own mean. */
void sf_run_open(sf_run *run, const double *shifts);

/* The caller writes up to so many rows to the first, [1 + order][SF_RUN_STRIDE], and then adds
 * them. Column 0 has their weights, which are above 0. The columns must not alias in the cache. */
enum { SF_RUN_STEP = 256, SF_RUN_STRIDE = SF_RUN_STEP + SF_LANES };
double *sf_run_columns(const sf_run *run);
void sf_run_add(sf_run *run, size_t rows);

/* Adds to the triangle of kernels->add_products. If the first rows gave a poor guess of the mean,
 * it returns false instead, and the same rows must be added again. That happens once at most. */
bool sf_run_close(sf_run *run, const sf_sum_form *form, uint64_t *sums);

#endif
