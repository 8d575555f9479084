#include "linear/gram/kind.h"

#include <stdlib.h>

sf_products sf_gram_kind_list(const sf_gram *gram)
{
    if (gram->kind->list) return gram->kind->list(gram);
    const size_t count = gram->plan.count;
    sf_products products = sf_products_create(count, count * count / 2);
    sf_gram_moments moments = sf_gram_moments_create(count);
    gram->kind->moments(gram, &moments);
    products.weight = moments.weight;
    sf_gram_moments_free(&moments);

    sf_matrix *matrix = gram->kind->products(gram);
    double *entries = sf_matrix_columns(matrix, SF_UPPER, 0, count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++) sf_products_add(&products, i, j, entries[i * count + j]);
    free(entries);
    sf_matrix_release(matrix);
    return products;
}
