/* The summaries of a sample of rows that the report plots; see model/explain/sampled.h. */
#ifndef SF_REPORT_SAMPLE_H
#define SF_REPORT_SAMPLE_H

#include "store/record.h"

/* Results of format 3 hold the rows themselves. Adds the summaries that later formats have. */
sf_status sf_sample_sum_up_rows(sf_record *results, sf_error *error);

/* What is at `path` among the summaries of a `model`, or null. */
const sf_record *sf_sample_find(const sf_record *results, const char *model, const char *path);

/* The array at `path`, which must have so many `rows` of doubles. Null after a failure. */
const sf_record *sf_sample_matrix(const sf_record *group, const char *path, size_t rows,
                                  sf_error *error);

#endif
