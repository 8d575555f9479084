#include "stats/settings.h"

#include "core/memory.h"

#define AT(member) offsetof(sf_stats_settings, member)

static const sf_setting rows[] = {
    {"weighted", "false", &sf_boolean_setting, AT(weighted), SF_FIXED, SF_ANY},
};

static sf_status complete(void *values, sf_job_facts job, sf_error *error)
{
    const sf_stats_settings *settings = values;
    return sf_check_weighted("stats", settings->weighted, job, error);
}

const sf_setting_table sf_stats_section = {
    .rows = rows,
    .count = SF_COUNT(rows),
    .size = sizeof(sf_stats_settings),
    .complete = complete,
};
