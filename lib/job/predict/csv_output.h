/* Predictions as CSV. They are scored into the usual draft, in any order and over any number of
 * attempts, and are spelled from there once it is whole. */
#ifndef SF_JOB_PREDICT_CSV_OUTPUT_H
#define SF_JOB_PREDICT_CSV_OUTPUT_H

#include "job/predict/predictor.h"

/* Collective. Refuses to replace a file that does not begin as predictions of this table do. */
sf_status sf_csv_output_check(const sf_predictor *predictor, sf_error *error);

/* Collective. Writes the file `path` from the finished `draft`. `name` is for messages. */
sf_status sf_csv_output_write(const sf_team *team, const char *draft, const char *path,
                              const char *name, sf_error *error);

/* Not collective. The errors of standard output are for the caller to check. */
sf_status sf_csv_output_print(const sf_record *predictions, sf_error *error);

/* Collective. Creates a folder that all ranks see, for the draft of predictions that are printed.
 * The caller frees `*folder`, which is null after a failure. */
sf_status sf_csv_output_make_folder(const sf_team *team, char **folder, sf_error *error);

#endif
