#include "job/budget.h"

#include <stdlib.h>

#include "runtime/limits.h"

/* The program and its libraries, with MPI's buffers. */
static const double base_bytes = 40e6;

enum { MOST_RANKS = 1 << 20 };

double sf_budget_need(const sf_context *context, const sf_settings *settings, size_t ranks)
{
    double bytes = base_bytes + (double)context->team->threads * sf_reader_bytes(context->table);
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (settings->stages >> i & 1)
            bytes += sf_job_stages[i].type->memory(
                context, (const char *)settings + sf_job_stages[i].settings_offset, ranks);
    return bytes;
}

/* The fewest ranks on which the job fits `limit`, or 0. */
static size_t ranks_that_fit(const sf_context *context, const sf_settings *settings, double limit)
{
    if (sf_budget_need(context, settings, MOST_RANKS) > limit) return 0;
    size_t too_few = context->team->size, enough = MOST_RANKS;
    while (enough - too_few > 1) {
        const size_t ranks = (too_few + enough) / 2;
        *(sf_budget_need(context, settings, ranks) > limit ? &too_few : &enough) = ranks;
    }
    return enough;
}

sf_status sf_budget_check(const sf_context *context, const sf_settings *settings, sf_error *error)
{
    const sf_team *team = context->team;
    const sf_memory_limit limit = sf_memory_limit_of_host("");
    const double share = limit.bytes / (double)team->host_ranks,
                 need = sf_budget_need(context, settings, team->size);
    if (need > share) {
        const size_t ranks = ranks_that_fit(context, settings, share);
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
