/* /stats against two passes in long double. */
#ifndef SF_TESTS_MOMENTS_H
#define SF_TESTS_MOMENTS_H

#include "support/frame.h"
#include "support/program.h"

/* Checks every dataset, for every column of `table` that is not text. */
void assert_stats(const sf_record *results, const frame *table);

/* One figure, such as "mean", of one column. */
double stat_of(const sf_record *results, const char *figure, const char *column);

#endif
