#include "linear/algebra/blas.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"

/* Fortran's convention: all by reference, then the lengths of the strings. */
void dsyrk_(const char *, const char *, const int *, const int *, const double *, const double *,
            const int *, const double *, double *, const int *, size_t, size_t);
void dtrsm_(const char *, const char *, const char *, const char *, const int *, const int *,
            const double *, const double *, const int *, double *, const int *, size_t, size_t,
            size_t, size_t);
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *, size_t, size_t);
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dpotri_(const char *, const int *, double *, const int *, int *, size_t);
void dsyevd_(const char *, const char *, const int *, double *, const int *, double *, double *,
             const int *, int *, const int *, int *, size_t, size_t);

/* Most libraries follow OpenMP. OpenBLAS built on pthreads must be told, and so must MKL where
 * MKL_NUM_THREADS is set. Each of these is null with any other library. */
void openblas_set_num_threads(int) __attribute__((weak));
void MKL_Set_Num_Threads(int) __attribute__((weak));

void sf_blas_share(const sf_team *team, bool threaded)
{
    const int count = threaded && !team->oversubscribed ? (int)team->threads : 1;
    omp_set_num_threads(count);
    if (openblas_set_num_threads) openblas_set_num_threads(count);
    if (MKL_Set_Num_Threads) MKL_Set_Num_Threads(count);
}

void sf_blas_add_products(size_t k, size_t n, const double *a, size_t stride, double *c)
{
    const int depth = (int)k, order = (int)n, lda = (int)stride;
    const double one = 1;
    dsyrk_("U", "T", &order, &depth, &one, a, &lda, &one, c, &order, 1, 1);
}

void sf_blas_divide_right(size_t m, size_t n, const double *r, double *b, size_t stride)
{
    const int rows = (int)m, columns = (int)n, ldb = (int)stride;
    const double one = 1;
    dtrsm_("R", "U", "N", "N", &rows, &columns, &one, r, &columns, b, &ldb, 1, 1, 1, 1);
}

void sf_blas_multiply(size_t n, const double *a, const double *b, double *c)
{
    const int order = (int)n;
    const double one = 1, zero = 0;
    dgemm_("N", "N", &order, &order, &order, &one, a, &order, b, &order, &zero, c, &order, 1, 1);
}

bool sf_lapack_invert(size_t n, double *a)
{
    const int order = (int)n;
    int info;
    dpotrf_("U", &order, a, &order, &info, 1);
    if (info == 0) dpotri_("U", &order, a, &order, &info, 1);
    for (size_t column = 0; column < n; column++)
        for (size_t row = 0; row < column; row++) a[row * n + column] = a[column * n + row];
    return info == 0;
}

bool sf_lapack_eigenvectors(size_t n, double *a, double *values)
{
    const int order = (int)n, doubles = 1 + 6 * order + 2 * order * order, integers = 3 + 5 * order;
    double *work = sf_alloc_aligned((size_t)doubles, sizeof *work);
    int *indices = sf_alloc((size_t)integers, sizeof *indices), info;
    dsyevd_("V", "U", &order, a, &order, values, work, &doubles, indices, &integers, &info, 1, 1);
    free(indices);
    free(work);
    return info == 0;
}
