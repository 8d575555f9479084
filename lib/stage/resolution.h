/* Finds columns of 64-bit integers that differ, but by so little that their doubles do not show it
 * well. Whatever computes with doubles alone would take such a column for nearly constant. The
 * sums are exact, so the verdict is the same on any layout. */
#ifndef SF_STAGE_RESOLUTION_H
#define SF_STAGE_RESOLUTION_H

#include "stage/stage.h"

typedef struct sf_resolution sf_resolution;

/* Watches the first `column_count` columns of the schema. */
sf_resolution *sf_resolution_create(const sf_context *context, size_t column_count);

/* Accepts null. */
void sf_resolution_destroy(sf_resolution *resolution);

/* Adds the rows whose `weights`, [rows], are not 0. Threads may call this at once. */
void sf_resolution_fold(sf_resolution *resolution, const sf_rows *rows, const double *weights);

/* Collective. Gathers what was folded. */
void sf_resolution_merge(sf_resolution *resolution);

/* Writes nothing unless some column is still in doubt. */
void sf_resolution_save(const sf_resolution *resolution, sf_record *state);

/* Adds what was saved. A column of which the state says nothing, as in format 1, is accepted. */
sf_status sf_resolution_restore(sf_resolution *resolution, const sf_record *state, sf_error *error);

/* Whether integers of about this size, with this variance, are such a column. */
bool sf_rounding_blurs(double size, double variance);

/* Refuses the first such column. */
sf_status sf_resolution_check(const sf_resolution *resolution, sf_error *error);

#endif
