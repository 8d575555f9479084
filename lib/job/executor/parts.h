/* The results of separate jobs, whose kept sums stand in for a first pass over their rows. */
#ifndef SF_JOB_EXECUTOR_PARTS_H
#define SF_JOB_EXECUTOR_PARTS_H

#include "runtime/team.h"
#include "store/record.h"

/* Where results hold what each task kept for `update` and `merge`. */
#define SF_KEPT_PATH "run/mergeable"

/* One job's results. Without a record, the file is read whenever it is needed, so that only one
 * part is in memory at a time. */
typedef struct {
    const char *path;
    const sf_record *record;
} sf_part;

typedef struct {
    const sf_part *items;
    size_t count;
} sf_part_list;

typedef sf_status sf_part_visit(void *context, size_t index, const sf_record *results,
                                sf_error *error);

/* Collective. Visits each part in turn until one fails, and puts its path before the message. */
sf_status sf_parts_visit(const sf_team *team, sf_part_list parts, sf_part_visit *visit,
                         void *context, sf_error *error);

#endif
