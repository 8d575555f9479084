/* Computes formulas over tiles. Each thread has its own evaluator. Not collective.
 *
 * A row's results depend on its cells and its global number alone, and have the same bits with any
 * kernel set and however the rows are cut into tiles. Only the numbers that stand for texts differ
 * between evaluators. */
#ifndef SF_ROWS_EXPRESSION_EVALUATOR_H
#define SF_ROWS_EXPRESSION_EVALUATOR_H

#include "core/dictionary.h"
#include "kernels/kernels.h"
#include "rows/expression/formulas.h"
#include "rows/expression/vector.h"

typedef struct sf_evaluator sf_evaluator;

/* Runs only what the wanted formulas need; `wanted` is [formulas], or null for all. It borrows the
 * formulas, to which nothing may be added meanwhile, and the kernels. */
sf_evaluator *sf_evaluator_create(const sf_formulas *formulas, const bool *wanted, size_t tile_rows,
                                  const sf_kernels *kernels);

/* Accepts null. */
void sf_evaluator_destroy(sf_evaluator *evaluator);

/* Its memory, without the texts. */
size_t sf_evaluator_bytes(const sf_evaluator *evaluator);

/* One dictionary serves all text columns and results, and starts with the formulas' own texts. The
 * reader adds each cell in its composed form (NFC), and gives its number; it gives NaN for a
 * missing cell. The number of a text result is looked up here. */
sf_dictionary *sf_evaluator_texts(sf_evaluator *evaluator);

/* Drops the texts that the reader added, and with them the meaning of their numbers. Call it
 * between tiles when the dictionary has grown large. */
void sf_evaluator_forget_texts(sf_evaluator *evaluator);

/* `columns` is [stored columns], of which only those that a wanted formula depends on are read.
 * They are padded to a multiple of SF_LANES and have no flags. `outputs` is [formulas]; a wanted
 * one gets its padded values, with NaN for the padding, and overlaps no column. Allocates nothing.
 */
void sf_evaluator_run(sf_evaluator *evaluator, const sf_vector *columns, uint64_t first_row,
                      size_t rows, double *const *outputs);

/* A wanted formula's output with its remainders and flags, until the next run. */
sf_vector sf_evaluator_result(const sf_evaluator *evaluator, size_t formula);

/* Rows with SF_UNDEFINED, and with SF_ROUNDED. */
typedef struct {
    int64_t undefined, rounded;
} sf_flag_counts;

/* Adds the rows that `filter` chooses, which are those where it is 1; or for null, all rows. */
void sf_flag_counts_add(sf_flag_counts *counts, const sf_vector *result, const double *filter,
                        size_t rows);

#endif
