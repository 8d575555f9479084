/* A fitted linear model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_H
#define SF_MODEL_LINEAR_H

#include "model/design.h"
#include "model/predictor.h"

/* The part that a design column plays. Checkpoints and results store these numbers. */
typedef enum {
    SF_FITTED = 0,
    SF_REFERENCE = 1, /* the level that the intercept stands for, when there is no ridge */
    SF_UNSEEN = 2     /* a level that only dropped rows had: it counts as missing */
} sf_column_role;

/* All but the coefficients. Arrays are [design.count]. */
typedef struct {
    sf_design design;
    int64_t *roles;
    double *fills; /* what stands in for a missing value, or NaN */
} sf_linear_terms;

/* All fitted, and no fills. */
sf_linear_terms sf_linear_terms_create(const sf_levels *levels);
void sf_linear_terms_free(sf_linear_terms *terms);

void sf_linear_terms_save(const sf_linear_terms *terms, sf_record *group);
sf_status sf_linear_terms_restore(sf_linear_terms *terms, const sf_record *group, sf_error *error);

/* `predictions` is [padded]: NaN for a row that lacks a feature and has no fill for it. */
void sf_linear_predict(const sf_linear_terms *terms, const double *coefficients, double intercept,
                       const sf_tile *tile, double *predictions);

extern const sf_model_type sf_linear_model_type;

#endif
