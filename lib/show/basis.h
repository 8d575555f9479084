/* The validation rows that a model's scores rest on. Nothing here is collective. */
#ifndef SF_SHOW_BASIS_H
#define SF_SHOW_BASIS_H

#include "show/results.h"

typedef struct {
    double used, dropped; /* numbers of rows; NaN if the model has no validation scores */
    double held_digest, dropped_digest; /* NaN in format 1; the second is 0 for no rows */
    uint64_t source; /* a hash of the files, and of the settings that pick rows from them */
} sf_basis;

/* `model` is "linear" or "trees". */
sf_basis sf_basis_of(const sf_record *results, const char *model, sf_error *error);

/* Whether two models are known to be scored on the same rows, targets and weights. */
bool sf_basis_is_same(const sf_basis *a, const sf_basis *b);

#endif
