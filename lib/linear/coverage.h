/* Which validation rows the linear model can score, and what keeps it from the others. A row has a
 * gap where a feature is missing, or has a level that no fitted row had. Nothing here is
 * collective.
 */
#ifndef SF_LINEAR_COVERAGE_H
#define SF_LINEAR_COVERAGE_H

#include "linear/frame.h"

/* The counts that the functions below share. They add, so they can be a summary. */
size_t sf_coverage_count(const sf_design *design);

/* Sets `roots` as sf_choose_rows does, for the validation rows that can be scored, and counts them
 * and the gaps. Returns how many can be scored, and how many cannot. */
sf_row_counts sf_coverage_fold(const sf_frame *frame, const sf_rows *rows, double *roots,
                               int64_t *counts, sf_error *error);

/* Records that no row could be scored, with the commonest cause and its remedy. */
sf_status sf_coverage_refuse(const sf_frame *frame, const int64_t *counts, sf_error *error);

/* Writes the rows and their gaps into /linear/validation, and logs them. */
void sf_coverage_write(const sf_frame *frame, const int64_t *counts, sf_row_counts rows,
                       sf_record *group);

#endif
