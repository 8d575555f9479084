/* The collectives of a team of one rank. They keep the linker from taking those that need MPI. */
#include "runtime/team.h"

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are team.h's */

sf_status sf_team_agree(const sf_team *team, sf_error *error)
{
    (void)team;
    return error->status;
}

void sf_team_sum(const sf_team *team, int64_t *values, size_t count)
{
    (void)team, (void)values, (void)count;
}

void sf_team_max(const sf_team *team, uint64_t *values, size_t count)
{
    (void)team, (void)values, (void)count;
}

void sf_team_combine(const sf_team *team, void *items, size_t count, size_t size,
                     sf_combine *combine)
{
    (void)team, (void)items, (void)count, (void)size, (void)combine;
}

size_t sf_team_part(const sf_team *team)
{
    return team->rank;
}

void sf_team_sum_scatter(const sf_team *team, int64_t *values, const size_t *starts)
{
    (void)team, (void)values, (void)starts;
}

/* NOLINTEND(readability-non-const-parameter) */
