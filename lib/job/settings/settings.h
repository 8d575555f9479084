/* What a job file can say: the job's own sections, and one for each stage that a user can ask for.
 * Nothing here is collective. */
#ifndef SF_JOB_SETTINGS_SETTINGS_H
#define SF_JOB_SETTINGS_SETTINGS_H

#include "job/settings/types.h"

sf_settings sf_settings_defaults(void);
void sf_settings_clear(sf_settings *settings); /* accepts {0} */

/* Names are in any letter case. An empty value stands for the default. */
sf_status sf_settings_check_section(const char *section, sf_error *error);
sf_status sf_settings_set(sf_settings *settings, const char *section, const char *key,
                          const char *value, sf_error *error);

/* Whether the value of a key is an expression. */
bool sf_settings_take_expression(const char *section, const char *key);

/* If the key has an expression, notes where that was written, for later messages. */
void sf_settings_note_origin(sf_settings *settings, const char *section, const char *key,
                             const char *origin);

/* Takes SECTION.KEY=VALUE. */
sf_status sf_settings_assign(sf_settings *settings, const char *assignment, sf_error *error);

/* After the last value: checks what is required and what conflicts, and derives the rest. */
sf_status sf_settings_complete(sf_settings *settings, sf_error *error);

/* The values in a stage's section, or null unless the job asks for that stage. */
const void *sf_settings_of(const sf_settings *settings, const sf_stage_type *type);

bool sf_settings_have_model(const sf_settings *settings);
bool sf_settings_have_validation(const sf_settings *settings);

/* The lines of [search]. Like the section of a stage, it has none in a job without a model. */
sf_strings sf_settings_describe_search(const sf_settings *settings);

/* Refuses, with the reason, settings whose results cannot take in more rows later. */
sf_status sf_settings_check_mergeable(const sf_settings *settings, sf_error *error);

#endif
