/* The sections of a job file and their rows, but for [columns], whose keys the user chooses.
 * Nothing here is collective. */
#ifndef SF_JOB_SETTINGS_SECTIONS_H
#define SF_JOB_SETTINGS_SECTIONS_H

#include "job/settings/types.h"

#define SF_SEARCH_SECTION "search"

/* Of the stages that a user can ask for; null past the last. */
const sf_stage_type *sf_offered_stage(size_t index);
const char *sf_offered_name(size_t index);
size_t sf_offered_count(void);

typedef struct {
    const char *name;
    const sf_setting *rows;
    size_t count;
    size_t stage; /* its place among the offered stages, or SF_NOT_FOUND for the job's own */
} sf_job_section;

/* Past the last, it has no name. */
sf_job_section sf_job_section_at(size_t index);

/* Walks over all rows of all sections. Starts as {0}. */
typedef struct {
    sf_job_section section;
    const sf_setting *row;
    size_t next_section, next_row;
} sf_setting_cursor;

/* Returns false past the last. */
bool sf_setting_next(sf_setting_cursor *at);

/* In any letter case. Its row is null if there is none. */
sf_setting_cursor sf_setting_find(const char *section, const char *key);

void *sf_setting_value(const sf_settings *settings, const sf_setting_cursor *at);

/* By its place among the offered stages. */
bool sf_stage_is_chosen(const sf_settings *settings, size_t stage);

/* Null unless the user makes up the keys of that stage's section. */
const sf_entry_rules *sf_stage_entries(const sf_settings *settings, size_t stage);

#endif
