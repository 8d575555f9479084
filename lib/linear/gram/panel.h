/* From a tile to the shifted and weighted columns whose products are summed. Not collective. */
#ifndef SF_LINEAR_GRAM_PANEL_H
#define SF_LINEAR_GRAM_PANEL_H

#include "linear/gram/kind.h"

/* A row is light beside one whose weight has a root over this many times its own. */
enum { SF_ROOT_RATIO = 4 };

/* The greatest of the roots. */
double sf_gram_heaviest(const sf_tile *tile, const double *roots);

/* For a tile in which some row counts: sets `shifts`, [count], near the means of
 * its heavy rows, or to 0 where the plan takes no shifts of its own. `space` is [padded]. */
void sf_gram_choose_shifts(const sf_gram_plan *plan, const sf_tile *tile, const double *roots,
                           double *space, double *shifts);

/* Fills the padded rows of `panel`, [count + 1][stride], all but for the divisor.
 */
void sf_gram_fill_panel(const sf_gram *gram, const sf_tile *tile, const double *roots,
                        const double *shifts, double *panel, size_t stride);

#endif
