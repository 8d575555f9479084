#include "linear/blas.h"

#include <omp.h>

/* Fortran's convention: all by reference, then the lengths of the strings. */
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *, size_t, size_t);
void dtrsm_(const char *, const char *, const char *, const char *, const int *, const int *,
            const double *, const double *, const int *, double *, const int *, size_t, size_t,
            size_t, size_t);

/* Most libraries follow OpenMP; OpenBLAS built on pthreads must be told. Null with any other. */
void openblas_set_num_threads(int) __attribute__((weak));

void sf_blas_use_threads(size_t count)
{
    omp_set_num_threads((int)count);
    if (openblas_set_num_threads) openblas_set_num_threads((int)count);
}

void sf_blas_add_products(size_t m, size_t n, size_t k, const double *a, const double *b,
                          size_t stride, double *c, size_t c_stride)
{
    const int rows = (int)m, columns = (int)n, depth = (int)k, lda = (int)stride,
              ldc = (int)c_stride;
    const double one = 1;
    dgemm_("T", "N", &rows, &columns, &depth, &one, a, &lda, b, &lda, &one, c, &ldc, 1, 1);
}

void sf_blas_divide_right(size_t m, size_t n, const double *r, double *b, size_t stride)
{
    const int rows = (int)m, columns = (int)n, ldb = (int)stride;
    const double one = 1;
    dtrsm_("R", "U", "N", "N", &rows, &columns, &one, r, &columns, b, &ldb, 1, 1, 1, 1);
}
