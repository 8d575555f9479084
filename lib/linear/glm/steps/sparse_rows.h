/* A symmetric matrix that is mostly zeros, as compressed sparse rows. Nothing here is collective.
 */
#ifndef SF_LINEAR_GLM_STEPS_SPARSE_ROWS_H
#define SF_LINEAR_GLM_STEPS_SPARSE_ROWS_H

#include "linear/gram/products.h"

typedef struct {
    size_t order;
    double *diagonal; /* [order] */

    /* The other entries of row i are those from starts[i] up to starts[i + 1]. */
    size_t *starts;
    uint32_t *columns;
    double *values;

    /* So many columns from that one on are orthogonal to each other. */
    size_t first_lead, lead;
} sf_sparse_rows;

/* Of products that are not centred. The given columns lead if they prove to be orthogonal. */
sf_sparse_rows sf_sparse_rows_create(const sf_products *products, size_t first_lead, size_t lead);
void sf_sparse_rows_free(sf_sparse_rows *rows); /* accepts {0} */

static inline bool sf_sparse_rows_leads(const sf_sparse_rows *rows, size_t column)
{
    return column >= rows->first_lead && column < rows->first_lead + rows->lead;
}

/* Adds a multiple of a row to `sums`, [order]. */
void sf_sparse_rows_add(const sf_sparse_rows *rows, size_t row, double factor, double *sums);

#endif
