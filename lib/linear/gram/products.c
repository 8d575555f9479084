#include "linear/gram/products.h"

#include <stdlib.h>

#include "core/memory.h"

sf_products sf_products_create(size_t order, size_t room)
{
    return (sf_products){.order = order,
                         .diagonal = sf_alloc(order, sizeof(double)),
                         .sums = sf_alloc(order, sizeof(double)),
                         .room = room,
                         .items = sf_alloc_dense(room, sizeof(sf_product))};
}

void sf_products_free(sf_products *products)
{
    free(products->diagonal);
    free(products->sums);
    free(products->items);
    *products = (sf_products){0};
}

void sf_products_add(sf_products *products, size_t row, size_t column, double value)
{
    if (row == column) products->diagonal[row] += value;
    if (row == column || value == 0) return;
    if (products->count == products->room) {
        products->room += products->room / 2 + products->order;
        products->items = sf_resize(products->items, products->room, sizeof(sf_product));
    }
    products->items[products->count++] = (sf_product){(uint32_t)row, (uint32_t)column, value};
}

void sf_products_scale(sf_products *products, const double *factors)
{
    for (size_t c = 0; c < products->order; c++) {
        products->diagonal[c] = products->diagonal[c] * factors[c] * factors[c];
        products->sums[c] *= factors[c];
    }
    for (sf_product *item = products->items; item < products->items + products->count; item++)
        item->value = item->value * factors[item->row] * factors[item->column];
}

void sf_products_multiply(const sf_products *products, const double *vector, double *out)
{
    double mean = 0;
    for (size_t c = 0; c < products->order; c++) mean += products->sums[c] * vector[c];
    mean /= products->weight;
    for (size_t c = 0; c < products->order; c++)
        out[c] = products->diagonal[c] * vector[c] - mean * products->sums[c];
    for (const sf_product *item = products->items; item < products->items + products->count;
         item++) {
        out[item->row] += item->value * vector[item->column];
        out[item->column] += item->value * vector[item->row];
    }
}

double *sf_products_columns(const sf_products *products, const size_t *columns, size_t count)
{
    const size_t order = products->order;
    double *dense = sf_alloc(count * order, sizeof *dense);
    double **places = sf_alloc(order, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        double *own = places[columns[i]] = dense + i * order;
        const double mean = products->sums[columns[i]] / products->weight;
        for (size_t c = 0; c < order; c++) own[c] = -mean * products->sums[c];
        own[columns[i]] += products->diagonal[columns[i]];
    }
    for (const sf_product *item = products->items; item < products->items + products->count;
         item++) {
        if (places[item->row]) places[item->row][item->column] += item->value;
        if (places[item->column]) places[item->column][item->row] += item->value;
    }
    free(places);
    return dense;
}
