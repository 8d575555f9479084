/* A correlation matrix of any width, reduced to what can be looked at. Not collective. */
#ifndef SF_SHOW_CORRELATIONS_H
#define SF_SHOW_CORRELATIONS_H

#include "store/record.h"

enum { SF_MOST_PAIRS = 15, SF_MOST_SQUARES = 60 };

typedef struct {
    size_t first, second; /* columns */
    double value;
} sf_correlated_pair;

typedef struct {
    sf_strings columns;                      /* borrowed */
    sf_correlated_pair pairs[SF_MOST_PAIRS]; /* the strongest first */
    size_t pair_count;

    /* The matrix in `side` × `side` squares of `pooled` × `pooled` entries. A square holds its
     * strongest entry; where entries are pooled, the diagonal is left out. */
    size_t side, pooled;
    double squares[SF_MOST_SQUARES][SF_MOST_SQUARES];
} sf_correlations;

/* Reads the matrix of /covariance once, in pieces. For the caller to free. */
sf_correlations *sf_correlations_survey(const sf_record *group, sf_error *error);

#endif
