/* A Gram matrix of plain doubles about one shift, in a block-cyclic matrix.
 *
 * Threads only keep their tiles; a flush then turns those into panels for threaded kernels. While
 * the matrix is small, each rank sums into a copy of its own. Beyond that the panels go to pdsyrk,
 * and no rank holds the whole. */
#ifndef SF_LINEAR_GRAM_WIDE_H
#define SF_LINEAR_GRAM_WIDE_H

#include "linear/gram/plan.h"

/* Collective. */
sf_gram *sf_gram_wide_create(const sf_context *context, sf_gram_plan plan);

/* Not collective. Apart from the block-cyclic matrices. */
double sf_gram_wide_bytes(const sf_context *context, size_t count, size_t ranks);

#endif
