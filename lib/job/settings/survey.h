/* What the first partition of a table suggests for a starter job. Nothing here is collective. */
#ifndef SF_JOB_SETTINGS_SURVEY_H
#define SF_JOB_SETTINGS_SURVEY_H

#include "table/source/discovery.h"
#include "table/table.h"

/* The column that import makes of R's row names. */
#define SF_ROW_NAMES "row_names"

/* Starts as {0}. */
typedef struct {
    sf_discovery table;    /* unless the user chose the path */
    sf_strings features;   /* that take in the subgroups, if there are any */
    sf_strings dimensions; /* of a cube */
    sf_strings aside;      /* the variables that do not belong to it */
    sf_strings numeric, text;
    sf_strings unusable; /* unreadable, or of another length than most */
    sf_strings reasons;  /* a sentence for each of those */
    sf_strings crowded;  /* text that could have more levels than a job takes */
    sf_strings ids;      /* columns named id, an index, and the row names that import found */
    bool has_other_features;

    /* Of all partitions, once the job has been checked. */
    sf_row rows;
    bool has_binary_target;
} sf_survey;

/* Whether an operand stands for data, and so is no job file. */
bool sf_names_data(const char *operand);

/* Examines the first file that `data` stands for. Unless `has_path` says that the user chose the
 * path in `given`, it also looks for the table in that file. */
sf_status sf_survey_take(const sf_strings *data, const sf_selection *given, bool has_path,
                         sf_survey *found, sf_error *error);

void sf_survey_clear(sf_survey *found);

#endif
