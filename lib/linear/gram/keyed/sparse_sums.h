/* Order-free sums for a vast number of cells, of which only those that get a term take memory.
 *
 * As in a summary, threads add terms, and a merge moves those of all ranks into a total, of which
 * every rank holds a copy. Only the merge is collective. */
#ifndef SF_LINEAR_GRAM_KEYED_SPARSE_SUMS_H
#define SF_LINEAR_GRAM_KEYED_SPARSE_SUMS_H

#include "core/sums.h"
#include "runtime/team.h"
#include "store/record.h"

/* 64 bits: these sums are only rounded. */
enum { SF_SPARSE_BINS = 3 };

typedef struct sf_sparse_sums sf_sparse_sums;

sf_sparse_sums *sf_sparse_sums_create(const sf_team *team, size_t cell_count);
void sf_sparse_sums_destroy(sf_sparse_sums *self);

/* At the peak, where so many of the cells get terms. */
double sf_sparse_sums_bytes(double filled, size_t threads);

/* Threads may call it at once. */
void sf_sparse_sums_add(sf_sparse_sums *self, size_t thread, const size_t *cells,
                        const double *terms, size_t count);

void sf_sparse_sums_merge(sf_sparse_sums *self);

/* Some cells with their sums, in any order. It starts as {0}, and owns its arrays. */
typedef struct {
    size_t *cells;
    sf_sums sums;
} sf_sum_list;

/* Appends a cell with an empty sum, and returns its place. */
size_t sf_sum_list_append(sf_sum_list *list, size_t cell);
void sf_sum_list_free(sf_sum_list *list);

/* The rest concerns the total. */

void sf_sparse_sums_absorb(sf_sparse_sums *self, const sf_sum_list *list);

size_t sf_sparse_sums_count(const sf_sparse_sums *self);

/* Hands each cell that has a sum to `take`, with its place among them. Threads call it at once. */
typedef void sf_rounded_sum(void *context, size_t place, size_t cell, double value);
void sf_sparse_sums_round(const sf_sparse_sums *self, sf_rounded_sum *take, void *context);

void sf_sparse_sums_save(const sf_sparse_sums *self, sf_record *group);

/* Reads what was saved, whose cells must be below `cell_count`. Free the list whatever the outcome.
 */
sf_status sf_sum_list_load(const sf_record *group, size_t cell_count, sf_sum_list *list,
                           sf_error *error);

#endif
