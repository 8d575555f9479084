#ifndef SF_KERNELS_GENERIC_PRODUCTS_H
#define SF_KERNELS_GENERIC_PRODUCTS_H

#include "kernels/short_sums.h"

SF_SPECIALISED void add_products_in(const sf_sum_form *restrict form, size_t bins,
                                    const sf_sparse_row *restrict row,
                                    const double *restrict shifts, double weight,
                                    uint64_t *restrict sums)
{
    const size_t words = 1 + bins;
    sf_short_sum_add(form, bins, sums, dd_of(weight, 0));
#pragma GCC unroll 2
    for (size_t i = 0; i < row->count; i++) {
        const size_t column = row->columns[i];
        uint64_t *own = sums + (column + 1) * (column + 2) / 2 * words;
        const double entry = row->values[i] - shifts[column];
        const sf_double_double moment = weight == 1 ? dd_of(entry, 0) : two_product(weight, entry);
        sf_short_sum_add(form, bins, own, moment);
#pragma GCC unroll 2
        for (size_t j = 0; j <= i; j++) {
            const double value = row->values[j] - shifts[row->columns[j]];
            const sf_double_double product = two_product(moment.high, value);
            sf_short_sum_add(form, bins, own + (row->columns[j] + 1) * words,
                             dd_of(product.high, fma(moment.low, value, product.low)));
        }
    }
}

static inline void generic_add_products(const sf_sum_form *form, const sf_sparse_row *row,
                                        const double *shifts, double weight, uint64_t *sums)
{
    if (form->bins == SF_FEWEST_BINS)
        add_products_in(form, SF_FEWEST_BINS, row, shifts, weight, sums);
    else
        add_products_in(form, form->bins, row, shifts, weight, sums);
}

static inline void generic_add_dense_products(const sf_sum_form *form, size_t order,
                                              const sf_dense_row *rows, size_t count)
{
    static const uint32_t all[SF_MOST_DENSE_COLUMNS] = {0, 1, 2, 3};
    for (const sf_dense_row *row = rows; row < rows + count; row++) {
        /* A trend is the commonest model of many groups, and with constants it takes half the time.
         */
        if (order == 2 && row->weight == 1 && form->bins == SF_FEWEST_BINS)
            add_products_in(form, SF_FEWEST_BINS, &(sf_sparse_row){2, all, row->values},
                            row->shifts, 1, row->sums);
        else
            generic_add_products(form, &(sf_sparse_row){order, all, row->values}, row->shifts,
                                 row->weight, row->sums);
    }
}

#endif
