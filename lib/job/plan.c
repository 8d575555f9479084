#include "job/plan.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "job/settings/groups.h"
#include "job/stages.h"

static void add_task(sf_plan *plan, const sf_stage_type *type, const void *settings,
                     const char *group, size_t wave)
{
    plan->tasks = sf_grow(plan->tasks, plan->count, sizeof *plan->tasks);
    sf_task *task = &plan->tasks[plan->count++];
    *task = (sf_task){type, settings, sf_text_copy(group), sf_text_copy(group), wave, false};
    for (char *slash; (slash = strchr(task->state, '/'));) *slash = '_';
    plan->wave_count = sf_max(plan->wave_count, wave + 1);
}

/* Lends the settings of a stage to its helpers. `given` is [stages]. */
static void call_helpers(size_t stage, const void **given)
{
    const char *needs = sf_job_stages[stage].type->needs;
    sf_strings names = sf_strings_split(needs ? needs : "");
    size_t found = 0;
    for (size_t helper = 0; helper < stage; helper++) {
        if (sf_strings_find(&names, sf_job_stages[helper].type->name) == SF_NOT_FOUND) continue;
        assert(!sf_job_stages[helper].type->section);
        given[helper] = given[stage];
        found++;
    }
    assert(found == names.count);
    (void)found;
    sf_strings_clear(&names);
}

/* Whether some task needs the table to be read before all others start. `given` is [stages]. */
static bool needs_scan(const void **given, const sf_schema *schema)
{
    for (size_t i = 0; i < sf_job_stage_count; i++) {
        const sf_stage_type *type = sf_job_stages[i].type;
        const bool finds_levels =
            type->scan == SF_SCAN_FOR_MODELS || type->scan == SF_SCAN_FOR_RESULTS;
        if (given[i] && finds_levels && sf_has_level_columns(schema)) return true;
        if (given[i] && type->scan == SF_SCAN_FOR_GROUPS) return true;
        if (given[i] && type->holds_rows && sf_schema_has_filter(schema)) return true;
    }
    return false;
}

sf_plan sf_plan_create(const sf_settings *settings, const sf_schema *schema)
{
    /* The settings of each stage that is to run. Backwards, since helpers may need helpers. */
    const void **given = sf_alloc(sf_job_stage_count, sizeof *given);
    for (size_t i = sf_job_stage_count; i-- > 0;) {
        const sf_stage_type *type = sf_job_stages[i].type;
        if (type->section) given[i] = sf_settings_of(settings, type);
        if (type->is_called_for && type->is_called_for(schema)) given[i] = &settings->selection;
        if (given[i]) call_helpers(i, given);
    }

    sf_plan plan = {.scans = needs_scan(given, schema)};
    for (size_t i = 0; i < sf_job_stage_count; i++) {
        const sf_stage_type *type = sf_job_stages[i].type;
        if (!given[i]) continue;
        if (type->scan == SF_SCAN_FOR_RESULTS && !sf_has_level_columns(schema)) continue;
        const bool in_scan =
            type->scan == SF_IN_EARLIEST_PASS ? plan.scans : type->scan != SF_AFTER_SCAN;
        if (schema->key_count > 0 && sf_settings_group(settings, type)) {
            char *group = sf_format(SF_GROUPS_GROUP "/%s", type->name);
            add_task(&plan, type->grouped, given[i], group, SF_MAIN_WAVE);
            plan.tasks[plan.count - 1].is_grouped = true;
            plan.grouped_count++;
            free(group);
        } else {
            const sf_stage_type *variant = type->variant ? type->variant(given[i], schema) : NULL;
            add_task(&plan, variant ? variant : type, given[i], type->name,
                     in_scan ? SF_SCAN_WAVE : SF_MAIN_WAVE);
        }
    }
    free(given);
    return plan;
}

void sf_plan_clear(sf_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        free(plan->tasks[i].group);
        free(plan->tasks[i].state);
    }
    free(plan->tasks);
    *plan = (sf_plan){0};
}

bool sf_plan_scans(const sf_settings *settings, const sf_schema *schema)
{
    sf_plan plan = sf_plan_create(settings, schema);
    const bool scans = plan.scans;
    sf_plan_clear(&plan);
    return scans;
}
