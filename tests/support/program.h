/* Runs $SHARDFIT in the scratch folder, alone or under $MPIEXEC, and reads what it wrote.
 * Arguments are separated by spaces. Anything unexpected fails the test. */
#ifndef SF_TESTS_PROGRAM_H
#define SF_TESTS_PROGRAM_H

#include "store/record.h"
#include "support/scratch.h"

/* Returns its standard error. */
const char *run_shardfit(size_t ranks, sf_status expected, const char *arguments);

/* A job over part-*.h5, with further settings such as "job.stages=stats input.target=y". The first
 * returns the results, which are also in results.h5, and the second the one error message. */
const sf_record *run_job(size_t ranks, const char *settings);
const char *refusal_of_job(size_t ranks, const char *settings);

/* What the last run printed on standard error. */
const char *last_log(void);

/* Scores `files` with results.h5, into predictions.h5, and returns those of one `model`. */
const double *run_predict(size_t ranks, const char *files, const char *model, size_t rows);

const double *doubles_at(const sf_record *group, const char *path, size_t count);
const int64_t *integers_at(const sf_record *group, const char *path, size_t count);
double double_at(const sf_record *group, const char *path);
int64_t integer_at(const sf_record *group, const char *path);

/* Joined by ", "; empty if there is nothing at `path`. */
const char *texts_at(const sf_record *group, const char *path);

/* Where `text` stands among the texts at `path`. */
size_t index_at(const sf_record *group, const char *path, const char *text);

#endif
