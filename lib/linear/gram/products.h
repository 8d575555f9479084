/* A rounded Gram matrix as a list of its entries, the same on every rank. Nothing here is
 * collective.
 *
 * Columns of levels are mostly zeros, and centring would fill them. So a centred matrix is the
 * listed one less s·sᵀ / weight, where s is `sums`. Columns that are centred already have a sum of
 * 0. */
#ifndef SF_LINEAR_GRAM_PRODUCTS_H
#define SF_LINEAR_GRAM_PRODUCTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An entry off the diagonal, which stands for its mirror image too. Those of one place add up. */
typedef struct {
    uint32_t row, column;
    double value;
} sf_product;

typedef struct {
    size_t order;
    double weight;
    double *diagonal, *sums; /* [order] */
    size_t count, room;
    sf_product *items;
} sf_products;

/* Of zeros, with room for so many entries to begin with. */
sf_products sf_products_create(size_t order, size_t room);
void sf_products_free(sf_products *products); /* accepts {0} */

/* On the diagonal or off it. */
void sf_products_add(sf_products *products, size_t row, size_t column, double value);

/* Multiplies each column by its factor. */
void sf_products_scale(sf_products *products, const double *factors);

/* Sets `out`, [order], to the centred matrix times `vector`. */
void sf_products_multiply(const sf_products *products, const double *vector, double *out);

/* [count][order] Some columns of the centred matrix, for the caller to free. */
double *sf_products_columns(const sf_products *products, const size_t *columns, size_t count);

#endif
