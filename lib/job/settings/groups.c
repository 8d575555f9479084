#include "job/settings/groups.h"

#include <stdlib.h>

#include "job/settings/sections.h"

/* A bit for each stage that has a grouped form. */
static unsigned groupable_stages(const sf_settings *settings)
{
    unsigned stages = 0;
    for (size_t i = 0; i < settings->stage_count; i++)
        stages |= settings->stages[i].type->grouped ? 1U << i : 0;
    return stages;
}

static unsigned grouped_stages(const sf_settings *settings)
{
    if (settings->selection.by.count == 0) return 0;
    return settings->chosen & groupable_stages(settings) &
           (settings->grouped ? settings->grouped : ~0U);
}

bool sf_settings_group(const sf_settings *settings, const sf_stage_type *type)
{
    for (size_t i = 0; i < settings->stage_count; i++)
        if (settings->stages[i].type == type) return grouped_stages(settings) >> i & 1;
    return false;
}

static char *list_stages(unsigned stages)
{
    return sf_choices_setting.format(&stages, &(sf_domain){.choice = sf_offered_name});
}

sf_status sf_settings_check_groups(const sf_settings *settings, sf_error *error)
{
    const unsigned groupable = groupable_stages(settings), named = settings->grouped;
    char *able = list_stages(groupable), *unable = list_stages(named & ~groupable),
         *absent = list_stages(named & ~settings->chosen);
    if (named && settings->selection.by.count == 0)
        sf_fail(error, SF_INVALID, "[groups] stages needs keys; name their columns in [groups] by");
    else if (*unable)
        sf_fail(error, SF_INVALID, "[groups] stages names %s, but groups apply only to %s", unable,
                able);
    else if (*absent)
        sf_fail(error, SF_INVALID, "[groups] stages names %s, which [job] stages lacks", absent);
    else if (settings->selection.by.count > 0 && !grouped_stages(settings))
        sf_fail(error, SF_INVALID,
                "[groups] by applies only to %s, and the job has none of them; add one to [job] "
                "stages, or remove [groups]",
                able);
    free(able);
    free(unable);
    free(absent);
    return error->status;
}
