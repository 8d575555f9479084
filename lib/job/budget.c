#include "job/budget.h"

#include <math.h>
#include <stdlib.h>

#include "job/sample/sampling.h"
#include "runtime/limits.h"

/* The program and its libraries, with MPI's buffers. */
static const double base_bytes = 40e6;

enum { MOST_RANKS = 1 << 20 };

/* The part of a rank's memory that its grouped tasks share, unless the job says otherwise. */
static const double grouped_share = 1.0 / 3;

void sf_budget_prepare(sf_context *context, const sf_settings *settings, const sf_plan *plan)
{
    context->keeps_sums = sf_settings_check_mergeable(settings, &(sf_error){0}) == SF_OK;
    if (plan->grouped_count == 0) return;
    const sf_team *team = context->team;
    uint64_t least = ~sf_key_of(sf_memory_limit_of_host("").bytes / (double)team->host_ranks);
    sf_team_max(team, &least, 1);
    const double bytes =
        settings->group_memory > 0 ? settings->group_memory : grouped_share * sf_value_of(~least);
    context->group_budget = bytes / (double)plan->grouped_count;
}

/* Of the keys, which every rank holds. Presumed groups have one value of the first key each. */
static double key_bytes(const sf_context *context)
{
    const sf_schema *schema = &context->table->schema;
    if (context->groups) return sf_groups_bytes(context->groups);
    if (schema->key_count == 0) return 0;
    sf_groups presumed = sf_groups_create(schema->columns + schema->first_key, schema->key_count);
    presumed.count = presumed.keys->count = context->presumed_groups;
    const double bytes = sf_groups_bytes(&presumed);
    sf_groups_clear(&presumed);
    return bytes;
}

static double need_of_wave(const sf_context *context, const sf_plan *plan, size_t wave,
                           size_t ranks)
{
    double bytes = 0;
    for (const sf_task *task = plan->tasks; task < plan->tasks + plan->count; task++)
        if (task->wave == wave && task->type->memory)
            bytes += task->type->memory(context, task->settings, ranks);
    return bytes;
}

double sf_budget_need(const sf_context *context, const sf_plan *plan, size_t ranks)
{
    double peak = 0;
    for (size_t wave = 0; wave < plan->wave_count; wave++)
        peak = fmax(peak, need_of_wave(context, plan, wave, ranks));
    return base_bytes + (double)context->team->threads * sf_reader_bytes(context->table) +
           key_bytes(context) + sf_sampling_bytes(context, plan) + peak;
}

double sf_budget_spare(const sf_context *context, const sf_plan *plan)
{
    const sf_team *team = context->team;
    const double share = sf_memory_limit_of_host("").bytes / (double)team->host_ranks;
    uint64_t least = ~sf_key_of(fmax(share - sf_budget_need(context, plan, team->size), 0));
    sf_team_max(team, &least, 1);
    return sf_value_of(~least);
}

/* The fewest ranks on which the job fits `limit`, or 0. */
static size_t ranks_that_fit(const sf_context *context, const sf_plan *plan, double limit)
{
    if (sf_budget_need(context, plan, MOST_RANKS) > limit) return 0;
    size_t too_few = context->team->size, enough = MOST_RANKS;
    while (enough - too_few > 1) {
        const size_t ranks = (too_few + enough) / 2;
        *(sf_budget_need(context, plan, ranks) > limit ? &too_few : &enough) = ranks;
    }
    return enough;
}

sf_status sf_budget_check(const sf_context *context, const sf_plan *plan, sf_error *error)
{
    const sf_team *team = context->team;
    const sf_memory_limit limit = sf_memory_limit_of_host("");
    const double share = limit.bytes / (double)team->host_ranks,
                 need = sf_budget_need(context, plan, team->size);
    if (need > share) {
        const size_t ranks = ranks_that_fit(context, plan, share);
        char *needed = sf_format_bytes(need), *allowed = sf_format_bytes(share);
        char *remedy = ranks ? sf_format("it would fit on %zu ranks with that much each", ranks)
                             : sf_text_copy("more ranks would not help: give each more memory, or "
                                            "fewer threads or columns");
        sf_fail(error, SF_INVALID,
                "the job needs about %s on each of its %zu ranks, and %s allows %s; %s", needed,
                team->size, limit.source, allowed, remedy);
        free(remedy);
        free(needed);
        free(allowed);
    }
    return sf_team_agree(team, error);
}
