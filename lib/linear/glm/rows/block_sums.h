/* Sums over batches that have the same bits on any layout. A thread adds a block's terms as plain
 * doubles, in order, and hands them to order-free sums when the block closes. */
#ifndef SF_LINEAR_GLM_ROWS_BLOCK_SUMS_H
#define SF_LINEAR_GLM_ROWS_BLOCK_SUMS_H

#include "stage/summary.h"

typedef struct {
    sf_summary summary; /* each count is of the blocks in which that sum was not finite */
    double **open;      /* [threads][count] */
} sf_block_sums;

/* The summary also has `maxima`, for the caller's own use. */
sf_block_sums sf_block_sums_create(size_t count, size_t maxima, size_t threads);
void sf_block_sums_free(sf_block_sums *sums); /* accepts {0} */

double sf_block_sums_bytes(size_t count, size_t threads);

/* Threads may call this at once. */
void sf_block_sums_close(sf_block_sums *sums, size_t thread);

/* Of the merged summary. Infinite if any term was not finite. */
double sf_block_sum(const sf_block_sums *sums, size_t index);

#endif
