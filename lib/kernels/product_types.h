/* What the kernel for the products of one row takes. */
#ifndef SF_KERNELS_PRODUCT_TYPES_H
#define SF_KERNELS_PRODUCT_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* The form of a short sum; see kernels/short_sums.h. */
typedef struct {
    size_t bins;
    int bin_bits;
    double first_rounder; /* over a sum's limit */
    double bin_ratio;     /* 2^−bin_bits */
} sf_sum_form;

/* The entries of a row that need not be 0. Their columns rise. */
typedef struct {
    size_t count;
    const uint32_t *columns;
    const double *values;
} sf_sparse_row;

/* A row that has all of its few columns, with what add_products takes beside it. */
enum { SF_MOST_DENSE_COLUMNS = 4 };
typedef struct {
    const double *values, *shifts;
    double weight;
    uint64_t *sums;
} sf_dense_row;

#endif
