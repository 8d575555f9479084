/* Whether the target suits the objective, and its values as the objective takes them. Only merging
 * is collective. */
#ifndef SF_MODEL_TARGET_H
#define SF_MODEL_TARGET_H

#include "model/classes.h"
#include "model/objective.h"
#include "stage/stage.h"
#include "stage/summary.h"

typedef struct {
    const sf_context *context;
    const sf_objective *objective;
    sf_summary survey;

    /* [1 + threads] The total, and then each thread's. The keys are of the values in a tile:
     * numbers, or the numbers of levels. */
    sf_class_list *classes;
} sf_target;

/* `objective` is an index, or −1 to follow the target's type and, if they are known, its levels. */
const sf_objective *sf_target_objective(const sf_context *context, int objective);

/* Free `target` whatever the outcome. */
sf_status sf_target_create(const sf_context *context, int objective, sf_target *target,
                           sf_error *error);

/* Accepts {0}. */
void sf_target_free(sf_target *target);

/* The first pass; threads may survey at once. Settling names the first row that does not suit. */
void sf_target_survey(sf_target *target, const sf_rows *rows);
void sf_target_merge(sf_target *target);
sf_status sf_target_settle(const sf_target *target, sf_error *error);
void sf_target_save_survey(const sf_target *target, sf_record *state);
sf_status sf_target_restore_survey(sf_target *target, const sf_record *state, sf_error *error);

/* Fills `encoded`, [rows], for the rows that have a weight. Refuses a class that training lacks. */
sf_status sf_target_encode(const sf_target *target, const sf_rows *rows, double *encoded,
                           sf_error *error);

/* The settled classes, by name. */
void sf_target_save(const sf_target *target, sf_record *group);
sf_status sf_target_restore(sf_target *target, const sf_record *group, sf_error *error);

/* For a target, or any other column, whose squares would vanish. */
sf_status sf_refuse_tiny_values(const char *column, sf_error *error);

#endif
