/* Weighted sums of products of columns, over all rows on all ranks.
 *
 * Up to SF_ORDER_FREE_COLUMNS they do not depend on the layout: each block sums the products of its
 * shifted columns, and adds them, without rounding, to order-free sums about the origin. Wider,
 * they are plain doubles, summed by BLAS about one shift. */
#ifndef SF_LINEAR_GRAM_H
#define SF_LINEAR_GRAM_H

#include "stage/stage.h"

/* 1,024 model columns and the target. */
enum { SF_ORDER_FREE_COLUMNS = 1025 };

typedef struct sf_gram sf_gram;

/* With `centred`, products are taken about the columns' means, and else about zero. `shifts` is
 * [count], near those means, and is copied; if it is null each block finds its own, which only an
 * order-free matrix can do. */
sf_gram *sf_gram_create(const sf_context *context, size_t count, bool centred,
                        const double *shifts);

/* Accepts null. */
void sf_gram_destroy(sf_gram *gram);

double sf_gram_bytes(const sf_context *context, size_t count);

/* A thread's [count][tile stride] values, in which it may build the columns that it folds next. */
double *sf_gram_panel(sf_gram *gram, size_t thread);

/* `roots` is [padded]: the square roots of the weights. Where one is 0 the values may be anything.
 */
void sf_gram_fold(sf_gram *gram, const sf_rows *rows, const double *const *columns,
                  const double *roots);

/* Collective. */
void sf_gram_merge(sf_gram *gram);

void sf_gram_save(const sf_gram *gram, sf_record *state);
sf_status sf_gram_restore(sf_gram *gram, const sf_record *state, sf_error *error);

/* Of what has been merged. Threads may call these at once. */
double sf_gram_weight(const sf_gram *gram);
double sf_gram_mean(const sf_gram *gram, size_t column);
double sf_gram_product(const sf_gram *gram, size_t i, size_t j);

/* The sum of squares as it was rounded, about the shifts. Where it far exceeds the column's product
 * with itself, the shifts were poor and that many digits are lost. */
double sf_gram_rounded_square(const sf_gram *gram, size_t column);

#endif
