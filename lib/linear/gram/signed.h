/* A Gram matrix of rows whose weights may be negative. */
#ifndef SF_LINEAR_GRAM_SIGNED_H
#define SF_LINEAR_GRAM_SIGNED_H

#include "linear/gram/plan.h"

typedef sf_gram *sf_gram_maker(const sf_context *context, sf_gram_plan plan);

/* Collective. It is made of two matrices from `make`, of which one subtracts. It is saved as the
 * other is. */
sf_gram *sf_gram_signed_create(const sf_context *context, sf_gram_plan plan, sf_gram_maker *make);

#endif
