/* The passes that find a design's splines and polynomials from the training rows, ignoring their
 * weights as R does. Knots are exact quantiles. A polynomial takes a pass for each degree, and one
 * more: that is Stieltjes' procedure, which is stable wherever the values lie.
 *
 * Until `are_known`: `fold` every tile, `merge`, and `advance`. Only those last two are collective.
 */
#ifndef SF_LINEAR_BASES_H
#define SF_LINEAR_BASES_H

#include "model/linear/design.h"
#include "stage/stage.h"

typedef struct sf_bases sf_bases;

/* It fills in the design's bases. */
sf_bases *sf_bases_create(const sf_context *context, sf_design *design);
void sf_bases_destroy(sf_bases *self); /* accepts null */

double sf_bases_bytes(const sf_context *context, const sf_design *design);

bool sf_bases_are_known(const sf_bases *self);
sf_status sf_bases_fold(sf_bases *self, const sf_rows *rows, sf_error *error);
void sf_bases_merge(sf_bases *self);

/* Refuses a column with too few values for its basis. */
sf_status sf_bases_advance(sf_bases *self, sf_error *error);

/* Beside what sf_linear_terms_save keeps. */
void sf_bases_save(const sf_bases *self, sf_record *state);
sf_status sf_bases_restore(sf_bases *self, const sf_record *state, sf_error *error);

#endif
