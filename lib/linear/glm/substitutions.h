/* A Hessian squares the condition of its columns. So a model without a penalty replaces each
 * numeric column that nearly depends on others by what their fit leaves of it, and is fitted to
 * those columns. A column of which only rounding is left is replaced by 0.
 *
 * Once there is a substitution, the numeric columns of a batch are taken about `origins`, and then
 * go through the substitutions in order. Nothing here is collective unless it says so. */
#ifndef SF_LINEAR_GLM_SUBSTITUTIONS_H
#define SF_LINEAR_GLM_SUBSTITUTIONS_H

#include "linear/gram/gram.h"

/* Of a design with F columns. */
typedef struct {
    size_t width; /* F + 1 */
    size_t count;
    int64_t *columns; /* [count] that are replaced */
    double *vectors;  /* [count][F + 1] by the margin that these parameters give */

    sf_record *data; /* owns the rest */
    double *rounds;
    double *growth;   /* the most that a column which is not 0 has shrunk */
    double *origins;  /* [F] */
    double *spreads;  /* [F] of the columns as they were, as root mean squares */
    double *noises;   /* [F] likewise, of the rounding in the columns as they are */
    double *involved; /* [F] 1 for those that a column which is now 0 depended on */
} sf_substitutions;

sf_substitutions sf_substitutions_create(size_t columns);
void sf_substitutions_free(sf_substitutions *self); /* accepts {0} */

/* Collective. Adds what a merged Gram matrix of the present columns calls for, and returns whether
 * there was any. A matrix that is not centred is of the columns less `centres`. The first time, it
 * moves the model's `centres`, [F], to `origins`. */
bool sf_substitutions_extend(sf_substitutions *self, const sf_gram *gram, bool has_intercept,
                             double *centres);

/* Turns parameters of the present columns, [outputs][F + 1], into those of the design's own columns
 * about their origins. */
void sf_substitutions_undo(const sf_substitutions *self, size_t outputs, double *parameters);

void sf_substitutions_save(const sf_substitutions *self, sf_record *state);
sf_status sf_substitutions_restore(sf_substitutions *self, const sf_design *design,
                                   const sf_record *state, sf_error *error);

#endif
