/* Which of the files that an update names are new to its results. */
#ifndef SF_JOB_INPUTS_ARRIVALS_H
#define SF_JOB_INPUTS_ARRIVALS_H

#include "job/attempt.h"

/* Collective. Takes out of `files` the items that stood for held partitions and now stand for
 * nothing. An item that never stood for one may be a slip of the pen, and stays to be refused. */
void sf_arrivals_forget_gone(const sf_team *team, const sf_inventory *held, const char *output,
                             sf_strings *files);

typedef struct {
    sf_strings paths; /* of the new partitions */
    bool has_ruling;  /* [input] equal_partitions made a file a moved one, which is worth saving */
} sf_arrivals;

/* Collective. Sorts the partitions of the attempt's table, and notes in `held` where those that it
 * has already now lie. Refuses a partition that has changed, or that may or may not be new. Clear
 * the paths whatever the outcome. */
sf_status sf_arrivals_find(sf_attempt *attempt, sf_inventory *held, sf_arrivals *arrivals,
                           sf_error *error);

#endif
