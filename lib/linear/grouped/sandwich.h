/* Each group's robust standard errors (HC1), which signed weights call for too. They take a pass of
 * their own, which sums the square of each row's pull on each estimate. Nothing here is collective.
 */
#ifndef SF_LINEAR_GROUPED_SANDWICH_H
#define SF_LINEAR_GROUPED_SANDWICH_H

#include "linear/grouped/regression.h"

/* Where it lies in a state's own frame, and among its own sums. */
typedef struct {
    size_t frame, sums;
} sf_sandwich_place;

/* What it takes of both; nothing unless the job wants it, and has a ridge of 0 and its rows. */
sf_regression_needs sf_sandwich_needs(const sf_frame *frame);

/* Readies a state for the pass, once the space's solver has taken the group. Returns false if the
 * group has no model without a ridge. */
bool sf_sandwich_open(const sf_regression *self, sf_sandwich_place place, sf_keyed_group group);

/* Adds a packed training row that is not left out. */
void sf_sandwich_add(const sf_regression *self, sf_sandwich_place place, const double *row,
                     sf_keyed_group group);

/* After the pass: whether the weights of some level cancel, so that the solver took it for absent.
 */
bool sf_sandwich_met_unseen_level(const sf_regression *self, void *state);

/* [F + 1] The diagonal for a target, the intercept's last, until the thread's next call. */
const double *sf_sandwich_variances(const sf_regression *self, sf_sandwich_place place,
                                    size_t target, sf_keyed_group group);

#endif
