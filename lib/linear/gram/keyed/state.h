/* What the files of the keyed Gram matrix share.
 *
 * Its columns are the plan's, the ones, and then a gap for each block of the design, which marks
 * the rows that lack it. All sums are about the origin, and lie in three places. Two dense columns
 * meet in an exact Gram matrix. A keyed column has a slot, with its sums against each dense column
 * and itself. Two keyed columns meet in sparse sums. */
#ifndef SF_LINEAR_GRAM_KEYED_STATE_H
#define SF_LINEAR_GRAM_KEYED_STATE_H

#include <omp.h>

#include "linear/gram/keyed/sparse_sums.h"
#include "linear/gram/kind.h"
#include "stage/summary.h"

/* 128 bits: centring may cancel 53 of them. */
enum { SF_SLOT_BINS = 5 };

typedef struct {
    const sf_design_block *block;
    size_t gap;        /* its column */
    size_t first_slot; /* its cells follow, and then its gap */
} sf_keyed_block;

typedef struct {
    sf_gram base;
    size_t order;
    size_t block_count;
    sf_keyed_block *blocks;

    size_t dense_count, slot_count; /* the ones are the last of the first */
    size_t *dense_columns, *slot_columns;
    size_t *places; /* [order] among those or these; SF_NOT_FOUND for the gap of a dense block */
    bool *is_dense; /* [order] */

    sf_gram *dense;
    sf_summary slots;      /* [slot_count][dense_count + 1] */
    sf_sparse_sums *pairs; /* by sf_triangle_index */

    struct sf_keyed_lane *lanes; /* [threads] */
    omp_lock_t *locks;           /* for stripes of the slots */
    size_t lock_count;
} sf_keyed_gram;

static inline size_t sf_keyed_width(const sf_keyed_gram *self)
{
    return self->dense_count + 1;
}

/* Of a cell, or of the gap. */
static inline size_t sf_keyed_column(const sf_keyed_block *keyed, size_t cell)
{
    return cell < keyed->block->width ? keyed->block->first + cell : keyed->gap;
}

/* In saving.c and rounding.c; see sf_gram_kind. */
void sf_keyed_save(const sf_gram *gram, sf_record *state);
sf_status sf_keyed_absorb(sf_gram *gram, const sf_record *state, size_t count,
                          const size_t *origins, sf_error *error);
void sf_keyed_moments(const sf_gram *gram, sf_gram_moments *moments);
sf_products sf_keyed_list(const sf_gram *gram);
sf_matrix *sf_keyed_products(const sf_gram *gram);

#endif
