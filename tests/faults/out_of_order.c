/* Calls two collectives, the first on all ranks but the last, and the second on the last.
 *
 *   out_of_order sum|longer_sum|other_sum|max|none  sum|...
 *
 * Prints the sum, and the traffic that was counted for the call. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/team.h"

/* The two equal sums return different values, so that the compiler cannot make one call of them. */
static int64_t call(const sf_team *team, const char *name)
{
    int64_t values[] = {1, 2};
    uint64_t largest = 0;
    if (strcmp(name, "sum") == 0) {
        sf_team_sum(team, values, 1);
        return values[0];
    }
    if (strcmp(name, "other_sum") == 0) {
        sf_team_sum(team, values + 1, 1);
        return values[1];
    }
    if (strcmp(name, "longer_sum") == 0) sf_team_sum(team, values, 2);
    if (strcmp(name, "max") == 0) sf_team_max(team, &largest, 1);
    return 0;
}

int main(int count, char **arguments)
{
    sf_team *team = NULL;
    sf_error error = {0};
    if (count != 3) return SF_INVALID;
    if (sf_team_start(&team, &error) == SF_OK) {
        *team->traffic = (sf_traffic){0};
        const int64_t sum = call(team, arguments[team->rank + 1 < team->size ? 1 : 2]);
        if (team->rank == 0)
            printf("sum %" PRId64 ", collectives %" PRId64 ", bytes %" PRId64 "\n", sum,
                   team->traffic->collectives, team->traffic->bytes);
    }
    sf_team_stop(team);
    return (int)error.status;
}
