/* A Gram matrix that does not depend on the layout. Each block sums the products of its shifted
 * columns, and adds them, without rounding, to order-free sums about the origin. */
#ifndef SF_LINEAR_GRAM_EXACT_H
#define SF_LINEAR_GRAM_EXACT_H

#include "linear/gram/plan.h"

/* Collective. */
sf_gram *sf_gram_exact_create(const sf_context *context, sf_gram_plan plan);

/* Not collective. Apart from the block-cyclic matrices. */
double sf_gram_exact_bytes(const sf_context *context, size_t count);

/* Not collective. Rewrites a saved exact matrix in the form in which a wide one is saved. */
sf_status sf_gram_exact_round(const sf_gram *gram, const sf_record *state, size_t count,
                              sf_record *rounded, sf_error *error);

#endif
