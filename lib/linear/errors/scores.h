/* The robust or clustered errors of an iterated model, from passes over the table.
 *
 * The first pass sums the Hessian and the products of the rows' scores, and finds the clusters.
 * Each later one sums the scores of a window of the clusters. Functions are collective unless they
 * say otherwise. */
#ifndef SF_LINEAR_ERRORS_SCORES_H
#define SF_LINEAR_ERRORS_SCORES_H

#include "linear/glm/rows/feed.h"
#include "linear/glm/steps/iteration.h"

typedef struct sf_scores sf_scores;

/* Not collective. Refuses a model with too many parameters. */
sf_status sf_scores_check(const sf_glm *glm, sf_error *error);

/* Not collective. `gram_bytes` are those of one Gram matrix of the design. */
double sf_scores_bytes(const sf_context *context, const sf_linear_settings *settings,
                       size_t columns, size_t outputs, double gram_bytes);

/* `fit` is done, and has no penalty. Both arguments outlive it. */
sf_scores *sf_scores_create(const sf_feed *feed, sf_iteration *fit);
void sf_scores_destroy(sf_scores *self); /* accepts null */

/* Not collective; threads may call it at once. */
sf_status sf_scores_fold(sf_scores *self, const sf_rows *rows, sf_error *error);

void sf_scores_merge(sf_scores *self);

/* After each pass. Sets `*repeats` if it wants another, and else puts the tests into `results`. */
sf_status sf_scores_advance(sf_scores *self, sf_record *results, bool *repeats, sf_error *error);

void sf_scores_save(const sf_scores *self, sf_record *state);
sf_status sf_scores_restore(sf_scores *self, const sf_record *state, sf_error *error);

#endif
