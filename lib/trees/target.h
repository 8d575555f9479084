/* Whether the target suits the objective, and its values as the objective takes them.
 * Nothing here is collective. */
#ifndef SF_TREES_TARGET_H
#define SF_TREES_TARGET_H

#include "stage/stage.h"
#include "stage/summary.h"
#include "trees/objective.h"

typedef struct {
    const sf_context *context;
    const sf_objective *objective;
    sf_summary extremes; /* of the training rows */
    double classes[2];   /* as a tile holds them: numbers, or the numbers of levels */
} sf_target;

/* `objective` is an index, or −1 to follow the target's type. Free `target` whatever the outcome.
 */
sf_status sf_target_create(const sf_context *context, int objective, sf_target *target,
                           sf_error *error);

/* Accepts {0}. */
void sf_target_free(sf_target *target);

/* For each tile of the first pass; threads may call it at once. Merge `extremes`, then settle. */
void sf_target_survey(sf_target *target, const sf_rows *rows);
sf_status sf_target_settle(sf_target *target, sf_error *error);

/* Fills `encoded`, [rows], for the rows that have a weight, and refuses one of a third class. */
sf_status sf_target_encode(const sf_target *target, const sf_rows *rows, double *encoded,
                           sf_error *error);

/* The settled classes, by name. */
void sf_target_save(const sf_target *target, sf_record *group);
sf_status sf_target_restore(sf_target *target, const sf_record *group, sf_error *error);

#endif
