#include "linear/glm/steps/sparse_rows.h"

#include <stdlib.h>

#include "core/memory.h"

static void append(const sf_sparse_rows *rows, size_t *end, uint32_t column, double value)
{
    rows->columns[*end] = column;
    rows->values[(*end)++] = value;
}

sf_sparse_rows sf_sparse_rows_create(const sf_products *products, size_t first_lead, size_t lead)
{
    const size_t order = products->order;
    sf_sparse_rows rows = {.order = order,
                           .diagonal = sf_copy(products->diagonal, order, sizeof(double)),
                           .starts = sf_alloc(order + 1, sizeof(size_t)),
                           .columns = sf_alloc(2 * products->count, sizeof(uint32_t)),
                           .values = sf_alloc(2 * products->count, sizeof(double)),
                           .first_lead = first_lead,
                           .lead = lead};
    const sf_product *const end = products->items + products->count;
    for (const sf_product *item = products->items; item < end; item++) {
        rows.starts[item->row + 1]++;
        rows.starts[item->column + 1]++;
        if (sf_sparse_rows_leads(&rows, item->row) && sf_sparse_rows_leads(&rows, item->column))
            rows.lead = 0;
    }
    for (size_t i = 0; i < order; i++) rows.starts[i + 1] += rows.starts[i];
    size_t *ends = sf_copy(rows.starts, order, sizeof *ends);
    for (const sf_product *item = products->items; item < end; item++) {
        append(&rows, &ends[item->row], item->column, item->value);
        append(&rows, &ends[item->column], item->row, item->value);
    }
    free(ends);
    return rows;
}

void sf_sparse_rows_free(sf_sparse_rows *rows)
{
    free(rows->diagonal);
    free(rows->starts);
    free(rows->columns);
    free(rows->values);
    *rows = (sf_sparse_rows){0};
}

void sf_sparse_rows_add(const sf_sparse_rows *rows, size_t row, double factor, double *sums)
{
    sums[row] += factor * rows->diagonal[row];
    for (size_t i = rows->starts[row]; i < rows->starts[row + 1]; i++)
        sums[rows->columns[i]] += factor * rows->values[i];
}
