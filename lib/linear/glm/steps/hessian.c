#include "linear/glm/steps/hessian.h"

#include <stdlib.h>

#include "core/memory.h"

sf_column_list sf_all_columns(const sf_glm *glm)
{
    const sf_column_list list = {glm->columns, sf_alloc(glm->columns, sizeof(size_t))};
    for (size_t c = 0; c < list.count; c++) list.items[c] = c;
    return list;
}

void sf_column_list_save(sf_column_list list, sf_record *state)
{
    sf_record_put_integers(state, "columns", list.items, list.count);
}

sf_column_list sf_column_list_load(const sf_glm *glm, const sf_record *state, sf_error *error)
{
    const sf_record *saved = sf_record_get(state, "columns", SF_INTEGERS, SF_ANY_COUNT, error);
    sf_column_list list = {0, sf_alloc(saved ? saved->count : 0, sizeof(size_t))};
    for (size_t i = 0; !error->status && saved && i < saved->count; i++) {
        const size_t column = (size_t)saved->integers[i];
        if (column >= glm->columns || (i > 0 && column <= list.items[i - 1]))
            sf_record_reject("columns", error);
        else
            list.items[list.count++] = column;
    }
    return list;
}

/* An sf_gram_column. */
static const double *listed_column(const void *context, const sf_tile *tile, size_t index,
                                   double *space)
{
    const sf_hessian *hessian = context;
    return sf_batch_column(hessian->glm, tile, hessian->columns.items[index], space);
}

/* The batch with the listed columns about their centres. It borrows the workspace. */
static sf_glm_batch centred_batch(const sf_hessian *hessian, const sf_glm_batch *batch,
                                  sf_workspace *space)
{
    const sf_glm *glm = hessian->glm;
    sf_glm_batch centred = *batch;
    centred.dense = space->columns;
    double *restrict next = space->centred;
    for (size_t i = 0, padded = batch->tile.padded; i < hessian->columns.count; i++) {
        const size_t column = hessian->columns.items[i], place = glm->places[column];
        if (place == SF_NOT_FOUND) continue;
        const double *values = batch->dense[place], centre = glm->centres[column];
#pragma omp simd
        for (size_t r = 0; r < padded; r++) next[r] = values[r] - centre;
        centred.dense[place] = next;
        next += padded;
    }
    return centred;
}

sf_hessian *sf_hessian_create(const sf_glm *glm, sf_column_list columns)
{
    sf_hessian *hessian = sf_alloc(1, sizeof *hessian);
    const size_t count = sf_max(glm->outputs * (glm->outputs - 1) / 2, 1);
    *hessian = (sf_hessian){glm, columns, count, sf_alloc(count, sizeof(sf_gram *)),
                            sf_alloc(glm->context->team->threads, sizeof(double *))};
    sf_gram_plan plan = {.grid = glm->grid,
                         .terms = columns.count == glm->columns ? glm->terms : NULL};
    plan.count = columns.count;
    plan.column = listed_column;
    plan.context = hessian;
    plan.panels = hessian->panels;
    for (size_t i = 0; i < count; i++) hessian->grams[i] = sf_gram_create(glm->context, plan);
    return hessian;
}

void sf_hessian_destroy(sf_hessian *hessian)
{
    if (!hessian) return;
    for (size_t i = 0; i < hessian->gram_count; i++) sf_gram_destroy(hessian->grams[i]);
    for (size_t t = 0; t < hessian->glm->context->team->threads; t++) free(hessian->panels[t]);
    free(hessian->panels);
    free(hessian->grams);
    free(hessian->columns.items);
    free(hessian);
}

/* A multinomial's curvature is Σ pₖ·pₗ·(eₖ − eₗ)(eₖ − eₗ)ᵀ over the pairs of classes. */
void sf_hessian_fold(sf_hessian *hessian, const sf_glm_batch *batch, const sf_family_rows *weighed,
                     sf_workspace *space)
{
    const sf_glm *glm = hessian->glm;
    const size_t padded = weighed->padded;
    const sf_glm_batch centred = centred_batch(hessian, batch, space);
    if (glm->outputs == 1)
        sf_batch_fold_gram(glm, &centred, weighed->curvatures, space, *hessian->grams);
    for (size_t k = 1, pair = 0; k < glm->outputs; k++) {
        for (size_t l = 0; l < k; l++) {
            const double *first = weighed->means + k * padded,
                         *second = weighed->means + l * padded;
#pragma omp simd
            for (size_t r = 0; r < padded; r++) {
                const double curvature = weighed->weights[r] * first[r] * second[r];
                space->curvatures[r] = curvature > 0 ? curvature : 0;
            }
            sf_batch_fold_gram(glm, &centred, space->curvatures, space, hessian->grams[pair++]);
        }
    }
}

void sf_hessian_merge(sf_hessian *hessian)
{
    for (size_t i = 0; i < hessian->gram_count; i++) sf_gram_merge(hessian->grams[i]);
}

/* [count + 1][count + 1] With the column of ones last. */
static double *block_of(const sf_gram *gram, size_t count)
{
    const size_t width = count + 1;
    double *block = sf_alloc(width * width, sizeof *block);
    sf_gram_moments moments = sf_gram_moments_of(gram);
    if (moments.weight > 0) {
        double *products = sf_gram_local_products(gram);
        for (size_t i = 0; i < count; i++) {
            memcpy(block + i * width, products + i * count, count * sizeof *block);
            block[i * width + count] = block[count * width + i] = moments.weight * moments.means[i];
        }
        block[count * width + count] = moments.weight;
        free(products);
    }
    sf_gram_moments_free(&moments);
    return block;
}

double *sf_gram_local_products(const sf_gram *gram)
{
    sf_products products = sf_gram_list(gram);
    size_t *all = sf_alloc(products.order, sizeof *all);
    for (size_t c = 0; c < products.order; c++) all[c] = c;
    double *local = sf_products_columns(&products, all, products.order);
    free(all);
    sf_products_free(&products);
    return local;
}

static void add_block(const double *block, size_t width, double sign, size_t order, double *corner)
{
    for (size_t i = 0; i < width; i++)
        for (size_t j = 0; j < width; j++) corner[i * order + j] += sign * block[i * width + j];
}

double *sf_hessian_matrix(const sf_hessian *hessian)
{
    const size_t outputs = hessian->glm->outputs, count = hessian->columns.count;
    if (outputs == 1) return block_of(*hessian->grams, count);
    const size_t width = count + 1, order = outputs * width;
    double *matrix = sf_alloc(order * order, sizeof *matrix);
    for (size_t k = 1, pair = 0; k < outputs; k++) {
        for (size_t l = 0; l < k; l++) {
            double *block = block_of(hessian->grams[pair++], count);
            add_block(block, width, 1, order, matrix + (k * order + k) * width);
            add_block(block, width, 1, order, matrix + (l * order + l) * width);
            add_block(block, width, -1, order, matrix + (k * order + l) * width);
            add_block(block, width, -1, order, matrix + (l * order + k) * width);
            free(block);
        }
    }
    return matrix;
}

sf_sparse_rows sf_hessian_rows(const sf_hessian *hessian)
{
    const size_t ones = hessian->columns.count;
    sf_gram_moments moments = sf_gram_moments_of(*hessian->grams);
    sf_products products = sf_gram_list(*hessian->grams);
    products.diagonal = sf_resize(products.diagonal, ++products.order, sizeof(double));
    products.diagonal[ones] = moments.weight;
    for (size_t c = 0; moments.weight > 0 && c < ones; c++)
        sf_products_add(&products, ones, c, moments.weight * moments.means[c]);
    const sf_design_block *lead = sf_design_widest_keyed(&hessian->glm->terms->design);
    const sf_sparse_rows rows = sf_sparse_rows_create(&products, lead->first, lead->width);
    sf_products_free(&products);
    sf_gram_moments_free(&moments);
    return rows;
}

void sf_hessian_save(const sf_hessian *hessian, sf_record *state)
{
    sf_column_list_save(hessian->columns, state);
    for (size_t i = 0; i < hessian->gram_count; i++)
        sf_gram_save(hessian->grams[i], sf_record_group(state, sf_numbered(i).text));
}

sf_hessian *sf_hessian_restore(const sf_glm *glm, const sf_record *state, sf_error *error)
{
    sf_hessian *hessian = sf_hessian_create(glm, sf_column_list_load(glm, state, error));
    for (size_t i = 0; !error->status && i < hessian->gram_count; i++)
        sf_gram_absorb(hessian->grams[i], sf_record_find(state, sf_numbered(i).text),
                       hessian->columns.count, NULL, error);
    return hessian;
}
