/* What each kind of Gram matrix provides; gram.h has the contracts. Each has one column more than
 * its plan, of ones, which gives the sums and the weight. */
#ifndef SF_LINEAR_GRAM_KIND_H
#define SF_LINEAR_GRAM_KIND_H

#include "linear/gram/plan.h"

typedef struct {
    void (*destroy)(sf_gram *gram);
    void (*fold)(sf_gram *gram, const sf_rows *rows, const double *roots);
    void (*flush)(sf_gram *gram); /* or null */
    void (*merge)(sf_gram *gram);
    void (*save)(const sf_gram *gram, sf_record *state);
    sf_status (*absorb)(sf_gram *gram, const sf_record *state, size_t count, const size_t *origins,
                        sf_error *error);
    void (*moments)(const sf_gram *gram, sf_gram_moments *moments);
    sf_matrix *(*products)(const sf_gram *gram);
    sf_products (*list)(const sf_gram *gram); /* null if all its columns are dense */
} sf_gram_kind;

/* The first member of each kind's own structure. */
struct sf_gram {
    const sf_gram_kind *kind;
    const sf_context *context;
    sf_gram_plan plan;
};

/* Collective. The kind's own list, or else one from its products. */
sf_products sf_gram_kind_list(const sf_gram *gram);

#endif
