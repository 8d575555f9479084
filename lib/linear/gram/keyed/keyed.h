/* The Gram matrix of a design with keyed blocks. A row costs the same however many levels there
 * are, and the sums do not depend on the layout. */
#ifndef SF_LINEAR_GRAM_KEYED_KEYED_H
#define SF_LINEAR_GRAM_KEYED_KEYED_H

#include "linear/gram/plan.h"

/* Collective. */
sf_gram *sf_gram_keyed_create(const sf_context *context, sf_gram_plan plan);

/* Not collective. With the list of its products. */
double sf_gram_keyed_bytes(const sf_context *context, const sf_design *design);

#endif
