/* From the sums of a keyed matrix to doubles. Here the gaps go: under fills, a column of levels is
 * its indicator plus its fill times its block's gap. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/gram/exact.h"
#include "linear/gram/keyed/state.h"

static sf_wide slot_sum(const sf_keyed_gram *self, size_t slot, size_t place)
{
    return sf_sums_get(&self->slots.total.sums, slot * sf_keyed_width(self) + place);
}

/* Of a dense column. */
static sf_wide column_sum(const sf_keyed_gram *self, size_t place)
{
    return sf_sums_get(sf_gram_exact_total(self->dense),
                       sf_triangle_index(self->dense_count - 1, place));
}

static void take_dense_moments(const sf_keyed_gram *self, sf_gram_moments *moments)
{
    sf_gram_moments dense = sf_gram_moments_create(self->dense_count - 1);
    self->dense->kind->moments(self->dense, &dense);
    moments->weight = dense.weight;
    for (size_t place = 0; place + 1 < self->dense_count; place++) {
        const size_t c = self->dense_columns[place];
        moments->means[c] = dense.means[place];
        moments->variances[c] = dense.variances[place];
        moments->squares[c] = dense.squares[place];
        moments->rounded_squares[c] = dense.rounded_squares[place];
    }
    sf_gram_moments_free(&dense);
}

/* Indicators take the weight as they have summed it themselves, so that a level that all rows have
 * is exactly constant. */
static sf_wide block_weight(const sf_keyed_gram *self, const sf_keyed_block *keyed)
{
    const size_t ones = self->dense_count - 1;
    if (keyed->block->has_values) return column_sum(self, ones);
    sf_wide weight = {0};
    for (size_t cell = 0; cell <= keyed->block->width; cell++)
        weight = sf_wide_add(weight, slot_sum(self, keyed->first_slot + cell, ones));
    return weight;
}

static void take_block_moments(const sf_keyed_gram *self, const sf_keyed_block *keyed,
                               sf_gram_moments *moments)
{
    const size_t ones = self->dense_count - 1;
    const sf_wide weight = block_weight(self, keyed),
                  gap = slot_sum(self, keyed->first_slot + keyed->block->width, ones);
    for (size_t cell = 0; cell < keyed->block->width; cell++) {
        const size_t c = keyed->block->first + cell, slot = keyed->first_slot + cell;
        sf_wide sum = slot_sum(self, slot, ones), square = slot_sum(self, slot, ones + 1);
        if (gap.count > 0 && !isnan(self->base.plan.terms->fills[c])) {
            const sf_wide fill = sf_wide_of(self->base.plan.terms->fills[c]),
                          filled = sf_wide_multiply(fill, gap);
            sum = sf_wide_add(sum, filled);
            square = sf_wide_add(square, sf_wide_multiply(fill, filled));
        }
        const double centred = sf_wide_ratio(
            sf_wide_subtract(sf_wide_multiply(weight, square), sf_wide_multiply(sum, sum)), weight);
        moments->means[c] = sf_wide_ratio(sum, weight);
        moments->variances[c] = centred / moments->weight;
        moments->rounded_squares[c] = sf_wide_value(square);
        moments->squares[c] = self->base.plan.centred ? centred : moments->rounded_squares[c];
    }
}

void sf_keyed_moments(const sf_gram *gram, sf_gram_moments *moments)
{
    const sf_keyed_gram *self = (const sf_keyed_gram *)gram;
    take_dense_moments(self, moments);
    for (size_t b = 0; b < self->block_count; b++)
        take_block_moments(self, &self->blocks[b], moments);
}

/* Adds an entry of which either column may be a gap. */
static void add_filled(const sf_keyed_gram *self, sf_products *products, size_t a, size_t b,
                       double value)
{
    const sf_gram_plan *plan = &self->base.plan;
    const size_t gap = sf_max(a, b), other = sf_min(a, b);
    if (value == 0) return;
    if (gap < plan->count) {
        sf_products_add(products, a, b, value);
        return;
    }
    const sf_design_block *block = &plan->terms->design.blocks[gap - plan->count - 1];
    const double *fills = plan->terms->fills;
    for (size_t c = block->first; c < block->first + block->width && !isnan(fills[c]); c++) {
        if (other != gap) add_filled(self, products, other, c, fills[c] * value);
        for (size_t d = block->first; other == gap && d <= c; d++)
            sf_products_add(products, c, d, fills[c] * fills[d] * value);
    }
}

static void list_pair(void *products, size_t place, size_t cell, double value)
{
    const size_t row = sf_triangle_row(cell);
    ((sf_products *)products)->items[place] =
        (sf_product){(uint32_t)row, (uint32_t)(cell - sf_triangle(row)), value};
}

/* The pairs with a gap come last, since they are in the order of their rows. */
static void list_pairs(const sf_keyed_gram *self, sf_products *products)
{
    const size_t all = products->count = sf_sparse_sums_count(self->pairs);
    sf_sparse_sums_round(self->pairs, list_pair, products);
    while (products->count > 0 && products->items[products->count - 1].row >= products->order)
        products->count--;
    const size_t count = all - products->count;
    sf_product *gaps = sf_copy(products->items + products->count, count, sizeof *gaps);
    for (size_t i = 0; i < count; i++)
        add_filled(self, products, gaps[i].row, gaps[i].column, gaps[i].value);
    free(gaps);
}

/* [slot_count][width] With the dense columns about their means, if the plan is centred. */
static double *round_slots(const sf_keyed_gram *self)
{
    const size_t width = sf_keyed_width(self), ones = self->dense_count - 1;
    double *values = sf_alloc(self->slot_count * width, sizeof *values);
    const sf_wide weight = column_sum(self, ones);
    const double rounded_weight = sf_wide_value(weight);
    const bool centred = self->base.plan.centred && weight.count > 0;
#pragma omp parallel for num_threads(self->base.context->team->threads) schedule(dynamic)
    for (size_t j = 0; j < width; j++) {
        /* The mean, in two doubles. */
        const sf_wide sum = centred && j < ones ? column_sum(self, j) : (sf_wide){0};
        const sf_wide high = sf_wide_of(sum.count ? sf_wide_ratio(sum, weight) : 0);
        const double left = sf_wide_value(sf_wide_subtract(sum, sf_wide_multiply(high, weight)));
        const sf_wide mean = sf_wide_add(high, sf_wide_of(sum.count ? left / rounded_weight : 0));
        for (size_t slot = 0; slot < self->slot_count; slot++)
            values[slot * width + j] = sf_wide_value(sf_wide_subtract(
                slot_sum(self, slot, j), sf_wide_multiply(mean, slot_sum(self, slot, ones))));
    }
    return values;
}

static void list_slots(const sf_keyed_gram *self, sf_products *products)
{
    const size_t width = sf_keyed_width(self), ones = self->dense_count - 1;
    double *values = round_slots(self);
    for (size_t slot = 0; slot < self->slot_count; slot++) {
        const size_t c = self->slot_columns[slot];
        for (size_t j = 0; j < ones; j++)
            add_filled(self, products, c, self->dense_columns[j], values[slot * width + j]);
        add_filled(self, products, c, c, values[slot * width + ones + 1]);
    }
    for (size_t b = 0; self->base.plan.centred && b < self->block_count; b++) {
        const sf_design_block *block = self->blocks[b].block;
        const double *sums = values + self->blocks[b].first_slot * width + ones;
        for (size_t cell = 0; cell < block->width; cell++) {
            const double fill = self->base.plan.terms->fills[block->first + cell];
            products->sums[block->first + cell] =
                sums[cell * width] + (isnan(fill) ? 0 : fill * sums[block->width * width]);
        }
    }
    free(values);
}

sf_products sf_keyed_list(const sf_gram *gram)
{
    const sf_keyed_gram *self = (const sf_keyed_gram *)gram;
    const size_t dense = self->dense_count - 1;
    sf_products products =
        sf_products_create(gram->plan.count, sf_sparse_sums_count(self->pairs) +
                                                 self->slot_count * dense + sf_triangle(dense));
    products.weight = sf_wide_value(column_sum(self, dense));
    list_pairs(self, &products);
    list_slots(self, &products);
    sf_products own = sf_gram_kind_list(self->dense);
    const size_t *columns = self->dense_columns;
    for (size_t i = 0; i < dense; i++) products.diagonal[columns[i]] = own.diagonal[i];
    for (const sf_product *item = own.items; item < own.items + own.count; item++)
        sf_products_add(&products, columns[item->row], columns[item->column], item->value);
    sf_products_free(&own);
    return products;
}

static double finish_entry(const void *context, size_t row, size_t column, double entry)
{
    const sf_products *products = context;
    if (row > column) return 0;
    return (row == column ? products->diagonal[row] : entry) -
           products->sums[row] / products->weight * products->sums[column];
}

sf_matrix *sf_keyed_products(const sf_gram *gram)
{
    sf_products products = sf_keyed_list(gram);
    if (products.weight == 0) products.weight = 1;
    sf_matrix *matrix = sf_matrix_create(gram->plan.grid, products.order, products.order);
    for (const sf_product *item = products.items; item < products.items + products.count; item++)
        sf_matrix_add_entry(matrix, sf_min(item->row, item->column),
                            sf_max(item->row, item->column), item->value);
    sf_matrix_map(matrix, finish_entry, &products);
    sf_products_free(&products);
    return matrix;
}
