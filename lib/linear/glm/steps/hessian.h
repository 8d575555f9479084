/* The Gram matrices that make a Hessian: one, or for a multinomial one for each pair of classes.
 * Functions are collective unless they say otherwise. */
#ifndef SF_LINEAR_GLM_STEPS_HESSIAN_H
#define SF_LINEAR_GLM_STEPS_HESSIAN_H

#include "linear/glm/rows/batch.h"
#include "linear/glm/steps/sparse_rows.h"
#include "linear/gram/gram.h"

/* Some design columns, in rising order. */
typedef struct {
    size_t count, *items;
} sf_column_list;

/* Not collective. All the design's; the caller frees the items. */
sf_column_list sf_all_columns(const sf_glm *glm);

/* Not collective. The second refuses a list that is none of this design. */
void sf_column_list_save(sf_column_list list, sf_record *state);
sf_column_list sf_column_list_load(const sf_glm *glm, const sf_record *state, sf_error *error);

typedef struct {
    const sf_glm *glm;
    sf_column_list columns;
    size_t gram_count;
    sf_gram **grams;
    double **panels; /* see sf_gram_plan */
} sf_hessian;

/* For sf_hessian_matrix. Takes over the list. */
sf_hessian *sf_hessian_create(const sf_glm *glm, sf_column_list columns);
void sf_hessian_destroy(sf_hessian *hessian); /* accepts null */

/* Not collective; threads may call it at once. */
void sf_hessian_fold(sf_hessian *hessian, const sf_glm_batch *batch, const sf_family_rows *weighed,
                     sf_workspace *space);

void sf_hessian_merge(sf_hessian *hessian);

/* Square, with for each output the listed columns about their centres and then the intercept. Every
 * rank gets all of it, to free. */
double *sf_hessian_matrix(const sf_hessian *hessian);

/* The same, for one output and all the columns of a design that has keyed blocks. */
sf_sparse_rows sf_hessian_rows(const sf_hessian *hessian);

/* All products of a Gram matrix, on every rank, to free. */
double *sf_gram_local_products(const sf_gram *gram);

void sf_hessian_save(const sf_hessian *hessian, sf_record *state);

/* Destroy it whatever the outcome. */
sf_hessian *sf_hessian_restore(const sf_glm *glm, const sf_record *state, sf_error *error);

#endif
