/* What the two kinds of Gram matrix share. Each has one column more than its plan, of ones, which
 * gives the sums and the weight. */
#ifndef SF_LINEAR_GRAM_PARTS_H
#define SF_LINEAR_GRAM_PARTS_H

#include "linear/gram/gram.h"

typedef struct {
    void (*destroy)(sf_gram *gram);
    void (*fold)(sf_gram *gram, const sf_rows *rows, const double *roots);
    void (*flush)(sf_gram *gram); /* or null */
    void (*merge)(sf_gram *gram);
    void (*save)(const sf_gram *gram, sf_record *state);
    sf_status (*absorb)(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                        sf_error *error);
    void (*margins)(const sf_gram *gram, sf_gram_margins *margins);
    sf_matrix *(*products)(const sf_gram *gram);
} sf_gram_kind;

/* The first member of each kind's own structure. */
struct sf_gram {
    const sf_gram_kind *kind;
    const sf_context *context;
    sf_gram_plan plan;
};

sf_gram *sf_gram_exact_create(const sf_context *context, sf_gram_plan plan);
sf_gram *sf_gram_wide_create(const sf_context *context, sf_gram_plan plan);

/* Not collective. Apart from the block-cyclic matrices. */
double sf_gram_exact_bytes(const sf_context *context, size_t count);
double sf_gram_wide_bytes(const sf_context *context, size_t count, size_t ranks);

/* Not collective. Rewrites a saved exact matrix in the form in which a wide one is saved. */
sf_status sf_gram_exact_round(const sf_gram *gram, const sf_record *state, size_t count,
                              sf_record *rounded, sf_error *error);

/* A row is light beside one whose weight has a root over this many times its own. */
enum { SF_ROOT_RATIO = 4 };

/* Not collective. The greatest of the roots. */
double sf_gram_heaviest(const sf_tile *tile, const double *roots);

/* Not collective. For a tile in which some row counts: sets `shifts`, [count], near the means of
 * its heavy rows, or to 0 where the plan takes no shifts of its own. `space` is [padded]. */
void sf_gram_choose_shifts(const sf_gram_plan *plan, const sf_tile *tile, const double *roots,
                           double *space, double *shifts);

/* Not collective. Fills the padded rows of `panel`, [count + 1][stride], all but for the divisor.
 */
void sf_gram_fill_panel(const sf_gram *gram, const sf_tile *tile, const double *roots,
                        const double *shifts, double *panel, size_t stride);

#endif
