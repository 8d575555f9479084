/* A job as the user gave it: an INI file and assignments from the command line. */
#ifndef SF_JOB_SETTINGS_JOBFILE_H
#define SF_JOB_SETTINGS_JOBFILE_H

#include "job/settings/settings.h"

typedef struct {
    sf_settings settings;
    char *text; /* of the file */
} sf_job;

/* Collective: rank 0 reads the file for all. Clear `job` afterwards, whatever the outcome. */
sf_status sf_job_read(const sf_team *team, const char *path, const sf_strings *assignments,
                      sf_job *job, sf_error *error);

/* Not collective. Applies the text of a job file; `name` is for messages. */
sf_status sf_job_parse(const char *name, const char *text, sf_settings *settings, sf_error *error);

void sf_job_clear(sf_job *job);

#endif
