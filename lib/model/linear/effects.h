/* The fixed effects of a fitted linear model, for predictions. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_EFFECTS_H
#define SF_MODEL_LINEAR_EFFECTS_H

#include "groups/index.h"

/* In the model's results: the names of the absorbed columns, and a group with one for each. */
#define SF_ABSORBED_PATH "absorb"
#define SF_EFFECTS_GROUP "effects"

typedef struct {
    size_t count;
    struct sf_effect_table *tables;
} sf_effects;

/* From results that outlive them, and that may have none. The columns are among the schema's keys.
 * Free them whatever the outcome. */
sf_status sf_effects_load(const sf_record *results, const sf_schema *schema, sf_effects *effects,
                          sf_error *error);
void sf_effects_free(sf_effects *effects); /* accepts {0} */

/* Adds them to `margins`, [rows]. A row with a level that has no effect gets NaN. Threads may call
 * this at once. */
void sf_effects_add(const sf_effects *effects, const sf_tile *tile, double *margins);

#endif
