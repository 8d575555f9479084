#include "linear/covariance/settings.h"

#include "core/memory.h"
#include "linear/settings.h"

#define AT(member) offsetof(sf_covariance_settings, member)

/* clang-format off */
static const sf_setting rows[] = {
    {"components",  "0",     &sf_integer_setting, AT(components),  SF_ACTS_ON_SUMS,
     {.highest = SF_MAX_MODEL_COLUMNS}},
    {"standardize", "false", &sf_boolean_setting, AT(standardize), SF_ACTS_ON_SUMS, SF_ANY},
    {"weighted",    "false", &sf_boolean_setting, AT(weighted),    SF_FIXED,        SF_ANY},
};
/* clang-format on */

static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    const sf_covariance_settings *settings = values;
    if (sf_check_weighted("covariance", settings->weighted, job, error)) return error->status;
    return settings->weighted ? sf_check_unsigned("weighted covariances", job, error) : SF_OK;
}

const sf_setting_table sf_covariance_section = {
    .rows = rows,
    .count = SF_COUNT(rows),
    .size = sizeof(sf_covariance_settings),
    .complete = complete,
};
